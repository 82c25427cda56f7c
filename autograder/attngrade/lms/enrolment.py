"""Giving each person in a download a student's id, or saying what it would take."""

from collections import Counter
from dataclasses import replace

from attngrade.lms.downloads import Download
from attngrade.lms.people import ILLEGIBLE, Person, Source, name_key
from attngrade.lms.receipts import Receipt
from attngrade.lms.roster import Doubt, Roster, Student
from attngrade.lms.sheets import Listing, Sheet
from attngrade.lms.wording import printable, some_of
from attnlab.errors import UserError

_GET_SHEET = {
    Source.MOODLE: "Add --worksheet FILE, with the grading worksheet of this Moodle assignment.",
    Source.CANVAS: "Add --worksheet FILE, with the gradebook exported from Canvas.",
    Source.PLAIN: "Name each such file or folder by the student's id, or by a new one.",
}


def join_sheet(download: Download, sheet: Sheet) -> dict[str, Listing]:
    """Gives the download's people what the sheet knows. Returns its rows, by `Person.key`."""
    if sheet.source is not download.source:
        raise UserError(
            f"The sheet is from {sheet.source.value}, and this is a {download.source.value} "
            "download. Give the sheet that goes with it, or leave out --worksheet."
        )
    listings = {listing.person.key: listing for listing in sheet.listings}
    if not any(hand_in.person.key in listings for hand_in in download.hand_ins):
        raise UserError(
            "Nobody in the download is in the sheet. It is for another assignment or course, or "
            "the work was done in groups or is anonymous. Give the sheet of this assignment, or "
            "leave out --worksheet."
        )
    for hand_in in download.hand_ins:
        if not (listing := listings.get(hand_in.person.key)):
            hand_in.remarks.append("not in the sheet")
            continue
        person = listing.person
        if ILLEGIBLE in person.name or (person.email and not person.name):  # lost in a spreadsheet
            person = replace(person, name=hand_in.person.name, last_name="")
        hand_in.person, hand_in.is_late = person, hand_in.is_late or listing.is_late
    return listings


def enrol(
    download: Download,
    listings: dict[str, Listing],
    roster: Roster,
    receipts: dict[str, Receipt],
    may_add: bool,
) -> dict[str, Student]:
    """By `Person.key`. Those in the sheet who handed in nothing are entered too."""
    handed_in = {hand_in.person.key: hand_in for hand_in in download.hand_ins}
    people = [hand_in.person for hand_in in download.hand_ins]
    _check_legible(people)
    people += [each.person for key, each in listings.items() if key not in handed_in]
    matches = roster.match(people, receipts)
    names = Counter(name_key(person.name) for person in people if person.name)
    is_first_download = not roster.students
    students, doubts = dict[str, Student](), dict[Person, str]()
    # Those whose name is already an id go first, so that nobody else is given it.
    for person in sorted(people, key=lambda p: not (p.name.isascii() and p.name.islower())):
        match, hand_in = matches[person], handed_in.get(person.key)
        is_shared = names[name_key(person.name)] > 1
        has_only_a_name = person.source is Source.MOODLE and not person.email
        remarks = hand_in.remarks if hand_in else []
        if isinstance(match, Student):
            students[person.key] = match
        elif not hand_in and (match or not _can_be_recognised(person, is_shared)):
            continue
        elif match and not (has_only_a_name and person.is_listed):
            doubts[person] = _doubt(person, match)
        elif has_only_a_name and is_shared and not person.is_listed:
            doubts[person] = f"{person} shares that name with another in the download"
        elif may_add:
            namesakes = roster.namesakes(person)
            students[person.key] = roster.add(person, is_shared or bool(namesakes))
            if not person.name or (has_only_a_name and (is_shared or match)):
                remarks.append("entered for this lab alone, as nothing tells who this is in others")
            elif namesakes:
                remarks.append(f"taken for another person than {some_of(namesakes)}, a namesake")
            elif person.source is Source.PLAIN and not is_first_download:
                remarks.append("new to this class, unless the file is misnamed")
    if doubts:
        listed = "".join(f"\n  {printable(doubt)}" for doubt in doubts.values())
        raise UserError(
            f"Nothing was collected, because two students could be confused:{listed}\n"
            + _remedy(download.source, next(iter(doubts)))
        )
    for person in people:
        if person.key in students:
            roster.describe(students[person.key], person)
    return students


def _can_be_recognised(person: Person, is_name_shared: bool) -> bool:
    has_name = bool(person.name) and ILLEGIBLE not in person.name
    is_canvas_dummy = person.source is Source.CANVAS and person.name == "Test Student"
    is_distinct = bool(person.email or person.canvas_id) or not is_name_shared
    return has_name and is_distinct and not is_canvas_dummy


def _check_legible(people: list[Person]) -> None:
    for person in people:
        if ILLEGIBLE in person.name and not (person.email or person.canvas_id):
            raise UserError(
                f"Nothing was collected: the name {printable(person.name)} is not in UTF-8, and "
                "could be confused with another. Unzip the download on the computer that zipped "
                "it, or rename that file, and collect the folder."
            )


def _doubt(person: Person, doubt: Doubt) -> str:
    return f"{person} may or may not be {' or '.join(doubt.students)}"


def _remedy(source: Source, person: Person) -> str:
    if not person.is_listed:
        return _GET_SHEET[source]
    option = "--email" if source is Source.MOODLE else "--lms-user-id"
    return (
        "Collect their earlier lab again with its own --worksheet, or say who that student is "
        f"with `nbgrader db student add ID {option} ...`. If this lab's work already lies under "
        "the wrong student in submitted/, delete that folder."
    )
