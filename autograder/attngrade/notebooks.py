"""Turning a lesson into its solution notebook, which is also nbgrader's source notebook."""

import base64
import hashlib
import re
from pathlib import Path

import jupytext
import nbformat
from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from attngrade.labs import EARLIER_MODULE, SOLUTIONS, Lab, is_answer_cell, reference_module

_KERNEL = {"display_name": "Python 3 (ipykernel)", "language": "python", "name": "python3"}
_UNMARKED = {"grade": False, "locked": False, "schema_version": 3, "solution": False, "task": False}
_FIGURE = re.compile(r"\]\(figures/([\w.]+\.png)\)")

# It imports what it calls, and its names are ones that no student would have used.
_GRADED_CELL = """\
import attnlab

_earned = attnlab.check("{exercise}", points={points:g})
### BEGIN HIDDEN TESTS
import attngrade.hidden

_earned = attngrade.hidden.grade("{exercise}", points={points:g})
### END HIDDEN TESTS
_earned"""


def write_lab(lab: Lab, parent: Path) -> Path:
    """Write the lab's solution notebook and its `earlier.py`. Returns the notebook's path."""
    folder = parent / lab.name
    folder.mkdir(parents=True, exist_ok=True)
    if lab.builds_on_earlier_labs:
        text = f'"""Our answers to the labs before {lab.name}."""\n\n'
        text += reference_module(lab.earlier_labs)
        (folder / f"{EARLIER_MODULE}.py").write_text(text, encoding="utf-8", newline="\n")
    nbformat.write(solution_notebook(lab), folder / f"{lab.name}.ipynb")
    return folder / f"{lab.name}.ipynb"


def solution_notebook(lab: Lab) -> NotebookNode:
    cells = []
    for cell in lab.lesson.cells:
        cells.append(_copy_cell(cell, lab.folder))
        if is_answer_cell(cell):
            exercise = cell.metadata.nbgrader["grade_id"]
            cells.append(_graded_cell(exercise, lab.exercises[exercise].points))
    # Not locked: nbgrader would undo imports that a student adds, and fail their answers.
    setup = next(cell for cell in cells if cell.cell_type == "code")
    setup.update(id="setup", metadata={"deletable": False})
    return _notebook(cells)


def filled_in(released: NotebookNode, lab: Lab, **replaced: str) -> NotebookNode:
    """Fill a student's notebook with the references, or other text for the exercises named."""
    for cell in released.cells:
        if cell.id in lab.answer_cells:
            cell.source = replaced.get(cell.id) or lab.reference(cell.id)
    return released


def plain_notebook(name: str) -> NotebookNode:
    """A notebook from `solutions/<name>.py` that has no exercises."""
    source = jupytext.read(SOLUTIONS / f"{name}.py", fmt="py:percent")
    return _notebook([_copy_cell(cell, SOLUTIONS) for cell in source.cells])


def _notebook(cells: list[NotebookNode]) -> NotebookNode:
    metadata = {"kernelspec": _KERNEL, "language_info": {"name": "python"}}
    return new_notebook(cells=cells, metadata=nbformat.from_dict(metadata))


def _copy_cell(cell: NotebookNode, folder: Path) -> NotebookNode:
    if cell.cell_type == "code":
        copy = new_code_cell(cell.source)
    else:
        copy = new_markdown_cell(_FIGURE.sub(r"](attachment:\1)", cell.source))
        if figures := _FIGURE.findall(cell.source):
            copy.attachments = {name: _attachment(folder / "figures" / name) for name in figures}
    # The same lesson must give the same file, so ids are not random.
    copy.id = hashlib.sha256(cell.source.encode()).hexdigest()[:12]
    if marks := cell.metadata.get("nbgrader"):
        copy.metadata["nbgrader"] = _UNMARKED | marks
        copy.id = marks["grade_id"]
    return copy


def _graded_cell(exercise: str, points: float) -> NotebookNode:
    marks = {"grade": True, "grade_id": f"test_{exercise}", "locked": True, "points": points}
    cell = new_code_cell(_GRADED_CELL.format(exercise=exercise, points=points))
    cell.update(id=marks["grade_id"], metadata={"nbgrader": _UNMARKED | marks})
    return cell


def _attachment(path: Path) -> dict[str, str]:
    return {"image/png": base64.b64encode(path.read_bytes()).decode()}
