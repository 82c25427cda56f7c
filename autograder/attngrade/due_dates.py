"""A lab's due date, which is kept in `due.txt` beside its source notebook."""

from datetime import UTC, datetime
from pathlib import Path

from attngrade.lms.times import time_zone
from attnlab.errors import UserError

DUE_FILE = "due.txt"
EXAMPLE = "2027-03-01 23:59 Europe/Berlin"


def parse_due(text: str) -> datetime:
    """In UTC and without a zone, as nbgrader keeps it."""
    try:
        day, clock, zone = text.split()
        local = datetime.fromisoformat(f"{day} {clock}")
    except ValueError as error:
        raise UserError(
            f'"{text.strip()[:80]}" is not a due date. Write the day, the time and the zone, as '
            f'"{EXAMPLE}".'
        ) from error
    aware = local.replace(tzinfo=local.tzinfo or time_zone(zone))
    return aware.astimezone(UTC).replace(tzinfo=None)


def read_due(folder: Path) -> datetime | None:
    if not (path := folder / DUE_FILE).is_file():
        return None
    try:
        return parse_due(path.read_text(encoding="utf-8-sig", errors="replace"))
    except UserError as error:
        raise UserError(f"{path}: {error}") from error


def in_words(due: datetime | None) -> str:
    return f"{due:%Y-%m-%d %H:%M} UTC" if due else "no due date"


def disagreement(source: Path, written: datetime, stored: datetime | None) -> str:
    return (
        f"{source / DUE_FILE} says {in_words(written)}, and the gradebook says {in_words(stored)}. "
        f'Choose with `attngrade release {source.name} --due "{in_words(written)}"`, or another '
        "date."
    )
