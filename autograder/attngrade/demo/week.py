"""Making up a class, and running an instructor's commands on it."""

import contextlib
import random
import shlex
from collections.abc import Callable
from pathlib import Path

from attngrade.class_folder import create_class
from attngrade.demo.accidents import ACCIDENTS, none
from attngrade.labs import lab_of
from attngrade.lms.course import opened_class
from attngrade.lms.simulated import SimulatedStudent, canvas_download, canvas_gradebook
from attngrade.settings import SIMULATED_FILE
from attngrade.simulation import simulated_notebook
from attnlab.commands import CANNOT_RUN
from attnlab.errors import UserError

LAB = lab_of("attention")
STUDENTS = [SimulatedStudent("Simulated", f"Student {n:02}", 100 + n) for n in range(1, 32)]
_MARKS = {2: "Right.", 1: "Half of the argument is missing.", 0: "This answers another question."}


def run_demo(folder: Path, attngrade: Callable[[list[str]], int]) -> None:
    def succeeds(command: str) -> bool:
        print(f"\n$ attngrade {command}", flush=True)
        return attngrade(shlex.split(command)) != CANNOT_RUN

    def run(command: str) -> None:
        if not succeeds(command):
            raise UserError("The demo stopped at that step.")

    if folder.exists() and any(folder.iterdir()):
        raise UserError(f"{folder} is not empty. Choose a new folder for the simulated class.")
    print(f"Making a class in {folder}, with {len(STUDENTS)} simulated students.", flush=True)
    create_class(folder)
    with contextlib.chdir(folder):
        Path(SIMULATED_FILE).write_text("A program made up this class's students and marks.\n")
        run(f'release {LAB.name} --due "2027-03-07 23:59 UTC"')
        _simulate_canvas()
        run(f"collect {LAB.name} submissions.zip --worksheet gradebook.csv")
        if not succeeds("grade"):
            print("All of the simulated code is the course's own, so here that is safe.")
            run("grade --unconfined")
        print("\nSimulating marks for most of the written answers, as from the formgrader.")
        _simulate_marks()
        run("feedback")
        run("export -o grades.csv")
        run("export --into gradebook.csv -o upload.csv")
        run("report")


def _simulate_canvas() -> None:
    """The last student hands in nothing."""
    name, work = f"{LAB.name}.ipynb", {}
    released = Path("release", LAB.name, name).read_text(encoding="utf-8")
    accidents = dict(zip(STUDENTS[2::3], ACCIDENTS, strict=True))
    for student in STUDENTS[:-1]:
        notebook = simulated_notebook(released, LAB, student.number, skew=2)
        work[student] = accidents.get(student, none)(notebook, name)
    canvas_download(Path("submissions.zip"), work, late=STUDENTS[:1])
    with opened_class(Path()) as (_, gradebook):
        maximum = gradebook.find_assignment(LAB.name).max_score
    canvas_gradebook(Path("gradebook.csv"), STUDENTS, {LAB.name: maximum})


def _simulate_marks() -> None:
    """The last few are left unmarked, to show how that looks."""
    chance = random.Random(0)
    with opened_class(Path()) as (_, gradebook):
        submissions = gradebook.notebook_submissions(LAB.name, LAB.name)
        for submission in sorted(submissions, key=lambda each: each.student.id)[:-2]:
            comments = {comment.name: comment for comment in submission.comments}
            for grade in sorted(submission.grades, key=lambda each: each.name):
                if grade.needs_manual_grade:
                    (mark,) = chance.choices(list(_MARKS), [6, 3, 1])
                    grade.manual_score, grade.needs_manual_grade = grade.max_score * mark / 2, False
                    comments[grade.name].manual_comment = f"{_MARKS[mark]} (Simulated.)"
        gradebook.db.commit()
