"""Judging a lab's exercise from what a student's process reports of it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache

from msgspec.structs import replace

from attngrade.grading.model import Task
from attngrade.grading.session import Session
from attngrade.hidden import hidden_report
from attngrade.sandbox.messages import Observe, ObserveFurther, Request
from attnlab.checks import codec
from attnlab.checks.attempt import worth_observing_further
from attnlab.checks.contract import Case, Contract
from attnlab.checks.diagnose import Diagnosis, diagnose, fix_first, headline
from attnlab.checks.judge import Aspect, Verdict, judge, verdict_from
from attnlab.checks.observation import Observation
from attnlab.checks.records import Record, load_record
from attnlab.checks.report import report

_MAX_LINE, _MAX_LINES = 2000, 60


class _Unjudged(Exception):
    """The message ends a sentence about the answer."""


@dataclass
class Attempt:
    verdict: Verdict
    observed: list[Observation]  # empty if the answer was stopped
    stop: str | None = None


class ExerciseRun:
    def __init__(self, exercise: str, task: Task, session: Session) -> None:
        self.exercise, self.task, self.session = exercise, task, session
        self.record = _record(task.cases, task.expected)
        self.own = self.best = self._attempt(with_references=False)
        self.mistake: str | None = None

    def retry(self) -> None:
        """With the earlier exercises' references. Nothing of this run is shown."""
        retried = self._attempt(with_references=True)
        if retried.verdict.share > self.own.verdict.share:
            self.best = retried

    def reports(self, points: float, failing: list[str]) -> list[tuple[str, str]]:
        """What the visible check and the hidden tests would have shown, as text and as HTML."""
        visible = load_record(self.exercise)
        count = len(visible.cases)
        observed = self.own.observed[:count]
        verdict = verdict_from(
            visible.contract, visible.cases, visible.expected, self.own.verdict.faults[:count]
        )
        if not observed:
            diagnosis = Diagnosis([f"It {self.own.stop}."])
        elif verdict.passed:
            diagnosis = Diagnosis(printed=observed[0].printed)
        elif earlier := [name for name in visible.contract.needs if name in failing]:
            diagnosis = fix_first(earlier[0])
        else:
            diagnosis = _diagnose(visible, observed, verdict)
            self.mistake = diagnosis.mistake.name if diagnosis.mistake else None
        lines = [line[:_MAX_LINE] for line in diagnosis.lines[:_MAX_LINES]]
        shown = Diagnosis(lines, printed=diagnosis.printed[:_MAX_LINE])
        best = self.best.verdict
        hidden = hidden_report(self.exercise, points, best, self.best is not self.own)
        return [
            report(headline(self.exercise, verdict), shown, passed=verdict.passed),
            report(*hidden, passed=best.passed),
        ]

    def _attempt(self, with_references: bool) -> Attempt:
        record, task, limits = self.record, self.task, self.session.setup.limits
        first = Observe(self.exercise, task.cases, limits.exercise_seconds)
        if with_references:
            first.references, first.replaced = task.references, task.earlier
        try:
            observed = self._ask(first)
            with _reading_observations():
                indices = worth_observing_further(record, observed)
            further = self._ask(ObserveFurther(indices, limits.exercise_seconds)) if indices else []
            with _reading_observations():
                for index, more in zip(indices, further, strict=True):
                    observed[index] = replace(more, run=observed[index].run)
                verdict = judge(record.contract, record.cases, record.expected, observed)
        except _Unjudged as stop:
            faults = [[Aspect.VALUES]] * len(record.cases)
            verdict = verdict_from(record.contract, record.cases, record.expected, faults)
            return Attempt(verdict, [], str(stop))
        failures = [f for o in observed for f in (o.run.failure, o.gradient_failure) if f]
        limit = next(filter(None, (limits.behind(f.type, f.message) for f in failures)), None)
        if limit:
            self.session.restart()
        missing = [f.message[:200] for f in failures if f.type == "ModuleNotFoundError"]
        return Attempt(verdict, observed, limit or next((f"met: {m}" for m in missing), None))

    def _ask(self, request: Request) -> list[Observation]:
        reply, stop = self.session.ask(request)
        if stop or reply.raised:
            raise _Unjudged(stop or f"stopped its check with {reply.raised and reply.raised.name}")
        with _reading_observations():
            return codec.decode(reply.observations, list[Observation])


@contextmanager
def _reading_observations() -> Iterator[None]:
    """Observations can be forged, and a forged one can break any step that reads it."""
    try:
        yield
    except Exception as error:
        raise _Unjudged(f"gave results that cannot be judged ({type(error).__name__})") from error


def _diagnose(record: Record, observed: list[Observation], verdict: Verdict) -> Diagnosis:
    try:
        return diagnose(record, observed, verdict)
    except Exception:  # forged observations, which have their score already
        return Diagnosis()


@lru_cache(maxsize=32)
def _record(cases: bytes, expected: bytes) -> Record:
    contract, each_case = codec.decode(cases, tuple[Contract, list[Case]])
    return Record(contract, each_case, codec.decode(expected, list[Observation]), [])
