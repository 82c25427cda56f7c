"""Showing a check's result: as HTML in a notebook, and as plain text anywhere else."""

import html
import re
import textwrap
from itertools import groupby

from attnlab.checks.diagnose import Diagnosis
from attnlab.figures.drawing import publish, show

_PASS_COLOUR, _FAIL_COLOUR = "#0072b2", "#e69f00"


def show_report(headline: str, diagnosis: Diagnosis, *, passed: bool) -> None:
    text, page = report(headline, diagnosis, passed=passed)
    publish(text, {"text/html": page})
    if comparison := diagnosis.comparison:
        show(comparison.picture, comparison.text())


def report(headline: str, diagnosis: Diagnosis, *, passed: bool) -> tuple[str, str]:
    """As plain text, and as HTML."""
    lines = list(diagnosis.lines)
    if diagnosis.printed.strip():
        printed = textwrap.indent(diagnosis.printed.rstrip(), "    ", lambda _: True)
        lines += ["Your code printed, on one case:", *printed.splitlines()]
    colour = _PASS_COLOUR if passed else _FAIL_COLOUR
    page = (
        f'<div class="tex2jax_ignore mathjax_ignore" '
        f'style="border-left: 4px solid {colour}; padding: 2px 0 2px 10px">'
        f"<strong>{html.escape(headline)}</strong>{_as_html(lines)}</div>"
    )
    return "\n".join([headline, *lines]), page


def _as_html(lines: list[str]) -> str:
    parts = []
    for is_code, group in groupby(lines, key=lambda line: line.startswith("    ")):
        if is_code:
            code = html.escape("\n".join(line[4:] for line in group))
            parts.append(f'<pre style="margin: 2px 0 2px 1.5em">{code}</pre>')
            continue
        for line in group:
            text = re.sub("`([^`]+)`", r"<code>\1</code>", html.escape(line))
            parts.append(f'<div style="margin-top: 4px">{text}</div>')
    return "".join(parts)
