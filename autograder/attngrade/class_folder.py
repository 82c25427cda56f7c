"""Making a new nbgrader course folder that holds every lab."""

import re
import shutil
import tempfile
from pathlib import Path
from string import Template

from traitlets.config.loader import PyFileConfigLoader

from attngrade.labs import all_labs
from attngrade.notebooks import write_lab
from attngrade.releasing.generating import generate
from attngrade.settings import CONFIG_FILE, SETTINGS_FILE, STATE_FOLDER, write_settings
from attnlab.errors import UserError
from attnlab.paths import put_scripts_on_path

_PRIVATE = ("source", "gradebook.db", SETTINGS_FILE)
_ENTRIES = ("release", "submitted", *_PRIVATE, CONFIG_FILE)
_TEMPLATE = Path(__file__).with_name(f"{CONFIG_FILE}.template")


def create_class(folder: Path, exchange: Path | None = None) -> None:
    """Put the labs in `source/` and `release/`, with a gradebook. Nothing is overwritten."""
    folder = folder.resolve()
    if taken := [name for name in _ENTRIES if (folder / name).exists()]:
        raise UserError(
            f"{folder} already has {', '.join(taken)}. Nothing was changed. Choose a new folder."
        )
    if special := re.search(r"[][*?]", str(folder)):
        raise UserError(
            f"nbgrader reads the {special[0]} in {folder} as a wildcard, and would find no "
            "notebooks there. Choose a path without [ ] * or ?."
        )
    # Built aside and then moved, so that a failure leaves no half-made class.
    with tempfile.TemporaryDirectory() as scratch:
        staged = Path(scratch)
        _build(staged, _course_id(folder), exchange.resolve() if exchange else Path("exchange"))
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        (folder / (exchange.resolve() if exchange else "exchange")).mkdir(exist_ok=True)
        for name in _ENTRIES:
            shutil.move(staged / name, folder / name)
    for name in (*_PRIVATE, "submitted"):
        (folder / name).chmod(0o700 if (folder / name).is_dir() else 0o600)
    for name in ("autograded", "feedback", "reports", STATE_FOLDER):
        (folder / name).mkdir(mode=0o700, exist_ok=True)


def _build(folder: Path, course_id: str, exchange: Path) -> None:
    config_text = Template(_TEMPLATE.read_text(encoding="utf-8")).substitute(
        course_id=repr(course_id), exchange=repr(str(exchange))
    )
    (folder / CONFIG_FILE).write_text(config_text, encoding="utf-8")
    write_settings(folder)
    (folder / "submitted").mkdir()
    put_scripts_on_path()  # nbgrader runs `alembic` to make a gradebook
    config = PyFileConfigLoader(CONFIG_FILE, path=str(folder)).load_config()
    for lab in all_labs():
        write_lab(lab, folder / "source")
        generate(config, lab.name)


def _course_id(folder: Path) -> str:
    """The exchange puts the id in file names and patterns, so it is kept to word characters."""
    return re.sub(r"[^\w-]+", "-", folder.name).strip("-") or "attnlab"
