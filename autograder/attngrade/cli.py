"""The `attngrade` command."""

import argparse
import contextlib
import platform
import shlex
import sys
from pathlib import Path

from attnlab.commands import add_command, run_command
from attnlab.errors import UserError


def main(argv: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="attngrade", description="Run a class on the labs.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    init = add_command(
        commands,
        "init",
        _init,
        "make a new class: every lab in source/ and release/, and the gradebook",
        example="attngrade init spring-class",
    )
    where = init.add_mutually_exclusive_group()
    where.add_argument("folder", nargs="?", type=Path, metavar="DIR", help="the class's folder")
    where.add_argument(
        "--course", type=Path, default=Path(), metavar="DIR", help="the same (default: here)"
    )
    init.add_argument(
        "--exchange",
        type=Path,
        metavar="DIR",
        help="nbgrader's shared exchange, as on JupyterHub (default: exchange/ in the class)",
    )
    grade = add_command(
        commands,
        "grade",
        _grade,
        "grade what is new or changed in submitted/, confined, into nbgrader's gradebook",
        example="attngrade grade 01_masks. It exits with 0 if all are graded as they came, 3 if "
        "some were repaired, 4 if some are flagged, 5 if some are not graded, and 2 on an error.",
    )
    grade.add_argument("lab", nargs="?", metavar="LAB", help="default: each that has submissions")
    grade.add_argument(
        "--course", type=Path, default=Path(), metavar="DIR", help="the class (default: here)"
    )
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
    return run_command(parser.prog, parser.parse_args(argv))


def _init(arguments: argparse.Namespace) -> int:
    from attngrade.class_folder import create_class

    folder = arguments.folder or arguments.course
    create_class(folder, arguments.exchange)
    print(
        f"Made a class in {folder}. Give students a lab's folder from release/, and put what "
        "they hand in under submitted/<student>/<lab>/. Then:\n\n"
        f"    cd {shlex.quote(str(folder))}\n    attngrade grade"
    )
    return 0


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
