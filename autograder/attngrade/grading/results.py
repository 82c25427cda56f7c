"""What became of each submission, kept in `.attngrade/results/<assignment>/<student>.json`."""

from pathlib import Path

from msgspec import MsgspecError, Struct, field, json

from attngrade.grading.folders import replace_file
from attngrade.grading.model import Note, Status
from attngrade.settings import STATE_FOLDER


class Result(Struct, kw_only=True):
    format: int = 1
    notes: list[Note]
    submission: str = ""  # a digest of the files that have the scores
    tests: str = ""  # and of all else that the scores depend on; empty until they are saved
    scores: str = ""  # and of the scores, so that a change by another program is noticed
    notebooks: list[str] = field(default_factory=list)
    flagged: list[str] = field(default_factory=list)  # the notebooks whose flag is the grader's
    mistakes: dict[str, str] = field(default_factory=dict)

    @property
    def status(self) -> Status:
        return max([Status.GRADED, *(n.status for n in self.notes)], key=list(Status).index)


class Results:
    def __init__(self, root: Path, assignment: str) -> None:
        self.folder = root / STATE_FOLDER / "results" / assignment

    def load(self, student: str) -> Result:
        """A file that is missing or damaged only means that the student is graded again."""
        try:
            return json.decode((self.folder / f"{student}.json").read_bytes(), type=Result)
        except (FileNotFoundError, MsgspecError):
            return Result(notes=[])

    def save(self, student: str, result: Result) -> None:
        replace_file(self.folder / f"{student}.json", json.encode(result))
