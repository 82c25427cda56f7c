"""What `attnlab check` and `attnlab progress` print."""

import json
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from attnlab.errors import UserError
from attnlab.paths import lab_folders
from attnlab.saved.reading import read_saved_lab
from attnlab.saved.running import run_saved_lab


def print_check(path: Path) -> bool:
    """Print each exercise's check and a summary. Returns whether every exercise passes."""
    saved = read_saved_lab(path)
    results, errors = run_saved_lab(saved)
    unfinished = [name for name, result in results.items() if not result.passed]
    for name, result in results.items():
        if name in unfinished and saved.is_untouched(name):
            print(f"{name}: not started")
        else:
            print(result.text, end="\n" if result.passed else "\n\n")
    print()
    for line in errors + saved.problems:
        print(line)
    if path.name != f"{saved.lab}.ipynb":
        print(f"Hand this file in as {saved.lab}.ipynb: nbgrader finds it by that name.")
    if json.detect_encoding(path.read_bytes()) != "utf-8":
        print("nbgrader reads plain UTF-8 only, with no byte-order mark. Save this file as that.")
    if blank := [name for name in saved.questions if saved.is_untouched(name)]:
        print(f"Written questions still to answer: {', '.join(blank)}.")
    score = round(sum(result.share * result.points for result in results.values()), 2)
    points = sum(result.points for result in results.values())
    print(
        f"{saved.lab}: {len(results) - len(unfinished)} of {len(results)} exercises pass, for "
        f"{score:g} of {points:g} points on the visible checks."
        + (f" Next: {unfinished[0]}." if unfinished else "")
    )
    return not unfinished and not saved.problems


def print_progress(folder: Path) -> None:
    notebooks = [lab / f"{lab.name}.ipynb" for lab in lab_folders(folder)]
    if not notebooks:
        raise UserError(f"There are no labs in {folder.resolve()}. Name your work folder.")
    width, steps = max(len(path.stem) for path in notebooks), []
    with ThreadPoolExecutor(min(4, os.cpu_count() or 1)) as pool:
        for path, (state, step) in zip(notebooks, pool.map(_lab_state, notebooks), strict=True):
            print(f"{path.stem:<{width}}  {state}", flush=True)
            steps += [f"{step} in {path}"] * bool(step)
    print(f"\nNext: {steps[0]}" if steps else "\nEvery lab is done.")


def _lab_state(path: Path) -> tuple[str, str | None]:
    """A lab's line, and the next thing to do in it."""
    try:
        saved = read_saved_lab(path)
        unfinished = saved.exercises
        if saved.has_new_code:
            results = run_saved_lab(saved)[0]
            unfinished = [name for name in unfinished if not results[name].passed]
    except UserError as error:
        return str(error), "that problem"
    bar = "".join("." if name in unfinished else "#" for name in saved.exercises)
    blank = [name for name in saved.questions if saved.is_untouched(name)]
    state = (
        f"{f'[{bar}]':<11} {bar.count('#')} of {len(bar)} exercises pass, "
        f"{len(saved.questions) - len(blank)} of {len(saved.questions)} questions answered"
    )
    if saved.problems:
        return f"{state}. {saved.problems[0]}", "that problem"
    return state, next(iter(unfinished + blank), None)
