"""Which of a graded notebook's outputs are safe to show, and which a student may see."""

import builtins
import re
from contextlib import suppress
from typing import Any

from attngrade.pages.student_text import clean_base64
from attnlab.checks.markup import PRINTED, report_html

Output = dict[str, Any]

_CHECK = re.compile(r"attnlab\.check\([\"']\w+")
_VISIBLE = re.compile(r"\w+: (passed|not yet) \(")
_HIDDEN = re.compile(r"\w+, with the hidden tests: ([\d.]+) of ([\d.]+) points")


def inert_output(output: Output) -> Output:
    """Text and pictures only. A check's report gets its HTML anew, from its text."""
    if "data" not in output:
        return output
    text = text_of(output)
    data = {"text/plain": text}
    for kind in ("image/png", "image/jpeg"):
        with suppress(KeyError, TypeError, ValueError):
            data[kind] = clean_base64("".join(output["data"][kind]))
    headline, *lines = text.split("\n")
    if visible := _VISIBLE.match(headline):
        data["text/html"] = report_html(headline, lines, passed=visible[1] == "passed")
    elif hidden := _HIDDEN.match(headline):
        data["text/html"] = report_html(headline, lines, passed=hidden[1] == hidden[2])
    return output | {"data": data, "metadata": {}}


def outputs_for_the_student(cells: list[dict[str, Any]], hidden_mark: str) -> list[list[Output]]:
    """Each cell's outputs, less whatever could hold a hidden test.

    Once one has run, any traceback may quote it, and the student's code may print what it saw.
    From there on, only the checks' own reports and the names of Python's own errors are kept.
    """
    kept, has_run_hidden = [], False
    for cell in cells:
        source, outputs = "".join(cell["source"]), cell.get("outputs", [])
        has_run_hidden |= cell["cell_type"] == "code" and hidden_mark in source
        if has_run_hidden:
            errors = [_bare_error(each) for each in outputs if each["output_type"] == "error"]
            outputs = (_reports(outputs) if _CHECK.search(source) else []) + errors[-1:]
        kept.append([inert_output(output) for output in outputs])
    return kept


def text_of(output: Output) -> str:
    return "".join(output.get("data", {}).get("text/plain", ""))


def _reports(outputs: list[Output]) -> list[Output]:
    """The visible check's report and its picture, then the hidden tests' report."""
    shown = [output for output in outputs if output["output_type"] == "display_data"]
    starts = [at for at, output in enumerate(shown) if _VISIBLE.match(text_of(output))]
    if not starts:
        return []
    visible, *rest = shown[starts[-1] :]
    diagnosis = text_of(visible).partition(f"\n{PRINTED}")[0]
    pictures = [output for output in rest[:1] if "image/png" in output["data"]]
    hidden = [output for output in rest[:2] if _HIDDEN.match(text_of(output))]
    return [visible | {"data": {"text/plain": diagnosis}}, *pictures, *hidden]


def _bare_error(error: Output) -> Output:
    is_pythons = isinstance(getattr(builtins, error["ename"], None), type)
    name = error["ename"] if is_pythons else "an error"
    words = "A test failed." if name == "AssertionError" else f"It stopped with {name}."
    words += " The details are left out, since they could show a hidden test."
    return {"output_type": "error", "ename": name, "evalue": "", "traceback": [words]}
