"""Opening the class that `--course` names, and finding a lab in it."""

import contextlib
from collections.abc import Collection, Iterator
from pathlib import Path

from nbgrader.api import Gradebook

from attngrade.grading.classroom import Classroom, open_classroom
from attnlab.errors import UserError


@contextlib.contextmanager
def opened_class(course: Path) -> Iterator[tuple[Classroom, Gradebook]]:
    """It is the current folder meanwhile, as nbgrader expects, so make paths absolute first."""
    if not course.is_dir():
        raise UserError(f"There is no folder {course}. Name a class with --course.")
    with contextlib.chdir(course):
        classroom = open_classroom()
        with classroom.gradebook() as gradebook:
            yield classroom, gradebook


def known_lab(lab: str, labs: Collection[str]) -> str:
    if (name := Path(lab).name) not in labs:  # as a shell completes it
        raise UserError(f"This class has no {name}. It has: {', '.join(sorted(labs))}.")
    return name
