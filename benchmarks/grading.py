"""Grade simulated classes with `attngrade grade`, beside stock `nbgrader autograde` on a sample.

It fails if any score differs. The last line is JSON.
"""

import argparse
import json
import os
import shutil
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import nbformat
import psutil
from nbgrader.api import Gradebook

from attngrade.class_folder import create_class
from attngrade.labs import Lab, all_labs
from attngrade.simulation import simulated_notebook
from attnlab.paths import put_scripts_on_path

CORES = sorted(os.sched_getaffinity(0))


@dataclass
class Timing:
    seconds: float
    peak_mb: float  # of all its processes together, with shared pages counted once


def timed(*command: str, cwd: Path, cores: int = 2, weigh: bool = False) -> Timing:
    pinned = ["taskset", "--cpu-list", ",".join(map(str, CORES[:cores])), *command]
    started, peak = time.perf_counter(), 0
    with tempfile.TemporaryFile("w+") as log:
        process = psutil.Popen(pinned, cwd=cwd, stdout=log, stderr=log)
        while weigh and process.poll() is None:
            with suppress(psutil.Error):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(each.memory_full_info().pss for each in family))
            time.sleep(1)
        if process.wait():
            log.seek(0)
            raise SystemExit(f"{' '.join(command)} failed:\n{log.read()}")
    return Timing(time.perf_counter() - started, peak / 2**20)


def class_of(count: int, lab: Lab, empty: Path) -> Path:
    """A copy of the empty class, with the first `count` simulated students."""
    course = Path(tempfile.mkdtemp(dir=empty.parent))
    shutil.copytree(empty, course, dirs_exist_ok=True)
    path = Path(lab.name, f"{lab.name}.ipynb")
    released = (course / "release" / path).read_text(encoding="utf-8")
    for seed in range(count):
        handed_in = course / "submitted" / f"student{seed}" / path
        handed_in.parent.mkdir(parents=True)
        nbformat.write(simulated_notebook(released, lab, seed), handed_in)
    return course


def scores(course: Path, lab: Lab, count: int) -> list[dict[str, float | None]]:
    with Gradebook(f"sqlite:///{course / 'gradebook.db'}") as gradebook:
        students = (f"student{seed}" for seed in range(count))
        notebooks = [gradebook.find_submission_notebook(lab.name, lab.name, s) for s in students]
        return [{grade.name: grade.auto_score for grade in each.grades} for each in notebooks]


def compare(lab: Lab, empty: Path, count: int, sample: int, cores: int) -> dict[str, float]:
    ours, stock = class_of(count, lab, empty), class_of(sample, lab, empty)
    grade, autograde = ("attngrade", "grade", lab.name), ("nbgrader", "autograde", lab.name)
    our_seconds = timed(*grade, cwd=ours, cores=cores).seconds
    sample_seconds = timed(*autograde, cwd=stock, cores=cores).seconds
    if scores(ours, lab, sample) != scores(stock, lab, sample):
        raise SystemExit(f"{lab.name}: the scores differ")
    # nbgrader would start only once for the whole class. A run with nothing to do shows that cost.
    start_up = timed(*autograde, cwd=stock, cores=cores).seconds
    stock_seconds = start_up + (sample_seconds - start_up) * count / sample
    (ours / "submitted" / "student0" / lab.name / "timestamp.txt").write_text("2027-01-01 12:00")
    result = {
        "ratio": round(stock_seconds / our_seconds, 1),
        "per_second": round(count / our_seconds, 2),
        "stock_per_second": round(count / stock_seconds, 3),
        "regrade_one_seconds": round(timed(*grade, cwd=ours, cores=cores).seconds, 1),
    }
    print(f"{lab.name}, {cores} of the cores, equal scores: {result}", flush=True)
    return result


def scale(lab: Lab, empty: Path, count: int) -> dict[str, float]:
    timing = timed("attngrade", "grade", cwd=class_of(count, lab, empty), weigh=True)
    result = {"seconds_each": round(timing.seconds / count, 3), "peak_mb": round(timing.peak_mb)}
    print(f"{lab.name}, {count} submissions: {result}", flush=True)
    return result


def main() -> None:
    labs = {lab.name: lab for lab in all_labs()}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--labs", nargs="*", choices=labs, default=list(labs))
    parser.add_argument("--submissions", type=int, default=200)
    parser.add_argument("--sample", type=int, default=5, help="how many nbgrader grades too")
    parser.add_argument("--one-core", nargs="*", choices=labs, default=["02_attention"])
    parser.add_argument("--large", type=int, default=2000, help="a class of lab 01; 0 for none")
    options = parser.parse_args()
    put_scripts_on_path()
    with tempfile.TemporaryDirectory() as scratch:
        create_class(empty := Path(scratch, "empty"))
        sizes = options.submissions, options.sample
        two = {name: compare(labs[name], empty, *sizes, cores=2) for name in options.labs}
        one = {name: compare(labs[name], empty, *sizes, cores=1) for name in options.one_core}
        counts = [options.submissions, options.large] if options.large else []
        large = {count: scale(all_labs()[0], empty, count) for count in counts}
    lowest = min((result["ratio"] for result in two.values()), default=None)
    print(json.dumps({"lowest_ratio": lowest, "two_cores": two, "one_core": one, "scale": large}))


if __name__ == "__main__":
    main()
