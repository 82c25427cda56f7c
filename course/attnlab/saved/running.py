"""Running a saved notebook in a new kernel, as nbgrader will."""

import copy
import logging
import os
from dataclasses import dataclass

from nbclient import NotebookClient
from nbclient.exceptions import CellTimeoutError, DeadKernelError
from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_notebook

from attnlab.errors import UserError
from attnlab.paths import COURSE
from attnlab.saved.reading import SavedLab, marked_cells

CELL_SECONDS = 120


@dataclass
class Result:
    """What one exercise's graded cell gave."""

    share: float
    points: float
    text: str

    @property
    def passed(self) -> bool:
        return self.share == 1


def run_saved_lab(saved: SavedLab) -> tuple[dict[str, Result], list[str]]:
    """Each exercise's result, and a line for each other cell that raised an exception."""
    originals = marked_cells(saved.original)
    cells, numbers = [], []
    for number, cell in enumerate(saved.notebook.cells, start=1):
        marks = cell.metadata.get("nbgrader", {})
        original = originals.get(marks.get("grade_id"))
        # nbgrader restores a marked cell's type, and a locked cell's text.
        if (original or cell).cell_type == "code":
            source = (
                original.source if original and original.metadata.nbgrader.locked else cell.source
            )
            cells.append(new_code_cell(source, metadata={"nbgrader": copy.deepcopy(marks)}))
            numbers.append(number)
    notebook = new_notebook(cells=cells)
    _execute(notebook, saved, numbers)

    ran = marked_cells(notebook)
    results = {
        name: _result(name, ran.get(f"test_{name}"), originals[f"test_{name}"])
        for name in saved.exercises
    }
    errors = [
        f"Cell {number} ({cell.source.strip().splitlines()[0][:50]}) stopped with "
        f"{output.ename}: {output.evalue}"
        for number, cell in zip(numbers, notebook.cells, strict=True)
        for output in cell.outputs
        if output.output_type == "error"
    ]
    return results, errors


def _execute(notebook: NotebookNode, saved: SavedLab, numbers: list[int]) -> None:
    started: list[int] = []
    quiet = logging.getLogger(__name__)
    quiet.setLevel(logging.CRITICAL)
    client = NotebookClient(
        notebook,
        kernel_name="python3",
        timeout=CELL_SECONDS,
        allow_errors=True,
        log=quiet,
        shutdown_kernel="immediate",  # unloading torch would take a fifth of the time
        extra_arguments=["--IPKernelApp.log_level=CRITICAL"],
        on_cell_execute=lambda cell, cell_index: started.append(numbers[cell_index]),
    )
    # A notebook that was moved or downloaded alone still finds its lab's `earlier.py`.
    path = os.pathsep.join(filter(None, [os.environ.get("PYTHONPATH"), str(COURSE / saved.lab)]))
    environment = os.environ | {"NBGRADER_EXECUTION": "validate", "PYTHONPATH": path}
    try:
        client.execute(cwd=str(saved.path.resolve().parent), env=environment)
    except (CellTimeoutError, DeadKernelError) as error:
        what = (
            f"ran for over {CELL_SECONDS} s"
            if isinstance(error, CellTimeoutError)
            else "ended Python"
        )
        raise UserError(
            f"Cell {started[-1]} of {saved.path}, or the answer that it checks, {what}. "
            "Look for an endless loop, a huge tensor or `exit()`, and put any training of your "
            "own under `if attnlab.ready():`."
        ) from error


def _result(exercise: str, cell: NotebookNode | None, original: NotebookNode) -> Result:
    # The original's check ran, but an instructor may have released the lab with other points.
    checked_out_of = original.metadata.nbgrader.points
    points = cell.metadata.nbgrader.get("points", checked_out_of) if cell else checked_out_of
    outputs = cell.outputs if cell else []
    shown = [out.data["text/plain"] for out in outputs if out.output_type == "display_data"]
    scores = [out.data["text/plain"] for out in outputs if out.output_type == "execute_result"]
    if not scores:
        return Result(0, points, f"{exercise}: its check did not run")
    return Result(float(scores[0]) / checked_out_of, points, "\n".join(shown))
