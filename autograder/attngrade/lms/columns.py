"""Which column of a sheet takes which lab, and what its grades are out of."""

import re
from collections.abc import Callable

from attngrade.lms.people import Source, name_key
from attngrade.lms.receipts import Receipt
from attngrade.lms.sheets import NUMBER, Column, Sheet
from attngrade.lms.wording import printable, some_of
from attnlab.errors import UserError

_CANVAS_ID = re.compile(r"\s*\(\d+\)$")


def choose_columns(
    sheet: Sheet, receipts: dict[str, dict[str, Receipt]], lab: str | None, title: str | None
) -> dict[str, Column]:
    """`receipts` has every lab that has work. Labs without a column are left out."""
    if title and not lab:
        raise UserError("--column is for one lab. Name the lab too.")
    if not sheet.columns:
        raise UserError(
            "The sheet has no column for points: it has no assignment, or grades on a scale. "
            "Give the assignment a maximum of points in the LMS, and download the sheet again."
        )
    if sheet.source is Source.MOODLE and not title:
        return {_moodle_lab(sheet, receipts, lab): sheet.columns[0]}
    chosen: dict[str, Column] = {}
    for name in [lab] if lab else receipts:
        found = _columns_for(sheet, title or name)
        if len(found) > 1 or (found and found[0] in chosen.values()):
            raise UserError(
                f"It is not clear that {name} goes under {_titles(found)}. Name the lab, and "
                "its whole heading with --column."
            )
        if found:
            chosen[name] = found[0]
    if not chosen:
        raise UserError(
            f"The sheet has no column for {title or lab or some_of(receipts)}. It has: "
            f"{_titles(sheet.columns)}. Name the lab, and its heading with --column."
        )
    return chosen


def read_maximum(column: Column) -> float | None:
    text = column.maximum
    if not text:
        return None
    place = f"Line {column.maximum_line} of the sheet has the maximum {text!r}"
    if re.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}", text):
        raise UserError(
            f"{place}, whose mark could be for decimals or for thousands. Write it without one."
        )
    if (maximum := read_number(text)) is None or maximum < 0:
        raise UserError(f"{place}, which is no number of points. Download the sheet again.")
    return maximum


def read_number(text: str) -> float | None:
    """The last point or comma is the decimal mark, as it is for Canvas."""
    if not NUMBER.fullmatch(text):
        return None
    whole, fraction = re.split(r"[.,](?=[\dEe+-]+$)|(?=[Ee])|$", text, maxsplit=1)
    return float(re.sub(r"[^\d-]", "", whole) + "." + fraction)


def decimal_mark(sheet: Sheet, column: Column) -> str:
    """The sheet's own. Where no number shows it, a point, which both systems take in any locale."""
    columns = [column, *sheet.columns]
    texts = [each.maximum for each in columns]
    texts += [listing.row[each.at] for each in columns for listing in sheet.listings]
    marks = (
        re.search(r"([.,])(\d{1,2}|\d{4,})$", text) for text in filter(NUMBER.fullmatch, texts)
    )
    return next((mark[1] for mark in marks if mark), ".")


def _moodle_lab(sheet: Sheet, receipts: dict[str, dict[str, Receipt]], lab: str | None) -> str:
    """A worksheet does not name its assignment, but its participant ids are that assignment's."""
    listed = {listing.person.key for listing in sheet.listings}
    labs = [name for name, own in receipts.items() if listed & {r.person for r in own.values()}]
    is_from_moodle = lab and any(each.is_from_moodle for each in receipts[lab].values())
    if lab and lab not in labs and (labs or is_from_moodle):
        raise UserError(
            f"The worksheet is for {labs[0] if labs else 'another assignment'}: none of its "
            f"participants was collected for {lab}. Download the worksheet of that lab."
        )
    if not lab and len(labs) != 1:
        raise UserError(f"A Moodle worksheet is for one lab. Name it: {some_of(receipts, 20)}.")
    return lab or labs[0]


def _columns_for(sheet: Sheet, name: str) -> list[Column]:
    """`01_masks` also finds "Lab 1: Masks", but neither "Masks quiz" nor "Lab 11: Masks"."""
    tests: list[Callable[[str], bool]] = [
        lambda title: title == name,
        lambda title: name_key(_CANVAS_ID.sub("", title)) == name_key(name),
        lambda title: _words(name) == _words(_CANVAS_ID.sub("", title)),
    ]
    found = ([column for column in sheet.columns if test(column.title)] for test in tests)
    return next(filter(None, found), [])


def _words(title: str) -> list[str]:
    words = [word.lstrip("0") for word in re.findall(r"\d+|[^\W\d_]+", title.casefold())]
    return [word for word in words if word not in ("lab", "assignment", "homework", "notebook")]


def _titles(columns: list[Column]) -> str:
    return printable(some_of((f'"{column.title}"' for column in columns), 20))
