"""The `attngrade` command."""

import argparse
import shlex
from pathlib import Path

from attnlab.commands import add_command, run_command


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
    return run_command(parser.prog, parser.parse_args(argv))


def _init(arguments: argparse.Namespace) -> int:
    from attngrade.class_folder import create_class

    folder = arguments.folder or arguments.course
    create_class(folder, arguments.exchange)
    print(
        f"Made a class in {folder}. Give students a lab's folder from release/, and put what "
        "they hand in under submitted/<student>/<lab>/. Then:\n\n"
        f"    cd {shlex.quote(str(folder))}\n    nbgrader autograde 01_masks"
    )
    return 0
