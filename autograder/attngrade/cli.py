"""The `attngrade` command."""

import argparse

from attngrade.commands import grade, lms, pages, preparing
from attnlab.commands import run_command

_COMMANDS = [
    preparing.add_demo,
    preparing.add_init,
    preparing.add_release,
    lms.add_collect,
    grade.add_grade,
    pages.add_feedback,
    pages.add_report,
    lms.add_export,
]


def main(argv: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="attngrade", description="Run a class on the labs.")
    parser.set_defaults(attngrade=main)  # the demo runs the other commands
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for add in _COMMANDS:
        add(commands)
    return run_command(parser.prog, parser.parse_args(argv))
