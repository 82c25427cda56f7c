"""The class's grades as a CSV file of our own: a row for each student in each lab."""

import csv
import io
import re

from attngrade.standings import LabStandings

HEADER = (
    *("lab", "student", "name", "email", "lms_user_id", "status", "score", "max_score", "final"),
    *("raw_score", "late_penalty", "unmarked", "handed_in_utc", "notes"),
)
# Also after a semicolon, a tab or a line end, where another locale's spreadsheet starts a cell.
_FORMULA_START = re.compile(r"""(^|[;\t\r\n])(?=[\s"]*[=+\-@\uff1d\uff0b\uff0d\uff20])""")


def grades_csv(labs: list[LabStandings]) -> bytes:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(HEADER)
    for lab in labs:
        for standing in lab.students.values():
            student, has_score = standing.student, standing.total is not None
            who = (lab.name, student.id, student.name, student.email, student.lms_user_id)
            writer.writerow(
                [
                    *map(inert, who),
                    standing.status,
                    _number(standing.total),
                    _number(lab.maximum),
                    ("no" if standing.pending else "yes") if has_score else "",
                    _number(standing.raw_total),
                    _number(standing.penalty if has_score else None),
                    len(standing.unmarked) if has_score else "",
                    standing.timestamp and f"{standing.timestamp:%Y-%m-%d %H:%M:%S}",
                    inert("; ".join(standing.pending + standing.notes)),
                ]
            )
    return text.getvalue().encode("utf-8-sig", errors="replace")  # Excel needs the mark for accents


def inert(text: str | None) -> str:
    """An apostrophe keeps a spreadsheet from running it."""
    return _FORMULA_START.sub(r"\1'", text or "")


def _number(value: float | None) -> str:
    return "" if value is None else f"{value:.6f}".rstrip("0").rstrip(".")
