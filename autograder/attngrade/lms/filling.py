"""Putting one lab's totals into its column of an LMS's sheet."""

import math
from dataclasses import dataclass, field
from decimal import ROUND_HALF_UP, Decimal

from attngrade.lms.attempts import is_later
from attngrade.lms.columns import decimal_mark, read_maximum, read_number
from attngrade.lms.people import Person, Source
from attngrade.lms.receipts import Receipt
from attngrade.lms.roster import Doubt, Roster, Student
from attngrade.lms.sheets import Column, Listing, Sheet
from attngrade.standings import LabStandings, Standing
from attnlab.errors import UserError

_KEPT = {"EX": "is excused", "N/A": "was not given this assignment"}  # Canvas's own entries


@dataclass
class Filled:
    """What happened to one lab's column. The lists hold a student and a remark."""

    lab: str
    column: str
    scaled: str = ""
    grades: dict[str, float] = field(default_factory=dict)  # as written, by student id
    remarks: list[tuple[str, str]] = field(default_factory=list)  # about grades that were written
    not_submitted: list[str] = field(default_factory=list)
    held: list[tuple[str, str]] = field(default_factory=list)  # not final
    left: list[tuple[str, str]] = field(default_factory=list)
    unmatched: list[tuple[str, str]] = field(default_factory=list)


class Filler:
    def __init__(
        self, sheet: Sheet, column: Column, lab: LabStandings, scale: bool | None, provisional: bool
    ) -> None:
        self.sheet, self.column, self.lab, self.provisional = sheet, column, lab, provisional
        self.maximum, self.mark = read_maximum(column), decimal_mark(sheet, column)
        self.filled = Filled(lab.name, column.title)
        self.factor = self._factor(scale)

    def fill(self, receipts: dict[str, Receipt]) -> Filled:
        roster = Roster({name: each.student for name, each in self.lab.students.items()}, ())
        matches = roster.match([listing.person for listing in self.sheet.listings], receipts)
        absent = {n for n, each in self.lab.students.items() if each.status != "not submitted"}
        for listing in self.sheet.listings:
            match = matches[listing.person]
            if isinstance(match, Student):
                absent.discard(match.id)
                self._fill_row(listing, self.lab.students[match.id], receipts.get(match.id))
            else:
                self.filled.unmatched.append(_unmatched(listing.person, listing.row.line, match))
        self.filled.unmatched += [(name, "has work here, but no row") for name in sorted(absent)]
        return self.filled

    def _factor(self, scale: bool | None) -> float:
        ours, theirs, title = self.lab.maximum, self.maximum, self.column.title
        if scale is False or (theirs is not None and math.isclose(ours, theirs, abs_tol=0.005)):
            return 1
        if not (theirs and ours):
            raise UserError(
                f'The sheet does not give "{title}" a maximum to compare with the {ours:g} points '
                f"of {self.lab.name}. Set it in the LMS, or add --no-scale to write the points."
            )
        if scale is None:
            raise UserError(
                f'{self.lab.name} is out of {ours:g}, but "{title}" in the sheet is out of '
                f"{theirs:g}. Add --scale to convert, or --no-scale to write the plain points."
            )
        self.filled.scaled = f"scaled from {ours:g} to {theirs:g}"
        return theirs / ours

    def _fill_row(self, listing: Listing, standing: Standing, receipt: Receipt | None) -> None:
        name, filled, before = standing.student.id, self.filled, listing.row[self.column.at]
        kept = [f"the sheet's {before} stays"] * bool(before)
        pending = standing.pending + _uncollected(listing, receipt)
        if before.upper() in _KEPT or listing.is_locked:
            filled.left.append((name, _KEPT.get(before.upper(), "has a grade that Moodle locked")))
        elif standing.status == "not submitted" and not (before or listing.handed_in):
            filled.not_submitted.append(name)
        elif standing.total is None:
            seen = ["Moodle shows a submission; collect it"] * bool(
                listing.handed_in and not receipt
            )
            why = standing.notes or seen
            filled.left.append((name, "; ".join([standing.status, *why, *kept])))
        elif pending and not self.provisional:
            filled.held.append((name, "; ".join(pending + kept)))
        else:
            remarks = [f"provisional, {cause}" for cause in pending]
            remarks += self._write(listing, name, standing.total * self.factor)
            if standing.status == "flagged":
                remarks.append(f"flagged: {'; '.join(standing.notes)}")
            if (listing.is_late or (receipt and receipt.is_late)) and not standing.timestamp:
                remarks.append("late in the LMS, and no penalty was applied here")
            elif standing.penalty:
                again = ", which Canvas's late policy would add to"
                remarks.append(
                    f"has a late penalty of {standing.penalty:g}"
                    + again * (self.sheet.source is Source.CANVAS)
                )
            filled.remarks += [(name, "; ".join(remarks))] * bool(remarks)

    def _write(self, listing: Listing, name: str, grade: float) -> list[str]:
        remarks, before = [], listing.row[self.column.at]
        if self.sheet.source is Source.MOODLE and self.maximum and grade > self.maximum + 1e-9:
            remarks.append(f"{grade:g} was cut to {self.maximum:g}, as Moodle skips a higher grade")
            grade = self.maximum
        rounded = Decimal(f"{grade:.9f}").quantize(Decimal("0.01"), ROUND_HALF_UP)
        self.filled.grades[name] = float(rounded)
        if read_number(before) != float(rounded):
            text = str(rounded).replace(".", self.mark)
            self.sheet.table.set(listing.row, self.column.at, text)
            remarks += [f"{before} became {text}"] * bool(before)
        return remarks


def _unmatched(person: Person, line: int, doubt: Doubt | None) -> tuple[str, str]:
    if doubt:
        return str(person), f"line {line} may or may not be {' or '.join(doubt.students)}"
    return str(person), f"line {line} is no student that this class has collected from"


def _uncollected(listing: Listing, receipt: Receipt | None) -> list[str]:
    is_newer = receipt is not None and is_later(listing.handed_in, receipt.handed_in)
    return ["Moodle has a newer submission; collect it"] * is_newer
