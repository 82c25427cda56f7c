"""The one writer of nbgrader's gradebook. Each submission is one transaction.

It uses nbgrader's tables but not its methods. Those commit at each row, and load totals whose
subqueries scan the whole class, so the time for each submission would grow with the class.
"""

import logging
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from types import SimpleNamespace
from typing import Any

from nbgrader import api
from nbgrader.preprocessors import AssignLatePenalties
from sqlalchemy import bindparam, func, insert, select, update
from traitlets.config import Config

from attngrade.grading.digests import digest
from attngrade.grading.model import GradedNotebook, Status

_STUDENTS, _GRADES, _COMMENTS = api.Student.__table__, api.Grade.__table__, api.Comment.__table__
_SUBMISSIONS, _NOTEBOOKS = api.SubmittedAssignment.__table__, api.SubmittedNotebook.__table__


@dataclass
class _Stored:
    """The ids of a notebook and its cells."""

    id: str
    graded: dict[str, str] = field(default_factory=dict)
    commented: dict[str, str] = field(default_factory=dict)


class Ledger:
    def __init__(
        self, gradebook: api.Gradebook, assignment: api.Assignment, config: Config
    ) -> None:
        self.engine = gradebook.engine
        self.assignment, self.duedate = assignment.id, assignment.duedate
        self.notebooks = {
            notebook.name: _Stored(
                notebook.id,
                {cell.name: cell.id for cell in (*notebook.grade_cells, *notebook.task_cells)},
                {cell.name: cell.id for cell in (*notebook.solution_cells, *notebook.task_cells)},
            )
            for notebook in assignment.notebooks
        }
        self.may_add_students = config.Autograde.get("create_student", True)
        quiet = logging.getLogger(__name__)
        quiet.setLevel(logging.ERROR)
        self.penalties = AssignLatePenalties(config=config, log=quiet)
        self.penalties.init_plugin()

    def knows(self, student: str) -> bool:
        with self.engine.connect() as database:
            return self.may_add_students or _find(database, _STUDENTS, id=student) is not None

    def scores_digest(self, student: str) -> str:
        """Of the automatic scores. Empty if there are none."""
        with self.engine.connect() as database:
            return self._scores_digest(database, student)

    def record(
        self,
        student: str,
        timestamp: datetime | None,
        notebooks: list[GradedNotebook],
        is_new_work: bool,
        flagged_before: list[str],
    ) -> str:
        """Manual scores, extra credit and comments are never touched. Returns `scores_digest`."""
        with self.engine.begin() as database:
            _find_or_add(database, _STUDENTS, id=student)
            submission = _find_or_add(
                database, _SUBMISSIONS, assignment_id=self.assignment, student_id=student
            )
            _set(database, _SUBMISSIONS, submission.id, timestamp=timestamp)
            for graded in notebooks:
                stored = self.notebooks[graded.name]
                row = _find_or_add(
                    database, _NOTEBOOKS, notebook_id=stored.id, assignment_id=submission.id
                )
                _save_grades(database, row.id, stored, graded, is_new_work)
                _save_comments(database, row.id, stored, graded)
                is_instructors_flag = bool(row.flagged) and graded.name not in flagged_before
                flagged = is_instructors_flag or is_flagged(graded)
                _set(database, _NOTEBOOKS, row.id, flagged=flagged)
            self._settle_penalties(database, student)
            return self._scores_digest(database, student)

    def flag_earlier_scores(self, student: str) -> bool:
        """For a resubmission that cannot be graded. Returns whether there are any."""
        with self.engine.begin() as database:
            rows = self._notebook_rows(database, student)[1]
            for row in rows.values():
                _set(database, _NOTEBOOKS, row.id, flagged=True)
            return bool(rows)

    def settle_penalties(self, student: str) -> None:
        """A penalty depends on the due date and on marks, which change after grading."""
        with self.engine.begin() as database:
            self._settle_penalties(database, student)

    def penalty(self, submission: Any, score: float) -> float | None:
        """What nbgrader's plugin takes from a notebook of this row of submitted_assignment."""
        due = self.duedate and self.duedate + (submission.extension or timedelta())
        if not due or not submission.timestamp or submission.timestamp <= due:
            return None
        seconds = (submission.timestamp - due).total_seconds()
        plugin = self.penalties.plugin_inst
        penalty = plugin.late_submission_penalty(submission.student_id, score, seconds)
        return penalty and self.penalties._check_late_penalty(SimpleNamespace(score=score), penalty)

    def _settle_penalties(self, database: Any, student: str) -> None:
        submission, rows = self._notebook_rows(database, student)
        for name, row in rows.items():
            grades = _cell_rows(database, _GRADES, row.id, self.notebooks[name].graded)
            penalty = self.penalty(submission, sum(score_of(g) or 0 for g in grades.values()))
            if penalty != row.late_submission_penalty:
                _set(database, _NOTEBOOKS, row.id, late_submission_penalty=penalty)

    def _notebook_rows(self, database: Any, student: str) -> tuple[Any, dict[str, Any]]:
        submission = _find(
            database, _SUBMISSIONS, assignment_id=self.assignment, student_id=student
        )
        rows = {
            name: _find(database, _NOTEBOOKS, notebook_id=stored.id, assignment_id=submission.id)
            for name, stored in (self.notebooks.items() if submission else ())
        }
        return submission, {name: row for name, row in rows.items() if row}

    def _scores_digest(self, database: Any, student: str) -> str:
        rows = self._notebook_rows(database, student)[1]
        scores = {
            grade.cell_id: grade.auto_score
            for name, row in rows.items()
            for grade in _cell_rows(database, _GRADES, row.id, self.notebooks[name].graded).values()
        }
        return digest(scores) if rows else ""


def count_penalised(gradebook: api.Gradebook, assignment: api.Assignment) -> int:
    query = (
        select(func.count(_SUBMISSIONS.c.id.distinct()))
        .join_from(_SUBMISSIONS, _NOTEBOOKS)
        .where(_SUBMISSIONS.c.assignment_id == assignment.id)
        .where(_NOTEBOOKS.c.late_submission_penalty > 0)
    )
    with gradebook.engine.connect() as database:
        return database.execute(query).scalar_one()


def is_flagged(graded: GradedNotebook) -> bool:
    return any(note.status is Status.FLAGGED for note in graded.notes)


def score_of(grade: Any) -> float | None:
    """Of a row of grade, with its extra credit. None if nobody has scored it."""
    score = grade.auto_score if grade.manual_score is None else grade.manual_score
    return None if score is None else score + (grade.extra_credit or 0)


def _save_grades(
    database: Any, notebook: str, stored: _Stored, graded: GradedNotebook, is_new_work: bool
) -> None:
    old, rows = _cell_rows(database, _GRADES, notebook, stored.graded), {}
    for name, cell in stored.graded.items():
        score, before = graded.scores.get(name), old.get(cell)
        needs_a_person = score is None
        if before and before.manual_score is not None:
            # As in nbgrader, changed work wants another look.
            needs_a_person = is_new_work or before.needs_manual_grade
        rows[cell] = {"auto_score": score, "needs_manual_grade": bool(needs_a_person)}
    _save_rows(database, _GRADES, notebook, old, rows)


def _save_comments(database: Any, notebook: str, stored: _Stored, graded: GradedNotebook) -> None:
    rows = {
        cell: {"auto_comment": None if graded.answered.get(name, True) else "No response."}
        for name, cell in stored.commented.items()
    }
    old = _cell_rows(database, _COMMENTS, notebook, stored.commented)
    _save_rows(database, _COMMENTS, notebook, old, rows)


def _cell_rows(database: Any, table: Any, notebook: str, cells: dict[str, str]) -> dict[str, Any]:
    # The table's one index starts with the cell.
    query = select(table).where(
        table.c.cell_id.in_(cells.values()), table.c.notebook_id == notebook
    )
    return {row.cell_id: row for row in database.execute(query)}


def _save_rows(
    database: Any, table: Any, notebook: str, old: dict[str, Any], rows: dict[str, dict[str, Any]]
) -> None:
    if new := [rows[c] | {"cell_id": c, "notebook_id": notebook} for c in rows if c not in old]:
        database.execute(insert(table), new)
    if changed := [rows[cell] | {"row": old[cell].id} for cell in rows if cell in old]:
        database.execute(update(table).where(table.c.id == bindparam("row")), changed)


def _find(database: Any, table: Any, **values: str) -> Any:
    return database.execute(select(table).filter_by(**values)).first()


def _find_or_add(database: Any, table: Any, **values: str) -> Any:
    if (row := _find(database, table, **values)) is None:
        database.execute(insert(table), values)
    return row or _find(database, table, **values)


def _set(database: Any, table: Any, row: str, **values: object) -> None:
    database.execute(update(table).where(table.c.id == row), values)
