"""A check's report as HTML. It needs no torch, so feedback pages use it too."""

import html
import re
from itertools import groupby

PRINTED = "Your code printed, on one case:"
_PASS_COLOUR, _FAIL_COLOUR = "#1a85c8", "#d55e00"  # each shows on white and on near black


def report_html(headline: str, lines: list[str], *, passed: bool) -> str:
    colour = _PASS_COLOUR if passed else _FAIL_COLOUR
    return (
        f'<div class="tex2jax_ignore mathjax_ignore" '
        f'style="border-left: 4px solid {colour}; padding: 2px 0 2px 10px">'
        f"<strong>{html.escape(headline)}</strong>{_lines_html(lines)}</div>"
    )


def sentence_html(line: str) -> str:
    return re.sub("`([^`]+)`", r"<code>\1</code>", html.escape(line))


def _lines_html(lines: list[str]) -> str:
    parts = []
    for is_code, group in groupby(lines, key=lambda line: line.startswith("    ")):
        if is_code:
            code = html.escape("\n".join(line[4:] for line in group))
            parts.append(f'<pre style="margin: 2px 0 2px 1.5em">{code}</pre>')
        else:
            parts += [f'<div style="margin-top: 4px">{sentence_html(line)}</div>' for line in group]
    return "".join(parts)
