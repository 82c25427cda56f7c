"""Time the commands that users type, and each solved lab, as multiples of a bare `import torch`.

The last line is JSON.
"""

import json
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import nbformat

from attngrade.labs import all_labs
from attngrade.notebooks import filled_in
from attnlab.paths import put_scripts_on_path


def seconds(*command: str | Path, cwd: Path) -> float:
    started = time.perf_counter()
    subprocess.run(command, cwd=cwd, check=True, capture_output=True)
    return time.perf_counter() - started


def import_seconds() -> float:
    """The unit that times are given in."""
    return min(seconds(sys.executable, "-c", "import torch", cwd=Path()) for _ in range(3))


def hand_in_solved_labs(course: Path, work: Path) -> None:
    for lab in all_labs():
        path = Path(lab.name, f"{lab.name}.ipynb")
        notebook = nbformat.read(course / "release" / path, as_version=4)
        shutil.copytree(course / "release" / lab.name, work / lab.name)
        nbformat.write(filled_in(notebook, lab), work / path)


def main() -> None:
    put_scripts_on_path()
    with tempfile.TemporaryDirectory() as scratch:
        course = Path(scratch)
        work = course / "submitted" / "student"
        unit = import_seconds()
        times = {
            "attngrade init": seconds("attngrade", "init", cwd=course),
            "attngrade release": seconds("attngrade", "release", cwd=course),
            "attngrade demo": seconds("attngrade", "demo", "demo", cwd=course),
        }
        hand_in_solved_labs(course, work)
        times["attnlab progress"] = seconds("attnlab", "progress", cwd=work)
        for name in (lab.name for lab in all_labs()):
            notebook = work / name / f"{name}.ipynb"
            times[f"attnlab check {name}"] = seconds("attnlab", "check", notebook, cwd=work)
            times[f"the whole of {name}"] = seconds("jupyter", "execute", notebook, cwd=work)
    print(f"{'import torch':36} {unit:5.1f} s")
    for command, taken in times.items():
        print(f"{command:36} {taken:5.1f} s")
    print(json.dumps({command: round(taken / unit, 1) for command, taken in times.items()}))


if __name__ == "__main__":
    main()
