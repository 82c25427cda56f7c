"""The student's work folder, and JupyterLab on it."""

import os
import shutil
from pathlib import Path

from attnlab.errors import UserError
from attnlab.paths import COURSE, lab_folders, put_scripts_on_path

WELCOME = "welcome.ipynb"


def copy_labs(folder: Path) -> tuple[int, int]:
    """Copy the files that `folder` lacks. Returns how many were added, and how many kept."""
    if folder.resolve().is_relative_to(COURSE):
        raise UserError(f"{folder} holds the course's originals. Choose another work folder.")
    if folder.exists() and not folder.is_dir():
        raise UserError(f"{folder} is a file. Name a folder for the labs.")
    originals = [COURSE / WELCOME]
    originals += [path for lab in lab_folders(COURSE) for path in lab.iterdir() if path.is_file()]
    added = 0
    for original in originals:
        copy = folder / original.relative_to(COURSE)
        if os.path.lexists(copy):
            continue
        copy.parent.mkdir(parents=True, exist_ok=True)
        # A copy that was cut short would pass for the student's work ever after.
        partial = copy.with_name(f".{copy.name}.partial")
        shutil.copyfile(original, partial)
        partial.rename(copy)
        added += 1
    return added, len(originals) - added


def open_jupyterlab(folder: Path, options: list[str]) -> None:
    """Serve `folder` until the student stops it. Jupyter's token and address are left alone."""
    from jupyterlab.labapp import LabApp

    put_scripts_on_path()  # for `attnlab check` in JupyterLab's terminal
    os.chdir(folder)
    ours = [f"--ServerApp.root_dir={Path.cwd()}", f"--LabApp.default_url=/lab/tree/{WELCOME}"]
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        ours.append("--allow-root")  # as in a container
    LabApp.launch_instance([*ours, *options])
