"""One submission, from its files to its scores. This runs in a worker, here or on a cluster."""

from pathlib import Path

from msgspec import msgpack
from msgspec.structs import replace

from attngrade.grading.digests import grader_digest
from attngrade.grading.model import Assignment, GradedNotebook, Master, Notes, NotGraded
from attngrade.grading.notebook_files import choose_notebooks, is_notebook
from attngrade.grading.notebook_run import grade_notebook


def grade_submission(encoded: bytes, files: dict[str, bytes]) -> list[GradedNotebook]:
    assignment = msgpack.decode(encoded, type=Assignment)
    if assignment.grader != grader_digest():
        raise NotGraded("a worker has another version of attnlab; install the same one on all")
    # A worker's account has a home of its own to hide.
    hidden = tuple(dict.fromkeys([*assignment.setup.hidden, str(Path.home())]))
    assignment.setup = replace(assignment.setup, hidden=hidden)
    beside = {name: files[name] for name in files if not is_notebook(name)} | assignment.files
    return [
        _absent(master, notes)
        if cells is None
        else grade_notebook(assignment, master, cells, beside, notes)
        for master, cells, notes in choose_notebooks(assignment.masters, files)
    ]


def _absent(master: Master, notes: Notes) -> GradedNotebook:
    graded = [cell.grade_id for cell in master.cells if cell.grade_id and cell.points is not None]
    return GradedNotebook(master.name, None, dict.fromkeys(graded, 0), {}, notes.settle(True))
