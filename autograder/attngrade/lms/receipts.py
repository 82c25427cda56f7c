"""What `collect` took for each student of a lab, kept in `.attngrade/collected/<lab>.json`."""

from pathlib import Path

from msgspec import MsgspecError, Struct, field, json

from attngrade.grading.folders import replace_file
from attngrade.lms.people import Source
from attngrade.settings import STATE_FOLDER
from attnlab.errors import UserError


class Receipt(Struct, kw_only=True):
    person: str  # `Person.key`, which ties a Moodle participant to the student
    work: str  # a digest of the files, as they were downloaded
    earlier: list[str] = field(default_factory=list)  # and of those that they replaced
    attachment: int = 0
    handed_in: str = ""  # as Moodle's worksheet words it
    written: str = ""  # the newest of the files' own times
    stamp: str = (
        ""  # what `collect` put in timestamp.txt, which the instructor may since have changed
    )
    is_late: bool = False
    left: list[str] = field(default_factory=list)

    @property
    def is_from_moodle(self) -> bool:
        return self.person.startswith(Source.MOODLE.value)


def load_receipts(root: Path, lab: str) -> dict[str, Receipt]:
    path = _path(root, lab)
    try:
        return json.decode(path.read_bytes(), type=dict[str, Receipt])
    except FileNotFoundError:
        return {}
    except MsgspecError as error:
        raise UserError(
            f"{path} is damaged ({error}). Delete it, and collect {lab}'s newest download again."
        ) from error


def save_receipts(root: Path, lab: str, receipts: dict[str, Receipt]) -> None:
    replace_file(_path(root, lab), json.encode(receipts, order="sorted"))


def _path(root: Path, lab: str) -> Path:
    return root / STATE_FOLDER / "collected" / f"{lab}.json"
