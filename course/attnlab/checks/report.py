"""Showing a check's result: as HTML in a notebook, and as plain text anywhere else."""

import textwrap

from attnlab.checks.diagnose import Diagnosis
from attnlab.checks.markup import PRINTED, report_html
from attnlab.figures.drawing import publish, show


def show_report(headline: str, diagnosis: Diagnosis, *, passed: bool) -> None:
    text, page = report(headline, diagnosis, passed=passed)
    publish(text, {"text/html": page})
    if comparison := diagnosis.comparison:
        alt = f"Heat maps of {comparison.title}, side by side: {', '.join(comparison.panels)}"
        show(comparison.picture, comparison.text(), alt=alt)


def report(headline: str, diagnosis: Diagnosis, *, passed: bool) -> tuple[str, str]:
    """As plain text, and as HTML."""
    lines = list(diagnosis.lines)
    if diagnosis.printed.strip():
        printed = textwrap.indent(diagnosis.printed.rstrip(), "    ", lambda _: True)
        lines += [PRINTED, *printed.splitlines()]
    return "\n".join([headline, *lines]), report_html(headline, lines, passed=passed)
