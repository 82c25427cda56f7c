"""Where the course's files are, in a checkout or in an installed wheel."""

import os
import sysconfig
from pathlib import Path

PACKAGE = Path(__file__).resolve().parent
_INSTALLED = PACKAGE.parent / "attnlab_files"
ROOT = _INSTALLED if _INSTALLED.is_dir() else PACKAGE.parent.parent

COURSE = ROOT / "course"
DATA = ROOT / "data"
RECORDED = PACKAGE / "recorded"


def lab_folders(parent: Path) -> list[Path]:
    """The folders named like labs (`01_masks`), in course order."""
    return sorted(path for path in parent.glob("[0-9][0-9]_*") if path.is_dir())


def put_scripts_on_path() -> None:
    """Let child processes find this environment's commands, even if it was never activated."""
    os.environ["PATH"] = os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()])
