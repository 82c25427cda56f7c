"""The hidden tests, as a graded cell calls them under stock nbgrader."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from IPython.core.getipython import get_ipython

from attngrade.cases import hidden_cases
from attngrade.labs import lab_of
from attngrade.settings import class_seed
from attnlab.checks.attempt import try_answer
from attnlab.checks.diagnose import Diagnosis, failed_checks_line
from attnlab.checks.judge import Verdict
from attnlab.checks.observe import observe
from attnlab.checks.records import Record, load_record
from attnlab.checks.report import show_report
from attnlab.checks.visible import caller_namespace


def grade(exercise: str, points: float) -> float:
    """Score the caller's answer, and say which properties fail without showing a hidden case."""
    shell = get_ipython()
    seed = class_seed(Path(shell.starting_dir) if shell else Path.cwd())
    verdict, retried = GradingCases(exercise, seed).verdict(caller_namespace())
    lines = [] if verdict.passed else [failed_checks_line(verdict)]
    if retried:
        lines.append("Graded with our answers to the earlier exercises, so one slip costs once.")
    score = verdict.score(points)
    headline = f"{exercise}, with the hidden tests: {score:g} of {points:g} points"
    show_report(headline, Diagnosis(lines), passed=verdict.passed)
    if shell:
        _make_sure_nbgrader_sees(score, shell)
    return score


def _make_sure_nbgrader_sees(score: float, shell: Any) -> None:
    """nbgrader reads the score as IPython echoes it, and gives full marks if it echoes nothing."""
    shell.display_formatter.formatters["text/plain"].float_precision = "%r"  # undoes %precision
    if shell.ast_node_interactivity == "none":
        shell.displayhook(score)


class GradingCases:
    """An exercise's visible and hidden cases for one class, with what the reference gives."""

    def __init__(self, exercise: str, seed: int) -> None:
        self.lab = lab_of(exercise)
        self.references = self.lab.answers()
        record = load_record(exercise)
        hidden = hidden_cases(self.lab, exercise, seed)
        self.contract = record.contract
        expected = [observe(self.contract, self.references, case) for case in hidden]
        self.record = Record(self.contract, record.cases + hidden, record.expected + expected, [])

    def verdict(self, answers: dict[str, Any]) -> tuple[Verdict, bool]:
        """The better of two tries, and whether it took the earlier exercises' references."""
        own = self.try_answer(answers)
        if own.passed or self.contract.position == 0:
            return own, False
        with self._earlier_references(answers):
            retried = self.try_answer(answers)
        return (retried, True) if retried.share > own.share else (own, False)

    def try_answer(self, answers: dict[str, Any]) -> Verdict:
        return try_answer(self.record, answers)[1]

    @contextmanager
    def _earlier_references(self, answers: dict[str, Any]) -> Iterator[None]:
        # Every earlier exercise, since a right answer may call one that the reference does not.
        earlier = list(self.lab.answer_cells)[: self.contract.position]
        names = [self.lab.contract(exercise).name for exercise in earlier]
        own = {name: answers[name] for name in names if name in answers}
        answers.update({name: self.references[name] for name in names})
        try:
            yield
        finally:
            for name in names:
                answers.pop(name, None)
            answers.update(own)
