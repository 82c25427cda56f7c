"""What passes between the grader's steps. Plain data, so that a job can go to another machine."""

from enum import Enum
from typing import Any, Literal

from msgspec import Struct, field

from attngrade.sandbox.messages import Setup

Role = Literal["text", "code", "locked", "answer", "test"]  # text and code are unmarked cells


class GivenCell(Struct):
    """A cell of the instructor's notebook."""

    role: Role
    node: dict[str, Any]  # as in the notebook's file, with any hidden tests
    released: str  # the text that students were given
    grade_id: str | None = None
    points: float | None = None
    code: str = ""  # what is run for it, unless it is an answer
    exercise: str | None = None  # the lab's exercise that it answers or tests
    names: list[str] = field(default_factory=list)  # that an answer must define
    are_functions: bool = False  # or classes, rather than variables
    checksum: str | None = None  # as released

    @property
    def type(self) -> str:
        return self.node["cell_type"]


class Master(Struct):
    """One of the instructor's notebooks."""

    name: str
    cells: list[GivenCell]
    metadata: dict[str, Any]


class Task(Struct):
    """An exercise's cases for one class, with the reference's results, in the checks' codec."""

    cases: bytes  # the part that a student's process is sent
    expected: bytes
    references: str  # the code of the lab's earlier answers
    earlier: list[str]  # their names


class Assignment(Struct):
    name: str
    masters: list[Master]
    files: dict[str, bytes]  # the instructor's, which replace a student's copies
    setup: Setup
    grader: str  # a digest of the grader's own code
    tasks: dict[str, Task] = field(default_factory=dict)


class Cell(Struct):
    """A cell that a student handed in."""

    type: str
    source: str
    id: str | None = None
    grade_id: str | None = None
    checksum: str | None = None  # nbgrader's, which tells one release from another
    attachments: dict[str, dict[str, str]] = field(default_factory=dict)


class Status(Enum):
    """From best to worst."""

    GRADED = "graded"
    REPAIRED = "repaired"
    FLAGGED = "flagged"
    NOT_GRADED = "not graded"


class Note(Struct, frozen=True):
    status: Status
    text: str


class Notes:
    """What the grader has to say about one notebook."""

    def __init__(self) -> None:
        self._said: dict[str, Status | None] = {}

    def repair(self, text: str) -> None:
        self._said[text] = Status.REPAIRED

    def flag(self, text: str) -> None:
        self._said[text] = Status.FLAGGED

    def doubt(self, text: str) -> None:
        """This needs a person only if points were lost."""
        self._said[text] = None

    def settle(self, lost_points: bool) -> list[Note]:
        doubtful = Status.FLAGGED if lost_points else Status.REPAIRED
        return [Note(status or doubtful, text) for text, status in self._said.items()]


class GradedNotebook(Struct):
    name: str
    content: bytes | None  # the autograded notebook, unless none was handed in
    scores: dict[str, float | None]  # by grade id; None where a person must mark it
    answered: dict[str, bool]  # by the grade id of each answer cell
    notes: list[Note]
    mistakes: dict[str, str] = field(default_factory=dict)  # the known one, by exercise


class NotGraded(Exception):
    """A submission gets no score at all. The message says why."""
