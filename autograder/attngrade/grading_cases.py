"""Judging an answer on all of an exercise's cases, so that one slip costs once."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from attngrade.cases import hidden_cases
from attngrade.labs import lab_of
from attnlab.checks.attempt import try_answer
from attnlab.checks.judge import Verdict
from attnlab.checks.observe import observe
from attnlab.checks.records import Record, load_record


class GradingCases:
    """An exercise's visible and hidden cases for one class, with what the reference gives."""

    def __init__(self, exercise: str, seed: int) -> None:
        self.lab = lab_of(exercise)
        record = load_record(exercise)
        hidden = hidden_cases(self.lab, exercise, seed)
        self.contract = record.contract
        # Every earlier exercise, since a right answer may call one that the reference does not.
        self.earlier = list(self.lab.answer_cells)[: self.contract.position]
        expected = [observe(self.contract, self.lab.references, case) for case in hidden]
        self.record = Record(self.contract, record.cases + hidden, record.expected + expected, [])

    def verdict(self, answers: dict[str, Any]) -> tuple[Verdict, bool]:
        """The better of two tries, and whether it took the earlier exercises' references."""
        own = self.try_answer(answers)
        if own.passed or not self.earlier:
            return own, False
        with self._earlier_references(answers):
            retried = self.try_answer(answers)
        return (retried, True) if retried.share > own.share else (own, False)

    def try_answer(self, answers: dict[str, Any]) -> Verdict:
        return try_answer(self.record, answers)[1]

    @contextmanager
    def _earlier_references(self, answers: dict[str, Any]) -> Iterator[None]:
        names = [self.lab.contract(exercise).name for exercise in self.earlier]
        own = {name: answers[name] for name in names if name in answers}
        answers.update({name: self.lab.references[name] for name in names})
        try:
            yield
        finally:
            for name in names:
                answers.pop(name, None)
            answers.update(own)
