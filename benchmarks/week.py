"""Time an instructor's commands on simulated classes, as multiples of a bare `import torch`.

The last line is JSON.
"""

import argparse
import json
import tempfile
from datetime import datetime
from pathlib import Path

import nbformat

from attngrade.class_folder import create_class
from attngrade.labs import all_labs
from attngrade.lms import simulated
from attngrade.simulation import simulated_notebook
from attnlab.paths import put_scripts_on_path
from commands import import_seconds, seconds

LAB = all_labs()[0]
STEPS = {
    "release": f"release {LAB.name}",
    "collect, Moodle": f"collect {LAB.name} ../moodle.zip --worksheet ../moodle.csv --timezone UTC "
    "--course ../other",
    "collect, Canvas": f"collect {LAB.name} ../canvas.zip",
    "grade": "grade",
    "grade, with nothing new": "grade",
    "feedback": "feedback",
    "report": "report",
    "export": "export -o grades.csv",
    "export --into": "export --into ../canvas.csv --provisional -o upload.csv",
}


def simulate(folder: Path, size: int) -> None:
    name = f"{LAB.name}.ipynb"
    for course in ("class", "other"):
        create_class(folder / course)
    released = (folder / "class" / "release" / LAB.name / name).read_text(encoding="utf-8")
    work = {
        simulated.SimulatedStudent("Simulated", f"Student{number}", number): {
            name: nbformat.v4.writes(simulated_notebook(released, LAB, number)).encode()
        }
        for number in range(1, size + 1)
    }
    times = {student: datetime(2027, 3, 1, *divmod(student.number % 1440, 60)) for student in work}
    simulated.canvas_download(folder / "canvas.zip", work)
    simulated.canvas_gradebook(folder / "canvas.csv", work, {LAB.name: 12})
    simulated.moodle_download(folder / "moodle.zip", LAB.name, work)
    simulated.moodle_worksheet(folder / "moodle.csv", LAB.name, times, 12)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", nargs="+", type=int, default=[30, 300, 3000])
    put_scripts_on_path()
    sizes, unit, results = parser.parse_args().sizes, import_seconds(), {}
    print(f"import torch: {unit:.1f} s")
    for size in sizes:
        with tempfile.TemporaryDirectory() as scratch:
            simulate(Path(scratch), size)
            for step, command in STEPS.items():
                taken = seconds("attngrade", *command.split(), cwd=Path(scratch, "class"))
                results[f"{step}, {size}"] = round(taken / unit, 1)
                print(f"{size:5} students  {step:24} {taken:6.1f} s", flush=True)
    print(json.dumps(results))


if __name__ == "__main__":
    main()
