"""Where each student stands in each lab: status, scores and comments, read for the whole class.

It reads nbgrader's tables with a few queries a lab. nbgrader's own totals are the same numbers,
but each scans the class, so reading them all would take time in the square of its size.
"""

from collections import defaultdict
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import msgspec
from nbgrader import api
from sqlalchemy import select

from attngrade.grading.assignments import load_assignment
from attngrade.grading.batch import Batch
from attngrade.grading.classroom import Classroom
from attngrade.grading.digests import digest
from attngrade.grading.folders import read_submission
from attngrade.grading.ledger import Ledger, score_of
from attngrade.grading.model import NotGraded, Status
from attngrade.grading.notebook_files import read_cells
from attngrade.grading.results import Result, Results
from attngrade.lms.course import known_lab
from attngrade.lms.receipts import load_receipts
from attngrade.lms.roster import Student, read_students
from attngrade.lms.times import stamped_time
from attngrade.lms.unpacking import TIMESTAMP
from attnlab.errors import UserError

State = Literal["graded", "repaired", "flagged", "not graded", "not submitted"]
CellKey = tuple[str, str]  # the notebook's name, and the cell's grade id
FLAGGED_BY_HAND = "flagged in the formgrader"

_SUBMISSIONS, _NOTEBOOKS = api.SubmittedAssignment.__table__, api.SubmittedNotebook.__table__
_GRADES, _COMMENTS = api.Grade.__table__, api.Comment.__table__


@dataclass
class Standing:
    """One student in one lab. Without a current score, it has no scores, comments or mistakes."""

    student: Student
    status: State
    notes: list[str] = field(default_factory=list)
    scores: dict[CellKey, float | None] = field(default_factory=dict)  # None: nobody has scored it
    comments: dict[CellKey, str] = field(default_factory=dict)
    unmarked: list[CellKey] = field(default_factory=list)  # or marked before the work changed
    unanswered: set[CellKey] = field(default_factory=set)
    adjusted: set[CellKey] = field(default_factory=set)  # with a manual score or extra credit
    mistakes: dict[str, str] = field(default_factory=dict)  # the known one, by exercise
    outdated: list[str] = field(default_factory=list)  # other reasons why the total may change
    awaits_grading: bool = False  # it is "not graded" only because no grader has seen it
    penalty: float = 0
    timestamp: datetime | None = None  # in UTC

    @property
    def raw_total(self) -> float | None:
        if self.status in ("not graded", "not submitted"):
            return None
        return sum(score or 0.0 for score in self.scores.values())

    @property
    def total(self) -> float | None:
        return None if self.raw_total is None else max(0.0, self.raw_total - self.penalty)

    @property
    def pending(self) -> list[str]:
        """Why the total is not final."""
        names = ", ".join(name for _, name in self.unmarked)
        return [f"still to be marked in the formgrader: {names}"] * bool(names) + self.outdated


@dataclass
class LabStandings:
    name: str
    due: datetime | None  # in UTC
    maxima: dict[CellKey, float]  # in the notebook's order
    written: set[CellKey]  # the cells that a person marks
    students: dict[str, Standing]  # everyone in the class, by id

    @property
    def maximum(self) -> float:
        return sum(self.maxima.values())

    @property
    def handed_in(self) -> list[Standing]:
        return [each for each in self.students.values() if each.status != "not submitted"]


def read_standings(
    classroom: Classroom, gradebook: api.Gradebook, lab: str | None = None
) -> list[LabStandings]:
    """For one lab, or for each that has any work."""
    labs = {assignment.name: assignment for assignment in gradebook.assignments}
    folders = classroom.submissions()
    students = {name: Student(name) for each in labs for name in folders.get(each, ())}
    students |= read_students(gradebook)
    for excluded in classroom.layout.student_id_exclude.split(","):
        students.pop(excluded, None)
    standings = []
    for name in [known_lab(lab, labs)] if lab else sorted(labs):
        reader = _LabReader(classroom, gradebook, labs[name], set(folders.get(name, ())))
        if lab or reader.present or reader.submissions:
            standings.append(reader.read([students[each] for each in sorted(students)]))
    return standings


def read_labs_with_work(
    classroom: Classroom, gradebook: api.Gradebook, lab: str | None
) -> list[LabStandings]:
    labs = [each for each in read_standings(classroom, gradebook, lab) if each.handed_in]
    if not labs:
        raise UserError("Nothing has been handed in. Run `attngrade collect`, then `grade`.")
    return labs


class _LabReader:
    def __init__(
        self, classroom: Classroom, gradebook: api.Gradebook, lab: api.Assignment, present: set[str]
    ) -> None:
        self.classroom, self.lab, self.present = classroom, lab, present
        self.ledger = Ledger(gradebook, lab, classroom.config)
        self.results = Results(classroom.root, lab.name)
        self.receipts = load_receipts(classroom.root, lab.name)
        self.keys = {
            cell.id: (notebook.name, cell.name)
            for notebook in lab.notebooks
            for cell in (*notebook.grade_cells, *notebook.task_cells, *notebook.solution_cells)
        }
        ours = _SUBMISSIONS.c.assignment_id == lab.id
        with gradebook.engine.connect() as database:
            rows = database.execute(select(_SUBMISSIONS).where(ours))
            self.submissions = {row.student_id: row for row in rows}
            notebooks = select(_NOTEBOOKS).join(_SUBMISSIONS).where(ours)
            self.notebooks = _grouped(database.execute(notebooks), "assignment_id")
            self.grades, self.comments = (
                _grouped(
                    database.execute(select(table).where(table.c.cell_id.in_(self.keys))),
                    "notebook_id",
                )
                for table in (_GRADES, _COMMENTS)
            )

    def read(self, students: list[Student]) -> LabStandings:
        standings = {student.id: self._standing(student) for student in students}
        notebooks = self.lab.notebooks
        answers = {self.keys[cell.id] for each in notebooks for cell in each.solution_cells}
        tasks = {self.keys[cell.id] for each in notebooks for cell in each.task_cells}
        written = (answers & self.maxima.keys()) | tasks
        return LabStandings(self.lab.name, self.lab.duedate, self.maxima, written, standings)

    @cached_property
    def maxima(self) -> dict[CellKey, float]:
        maxima: dict[CellKey, float] = {}
        for notebook in self.lab.notebooks:
            points = {c.name: c.max_score for c in (*notebook.grade_cells, *notebook.task_cells)}
            path = self.classroom.folder("source", self.lab.name) / f"{notebook.name}.ipynb"
            try:
                order = [cell.grade_id or "" for cell in read_cells(path.read_bytes())]
            except (OSError, ValueError):  # only the order is lost
                order = []
            maxima |= {(notebook.name, n): points[n] for n in (*order, *points) if n in points}
        return maxima

    def _standing(self, student: Student) -> Standing:
        submission: Any = self.submissions.get(student.id)
        notebooks = self.notebooks.get(submission.id, []) if submission else []
        if student.id not in self.present and not notebooks:
            return Standing(student, "not submitted")
        receipt = self.receipts.get(student.id)
        standing = Standing(student, "not graded", notes=list(receipt.left) if receipt else [])
        try:
            result = self._current_result(standing, submission, bool(notebooks))
        except NotGraded as cause:
            standing.notes.insert(0, str(cause))
            return standing
        standing.notes[:0] = [note.text for note in result.notes]
        standing.mistakes, standing.timestamp = result.mistakes, submission.timestamp
        # Taking the flag off in the formgrader says that a person has looked.
        is_flagged = any(notebook.flagged for notebook in notebooks)
        standing.status = "flagged" if is_flagged else "repaired" if result.notes else "graded"
        if is_flagged and result.status is not Status.FLAGGED:
            standing.notes.append(FLAGGED_BY_HAND)
        if receipt and receipt.is_late and not submission.timestamp:
            standing.notes.append("late in the LMS, at an unknown time, so no penalty was applied")
        self._add_scores(standing, submission, notebooks)
        return standing

    def _current_result(self, standing: Standing, submission: Any, has_scores: bool) -> Result:
        """Raises NotGraded unless the gradebook's scores are for the work in submitted/."""
        student = standing.student.id
        result = self.results.load(student) if student.isprintable() else Result(notes=[])
        if student not in self.present:
            if result.submission:
                standing.outdated.append("the work that was graded is no longer in submitted/")
            return result if result.tests else Result(notes=[])
        folder = self.classroom.folder("submitted", self.lab.name, student)
        files = read_submission(folder, self.classroom.layout.ignore, self.classroom.limits)
        if has_scores and result.tests and result.submission == digest(files):
            if result.tests != self._tests:
                standing.outdated.append(f"the lab or the grader has changed; {self._regrade}")
            return result
        is_by_nbgrader = has_scores and result.scores != self.ledger.scores_digest(student)
        if is_by_nbgrader and self._was_autograded(student, files, submission.timestamp):
            return Result(notes=[])
        if result.status is Status.NOT_GRADED:
            raise NotGraded("; ".join(note.text for note in result.notes))
        standing.awaits_grading = True
        cause = "it has changed since it was graded" if result.tests else "it has not been graded"
        raise NotGraded(f"{cause}; {self._regrade}")

    def _was_autograded(self, student: str, files: dict[str, bytes], time: datetime | None) -> bool:
        """Stock nbgrader keeps no digest, but its output holds the answers that it ran."""
        folder = self.classroom.folder("autograded", self.lab.name, student)
        names = [name for each in self.ledger.notebooks if (name := f"{each}.ipynb") in files]
        is_same_time = stamped_time(files.get(TIMESTAMP)) in (None, time)
        return is_same_time and bool(names) and all(_ran(files[n], folder / n) for n in names)

    def _add_scores(self, standing: Standing, submission: Any, notebooks: list[Any]) -> None:
        standing.scores = dict.fromkeys(self.maxima)
        waiting, fair_penalty = set(), 0.0
        for notebook in notebooks:
            grades = self.grades.get(notebook.id, [])
            scores = {self.keys[grade.cell_id]: score_of(grade) for grade in grades}
            standing.scores |= scores
            waiting |= {self.keys[grade.cell_id] for grade in grades if grade.needs_manual_grade}
            by_hand = [g for g in grades if g.manual_score is not None or g.extra_credit]
            for grade in by_hand:
                key = self.keys[grade.cell_id]
                standing.adjusted.add(key)
                most = self.maxima[key]
                if not 0 <= (grade.manual_score or 0) <= most:
                    standing.outdated.append(
                        f"{key[1]} is marked {grade.manual_score:g} out of {most:g}; correct that "
                        "in the formgrader, where more can be given as extra credit"
                    )
            for row in self.comments.get(notebook.id, []):
                if row.auto_comment:  # nbgrader's only one is "No response."
                    standing.unanswered.add(self.keys[row.cell_id])
                if text := row.auto_comment if row.manual_comment is None else row.manual_comment:
                    standing.comments[self.keys[row.cell_id]] = text
            standing.penalty += notebook.late_submission_penalty or 0
            earned = sum(score or 0.0 for score in scores.values())
            fair_penalty += self.ledger.penalty(submission, earned) or 0
        standing.unmarked = [key for key in self.maxima if key in waiting]
        if abs(fair_penalty - standing.penalty) > 1e-6:  # nbgrader sets it only while grading
            standing.outdated.append(
                f"the late penalty is {standing.penalty:g}, and would be {fair_penalty:g} by "
                f"today's marks and due date; {self._regrade}"
            )

    @property
    def _regrade(self) -> str:
        return f"run `attngrade grade {self.lab.name}`"

    @cached_property
    def _tests(self) -> str:
        try:
            assignment = load_assignment(self.classroom, self.lab, True)
        except UserError:  # the source has changed or gone, and `grade` says what to do
            return ""
        return Batch(self.classroom, assignment, self.ledger).tests


class _Cell(msgspec.Struct):
    source: str | list[str]
    metadata: dict[str, Any] = {}


class _Notebook(msgspec.Struct):
    cells: list[_Cell]


def _ran(submitted: bytes, autograded: Path) -> bool:
    """It decodes only what it compares, since nbformat would take most of the command's time."""
    try:
        handed_in, ran = (
            msgspec.json.decode(content, type=_Notebook).cells
            for content in (submitted, autograded.read_bytes())
        )
    except (OSError, ValueError, RecursionError, msgspec.MsgspecError):
        return False
    return _own_text(handed_in) <= {"".join(cell.source) for cell in ran}


def _own_text(cells: list[_Cell]) -> set[str]:
    """Of the cells that nbgrader does not overwrite with the instructor's."""
    return {
        "".join(cell.source)
        for cell in cells
        if not isinstance(marks := cell.metadata.get("nbgrader"), dict)
        or marks.get("solution")
        or not marks.get("grade_id")
    }


def _grouped(rows: Any, column: str) -> dict[str, list[Any]]:
    groups = defaultdict(list)
    for row in rows:
        groups[getattr(row, column)].append(row)
    return groups
