"""The hidden tests, as a graded cell calls them under stock nbgrader."""

from pathlib import Path
from typing import Any

from IPython.core.getipython import get_ipython

from attngrade.settings import class_seed
from attnlab.checks.diagnose import Diagnosis, failed_checks_line
from attnlab.checks.isolation import no_logs_or_warnings
from attnlab.checks.judge import Verdict
from attnlab.checks.report import show_report
from attnlab.checks.visible import caller_namespace


def grade(exercise: str, points: float) -> float:
    """Score the caller's answer, and say which properties fail without showing a hidden case."""
    shell = get_ipython()
    seed = class_seed(Path(shell.starting_dir) if shell else Path.cwd())
    with no_logs_or_warnings():
        from attngrade.grading_cases import GradingCases  # here, as its imports may log or warn

        verdict, retried = GradingCases(exercise, seed).verdict(caller_namespace())
    score = verdict.score(points)
    show_report(*hidden_report(exercise, points, verdict, retried), passed=verdict.passed)
    if shell:
        _make_sure_nbgrader_sees(score, shell)
    return score


def hidden_report(
    exercise: str, points: float, verdict: Verdict, retried: bool
) -> tuple[str, Diagnosis]:
    lines = [] if verdict.passed else [failed_checks_line(verdict)]
    if retried:
        lines.append("Graded with our answers to the earlier exercises, so one slip costs once.")
    headline = f"{exercise}, with the hidden tests: {verdict.score(points):g} of {points:g} points"
    return headline, Diagnosis(lines)


def _make_sure_nbgrader_sees(score: float, shell: Any) -> None:
    """nbgrader reads the score as IPython echoes it, and gives full marks if it echoes nothing."""
    shell.display_formatter.formatters["text/plain"].float_precision = "%r"  # undoes %precision
    if shell.ast_node_interactivity == "none":
        shell.displayhook(score)
