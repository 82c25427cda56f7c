"""Time each visible check in a real notebook kernel, on a right answer and on its known mistakes.

The last line is JSON. `slowest_s` includes each kernel's first check, and drawing the picture.
"""

import json
import statistics
import time
from typing import Any

from jupyter_client.manager import run_kernel

from attngrade.answers import with_body, with_edits
from attngrade.labs import Lab, all_labs
from attnlab.paths import COURSE

BUDGET_S = 0.5


def execute(kernel: Any, code: str) -> float:
    started = time.perf_counter()
    reply = kernel.execute_interactive(code, output_hook=lambda message: None, timeout=120)
    if reply["content"]["status"] != "ok":
        raise RuntimeError(f"{reply['content']['evalue']} in:\n{code}")
    return time.perf_counter() - started


def time_lab(lab: Lab) -> list[float]:
    times = []
    with run_kernel(cwd=COURSE / lab.name) as kernel:
        execute(kernel, next(cell for cell in lab.lesson.cells if cell.cell_type == "code").source)
        for exercise, spec in lab.exercises.items():
            cell = lab.answer_cells[exercise]
            wrong = [with_edits(cell, mistake.edits) for mistake in spec.mistakes]
            right = [with_body(cell, body) for body in spec.right_answers.values()]
            own = []
            for answer in [*wrong, *right, lab.reference(exercise)]:
                execute(kernel, answer)
                own.append(execute(kernel, f"attnlab.check({exercise!r})"))
            print(f"{exercise:22} median {statistics.median(own):.3f} s, slowest {max(own):.3f} s")
            times += own
    return times


def main() -> None:
    times = [seconds for lab in all_labs() for seconds in time_lab(lab)]
    figures = {
        "checks": len(times),
        "median_s": statistics.median(times),
        "slowest_s": max(times),
        "slowest_over_budget": max(times) / BUDGET_S,
    }
    print(json.dumps({name: round(value, 3) for name, value in figures.items()}))


if __name__ == "__main__":
    main()
