"""One student's files, out of any zips, under safe names and within the class's limits."""

import io
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from pathvalidate import sanitize_filename

from attngrade.grading.notebook_files import is_notebook
from attngrade.lms.archives import Entry, Litter, Refused, list_zip, within_limits
from attngrade.lms.downloads import HandIn, from_an_lms
from attngrade.lms.people import Source
from attngrade.lms.wording import some_of
from attngrade.sandbox.limits import MEGABYTE, Limits

TIMESTAMP = "timestamp.txt"
NOT_COLLECTED = "not-collected.txt"  # so that a folder with nothing else in it says why
MOST_ZIPS_DEEP, MOST_FOLDERS_DEEP = 3, 10
_LONGEST_NAME = 150


@dataclass
class Work:
    files: dict[str, bytes] = field(default_factory=dict)
    timestamp: bytes | None = None  # only a plain folder's is believed
    left: list[str] = field(default_factory=list)


def unpack(hand_in: HandIn, limits: Limits, litter: Litter) -> Work:
    unpacker = _Unpacker(hand_in.person.source is Source.PLAIN, limits, litter)
    unpacker.take(hand_in.entries, (), depth=0)
    left = [f"left {some_of(names, 3)}: {cause}" for cause, names in unpacker.left.items()]
    files = _under_safe_names(unpacker.files) or {NOT_COLLECTED: "\n".join([*left, ""]).encode()}
    return Work(files, unpacker.timestamp, left)


class _Unpacker:
    def __init__(self, is_plain: bool, limits: Limits, litter: Litter) -> None:
        self.is_plain, self.limits, self.litter = is_plain, limits, litter
        # Less what timestamp.txt may need, or the grader would refuse the folder.
        self.bytes_free = limits.submission_mb * MEGABYTE - 100
        self.files_free = limits.submission_files - 1
        self.files: list[tuple[tuple[str, ...], bytes]] = []
        self.timestamp: bytes | None = None
        self.left: dict[str, list[str]] = {}

    def take(self, entries: list[Entry], folder: tuple[str, ...], depth: int) -> None:
        entries = _without_common_folder(entries)
        # Notebooks first, so that a stray data set cannot crowd them out.
        for entry in sorted(entries, key=lambda e: (not is_notebook(e.parts[-1]), e.size, e.parts)):
            entry = entry.moved(*folder, *entry.parts)
            try:
                self._take(entry, depth)
            except Refused as cause:
                self.left.setdefault(str(cause), []).append(entry.name)

    def _take(self, entry: Entry, depth: int) -> None:
        content = self._read(entry)
        if entry.parts[0].casefold() == TIMESTAMP:
            if not self.is_plain or depth or len(entry.parts) > 1:
                raise Refused("a student cannot set the time of a submission")
            self.timestamp = content
        elif entry.is_zip and (inside := self._work_inside(content)):
            if depth == MOST_ZIPS_DEEP:
                raise Refused(f"zips are opened only {MOST_ZIPS_DEEP} deep")
            self.take(inside, entry.parts[:-1], depth + 1)
        else:
            self.files.append((entry.parts, content))

    def _read(self, entry: Entry) -> bytes:
        if entry.refusal:
            raise Refused(entry.refusal)
        if len(entry.parts) > MOST_FOLDERS_DEEP:
            raise Refused(f"it lies more than {MOST_FOLDERS_DEEP} folders deep")
        if entry.size > self.bytes_free:
            raise Refused(f"a submission may hold {self.limits.submission_mb} MB, unpacked")
        if not self.files_free:
            raise Refused(f"a submission may have {self.limits.submission_files:,} files")
        self.bytes_free -= entry.size
        self.files_free -= 1
        return entry.read()

    def _work_inside(self, content: bytes) -> list[Entry]:
        """Nothing for a zip of data, which stays a zip for the student's code to open."""
        inside = within_limits(list_zip(io.BytesIO(content), self.litter))
        if self.is_plain and (download := from_an_lms(inside)) and len(download.hand_ins) > 1:
            raise Refused(f"it is a whole {download.source.value} download. Collect it by itself")
        return inside if any(e.is_zip or is_notebook(e.parts[-1]) for e in inside) else []


def _without_common_folder(entries: list[Entry]) -> list[Entry]:
    """A notebook looks for its helper files beside it."""
    shortest = min(len(entry.parts) for entry in entries)
    common = 0
    while common < shortest - 1 and len({entry.parts[common] for entry in entries}) == 1:
        common += 1
    return [entry.moved(*entry.parts[common:]) for entry in entries]


def _under_safe_names(files: list[tuple[tuple[str, ...], bytes]]) -> dict[str, bytes]:
    """No two names differ only in case, as one would overwrite the other on macOS or Windows."""
    paths = [PurePosixPath(*map(_safe_name, parts)) for parts, _ in files]
    taken = {TIMESTAMP} | {str(folder).casefold() for path in paths for folder in path.parents}
    named = {}
    for path, (_, content) in zip(paths, files, strict=True):
        name, copy = str(path), 1
        while name.casefold() in taken:
            copy += 1
            name = str(path.with_name(f"{path.stem} ({copy}){path.suffix}"))
        taken.add(name.casefold())
        named[name] = content
    return named


def _safe_name(name: str) -> str:
    ending = PurePosixPath(name).suffix[:12]
    if len(name.encode()) > _LONGEST_NAME:
        name = name.encode()[: _LONGEST_NAME - 48].decode(errors="ignore") + ending
    safe = str(sanitize_filename(name, replacement_text="_"))
    # The sanitiser drops outer dots and spaces, which must not make a name mean something else.
    return f"_{safe}" if safe.casefold() in ("", ".", "..", TIMESTAMP) and safe != name else safe
