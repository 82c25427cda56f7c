"""`collect` and `export`."""

import argparse
from datetime import datetime
from pathlib import Path
from typing import Any

from attngrade.commands.common import add_course, add_lab_and_course, print_lines
from attnlab.commands import add_command


def add_collect(commands: Any) -> None:
    collect = add_command(
        commands,
        "collect",
        _collect,
        "put a Canvas or Moodle download, or a folder of notebooks, into submitted/",
        example="attngrade collect 01_masks ~/Downloads/submissions.zip",
    )
    collect.add_argument("lab", metavar="LAB", help="the lab that was handed in")
    collect.add_argument("path", type=Path, metavar="PATH", help="a zip or a folder")
    add_course(collect)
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


def add_export(commands: Any) -> None:
    export = add_command(
        commands,
        "export",
        _export,
        "write the grades as CSV, or into a copy of Canvas's gradebook or Moodle's worksheet",
        example="attngrade export --into from-canvas.csv -o to-canvas.csv",
    )
    export.add_argument(
        "-o", "--output", type=Path, required=True, metavar="FILE", help="the CSV file to write"
    )
    add_lab_and_course(export, "each that has work")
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
    print_lines(collection.lines())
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
    print_lines(done.lines())
    return 0


def _time(text: str) -> datetime:
    try:
        return datetime.fromisoformat(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(f"write {text!r} as 2027-03-02 09:00") from error
