"""`attngrade.toml`, the file that marks a class folder and holds its secret seed."""

import secrets
import tomllib
from pathlib import Path

CONFIG_FILE = "nbgrader_config.py"
SETTINGS_FILE = "attngrade.toml"
SIMULATED_FILE = "SIMULATED.txt"  # it marks the demo's class, and its pages say so
STATE_FOLDER = ".attngrade"
FORMAT = 1


def write_settings(class_folder: Path) -> None:
    (class_folder / SETTINGS_FILE).write_text(
        f"format = {FORMAT}\n\n"
        "# Seeds the values in this class's hidden tests. Keep it from students.\n"
        f"seed = {secrets.randbits(63)}\n",
        encoding="utf-8",
    )


def class_seed(notebook_folder: Path) -> int:
    """The seed of the class that a notebook lies in.

    Outside a class it is 0. Scores do not depend on the seed, which only keeps values secret.
    """
    # From the parent up: the notebook's own folder also holds whatever the student handed in.
    for folder in notebook_folder.resolve().parents:
        if (path := folder / SETTINGS_FILE).is_file():
            return tomllib.loads(path.read_text(encoding="utf-8-sig"))["seed"]
    return 0
