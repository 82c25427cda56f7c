"""Whose each file of a download is, from the way Canvas, Moodle or a person names files."""

import re
import shutil
import tempfile
from collections import defaultdict
from collections.abc import Callable, Collection
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

from attngrade.grading.notebook_files import is_notebook
from attngrade.lms import archives
from attngrade.lms.archives import Entry, Litter, Refused
from attngrade.lms.people import Person, Source, name_key

_CANVAS = re.compile(
    r"(?:(?=(?:LATE_)?anon_)|(?P<name>[^\s.]*?)_)(?P<late>(?:LATE|late)_)?"
    r"(?P<user>[1-9]\d*|anon_[A-Za-z0-9]+)_"
    r"(?:(?P<attachment>[1-9]\d*)_(?P<file>.+)|(?P<page>(?:text|link)\.html))"
)
_MOODLE = re.compile(r"(?P<name>.*?)_(?P<number>\d+)_assignsubmission_[a-z]+(?:_(?P<file>.*))?")
_COPY_MARKS = re.compile(r"^copy of |\(\d+\)|-copy\d+$| (- )?copy( \d+)?$", re.I)
_ENDING = re.compile(r"(\.ipynb|\.tar)?\.\w{1,5}$", re.I)
_WORK = re.compile(r"\.(pdf|html?|py|docx?|zip|7z|rar|tar|t?gz)$", re.I)  # sent for a notebook
_NAMELESS = "its name does not say whose it is. Put it in a folder named for the student"
_ONE_NAME = "taken as one person's attempts; if they are two people's, rename one and collect again"


@dataclass
class HandIn:
    """One person's files, named as that person named them."""

    person: Person
    entries: list[Entry] = field(default_factory=list)
    is_late: bool = False
    attachment: int = 0  # Canvas numbers uploads in order
    remarks: list[str] = field(default_factory=list)


@dataclass
class Download:
    source: Source
    hand_ins: list[HandIn]
    left: list[tuple[str, str]]  # files that are nobody's, and why


def read_download(
    path: Path,
    lab: str,
    labs: Collection[str],
    is_student: Callable[[str], bool],
    litter: Litter,
    stack: ExitStack,
) -> Download:
    entries = archives.list_download(path, litter, stack)
    if download := from_an_lms(entries) or from_an_lms(_inside_only_zip(entries, litter, stack)):
        return download
    return _PlainFolder(lab, labs, is_student).read(entries)


def from_an_lms(entries: list[Entry]) -> Download | None:
    return _from_moodle(entries) or _from_canvas(entries)


def _inside_only_zip(entries: list[Entry], litter: Litter, stack: ExitStack) -> list[Entry]:
    """A download that was zipped again, or that lies alone in a folder."""
    if len(entries) != 1 or not entries[0].is_zip or entries[0].refusal:
        return []
    copy = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    try:
        with entries[0].open() as inner:
            shutil.copyfileobj(inner, copy)
        return archives.within_limits(archives.list_zip(copy, litter))
    except (Refused, *archives.ZIP_ERRORS):
        return []  # it is then one student's zip, and is refused with its cause


def _find(pattern: re.Pattern[str], entry: Entry) -> tuple[re.Match[str], tuple[str, ...]] | None:
    """The outermost part of the path that the LMS named, and the path below it."""
    for at, part in enumerate(entry.parts):
        if match := pattern.fullmatch(part):
            return match, entry.parts[at + 1 :]
    return None


def _from_moodle(entries: list[Entry]) -> Download | None:
    hand_ins, left = dict[str, HandIn](), []
    for entry in entries:
        if found := _find(_MOODLE, entry):
            match, below = found
            name = "" if match["name"] == "Participant" else match["name"].strip()
            person = Person(Source.MOODLE, match["number"], name)
            parts = tuple(filter(None, (match["file"], *below))) or ("file",)
            hand_ins.setdefault(person.number, HandIn(person)).entries.append(entry.moved(*parts))
        else:
            left.append((entry.name, "it is not named as Moodle names a student's file"))
    return Download(Source.MOODLE, list(hand_ins.values()), left) if hand_ins else None


def _from_canvas(entries: list[Entry]) -> Download | None:
    uploads, left = defaultdict[str, list[tuple[re.Match[str], Entry]]](list), []
    strays, users_in = set(), defaultdict[tuple[str, ...], set[str]](set)
    for entry in entries:
        if found := _find(_CANVAS, entry):
            match, below = found
            users_in[entry.parts[: -len(below) - 1]].add(match["user"])
            uploads[match["user"]].append(
                (match, entry.moved(match["file"] or match["page"], *below))
            )
        else:
            left.append((entry.name, "it is not named as Canvas names a student's file"))
            strays |= {entry.parts} if is_notebook(entry.parts[-1]) else set()
    # People also put numbers in names, as in `ada_2027_1_lab.ipynb` or `ada/week_3_1_lab.ipynb`.
    is_folder_each = len(users_in) > 1 and all(len(users) == 1 for users in users_in.values())
    is_id_shared = any(len({match["name"] for match, _ in own}) > 1 for own in uploads.values())
    if not uploads or len(uploads) < len(strays) or is_id_shared or is_folder_each:
        return None
    return Download(Source.CANVAS, [_last_attempt(own) for own in uploads.values()], left)


def _last_attempt(uploads: list[tuple[re.Match[str], Entry]]) -> HandIn:
    """Canvas sends one attempt, but two downloads may have been unzipped into one folder."""
    uploads.sort(key=lambda upload: -int(upload[0]["attachment"] or 0))
    last = uploads[0][0]
    person = Person(Source.CANVAS, last["user"], last["name"] or "")
    hand_in = HandIn(person, is_late=bool(last["late"]), attachment=int(last["attachment"] or 0))
    taken = dict[tuple[str, ...], str]()
    for match, entry in uploads:
        is_newest = taken.setdefault(entry.parts, match["attachment"]) == match["attachment"]
        if is_newest and match["late"] == last["late"]:
            hand_in.entries.append(entry)
        else:
            hand_in.remarks.append(f"left {match[0]}: it is from an earlier attempt")
    return hand_in


class _PlainFolder:
    """A folder or a file for each student, named for them."""

    def __init__(self, lab: str, labs: Collection[str], is_student: Callable[[str], bool]) -> None:
        self.lab, self.labs, self.is_student = lab, labs, is_student
        spellings = (re.escape(name).replace("_", "[-_ ]?") for name in sorted(labs, reverse=True))
        self.lab_names = re.compile(
            rf"(?<![^\W_])(lab[-_ ]?)?({'|'.join(spellings)})(?![^\W_])", re.I
        )

    def read(self, entries: list[Entry]) -> Download:
        while self._is_wrapped(entries):
            entries = [entry.moved(*entry.parts[1:]) for entry in entries]
        left = []
        if all(len(e.parts) > 2 and e.parts[1] in self.labs for e in entries):  # as submitted/ is
            others = sorted({"/".join(e.parts[:2]) for e in entries if e.parts[1] != self.lab})
            left = [(folder, "it is for another lab") for folder in others]
            entries = [entry for entry in entries if entry.parts[1] == self.lab]
        hand_ins = dict[str, HandIn]()
        folders = {name_key(self._owner(e)): e.parts[0] for e in entries if len(e.parts) > 1}
        for entry in sorted(entries, key=lambda entry: not _is_work(entry)):
            owner, is_loose = self._owner(entry), len(entry.parts) == 1
            # Two folders are two people, however alike their names. Loose files join either.
            group = folders.get(name_key(owner), name_key(owner)) if is_loose else entry.parts[0]
            if not name_key(owner):
                left.append((entry.name, _NAMELESS))
            elif group in hand_ins or _is_work(entry):
                person = Person(Source.PLAIN, group, owner, email=owner * ("@" in owner))
                hand_in = hand_ins.setdefault(group, HandIn(person))
                if is_loose and all(is_notebook(e.name) for e in [entry, *hand_in.entries[:1]]):
                    hand_in.remarks[:] = [_ONE_NAME] * bool(hand_in.entries)
                hand_in.entries.append(entry if is_loose else entry.moved(*entry.parts[1:]))
            else:
                left.append((entry.name, "it is not a notebook, and not beside a student's"))
        return Download(Source.PLAIN, list(hand_ins.values()), left)

    def _owner(self, entry: Entry) -> str:
        name = entry.parts[0]
        if len(entry.parts) == 1:
            name = _COPY_MARKS.sub("", _ENDING.sub("", name))
        return self.lab_names.sub("", name).strip(" _-.")

    def _is_wrapped(self, entries: list[Entry]) -> bool:
        """Whether all lies in one folder that holds the class, and not one student's work."""
        if len({e.parts[0] for e in entries}) != 1 or any(len(e.parts) == 1 for e in entries):
            return False
        top = self._owner(entries[0])
        if name_key(top) in ("", "submitted", "submissions"):
            return True
        inside = [e.moved(*e.parts[1:]) for e in entries if e.is_zip or is_notebook(e.parts[-1])]
        owners = [name_key(self._owner(entry)) for entry in inside]
        return not self.is_student(top) and len(set(owners) - {""}) > max(1, owners.count(""))


def _is_work(entry: Entry) -> bool:
    return len(entry.parts) > 1 or is_notebook(entry.parts[0]) or bool(_WORK.search(entry.parts[0]))
