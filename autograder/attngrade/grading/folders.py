"""Reading a submission's folder, and writing files so that none is ever seen half written."""

import os
import shutil
import stat
from collections.abc import Iterator
from fnmatch import fnmatch
from pathlib import Path

from attngrade.grading.model import NotGraded
from attngrade.sandbox.limits import MEGABYTE, Limits

# attnlab_files comes from a release zip, and holds a blank copy of the notebook.
LITTER = ["__MACOSX", "._*", ".DS_Store", ".git", ".venv", "attnlab_files"]


def read_submission(folder: Path, ignore: list[str], limits: Limits) -> dict[str, bytes]:
    """Links are refused, since one could lead to the solutions."""
    files, room = dict[str, bytes](), limits.submission_mb * MEGABYTE
    try:
        for name, path in files_under(folder, ignore):
            status = path.lstat()
            if not stat.S_ISREG(status.st_mode):
                raise NotGraded(f"{name} is a link or a device, not a file; remove or replace it")
            if (room := room - status.st_size) < 0:
                raise NotGraded(f"its files hold more than {limits.submission_mb} MB")
            if len(files) == limits.submission_files:
                raise NotGraded(f"it has more than {limits.submission_files} files")
            files[name] = path.read_bytes()
    except OSError as error:
        raise NotGraded(f"it cannot be read: {error}") from error
    return files


def files_under(folder: Path, ignore: list[str]) -> Iterator[tuple[str, Path]]:
    for path in sorted(folder.iterdir()):
        if any(fnmatch(path.name, pattern) for pattern in (*ignore, *LITTER)):
            continue
        name = path.name.encode(errors="replace").decode()
        if path.is_dir() and not path.is_symlink():
            yield from ((f"{name}/{inner}", file) for inner, file in files_under(path, ignore))
        else:
            yield name, path


def replace_folder(folder: Path, files: dict[str, bytes], is_shared: bool) -> None:
    """The old folder stays until the new one is whole. Its files are read-only, as nbgrader's."""
    new, old = (folder.with_name(f".{folder.name}.{state}") for state in ("new", "old"))
    remove_folder(new)
    try:
        new.mkdir(parents=True)
        for name, content in files.items():
            (new / name).parent.mkdir(parents=True, exist_ok=True)
            (new / name).write_bytes(content)
            (new / name).chmod(0o664 if is_shared else 0o444)
        for made in [new, *new.rglob("*/")] if is_shared else []:
            made.chmod(0o2775) if made.is_dir() else None
    except OSError:
        remove_folder(new)
        raise
    remove_folder(old)
    if folder.exists():
        folder.rename(old)
    new.rename(folder)
    remove_folder(old)


def replace_file(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.new")
    partial.write_bytes(content)
    partial.replace(path)


def remove_folder(folder: Path) -> None:
    if os.path.lexists(folder):
        for file in folder.rglob("*") if os.name == "nt" else []:
            file.chmod(0o700)  # Windows deletes no read-only file
        shutil.rmtree(folder)
