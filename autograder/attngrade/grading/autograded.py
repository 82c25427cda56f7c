"""The autograded notebook, as nbgrader's formgrader and feedback expect it."""

import base64
from typing import Any

from msgspec import json

from attngrade.grading.assembly import Placed
from attngrade.grading.model import Master, Note
from attngrade.pages.student_text import make_inert
from attngrade.sandbox.limits import MEGABYTE
from attngrade.sandbox.messages import Reply, Shown

Output = dict[str, Any]
MAX_OUTPUT = 10 * MEGABYTE  # kept for a whole notebook


def outputs(reply: Reply, stop: str | None) -> list[Output]:
    kept, room = [], MAX_OUTPUT // 3
    for shown in reply.shown[:1000]:
        if (room := room - len(shown.text) - len(shown.png)) >= 0:
            kept.append(_output(shown))
    errors = [(e.name, e.message, e.traceback) for e in (*reply.passed_over[:3], reply.raised) if e]
    for name, message, traceback in [*errors, *([("Stopped", stop, stop)] if stop else [])]:
        lines = traceback[-20_000:].splitlines()
        kept.append(
            {
                "output_type": "error",
                "ename": name[:99],
                "evalue": message[:999],
                "traceback": lines,
            }
        )
    return kept


def report(text: str, page: str) -> Output:
    """The only HTML in the notebook's outputs. The grader made it, and escaped what it quotes."""
    data = {"text/plain": text, "text/html": page}
    return {"output_type": "display_data", "data": data, "metadata": {}}


def picture(text: str, png: bytes) -> Output:
    return _output(Shown("display", text, png))


def result(text: str) -> Output:
    return _output(Shown("result", text))


def notebook(
    master: Master, placed: list[Placed], shown: dict[int, list[Output]], notes: list[Note]
) -> bytes:
    cells, count, room = [], 0, MAX_OUTPUT
    for at, cell in enumerate(placed):
        node = dict(cell.given.node) if cell.given else {"id": f"student-{at}", "metadata": {}}
        node |= {"cell_type": cell.type, "source": cell.source}
        if cell.type == "code":
            count += 1
            own = shown.get(at, [])
            if own and cell.is_students and (room := room - len(json.encode(own))) < 0:
                own = [_output(Shown("display", "... This notebook's other output is not kept."))]
            node |= {"execution_count": count, "outputs": own}
        elif cell.attachments:
            node["attachments"] = cell.attachments
        if cell.type != "code" and cell.is_students:
            make_inert(node)
        cells.append(node)
    if notes:
        items = "\n".join(f"    {n.status.value}: {' '.join(n.text.split())}" for n in notes)
        text = f"The grader's notes:\n\n{items}"
        cells.insert(0, {"cell_type": "markdown", "id": "notes", "metadata": {}, "source": text})
        make_inert(cells[0])
    whole = {"cells": cells, "metadata": master.metadata, "nbformat": 4, "nbformat_minor": 5}
    return json.format(json.encode(whole), indent=1) + b"\n"


def _output(shown: Shown) -> Output:
    if shown.kind in ("stdout", "stderr"):
        return {"output_type": "stream", "name": shown.kind, "text": shown.text}
    data = {"text/plain": shown.text}
    if shown.png:
        data["image/png"] = base64.b64encode(shown.png).decode()
    if shown.kind == "display":
        return {"output_type": "display_data", "data": data, "metadata": {}}
    return {"output_type": "execute_result", "data": data, "metadata": {}, "execution_count": None}
