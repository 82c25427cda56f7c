"""Judging a lab's exercise from what a student's process reports of it."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache

from msgspec.structs import replace

from attngrade.grading import autograded
from attngrade.grading.model import Task
from attngrade.grading.session import Session
from attngrade.hidden import hidden_report
from attngrade.sandbox.messages import Observe, ObserveFurther, Request
from attnlab.checks import codec
from attnlab.checks.attempt import worth_observing_further
from attnlab.checks.comparison import Comparison
from attnlab.checks.contract import Case, Contract
from attnlab.checks.diagnose import Diagnosis, diagnose, fix_first, headline
from attnlab.checks.judge import Aspect, Verdict, judge, verdict_from
from attnlab.checks.observation import Observation
from attnlab.checks.records import Record, load_record
from attnlab.checks.report import report
from attnlab.figures.drawing import as_png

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
        self.retried: Attempt | None = None
        self.mistake: str | None = None

    def retry(self) -> None:
        """With the earlier exercises' references. Nothing of this run is shown."""
        self.retried = self._attempt(with_references=True)
        if self.retried.verdict.share > self.own.verdict.share:
            self.best = self.retried

    def reports(self, points: float, failing: list[str]) -> list[autograded.Output]:
        """What the visible check and the hidden tests would have shown."""
        visible = load_record(self.exercise)
        observed, verdict = _visible_part(visible, self.own)
        if not observed:
            diagnosis = Diagnosis([f"It {self.own.stop}."])
        elif verdict.passed:
            diagnosis = Diagnosis(printed=observed[0].printed)
        elif earlier := [name for name in visible.contract.needs if name in failing]:
            diagnosis = fix_first(earlier[0])
            if self.retried:  # only our own words are taken from that run
                alone = _diagnose(visible, *_visible_part(visible, self.retried))
                diagnosis.mistake = alone.mistake
            if diagnosis.mistake:
                diagnosis.lines.append(f"It has a mistake of its own. {diagnosis.mistake.message}")
        else:
            diagnosis = _diagnose(visible, observed, verdict)
        best = self.best.verdict
        if diagnosis.mistake and not best.passed:
            self.mistake = diagnosis.mistake.name
        lines = [line[:_MAX_LINE] for line in diagnosis.lines[:_MAX_LINES]]
        shown = Diagnosis(lines, printed=diagnosis.printed[:_MAX_LINE])
        title = headline(self.exercise, verdict)
        hidden = hidden_report(self.exercise, points, best, self.best is not self.own)
        return [
            autograded.report(*report(title, shown, passed=verdict.passed)),
            *_pictures(diagnosis.comparison),
            autograded.report(*report(*hidden, passed=best.passed)),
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
        missing = filter(None, (missing_module(failure.message) for failure in failures))
        return Attempt(verdict, observed, limit or next(missing, None))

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


def missing_module(message: str) -> str | None:
    """The end of a sentence about code that needs a package which the grader lacks."""
    found = re.match(r"No module named '[\w.]{1,50}'", message)
    return found and f"met: {found[0]}"


def _visible_part(visible: Record, attempt: Attempt) -> tuple[list[Observation], Verdict]:
    count = len(visible.cases)
    faults = attempt.verdict.faults[:count]
    verdict = verdict_from(visible.contract, visible.cases, visible.expected, faults)
    return attempt.observed[:count], verdict


def _pictures(comparison: Comparison | None) -> list[autograded.Output]:
    if comparison is None:
        return []
    try:
        return [autograded.picture(comparison.text(), as_png(comparison.picture()))]
    except Exception:  # as in _diagnose
        return []


def _diagnose(record: Record, observed: list[Observation], verdict: Verdict) -> Diagnosis:
    if verdict.passed or not observed:
        return Diagnosis()
    try:
        return diagnose(record, observed, verdict)
    except Exception:  # forged observations, which have their score already
        return Diagnosis()


@lru_cache(maxsize=32)
def _record(cases: bytes, expected: bytes) -> Record:
    contract, each_case = codec.decode(cases, tuple[Contract, list[Case]])
    return Record(contract, each_case, codec.decode(expected, list[Observation]), [])
