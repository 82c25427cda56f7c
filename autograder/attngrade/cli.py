"""The `attngrade` command."""

import argparse
import contextlib
import platform
import shlex
import sys
from datetime import datetime
from pathlib import Path
from typing import Any

from attnlab.commands import add_command, run_command
from attnlab.errors import UserError


def main(argv: list[str] | None = None) -> int:
    # jsonschema would spend over a second on this optional module, for formats that we never check.
    sys.modules.setdefault("rfc3987_syntax", None)  # type: ignore[arg-type]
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
    _add_collect(commands)
    grade = add_command(
        commands,
        "grade",
        _grade,
        "grade what is new or changed in submitted/, confined, into nbgrader's gradebook",
        example="attngrade grade 01_masks. It exits with 0 if all are graded as they came, 3 if "
        "some were repaired, 4 if some are flagged, 5 if some are not graded, and 2 on an error.",
    )
    grade.add_argument("lab", nargs="?", metavar="LAB", help="default: each that has submissions")
    _add_course(grade)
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
    _add_export(commands)
    return run_command(parser.prog, parser.parse_args(argv))


def _add_course(command: argparse.ArgumentParser) -> None:
    command.add_argument(
        "--course", type=Path, default=Path(), metavar="DIR", help="the class (default: here)"
    )


def _add_collect(commands: Any) -> None:
    collect = add_command(
        commands,
        "collect",
        _collect,
        "put a Canvas or Moodle download, or a folder of notebooks, into submitted/",
        example="attngrade collect 01_masks ~/Downloads/submissions.zip",
    )
    collect.add_argument("lab", metavar="LAB", help="the lab that was handed in")
    collect.add_argument("path", type=Path, metavar="PATH", help="a zip or a folder")
    _add_course(collect)
    collect.add_argument(
        "--worksheet",
        type=Path,
        metavar="FILE",
        help="Moodle's grading worksheet, or Canvas's gradebook: it tells namesakes apart, and "
        "adds emails and those who handed in nothing",
    )
    collect.add_argument(
        "--timezone",
        metavar="ZONE",
        help="the zone of the worksheet's times and of --late-at, such as Europe/Berlin; "
        "without it no time is read, and nobody gets a late penalty",
    )
    collect.add_argument(
        "--late-at",
        type=_time,
        metavar="TIME",
        help='count all that Canvas marks late as handed in then, such as "2027-03-02 09:00"',
    )
    collect.add_argument(
        "--force",
        action="store_true",
        help="take work that is older than what is there, or a download with no notebook of LAB",
    )


def _add_export(commands: Any) -> None:
    export = add_command(
        commands,
        "export",
        _export,
        "write the grades as CSV, or into a copy of Canvas's gradebook or Moodle's worksheet",
        example="attngrade export --into from-canvas.csv -o to-canvas.csv",
    )
    export.add_argument("lab", nargs="?", metavar="LAB", help="default: each that has work")
    export.add_argument(
        "-o", "--output", type=Path, required=True, metavar="FILE", help="the CSV file to write"
    )
    _add_course(export)
    export.add_argument("--force", action="store_true", help="replace an unrelated file at -o")
    sheet = export.add_argument_group("filling in an LMS's sheet")
    sheet.add_argument("--into", type=Path, metavar="FILE", help="the sheet; it is only read")
    sheet.add_argument("--column", metavar="TITLE", help="LAB's heading in Canvas, if it differs")
    sheet.add_argument(
        "--scale",
        action=argparse.BooleanOptionalAction,
        help="if the sheet has another maximum: convert to it, or write the points as they are",
    )
    sheet.add_argument(
        "--provisional",
        action="store_true",
        help="also write totals that are not final, such as those with unmarked answers",
    )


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


def _collect(arguments: argparse.Namespace) -> int:
    from attngrade.lms.collect import collect

    collection = collect(
        arguments.course,
        arguments.lab,
        arguments.path,
        worksheet=arguments.worksheet,
        timezone=arguments.timezone,
        late_at=arguments.late_at,
        force=arguments.force,
    )
    _print(collection.lines())
    return 0


def _export(arguments: argparse.Namespace) -> int:
    from attngrade.lms.export import export

    done = export(
        arguments.course,
        arguments.output,
        lab=arguments.lab,
        into=arguments.into,
        column=arguments.column,
        scale=arguments.scale,
        provisional=arguments.provisional,
        force=arguments.force,
    )
    _print(done.lines())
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


def _print(lines: list[str]) -> None:
    """A student's name may be in a script that this terminal lacks."""
    encoding = sys.stdout.encoding or "utf-8"
    print("\n".join(lines).encode(encoding, errors="replace").decode(encoding))


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def _time(text: str) -> datetime:
    try:
        return datetime.fromisoformat(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(f"write {text!r} as 2027-03-02 09:00") from error
