"""What the commands' options and output share."""

import argparse
import sys
from pathlib import Path

from attngrade.lms.wording import printable


def add_course(command: argparse.ArgumentParser) -> None:
    command.add_argument(
        "--course", type=Path, default=Path(), metavar="DIR", help="the class (default: here)"
    )


def add_lab_and_course(command: argparse.ArgumentParser, default: str) -> None:
    command.add_argument("lab", nargs="?", metavar="LAB", help=f"default: {default}")
    add_course(command)


def print_lines(lines: list[str]) -> None:
    """A student's name may be in a script that this terminal lacks."""
    encoding = sys.stdout.encoding or "utf-8"
    print("\n".join(map(printable, lines)).encode(encoding, errors="replace").decode(encoding))
