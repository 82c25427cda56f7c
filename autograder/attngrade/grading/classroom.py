"""A class folder, with nbgrader's settings for it."""

import glob
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import msgspec
from filelock import FileLock, Timeout
from jupyter_core.paths import jupyter_config_path
from nbgrader.api import Gradebook
from nbgrader.coursedir import CourseDirectory
from sqlalchemy.exc import DBAPIError
from traitlets.config import Config
from traitlets.config.loader import PyFileConfigLoader

from attngrade.sandbox.limits import Limits
from attngrade.settings import CONFIG_FILE, STATE_FOLDER
from attnlab.errors import UserError
from attnlab.paths import put_scripts_on_path


@dataclass
class Classroom:
    config: Config
    layout: CourseDirectory
    limits: Limits

    @property
    def root(self) -> Path:
        return Path(self.layout.root)

    def folder(self, step: str, assignment: str, student: str = ".") -> Path:
        """`step` is one of nbgrader's, such as source, whatever the class calls it."""
        name = getattr(self.layout, f"{step}_directory")
        return Path(os.path.normpath(self.layout.format_path(name, student, assignment)))

    def submissions(self) -> dict[str, list[str]]:
        """The students who have a folder for each assignment."""
        marked = str(self.folder("submitted", "\1", "\2"))
        pattern = re.escape(marked).replace("\1", "(?P<lab>.+)").replace("\2", "(?P<student>.+)")
        excluded = self.layout.student_id_exclude.split(",")
        found: dict[str, list[str]] = {}
        for path in sorted(glob.glob(re.sub("[\1\2]", "*", glob.escape(marked)) + os.sep)):  # noqa: PTH207
            match = re.fullmatch(pattern, path.removesuffix(os.sep), re.S)
            if match and match["student"] not in (*excluded, "__MACOSX"):
                found.setdefault(match["lab"], []).append(match["student"])
        return dict(sorted(found.items()))

    @contextmanager
    def gradebook(self) -> Iterator[Gradebook]:
        """It also holds the class's lock, so that one command at a time works on the folder."""
        url = self.layout.db_url
        if url.startswith("sqlite:///") and not Path(url.removeprefix("sqlite:///")).is_file():
            outer = next((p for p in self.root.parents if (p / "gradebook.db").is_file()), None)
            raise UserError(
                f"{self.root} has no gradebook. It lies inside the class {outer}: run this there."
                if outer
                else f"{self.root} has no gradebook. Name a class with --course, or make one with "
                "`attngrade init` or `nbgrader generate_assignment`."
            )
        put_scripts_on_path()  # nbgrader may run `alembic`
        try:
            with (
                FileLock(self.root / STATE_FOLDER / "lock", timeout=3),
                Gradebook(url, self.layout.course_id) as gradebook,
            ):
                yield gradebook
        except Timeout as error:
            raise UserError(
                "Another attngrade command is at work on this class. Let it finish."
            ) from error
        except (DBAPIError, OSError) as error:
            raise UserError(
                f"Stopped: {getattr(error, 'orig', error)}. What was saved is whole. Put that "
                "right, and run this again to finish the rest."
            ) from error

    def secret_folders(self) -> tuple[str, ...]:
        steps = [self.folder(step, ".") for step in ("source", "submitted", "autograded")]
        exchange = self.config.Exchange.get("root", "/usr/local/share/nbgrader/exchange")
        folders = [self.root, Path.cwd(), *steps, self.root / exchange, Path.home()]
        return tuple(dict.fromkeys(map(str, folders)))


def open_classroom() -> Classroom:
    """The class in the current folder, with the settings that nbgrader would use there."""
    config, here = Config(), str(Path.cwd())
    sys.path.append(here)  # for a plugin that lies beside the config
    for folder in reversed([here, *jupyter_config_path()]):
        if (path := Path(folder, CONFIG_FILE)).is_file():
            try:
                config.merge(PyFileConfigLoader(CONFIG_FILE, path=folder).load_config())
            except Exception as error:
                raise UserError(f"{path} stopped with {type(error).__name__}: {error}") from error
    # nbgrader takes None or a negative number for no limit.
    timeout = config.Execute.get("timeout", config.ExecutePreprocessor.get("timeout", 30))
    settings = dict(config.AttnGrade)
    whole = settings.get("notebook_seconds", max(Limits().notebook_seconds, 10 * (timeout or 0)))
    defaults = {"cell_seconds": timeout if (timeout or 0) > 0 else whole, "notebook_seconds": whole}
    if isinstance(readable := settings.get("readable"), list | tuple):
        settings["readable"] = [str(Path(folder).absolute()) for folder in readable]
    try:
        limits = msgspec.convert(defaults | settings, Limits)
    except msgspec.ValidationError as error:
        names = ", ".join(Limits.__struct_fields__)
        raise UserError(f"c.AttnGrade in {CONFIG_FILE}: {error}. It takes {names}.") from error
    return Classroom(config, CourseDirectory(config=config), limits)
