"""What befalls the simulated students' files. Each takes a notebook, and gives what is sent."""

import copy
from collections.abc import Callable

import nbformat
from nbformat import NotebookNode
from nbformat.v4 import new_code_cell

Files = dict[str, bytes]
Accident = Callable[[NotebookNode, str], Files]


def none(notebook: NotebookNode, name: str) -> Files:
    return {name: nbformat.v4.writes(notebook).encode()}


def renamed_in_notepad(notebook: NotebookNode, name: str) -> Files:
    text = nbformat.v4.writes(notebook).replace("\n", "\r\n")
    return {"final version (2).ipynb": text.encode("utf-8-sig")}


def set_up_deleted(notebook: NotebookNode, name: str) -> Files:
    notebook.cells = [cell for cell in notebook.cells if cell.id != "setup"]
    return none(notebook, name)


def tests_deleted(notebook: NotebookNode, name: str) -> Files:
    notebook.cells = [cell for cell in notebook.cells if not cell.id.startswith("test_")]
    return none(notebook, name)


def answer_copied(notebook: NotebookNode, name: str) -> Files:
    at = _first_answer(notebook)
    notebook.cells.insert(at, copy.deepcopy(notebook.cells[at]))
    return none(notebook, name)


def answer_moved_to_the_end(notebook: NotebookNode, name: str) -> Files:
    notebook.cells.append(notebook.cells.pop(_first_answer(notebook)))
    return none(notebook, name)


def metadata_lost(notebook: NotebookNode, name: str) -> Files:
    for cell in notebook.cells:
        cell.metadata = {}
    return none(notebook, name)


def scratch_cell_crashes(notebook: NotebookNode, name: str) -> Files:
    notebook.cells.insert(_first_answer(notebook), new_code_cell("import os\nos._exit(1)"))
    return none(notebook, name)


def two_versions(notebook: NotebookNode, name: str) -> Files:
    newer = none(notebook, name.replace(".ipynb", " (1).ipynb"))
    del notebook.cells[_first_answer(notebook) + 2 :]
    return none(notebook, name) | newer


def cut_short(notebook: NotebookNode, name: str) -> Files:
    return {name: none(notebook, name)[name][:20_000]}


def only_a_pdf(notebook: NotebookNode, name: str) -> Files:
    return {name.replace(".ipynb", ".pdf"): b"%PDF-1.4 simulated"}


def _first_answer(notebook: NotebookNode) -> int:
    marks = [cell.metadata.get("nbgrader", {}) for cell in notebook.cells]
    return next(at for at, each in enumerate(marks) if each.get("solution"))


ACCIDENTS: list[Accident] = [
    renamed_in_notepad,
    set_up_deleted,
    tests_deleted,
    answer_copied,
    answer_moved_to_the_end,
    metadata_lost,
    scratch_cell_crashes,
    two_versions,
    cut_short,
    only_a_pdf,
]
