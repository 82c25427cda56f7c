"""One assignment's submissions: which need grading, and saving what comes back."""

from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, CancelledError, Future, wait
from dataclasses import dataclass
from datetime import datetime

from msgspec import msgpack
from msgspec.structs import replace
from nbgrader.utils import parse_utc

from attngrade.grading.classroom import Classroom
from attngrade.grading.digests import digest
from attngrade.grading.folders import read_submission, replace_folder
from attngrade.grading.ledger import Ledger, is_flagged
from attngrade.grading.model import Assignment, GradedNotebook, Note, NotGraded, Status
from attngrade.grading.notebook_files import is_notebook
from attngrade.grading.results import Result, Results
from attngrade.grading.tasks import compute_tasks, tasks_digest
from attngrade.grading.workers import Workers
from attnlab.errors import UserError


@dataclass
class _Submission:
    student: str
    files: dict[str, bytes]
    timestamp: datetime | None


class Batch:
    def __init__(self, classroom: Classroom, assignment: Assignment, ledger: Ledger) -> None:
        self.classroom, self.assignment, self.ledger = classroom, assignment, ledger
        self.name = assignment.name
        self.source = classroom.folder("source", self.name)
        self.results = Results(classroom.root, self.name)
        self.tests = digest(
            replace(assignment, setup=replace(assignment.setup, hidden=(), confined=True)),
            tasks_digest(assignment, self.source),
        )

    def standing_result(self, student: str) -> Result | None:
        """The last run's result, if nothing that it depends on has changed."""
        result = self.results.load(student)
        folder = self.classroom.folder("autograded", self.name, student)
        try:
            is_current = (
                result.tests == self.tests
                and result.submission == digest(self._read(student).files)
                and result.scores == self.ledger.scores_digest(student)
                and all((folder / f"{name}.ipynb").is_file() for name in result.notebooks)
            )
        except NotGraded:
            return None
        return result if is_current else None

    def grade(self, students: list[str], workers: Workers) -> Iterator[tuple[str, Result]]:
        """Only a few submissions are in memory at a time."""
        from attngrade.grading.job import grade_submission

        executor, capacity = workers
        tasks = compute_tasks(self.assignment, self.source)
        encoded = msgpack.encode(replace(self.assignment, tasks=tasks))
        waiting = students[::-1]
        running: dict[Future[list[GradedNotebook]], _Submission] = {}
        while waiting or running:
            room = 2 * capacity()
            while waiting and len(running) < room:
                student = waiting.pop()
                try:
                    submission = self._read(student)
                    running[executor.submit(grade_submission, encoded, submission.files)] = (
                        submission
                    )
                except NotGraded as cause:
                    yield student, self._save_cause(student, str(cause))
            for future in wait(running, timeout=5, return_when=FIRST_COMPLETED).done:
                submission = running.pop(future)
                yield submission.student, self._finish(submission, future)

    def _read(self, student: str) -> _Submission:
        if not student.isprintable():
            raise NotGraded("the name of its folder is not plain text; rename it")
        if not self.ledger.knows(student):
            raise NotGraded("the gradebook has no such student, and create_student is off")
        folder = self.classroom.folder("submitted", self.name, student)
        files = read_submission(folder, self.classroom.layout.ignore, self.classroom.limits)
        try:
            text = files.get("timestamp.txt", b"").decode("utf-8-sig").strip()
            return _Submission(student, files, parse_utc(text) if text else None)
        except (ValueError, OverflowError) as error:
            raise NotGraded(f"timestamp.txt holds no time ({str(error)[:80]})") from error

    def _finish(self, submission: _Submission, future: Future[list[GradedNotebook]]) -> Result:
        try:
            notebooks = future.result()
        except (BrokenExecutor, CancelledError) as error:
            raise UserError("The workers were lost. Run this again to finish the rest.") from error
        except NotGraded as cause:
            return self._save_cause(submission.student, str(cause))
        except Exception as error:  # one submission must never stop the class
            cause_text = f"the grader failed on it, with {type(error).__name__}: {error}"
            return self._save_cause(submission.student, cause_text)
        return self._save(submission, notebooks)

    def _save(self, submission: _Submission, notebooks: list[GradedNotebook]) -> Result:
        """In an order that may be cut off anywhere: until the last step, it counts as ungraded."""
        student, before = submission.student, self.results.load(submission.student)
        if before.tests:
            self.results.save(student, replace(before, tests=""))
        files = {n: content for n, content in submission.files.items() if not is_notebook(n)}
        files |= self.assignment.files
        files |= {f"{each.name}.ipynb": each.content for each in notebooks if each.content}
        folder = self.classroom.folder("autograded", self.name, student)
        replace_folder(folder, files, self.classroom.layout.groupshared)
        work = digest(submission.files)
        is_new_work = work != before.submission
        result = Result(
            notes=[note for each in notebooks for note in each.notes],
            submission=work,
            tests=self.tests,
            scores=self.ledger.record(
                student, submission.timestamp, notebooks, is_new_work, before.flagged
            ),
            notebooks=[each.name for each in notebooks if each.content],
            flagged=[each.name for each in notebooks if is_flagged(each)],
            mistakes={name: slip for each in notebooks for name, slip in each.mistakes.items()},
        )
        self.results.save(student, result)
        return result

    def _save_cause(self, student: str, cause: str) -> Result:
        """It gets no row in the gradebook, where it would read as 0. The next run tries again."""
        cause = cause[:500].encode(errors="replace").decode()
        if not student.isprintable():
            return Result(notes=[Note(Status.NOT_GRADED, cause)])
        result = replace(self.results.load(student), tests="", mistakes={})
        if self.ledger.flag_earlier_scores(student):
            cause += ". The gradebook still has the earlier scores, flagged"
            result.flagged = list(self.ledger.notebooks)
        result.notes = [Note(Status.NOT_GRADED, cause)]
        self.results.save(student, result)
        return result
