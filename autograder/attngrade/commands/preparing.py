"""`demo`, `init` and `release`."""

import argparse
import shlex
from pathlib import Path
from typing import Any

from attngrade.commands.common import add_lab_and_course, print_lines
from attnlab.commands import add_command


def add_demo(commands: Any) -> None:
    demo = add_command(
        commands,
        "demo",
        _demo,
        "make a simulated class, and take it through every command",
        example="attngrade demo demo-class",
    )
    _add_new_folder(demo)


def add_init(commands: Any) -> None:
    init = add_command(
        commands,
        "init",
        _init,
        "make a new class: every lab in source/ and release/, and the gradebook",
        example="attngrade init spring-class",
    )
    _add_new_folder(init)
    init.add_argument(
        "--exchange",
        type=Path,
        metavar="DIR",
        help="nbgrader's shared exchange, as on JupyterHub (default: exchange/ in the class)",
    )


def add_release(commands: Any) -> None:
    release = add_command(
        commands,
        "release",
        _release,
        "regenerate a lab from source/, and write the zip for students in release/",
        example='attngrade release 01_masks --due "2027-03-01 23:59 Europe/Berlin"',
    )
    add_lab_and_course(release, "every lab")
    release.add_argument(
        "--due",
        metavar='"DAY TIME ZONE"',
        help="set the due date, and keep it in source/LAB/due.txt",
    )


def _add_new_folder(command: argparse.ArgumentParser) -> None:
    where = command.add_mutually_exclusive_group()
    where.add_argument("folder", nargs="?", type=Path, metavar="DIR", help="the class's folder")
    where.add_argument(
        "--course", type=Path, default=Path(), metavar="DIR", help="the same (default: here)"
    )


def _demo(arguments: argparse.Namespace) -> int:
    from attngrade.demo.week import run_demo

    run_demo(arguments.folder or arguments.course, arguments.attngrade)
    return 0


def _init(arguments: argparse.Namespace) -> int:
    from attngrade.class_folder import create_class

    folder = arguments.folder or arguments.course
    create_class(folder, arguments.exchange)
    print(
        f"Made a class in {folder}. For the first lab's zip, which is what students get:\n\n"
        f"    cd {shlex.quote(str(folder))}\n    attngrade release 01_masks"
    )
    return 0


def _release(arguments: argparse.Namespace) -> int:
    from attngrade.releasing.command import release

    print_lines(release(arguments.course, arguments.lab, arguments.due))
    return 0
