"""Reading a student's notebook, and finding what in it would trip the grader."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from nbformat import NotebookNode

from attnlab.errors import UserError
from attnlab.paths import COURSE, lab_folders
from attnlab.saved.parsing import parse_notebook

MAX_MEGABYTES = 100

_START_AFRESH = (
    "Paste your answers into a fresh copy of the lab, from its zip or `attnlab start NEW_FOLDER`."
)


@dataclass
class SavedLab:
    """A student's notebook beside the one that they were given."""

    path: Path
    lab: str
    notebook: NotebookNode
    original: NotebookNode
    problems: list[str]

    @property
    def exercises(self) -> list[str]:
        return self._to_answer("code")

    @property
    def questions(self) -> list[str]:
        return self._to_answer("markdown")

    @property
    def has_new_code(self) -> bool:
        given = {cell.source for cell in self.original.cells}
        return any(c.cell_type == "code" and c.source not in given for c in self.notebook.cells)

    def is_untouched(self, grade_id: str) -> bool:
        cell = marked_cells(self.notebook).get(grade_id)
        return cell is not None and cell.source == marked_cells(self.original)[grade_id].source

    def _to_answer(self, cell_type: str) -> list[str]:
        return [
            grade_id
            for grade_id, cell in marked_cells(self.original).items()
            if cell.cell_type == cell_type and cell.metadata.nbgrader.solution
        ]


def marked_cells(notebook: NotebookNode) -> dict[str, NotebookNode]:
    """The cells that nbgrader knows, by id."""
    return {name: cell for cell in notebook.cells if (name := _grade_id(cell))}


def read_saved_lab(path: Path) -> SavedLab:
    notebook = _read_notebook(path)
    ids = Counter(filter(None, map(_grade_id, notebook.cells)))
    originals = {lab.name: _read_notebook(lab / f"{lab.name}.ipynb") for lab in lab_folders(COURSE)}
    lab = max(originals, key=lambda name: len(ids.keys() & marked_cells(originals[name])))
    wanted = marked_cells(originals[lab])
    if not ids.keys() & wanted:
        raise UserError(
            f"{path} has none of a lab's marked cells. Either it is another notebook, or an "
            f"editor dropped the cells' metadata. {_START_AFRESH}"
        )
    problems = [
        f"The cell `{name}` is there {count} times, and the grader takes one. Delete the copies."
        for name, count in ids.items()
        if count > 1
    ]
    problems += [
        f"The cell `{name}` is missing, and its points with it. {_START_AFRESH}"
        for name, cell in wanted.items()
        if name not in ids and cell.metadata.nbgrader.grade
    ]
    return SavedLab(path, lab, notebook, originals[lab], problems)


def _grade_id(cell: NotebookNode) -> str | None:
    return cell.metadata.get("nbgrader", {}).get("grade_id")


def _read_notebook(path: Path) -> NotebookNode:
    if not path.is_file():
        raise UserError(f"There is no file {path}. Name a lab's .ipynb file.")
    if path.stat().st_size > MAX_MEGABYTES * 2**20:
        raise UserError(f"{path} is over {MAX_MEGABYTES} MB. Clear its outputs and save it again.")
    try:
        return parse_notebook(path.read_bytes())
    except ValueError as error:
        raise UserError(
            f"{path} is not a whole notebook ({error}). Save it again from JupyterLab."
        ) from error
