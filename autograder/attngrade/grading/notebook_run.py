"""Running one assembled notebook, and scoring its tests."""

from contextlib import closing

from attngrade.grading import autograded, names
from attngrade.grading.assembly import Placed, assemble
from attngrade.grading.exercises import ExerciseRun, missing_module
from attngrade.grading.late_helpers import with_helpers_in_time
from attngrade.grading.matching import plain
from attngrade.grading.model import Assignment, Cell, GivenCell, GradedNotebook, Master, Notes
from attngrade.grading.plain_tests import plain_score
from attngrade.grading.session import Session
from attngrade.sandbox.messages import Author, Remember, Reply, RunCell


def grade_notebook(
    assignment: Assignment, master: Master, cells: list[Cell], files: dict[str, bytes], notes: Notes
) -> GradedNotebook:
    placed = with_helpers_in_time(assemble(master.cells, cells, notes), notes)
    with closing(Session(assignment.setup, files)) as session:
        run = _Run(assignment, placed, session, notes)
    scores, answered = dict[str, float | None](run.scores), {}
    for cell in placed:
        if (given := cell.given) and given.role == "answer" and given.grade_id:
            answered[given.grade_id] = plain(cell.source) != given.released
            if given.points is not None:
                scores[given.grade_id] = None if answered[given.grade_id] else 0
    tests = [given for given in master.cells if given.role == "test"]
    settled = notes.settle(any(scores[test.grade_id or ""] != test.points for test in tests))
    content = autograded.notebook(master, placed, run.outputs, settled)
    return GradedNotebook(master.name, content, scores, answered, settled, run.mistakes)


class _Run:
    def __init__(
        self, assignment: Assignment, placed: list[Placed], session: Session, notes: Notes
    ) -> None:
        self.assignment, self.placed, self.session, self.notes = assignment, placed, session, notes
        self.is_lab = any(cell.given and cell.given.exercise for cell in placed)
        self.scores: dict[str, float] = {}
        self.mistakes: dict[str, str] = {}
        self.outputs: dict[int, list[autograded.Output]] = {}
        self.exercises: dict[int, tuple[GivenCell, ExerciseRun]] = {}
        self.to_retry: list[ExerciseRun] = []
        for at, cell in enumerate(placed):
            if cell.given and cell.given.role == "test":
                self._test(at, cell.given)
            elif cell.type == "code":
                self._code(at, cell)
        # Last, and in order: no cell can then print a reference, and no answer has met its own.
        for exercise in sorted(self.to_retry, key=lambda run: run.record.contract.position):
            exercise.retry()
        self._score_exercises()

    def _code(self, at: int, cell: Placed) -> None:
        given, limits = cell.given, self.assignment.setup.limits
        if given and not cell.is_students:
            name = given.grade_id or "a given cell"
            self._run(at, name, given.code, "instructor", limits.cell_seconds)
            return
        is_short = given.exercise is not None if given else self.is_lab
        seconds = limits.exercise_seconds if is_short else limits.cell_seconds
        first_line = cell.source.strip().partition("\n")[0][:40]
        name = (given and given.grade_id) or f"the cell that starts with {first_line}"
        self._run(at, name, cell.source, "student", seconds)

    def _test(self, at: int, given: GivenCell) -> None:
        name, points = given.grade_id or "", given.points or 0
        reply = self._run(at, name, given.code, "test", self.assignment.setup.limits.cell_seconds)
        self.scores[name] = plain_score(name, points, reply, self.notes) if reply else 0
        if given.exercise and self.scores[name]:
            run = ExerciseRun(given.exercise, self.assignment.tasks[given.exercise], self.session)
            self.exercises[at] = given, run
            if not run.own.verdict.passed and self._may_call_earlier_answers(run):
                self.session.ask(Remember(given.exercise))
                self.to_retry.append(run)

    def _run(self, at: int, name: str, code: str, author: Author, seconds: float) -> Reply | None:
        """None if the cell was stopped."""
        if not code:
            return Reply()
        reply, stop = self.session.ask(RunCell(code, author, seconds))
        self.outputs[at] = autograded.outputs(reply, stop and f"This cell {stop}.")
        if stop:
            self.notes.doubt(f"{name} {stop}")
        # Students read the notes, and an error's message could quote a hidden test.
        for error in reply.passed_over[:3]:
            self.notes.doubt(f"{name} went on after {error.name[:50]}")
        if reply.raised and (module := missing_module(reply.raised.message)):
            self.notes.doubt(f"{name} {module}")
        return None if stop else reply

    def _may_call_earlier_answers(self, run: ExerciseRun) -> bool:
        """If no code of the student's could lead to one, a second try would repeat the first."""
        contract = run.record.contract
        code = [cell.source for cell in self.placed if cell.is_students and cell.type == "code"]
        return bool(contract.needs or names.reachable(contract.name, code) & set(run.task.earlier))

    def _score_exercises(self) -> None:
        failing: list[str] = []
        for at, (given, run) in self.exercises.items():
            points = given.points or 0
            self.scores[given.grade_id or ""] = score = run.best.verdict.score(points)
            shown = run.reports(points, failing)
            self.outputs[at] = [*self.outputs.get(at, []), *shown, autograded.result(repr(score))]
            if run.best.stop:
                self.notes.doubt(f"{run.exercise} {run.best.stop}")
            if run.mistake:
                self.mistakes[run.exercise] = run.mistake
            if not run.own.verdict.passed:
                failing.append(run.exercise)
