"""The files in a folder or a zip, listed without being read. Nothing is extracted by its name."""

import os
import re
import stat
import unicodedata
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from datetime import datetime
from fnmatch import translate
from functools import partial
from pathlib import Path
from typing import IO
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from attngrade.grading.folders import LITTER
from attngrade.lms.wording import printable
from attnlab.errors import UserError

MOST_GIGABYTES, MOST_FILES = 20, 200_000  # in one download, unpacked
ZIP_ERRORS = (BadZipFile, zlib.error, EOFError, NotImplementedError, ValueError, OSError)
_ENCRYPTED, _UTF8_NAME = 0x1, 0x800  # a zip entry's flags
_LINK = "it is a link or a device, not a file"


class Refused(Exception):
    """An archive or a file cannot be taken. The message says why."""


@dataclass(frozen=True)
class Entry:
    parts: tuple[str, ...]
    size: int
    written: str  # in ISO form. Often the time of the download, so never a time of submission
    open: Callable[[], IO[bytes]]
    refusal: str = ""

    @property
    def name(self) -> str:
        return printable("/".join(self.parts))

    @property
    def is_zip(self) -> bool:
        return self.parts[-1].lower().endswith(".zip")

    def moved(self, *parts: str) -> "Entry":
        return replace(self, parts=parts)

    def read(self) -> bytes:
        try:
            with self.open() as file:
                return file.read(self.size + 1)  # a zip that lies about a size is cut off here
        except ZIP_ERRORS as error:
            raise Refused(f"it cannot be read ({error})") from error


class Litter:
    """What operating systems and editors leave behind, and what the class's settings ignore."""

    def __init__(self, ignore: list[str]) -> None:
        patterns = [*ignore, *LITTER, ".ipynb_checkpoints", "Thumbs.db", "desktop.ini"]
        self._pattern = re.compile("|".join(map(translate, patterns)))
        self.found: set[str] = set()

    def holds(self, *parts: str) -> bool:
        name = next(filter(self._pattern.match, parts), None)
        if name:
            self.found.add("._*" if name.startswith("._") else printable(name))
        return bool(name)


def list_download(path: Path, litter: Litter, stack: ExitStack) -> list[Entry]:
    if not path.exists():
        raise UserError(f"There is no {path}. Name the zip or the folder that you downloaded.")
    if not path.is_dir() and (not path.is_file() or path.suffix.lower() == ".ipynb"):
        raise UserError(f"{path} is not a zip or a folder. Name the folder that it lies in.")
    try:
        if path.is_dir():
            return within_limits(_list_folder(path, (), litter))
        return within_limits(list_zip(stack.enter_context(path.open("rb")), litter))
    except Refused as cause:
        raise UserError(
            f"Nothing was collected from {path}: {cause}. Download it again, or give a folder "
            "that holds only the students' work."
        ) from cause


def list_zip(file: IO[bytes], litter: Litter) -> Iterator[Entry]:
    try:
        archive = ZipFile(file)
    except ZIP_ERRORS as error:
        raise Refused("it is not a zip, or is cut short") from error
    for member in archive.infolist():
        name = _member_name(member)
        parts = tuple(part for part in name.split("/") if part not in ("", "."))
        if ".." in parts or (parts and re.match(r"/|[A-Za-z]:/", name)):
            raise Refused(f"it holds {printable(name)}, a path that leaves the folder")
        if parts and not name.endswith("/") and not litter.holds(*parts):
            written = "{:04}-{:02}-{:02}T{:02}:{:02}:{:02}".format(*member.date_time)
            opener = partial(archive.open, member)
            yield Entry(parts, member.file_size, written, opener, _refusal(member))


def within_limits(entries: Iterator[Entry]) -> list[Entry]:
    listed, size = [], 0
    for entry in entries:
        listed.append(entry)
        if len(listed) > MOST_FILES:
            raise Refused(f"it has more than {MOST_FILES:,} files")
        if (size := size + entry.size) > MOST_GIGABYTES * 2**30:
            raise Refused(f"unpacked, it holds more than {MOST_GIGABYTES} GB")
    return listed


def _member_name(member: ZipInfo) -> str:
    name = member.orig_filename
    if not member.flag_bits & _UTF8_NAME:  # many programs write UTF-8 and do not say so
        name = name.encode("cp437").decode(errors="replace")
    return unicodedata.normalize("NFC", name.replace("\\", "/"))


def _refusal(member: ZipInfo) -> str:
    if stat.S_IFMT(member.external_attr >> 16) not in (0, stat.S_IFREG):
        return _LINK
    if member.flag_bits & _ENCRYPTED:
        return "it needs a password"
    if member.compress_type not in (ZIP_STORED, ZIP_DEFLATED):  # others unpack without a bound
        return "it is compressed in an unusual way"
    return ""


def _list_folder(folder: Path, above: tuple[str, ...], litter: Litter) -> Iterator[Entry]:
    for path in sorted(folder.iterdir()):
        name = unicodedata.normalize("NFC", os.fsencode(path.name).decode(errors="replace"))
        if litter.holds(name):
            continue
        status = path.lstat()
        if stat.S_ISDIR(status.st_mode):
            yield from _list_folder(path, (*above, name), litter)
        else:
            written = datetime.fromtimestamp(status.st_mtime).isoformat(timespec="seconds")
            refusal = "" if stat.S_ISREG(status.st_mode) else _LINK
            yield Entry((*above, name), status.st_size, written, partial(_open, path), refusal)


def _open(path: Path) -> IO[bytes]:
    return path.open("rb")
