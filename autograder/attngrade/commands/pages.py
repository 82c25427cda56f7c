"""`feedback` and `report`."""

import argparse
from typing import Any

from attngrade.commands.common import add_lab_and_course, print_lines
from attnlab.commands import add_command


def add_feedback(commands: Any) -> None:
    feedback = add_command(
        commands,
        "feedback",
        _feedback,
        "write a page for each student, as feedback/<student>/<lab>/<lab>.html",
        example="attngrade feedback 01_masks",
    )
    add_lab_and_course(feedback, "each that has work")


def add_report(commands: Any) -> None:
    report = add_command(
        commands,
        "report",
        _report,
        "write a page in reports/ on what to teach again, and on what needs a person",
        example="attngrade report 01_masks",
    )
    add_lab_and_course(report, "each that has work, on one page")


def _feedback(arguments: argparse.Namespace) -> int:
    from attngrade.pages.feedback import write_feedback

    print_lines(write_feedback(arguments.course, arguments.lab))
    return 0


def _report(arguments: argparse.Namespace) -> int:
    from attngrade.pages.report import write_report

    print_lines(write_report(arguments.course, arguments.lab))
    return 0
