"""Generating `course/` from `solutions/`: `python -m attngrade.build [--check]`."""

import argparse
import runpy
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import nbformat

from attngrade.class_folder import create_class
from attngrade.equivalence import equivalent
from attngrade.labs import SOLUTIONS, all_labs
from attngrade.notebooks import plain_notebook
from attngrade.recording import record_exercise
from attnlab.checks import codec
from attnlab.figures.drawing import as_png
from attnlab.paths import COURSE, RECORDED, ROOT, lab_folders


def build(*, write: bool) -> list[Path]:
    """Bring the generated files up to date, or only list those that are not."""
    stale, generated = [], set()
    for path, content in generated_files():
        generated.add(path)
        if path.exists() and equivalent(path.suffix, path.read_bytes(), content):
            continue
        stale.append(path)
        if write:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
    for folder in [RECORDED, *lab_folders(COURSE), *SOLUTIONS.glob("*/figures")]:
        for path in set(_files_under(folder)) - generated:
            stale.append(path)
            if write:
                path.unlink()
    return stale


def generated_files() -> Iterator[tuple[Path, bytes]]:
    """In order: records run the probes, and notebooks hold the diagrams, once those are written."""
    for lab in all_labs():
        if (diagrams := lab.folder / "diagrams.py").exists():
            for draw in runpy.run_path(str(diagrams))["DIAGRAMS"]:
                yield lab.folder / "figures" / f"{draw.__name__}.png", as_png(draw())
        if (probes := lab.folder / "probes.py").exists():
            yield RECORDED / lab.name / probes.name, probes.read_bytes()
        for exercise in lab.exercises:
            record = record_exercise(lab, exercise)
            yield RECORDED / lab.name / f"{exercise}.msgpack", codec.encode(record)
    yield COURSE / "welcome.ipynb", (nbformat.writes(plain_notebook("welcome")) + "\n").encode()
    with tempfile.TemporaryDirectory() as scratch:
        create_class(Path(scratch))
        release = Path(scratch) / "release"
        for path in _files_under(release):
            yield COURSE / path.relative_to(release), path.read_bytes()


def _files_under(folder: Path) -> list[Path]:
    litter = {"__pycache__", ".ipynb_checkpoints"}
    return [path for path in folder.rglob("*") if path.is_file() and not litter & set(path.parts)]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="change nothing; fail if stale")
    check_only = parser.parse_args().check
    stale = build(write=not check_only)
    for path in stale:
        print("stale:" if check_only else "updated:", path.relative_to(ROOT))
    if stale and check_only:
        print("Run `make course`, and commit the result.")
    return int(bool(stale) and check_only)


if __name__ == "__main__":
    sys.exit(main())
