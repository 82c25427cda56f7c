"""The `attnlab` command."""

import argparse
from pathlib import Path

from attnlab.commands import add_command, run_command

WORK_FOLDER = Path("attnlab-work")


def main(argv: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="attnlab", description="Work through the labs.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    start = add_command(
        commands,
        "start",
        _start,
        "copy the labs to a work folder, keeping any that are there, and open JupyterLab",
        example="attnlab start my-labs --no-browser (other options go to JupyterLab)",
    )
    start.add_argument(
        "folder",
        nargs="?",
        type=Path,
        default=WORK_FOLDER,
        metavar="DIR",
        help="default: %(default)s",
    )
    start.add_argument("--port", type=int, help="default: 8888, or the next that is free")
    check = add_command(
        commands,
        "check",
        _check,
        "run a saved notebook from a clean start, as the grader will; exit with 0 if all passes",
        example="attnlab check attnlab-work/01_masks/01_masks.ipynb",
    )
    check.add_argument("notebook", type=Path, metavar="NOTEBOOK")
    progress = add_command(
        commands,
        "progress",
        _progress,
        "show what is done in every lab of a work folder, and what comes next",
        example="attnlab progress my-labs",
    )
    progress.add_argument(
        "folder", nargs="?", type=Path, metavar="DIR", help=f"default: {WORK_FOLDER}, or else here"
    )

    arguments, unknown = parser.parse_known_args(argv)
    if unknown and arguments.run is not _start:
        parser.error(f"unrecognized arguments: {' '.join(unknown)}")
    if bare := [word for word in unknown if not word.startswith("-")]:
        parser.error(f"name one folder, and write JupyterLab's options as --name=value: {bare[0]}")
    arguments.jupyter_options = unknown
    return run_command(parser.prog, arguments)


def _start(arguments: argparse.Namespace) -> int:
    from attnlab.workspace import copy_labs, open_jupyterlab

    added, kept = copy_labs(arguments.folder)
    print(
        f"Your labs are in {arguments.folder.resolve()}: {added} files added, {kept} kept.",
        flush=True,
    )
    port = [] if arguments.port is None else [f"--port={arguments.port}"]
    open_jupyterlab(arguments.folder, port + arguments.jupyter_options)
    return 0


def _check(arguments: argparse.Namespace) -> int:
    from attnlab.saved.summary import print_check

    return 0 if print_check(arguments.notebook) else 1


def _progress(arguments: argparse.Namespace) -> int:
    from attnlab.saved.summary import print_progress

    print_progress(arguments.folder or (WORK_FOLDER if WORK_FOLDER.is_dir() else Path()))
    return 0
