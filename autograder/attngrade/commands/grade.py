"""`grade`."""

import argparse
import contextlib
import platform
import sys
from typing import Any

from attngrade.commands.common import add_lab_and_course
from attnlab.commands import add_command
from attnlab.errors import UserError


def add_grade(commands: Any) -> None:
    grade = add_command(
        commands,
        "grade",
        _grade,
        "grade what is new or changed in submitted/, confined, into nbgrader's gradebook",
        example="attngrade grade 01_masks. It exits with 0 if all are graded as they came, 3 if "
        "some were repaired, 4 if some are flagged, 5 if some are not graded, and 2 on an error.",
    )
    add_lab_and_course(grade, "each that has work")
    grade.add_argument("--force", action="store_true", help="grade unchanged submissions too")
    workers = grade.add_mutually_exclusive_group()
    workers.add_argument(
        "--jobs", "-j", type=_positive, metavar="N", help="how many at once (default: every core)"
    )
    workers.add_argument("--scheduler", metavar="ADDRESS", help="run them on this Dask cluster")
    grade.add_argument(
        "--unconfined",
        action="store_true",
        help="accept that students' code can read, change and send whatever you can",
    )


def _grade(arguments: argparse.Namespace) -> int:
    from attngrade.sandbox import launcher

    confined = not arguments.unconfined
    if not arguments.course.is_dir():
        raise UserError(f"There is no folder {arguments.course}. Name a class with --course.")
    if confined and not arguments.scheduler:
        if sys.platform != "linux":
            raise UserError(launcher.cannot_confine(f"this is {platform.system()}"))
        launcher.start_server()  # it imports torch while we import nbgrader
    try:
        from attngrade.grading.command import grade_class

        with contextlib.chdir(arguments.course):
            return grade_class(
                arguments.lab, arguments.jobs, arguments.force, arguments.scheduler, confined
            )
    finally:
        launcher.stop_server()


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)
