"""Times of submission, as Moodle words them and as nbgrader keeps them."""

import re
from datetime import UTC, datetime, tzinfo
from functools import cache
from typing import Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from nbgrader.utils import parse_utc

from attnlab.errors import UserError

_DAY_OR_MONTH_FIRST = re.compile(r"(?<![\d/.-])\d{1,2}([/.-])\d{1,2}\1\d{2,4}")


def time_zone(name: str) -> tzinfo:
    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError) as error:
        raise UserError(
            f"There is no time zone {name}. Write it as Europe/Berlin, America/Chicago or UTC."
        ) from error


def wall_clock(text: str) -> datetime | None:
    """A time such as "Montag, 4. Januar 2027, 17:05". None unless it can mean only one thing."""
    if not re.search(r"\d[:h]\d\d", text) or _DAY_OR_MONTH_FIRST.search(text):
        return None
    found: datetime | None = _parser().get_date_data(text).date_obj
    numbers = {int(number) for number in re.findall(r"\d+", text)}
    return found if found and {found.year, found.day, found.minute} <= numbers else None


def stamp(time: datetime, zone: tzinfo) -> bytes:
    """For timestamp.txt. In the hour that a clock repeats, it is the earlier of the two."""
    aware = time if time.tzinfo else time.replace(tzinfo=zone)
    return f"{aware.astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC".encode()


def stamped_time(content: bytes | None) -> datetime | None:
    """The grader reports a timestamp.txt that holds no time."""
    try:
        return parse_utc(content.decode("utf-8-sig").strip()) if content else None
    except (ValueError, OverflowError):
        return None


@cache
def _parser() -> Any:
    from dateparser.date import DateDataParser  # slow to import, and only Moodle needs it

    return DateDataParser(settings={"STRICT_PARSING": True, "PARSERS": ["absolute-time"]})
