"""Canvas's gradebook and Moodle's grading worksheet: who is on each row, and where grades go."""

import re
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from attngrade.lms.people import Person, Source, name_key
from attngrade.lms.table import Row, Table
from attngrade.lms.wording import printable
from attnlab.errors import UserError

MOST_MEGABYTES = 50
NUMBER = re.compile(r"-?\d+(?:[., '\u00a0\u202f]\d+)*(?:[Ee][+-]?0?\d)?")
_PARTICIPANT = re.compile(r"[^\d@]+?(\d+)")  # "Participant 123", in any language
_EMAIL = re.compile(r"[^@\s]+@[^@\s]+\.[^@\s]+")
_CANVAS_ASSIGNMENT = re.compile(r"(.*\S)\s*\(\d+\)", re.S)
_HEADER_WITHIN = 30  # rows; people put titles above it


@dataclass
class Column:
    """One assignment's grades."""

    at: int
    title: str
    maximum: str  # as the sheet spells it; empty if it does not say
    maximum_line: int


@dataclass
class Listing:
    """A student's row."""

    person: Person
    row: Row
    handed_in: str = ""  # in words, in the time zone of whoever downloaded the sheet
    is_late: bool = False
    is_locked: bool = False


@dataclass
class Sheet:
    source: Source
    table: Table
    header: Row
    columns: list[Column]
    listings: list[Listing] = field(default_factory=list)


class _Unreadable(Exception):
    """The file is a sheet of ours, but something in it is wrong."""


def read_sheet(path: Path) -> Sheet:
    if not path.is_file():
        raise UserError(f"There is no file {path}. Name the CSV file that you downloaded.")
    if path.stat().st_size > MOST_MEGABYTES * 2**20:
        raise UserError(f"{path} is larger than {MOST_MEGABYTES} MB. Name the LMS's CSV file.")
    content = path.read_bytes()
    if b"\0" in content:
        raise UserError(
            f"{path} is not CSV in UTF-8: it is a workbook, UTF-16 or damaged. Use the file as "
            'the LMS gave it, or save it as "CSV UTF-8".'
        )
    try:
        # The likeliest first. Only the right one yields a header that we know.
        for separator in sorted(",;\t|", key=lambda each: -content.count(each.encode())):
            table = Table(content, separator)
            rows = [row for row in table.rows if any(row.cells)]
            if sheet := _canvas(table, rows) or _moodle(table, rows):
                _check_rows(sheet)
                return sheet
    except _Unreadable as cause:
        raise UserError(
            printable(f"{path}: {cause}. Put that right, or download it again.")
        ) from cause
    raise UserError(
        f"{path} is neither a Canvas gradebook (with the columns Student and ID) nor a Moodle "
        "grading worksheet (Identifier, Grade and Maximum grade). Get it with Grades > Export in "
        "Canvas, or with Download grading worksheet among a Moodle assignment's submissions. "
        "A translated worksheet must keep its columns in order."
    )


def _find_header(rows: list[Row], *wanted: str) -> tuple[Row, dict[str, int], list[Row]] | None:
    for at, row in enumerate(rows[:_HEADER_WITHIN]):
        names = [name_key(cell) for cell in row.cells]
        if set(wanted) <= set(names):
            if twice := [name for name in wanted if names.count(name) > 1]:
                raise _Unreadable(f"line {row.line} has two columns {row[names.index(twice[0])]}")
            below = [each for each in rows[at + 1 :] if each.cells != row.cells]
            return row, {name: names.index(name) for name in names}, below
    return None


def _canvas(table: Table, rows: list[Row]) -> Sheet | None:
    found = _find_header(rows, "student", "id") or _find_header(rows, "lastname", "firstname", "id")
    if not found:
        return None
    header, at, rows = found
    name_at = at.get("student", at.get("lastname"))
    points = next((row for row in rows if name_key(row[name_at]) == "pointspossible"), None)
    columns = [
        Column(column, title, points[column] if points else "", (points or header).line)
        for column, title in enumerate(header.cells)
        # A column that somebody added has no id, and Canvas makes a new assignment of it.
        if _CANVAS_ASSIGNMENT.fullmatch(title) or (points and NUMBER.fullmatch(points[column]))
    ]
    sheet = Sheet(Source.CANVAS, table, header, columns)
    for row in rows:
        number, login = row[at["id"]], row[at.get("sisloginid")]
        if row is points or not (number or login):  # or the posting policy, or a person's note
            continue
        _check_width(row, header)
        if not re.fullmatch(r"\d+(\.0)?", number):
            raise _Unreadable(f"line {row.line} has the ID {number!r}, which is not a whole number")
        last, _, first = row[name_at].partition(",")
        last, first = last.strip(), row[at.get("firstname")] or first.strip()
        email = login if _EMAIL.fullmatch(login) else ""
        number, name = number.removesuffix(".0"), f"{first} {last}".strip()
        sheet.listings.append(
            Listing(Person(Source.CANVAS, number, name, last, email, login, True), row)
        )
    return sheet


def _moodle(table: Table, rows: list[Row]) -> Sheet | None:
    found = _find_header(rows, "identifier", "grade") or _localised_header(rows)
    if not found:
        return None
    header, at, rows = found
    students = [row for row in rows if _PARTICIPANT.fullmatch(row[at["identifier"]])]
    for row in rows:
        _check_width(row, header)
        if not _PARTICIPANT.fullmatch(row[at["identifier"]]) and any(map(_EMAIL.match, row.cells)):
            raise _Unreadable(f"line {row.line} has {row[at['identifier']]!r} for an identifier")
    maximum_at = at.get("maximumgrade")
    maxima = {row[maximum_at]: row.line for row in reversed(students)}
    if len({re.sub(r"[.,]0{1,2}$", "", maximum) for maximum in maxima}) > 1:
        each = " and ".join(f"{text!r} on line {line}" for text, line in list(maxima.items())[:2])
        raise _Unreadable(f"the maximum grade is {each}")
    maximum, line = next(iter(maxima.items()), ("", header.line))
    columns = [] if "scale" in at else [Column(at["grade"], header[at["grade"]], maximum, line)]
    sheet = Sheet(Source.MOODLE, table, header, columns)
    email_at = at.get("emailaddress", _email_column(students, at["grade"]))
    for row in students:
        number = re.split(r"\D", row[at["identifier"]])[-1]
        name = " ".join(row[at.get("fullname")].split())
        person = Person(Source.MOODLE, number, name, email=row[email_at], is_listed=True)
        handed_in = row[at.get("lastmodifiedsubmission")]
        sheet.listings.append(
            Listing(
                person,
                row,
                handed_in if re.search(r"\d", handed_in) else "",
                is_late=bool(re.search(r"\blate\b", row[at.get("status")])),
                is_locked=name_key(row[at.get("gradecanbechanged")]) == "no",
            )
        )
    return sheet


def _localised_header(rows: list[Row]) -> tuple[Row, dict[str, int], list[Row]] | None:
    """Moodle translates the headings, but keeps their order, so we go by what the columns hold."""
    wide = [row for row in rows if sum(map(bool, row.cells)) >= 5]
    first = next((at for at, row in enumerate(wide) if _PARTICIPANT.fullmatch(row[0])), 0)
    if not first:
        return None
    header, students = wide[first - 1], [row for row in wide if _PARTICIPANT.fullmatch(row[0])]
    values = [{row[at] for row in students} for at in range(len(header.spelled) + 1)]
    maxima = [
        at
        for at in range(3, len(header.spelled))
        if len(values[at]) == 1
        and all(map(NUMBER.fullmatch, values[at] | (values[at - 1] - {""})))
        and not any(not text or NUMBER.fullmatch(text) for text in values[at + 1])
    ]
    if not maxima:
        raise _Unreadable(
            "its rows are like a Moodle worksheet's, but no column after the grades has the same "
            "maximum in each row. The columns must keep their order, and the grade be in points"
        )
    if len(maxima) > 1:
        titles = " or ".join(header[at - 1] for at in maxima)
        raise _Unreadable(f"the grades could go under {titles}; an English worksheet would say")
    found = {"identifier": 0, "grade": maxima[0] - 1, "maximumgrade": maxima[0]}
    # Anonymous grading has only the status before the grade.
    if found["grade"] > 2 and _email_column(students, found["grade"]) != 1:
        found["fullname"] = 1
    for at in range(maxima[0] + 1, len(header.spelled)):
        if any(text == "-" or re.search(r"\d{4}|\d:\d\d", text) for text in values[at]):
            found["lastmodifiedsubmission"] = at
            break
    return header, found, rows[rows.index(header) + 1 :]


def _email_column(students: list[Row], before: int) -> int | None:
    counts = Counter(at for row in students for at in range(before) if _EMAIL.fullmatch(row[at]))
    return max(counts, key=lambda at: (counts[at], at), default=None)


def _check_width(row: Row, header: Row) -> None:
    if any(row.cells[len(header.spelled) :]):
        raise _Unreadable(
            f"line {row.line} has more cells than the header, so its columns are shifted; "
            "a cell that holds the separator needs quotes"
        )


def _check_rows(sheet: Sheet) -> None:
    if not sheet.listings:
        raise _Unreadable("it lists no students")
    lines = dict[str, int]()
    for listing in sheet.listings:
        line = listing.row.line
        if (other := lines.setdefault(listing.person.number, line)) != line:
            raise _Unreadable(f"lines {other} and {line} are both for {listing.person}")
        if any(each.count('"') % 2 and each.startswith('"') for each in listing.row.spelled):
            raise _Unreadable(f"line {line} opens a quote and does not close it")
