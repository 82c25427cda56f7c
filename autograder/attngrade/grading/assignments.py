"""An assignment as the grader needs it: the release's layout, with the gradebook's tests."""

import re
from pathlib import Path
from typing import Any

from nbformat import NotebookNode
from nbgrader import api, utils

from attngrade.due_dates import DUE_FILE, disagreement, read_due
from attngrade.grading import names
from attngrade.grading.classroom import Classroom
from attngrade.grading.digests import grader_digest
from attngrade.grading.folders import files_under
from attngrade.grading.matching import plain
from attngrade.grading.model import Assignment, GivenCell, Master, Role
from attngrade.preprocessors import SyncPoints
from attngrade.sandbox.messages import Setup
from attnlab.errors import UserError
from attnlab.saved.parsing import parse_notebook

_HIDDEN_CALL = re.compile(
    r"^_earned = attngrade\.hidden\.grade\([\"'](\w+)[\"'], points=[\d.]+\)$", re.M
)
_OUR_LINES = re.compile(
    r"^(import attnlab|import attngrade\.hidden|_earned( = attn\w+[\w.]+\(.*\))?|#.*)$", re.M
)
_SKIPPED = re.compile(r"if attnlab\.ready\([^()]*\)( and [\w ]+)?:\n")


def load_assignment(classroom: Classroom, stored: api.Assignment, confined: bool) -> Assignment:
    """Without its tasks, which take time to compute and are needed only if there is work."""
    name, notebooks = stored.name, stored.notebooks
    source = classroom.folder("source", name)
    if not notebooks or not source.is_dir():
        raise UserError(f"{name} has no source. {_regenerate(name)}")
    if (due := read_due(source)) and due != stored.duedate:
        raise UserError(disagreement(source, due, stored.duedate))
    if not due and stored.duedate and stored.duedate == read_due(classroom.folder("release", name)):
        raise UserError(
            f"{source / DUE_FILE} is gone, and the gradebook still has its date. Put it back, or "
            f"run `attngrade release {name}` to take the date away."
        )
    masters = [_master(classroom, name, notebook) for notebook in notebooks]
    kept = [DUE_FILE, *classroom.config.Autograde.get("exclude_overwriting", {}).get(name, [])]
    files: dict[str, bytes] = {}
    for file, path in files_under(source, [*classroom.layout.ignore, "*.ipynb"]):
        inner = files_under(path, classroom.layout.ignore) if path.is_dir() else [("", path)]
        files |= {f"{file}/{n}".rstrip("/"): p.read_bytes() for n, p in inner if file not in kept}
    code = "\n".join(cell.code for master in masters for cell in master.cells)
    code += "".join(f"\n{files[n].decode(errors='replace')}" for n in files if n.endswith(".py"))
    modules = dict.fromkeys(re.findall(r"^(?:from|import) ([\w.]+)", code, re.M))
    setup = Setup(classroom.limits, classroom.secret_folders(), tuple(modules), confined)
    return Assignment(name, masters, files, setup, grader_digest())


def _master(classroom: Classroom, assignment: str, stored: api.Notebook) -> Master:
    paths = [
        classroom.folder(s, assignment) / f"{stored.name}.ipynb" for s in ("release", "source")
    ]
    release, source = (_read(path, assignment) for path in paths)
    language = release.metadata.get("kernelspec", {}).get("language", "python")
    if language.lower() != "python":
        raise UserError(f"{paths[1]} is in {language}. Grade it with `nbgrader autograde`.")
    originals = {cell.name: cell for cell in stored.source_cells}
    points = {cell.name: cell.max_score for cell in (*stored.grade_cells, *stored.task_cells)}
    if set(filter(None, map(marked_id, release.cells))) != originals.keys():
        raise UserError(f"{paths[0]} does not match the gradebook. {_regenerate(assignment)}")
    cells = [_given(at, node, originals, points) for at, node in enumerate(release.cells)]
    solved = {marked_id(node): node for node in source.cells}
    if paths[1].stat().st_mtime > paths[0].stat().st_mtime and _tests_differ(cells, solved):
        raise UserError(f"The tests in {paths[1]} have changed. {_regenerate(assignment)}")
    tested = {cell.exercise for cell in cells}
    for at, cell in enumerate(cells):
        if cell.role == "answer" and cell.type == "code":
            cell.exercise = cell.grade_id if cell.grade_id in tested else None
            solution = solved[cell.grade_id].source if cell.grade_id in solved else ""
            cell.names, cell.are_functions = _answer_names(cell, solution, cells[at:])
    return Master(stored.name, cells, release.metadata)


def _given(
    at: int, node: NotebookNode, originals: dict[str, Any], points: dict[str, float]
) -> GivenCell:
    grade_id, is_code = marked_id(node), node.cell_type == "code"
    role: Role = "code" if is_code else "text"
    released = plain(node.source)
    node.setdefault("id", f"given-{at}")
    marks = node.metadata.get("nbgrader", {})
    checksum = marks.get("checksum")
    if grade_id:
        node.source, marks["checksum"] = originals[grade_id].source, originals[grade_id].checksum
        role = "test" if is_code and utils.is_grade(node) else "locked"
        role = "answer" if utils.is_solution(node) else role
    cell = GivenCell(role, node, released, grade_id, points.get(grade_id or ""), checksum=checksum)
    if is_code and role != "answer":
        cell.code, cell.exercise = _runnable(node.source, grade_id, role)
    return cell


def _runnable(source: str, grade_id: str | None, role: Role) -> tuple[str, str | None]:
    """The code to run, and the exercise that the cell tests, which the grader judges itself."""
    if role == "test" and (call := _HIDDEN_CALL.search(source)):
        rest = _OUR_LINES.sub("", source).strip()
        if not re.search(r"_earned|attngrade", rest):
            return rest and f"{rest}\nNone", call[1]
    if re.search(r"\battngrade\.", source):
        raise UserError(
            f"The cell {grade_id} calls attngrade in a way of its own. Keep a graded cell's lines "
            "as they were generated. You may add asserts, or another graded cell."
        )
    each = names.statements(source) or ()
    # `ready` is False while grading, so such a cell does nothing.
    is_idle = each and all(_SKIPPED.match(s.text) and "\nel" not in s.text for s in each)
    return "" if is_idle else source, None


def _answer_names(cell: GivenCell, solution: str, later: list[GivenCell]) -> tuple[list[str], bool]:
    """What its stub defines, or else what its solution binds and a later test uses."""
    if defined := names.definitions(cell.released):
        return sorted(defined), True
    used = {name for test in later if test.role == "test" for name in names.needed(test.code)}
    if defined := {n: text for n, text in names.definitions(solution).items() if n in used}:
        return sorted(defined), True
    own = [s for s in names.statements(solution) or () if not re.match("import |from ", s.text)]
    return sorted({name for statement in own for name in statement.binds} & used), False


def _tests_differ(cells: list[GivenCell], solved: dict[str | None, NotebookNode]) -> bool:
    tests = {cell.grade_id: cell for cell in cells if cell.role == "test"}
    for grade_id, node in solved.items():
        if utils.is_grade(node) and not utils.is_solution(node) and node.cell_type == "code":
            text = SyncPoints().preprocess_cell(node, None, 0)[0].source
            test = tests.get(grade_id)
            if test is None or test.points != float(node.metadata.nbgrader.points):
                return True
            if "AUTOTEST" not in text and plain(text) != plain(test.node["source"]):
                return True
    return False


def marked_id(node: NotebookNode) -> str | None:
    marks = (utils.is_grade, utils.is_solution, utils.is_locked, utils.is_task)
    return node.metadata.nbgrader.get("grade_id") if any(mark(node) for mark in marks) else None


def _read(path: Path, assignment: str) -> NotebookNode:
    try:
        return parse_notebook(path.read_bytes())
    except (FileNotFoundError, ValueError) as error:
        raise UserError(f"{path} cannot be read ({error}). {_regenerate(assignment)}") from error


def _regenerate(assignment: str) -> str:
    return f"Run `attngrade release {assignment}`, then grade again."
