"""Which student a person is. Names, emails and Canvas ids live in nbgrader's student table."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from typing import Any

from anyascii import anyascii
from nbgrader import api
from sqlalchemy import bindparam, insert, select, update

from attngrade.lms.people import ILLEGIBLE, Person, Source, name_key
from attngrade.lms.receipts import Receipt

_STUDENTS = api.Student.__table__


@dataclass
class Student:
    id: str
    first_name: str | None = None
    last_name: str | None = None
    email: str | None = None
    lms_user_id: str | None = None

    @property
    def name(self) -> str:
        return " ".join(filter(None, (self.first_name, self.last_name)))


@dataclass
class Doubt:
    """A person who may be any of these students, or none of them."""

    students: list[str]


def read_students(gradebook: api.Gradebook) -> dict[str, Student]:
    columns = [_STUDENTS.c[name] for name in Student.__dataclass_fields__]
    with gradebook.engine.connect() as database:
        return {row.id: Student(*row) for row in database.execute(select(*columns))}


class Roster:
    def __init__(self, stored: dict[str, Student], folders: Iterable[str]) -> None:
        """`folders` are the students under submitted/, whom the gradebook may not know yet."""
        self._stored = stored
        self.students = {name: Student(name) for name in folders}
        self.students |= {name: replace(student) for name, student in stored.items()}
        self._taken = {name.casefold() for name in self.students}
        self._index = defaultdict[tuple[str, str], list[Student]](list)
        for student in self.students.values():
            first, last = student.first_name or "", student.last_name or ""
            for kind, value in {
                "id": student.id.casefold(),
                "canvas": student.lms_user_id,
                "email": (student.email or "").casefold(),
                "name": name_key(student.name or student.id),
                "run together": name_key(last + first or student.id),
            }.items():
                if value:
                    self._index[kind, value].append(student)

    def knows(self, name: str) -> bool:
        return ("id", name.casefold()) in self._index or ("name", name_key(name)) in self._index

    def match(
        self, people: list[Person], receipts: dict[str, Receipt]
    ) -> dict[Person, Student | Doubt | None]:
        """None for a stranger. No student is given to two people, and no name is guessed at."""
        collected = {receipt.person: student for student, receipt in receipts.items()}
        found: dict[Person, Student | Doubt | None] = {}
        for person in people:
            student = self.students.get(collected.get(person.key, ""))
            if certain := [student] if student else self._by_identifier(person):
                found[person] = certain[0] if len(certain) == 1 else _doubt(certain)
        claimed = {student.id for student in found.values() if isinstance(student, Student)}
        namesakes = Counter(name_key(person.name) for person in people if person not in found)
        for person in people:
            if person not in found:
                alike = [s for s in self._by_name(person) if s.id not in claimed]
                # Without a sheet, a second participant of that name in the lab is somebody else.
                is_second = not person.is_listed and any(
                    _is_another_participant(person, receipts.get(s.id)) for s in alike
                )
                is_unclear = len(alike) > 1 or namesakes[name_key(person.name)] > 1 or is_second
                found[person] = None if not alike else _doubt(alike) if is_unclear else alike[0]
        claims = Counter(student.id for student in found.values() if isinstance(student, Student))
        return {
            person: _doubt([s]) if isinstance(s, Student) and claims[s.id] > 1 else s
            for person, s in ((person, found[person]) for person in people)
        }

    def namesakes(self, person: Person) -> list[str]:
        """Among the students that the class had before."""
        return [student.id for student in self._index.get(("name", name_key(person.name)), [])]

    def add(self, person: Person, is_name_shared: bool) -> Student:
        stem = _id_for(person, is_name_shared)
        name, count = stem, 1
        while name.casefold() in self._taken:
            count += 1
            name = f"{stem}-{count}"
        self._taken.add(name.casefold())
        return self.students.setdefault(name, Student(name))

    def describe(self, student: Student, person: Person) -> None:
        """Fills in what the gradebook lacks. What an instructor entered is never changed."""
        student.email = student.email or person.email or None
        student.lms_user_id = student.lms_user_id or person.canvas_id or None
        if not person.name or ILLEGIBLE in person.name or person.name == student.id:
            return
        # The formgrader puts a name into its page as it is.
        first, last = (re.sub("[<>]", "", part) for part in _first_and_last(person))
        was_run_together = not student.first_name and student.last_name == name_key(last + first)
        if not student.name or was_run_together:
            student.first_name, student.last_name = first or None, last

    def save(self, database: Any, ids: Iterable[str]) -> None:
        rows = [
            self.students[name] for name in ids if self.students[name] != self._stored.get(name)
        ]
        if new := [asdict(student) for student in rows if student.id not in self._stored]:
            database.execute(insert(_STUDENTS), new)
        if changed := [asdict(s) | {"row": s.id} for s in rows if s.id in self._stored]:
            database.execute(update(_STUDENTS).where(_STUDENTS.c.id == bindparam("row")), changed)

    def _by_identifier(self, person: Person) -> list[Student]:
        plain_name = person.name if person.source is Source.PLAIN else ""
        for kind, value in (
            ("canvas", person.canvas_id),
            ("email", person.email),
            ("id", person.login or plain_name),
            ("id", person.email),
        ):
            students = self._index.get((kind, value.casefold()), [])
            if students := [s for s in students if kind == "canvas" or not _differ(person, s)]:
                return students
        return []

    def _by_name(self, person: Person) -> list[Student]:
        kind = "run together" if person.is_run_together else "name"
        alike = self._index.get((kind, name_key(person.name)), [])
        # A folder that an interrupted run left, before it could enter the student.
        own = self._index.get(("id", _id_for(person, is_name_shared=False)), [])
        alike = alike or [student for student in own if student.id not in self._stored]
        return [student for student in alike if not _differ(person, student)]


def _doubt(students: list[Student]) -> Doubt:
    return Doubt(sorted(student.id for student in students))


def _differ(person: Person, student: Student) -> bool:
    if person.canvas_id and (student.lms_user_id or "").isdecimal():  # JupyterHub's is no number
        return person.canvas_id != student.lms_user_id
    emails = {person.email.casefold(), (student.email or "").casefold()}
    return len(emails - {""}) == 2


def _is_another_participant(person: Person, receipt: Receipt | None) -> bool:
    return person.source is Source.MOODLE and receipt is not None and receipt.is_from_moodle


def _first_and_last(person: Person) -> tuple[str, str]:
    if person.last_name:
        return person.name.removesuffix(person.last_name).strip(), person.last_name
    first, _, last = person.name.rpartition(" ")
    return first, last


def _id_for(person: Person, is_name_shared: bool) -> str:
    """Plain letters, since an id goes into paths, patterns and the formgrader's addresses."""
    name, suffix = person.name or "anonymous", ""
    if person.source is Source.CANVAS:  # the same, with or without the gradebook's fuller name
        first, last = _first_and_last(person)
        name, suffix = name_key(last + first) or name, person.number.removeprefix("anon_")
    elif person.source is Source.MOODLE and (is_name_shared or not person.name):
        suffix = person.email.partition("@")[0] or person.number
    elif re.fullmatch(r"[a-z0-9][\w.-]{0,60}[a-z0-9]", name, re.A):
        return name
    words = (re.findall("[a-z0-9]+", anyascii(text).lower()[:50]) for text in (name, suffix))
    return "-".join(word for each in words for word in each) or "student"
