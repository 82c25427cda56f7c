"""Whether the work in a download came before the work that was collected already."""

from typing import Any

from attngrade.lms.receipts import Receipt
from attngrade.lms.times import stamped_time, wall_clock


def is_stale(new: Receipt, old: Receipt) -> bool:
    """Whether the worksheet tells of a later submission than the download holds."""
    is_same_download = new.work == old.work and new.written <= old.written
    return is_same_download and is_later(new.handed_in, old.handed_in)


def is_later(handed_in: str, than: str) -> bool:
    """Of two times as Moodle's worksheet words them."""
    if "" in (handed_in, than) or handed_in == than:
        return False
    now, then = wall_clock(handed_in), wall_clock(than)
    return bool(now and then and now > then)


def why_older(new: Receipt, old: Receipt) -> str:
    """Empty unless it is older. The firmest evidence that tells them apart decides."""
    evidence: list[tuple[Any, Any, str]] = [
        (new.attachment, old.attachment, "Canvas numbered it earlier")
    ]
    if new.handed_in and old.handed_in:
        # The same words in a corrected time zone are not an earlier time.
        if new.handed_in != old.handed_in:
            times = wall_clock(new.handed_in), wall_clock(old.handed_in)
            evidence.append((*times, "it was handed in earlier"))
    elif not new.attachment:
        times = stamped_time(new.stamp.encode()), stamped_time(old.stamp.encode())
        evidence.append((*times, "its timestamp is earlier"))
    for ours, theirs, cause in evidence:
        if ours and theirs and ours != theirs:
            return cause if ours < theirs else ""
    if new.work == old.work:
        return ""
    if new.work in old.earlier:
        return "it was collected before, and then replaced"
    return "its files are dated earlier" if new.written < old.written else ""
