"""Scoring an ordinary nbgrader test cell: asserts, and perhaps a last number for partial credit."""

import re

from nbgrader.utils import get_partial_grade

from attngrade.grading.model import Notes
from attngrade.sandbox.messages import Reply

# nbgrader gives full marks for each of these, which their author can hardly have meant.
_MISREAD = re.compile(
    r"(np\.)?False_?|tensor\(False\)|nan|-[\d.e-]+|(np\.\w+|tensor)\(-?[\d.e-]+\)"
)


def plain_score(name: str, points: float, reply: Reply, notes: Notes) -> float:
    for restored in dict.fromkeys(reply.restored):
        notes.repair(f"{restored} had been replaced, and the tests got the original")
    if reply.raised:
        return 0
    if reply.test_complained:
        notes.flag(f"{name} itself wrote to stderr, which nbgrader scores as 0")
        return 0
    results = [shown.text for shown in reply.shown if shown.kind == "result" and shown.text]
    if not results:
        return points
    if _MISREAD.fullmatch(results[-1]):
        notes.flag(f"{name} ended in {results[-1]}, which nbgrader scores as full marks")
    try:
        return get_partial_grade({"data": {"text/plain": results[-1]}}, points)
    except ValueError:
        notes.flag(f"{name} ended in {results[-1][:20]}, more than its {points:g} points")
        return points
