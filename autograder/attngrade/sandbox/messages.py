"""What the grader and a student's process say to each other: plain data, and never a pickle."""

from typing import BinaryIO, Literal

from msgspec import Struct, field

from attngrade.sandbox.limits import MEGABYTE, Limits

MAX_REPLY = 64 * MEGABYTE
Author = Literal["instructor", "student", "test"]


class Setup(Struct, frozen=True):
    """How to make a student's process."""

    limits: Limits
    hidden: tuple[str, ...]  # folders to keep out of sight, wherever they lie
    modules: tuple[str, ...] = ()  # worth importing once for everybody
    confined: bool = True


class Start(Struct, tag=True):
    """The first request. Its reply is a string: empty, or why the process cannot be used."""

    limits: Limits
    files: dict[str, bytes]


class RunCell(Struct, tag=True):
    source: str
    author: Author
    seconds: float
    definitions_only: bool = False


class Observe(Struct, tag=True):
    """Call an answer on each case, plainly."""

    exercise: str
    task: bytes  # the contract and the cases, in `attnlab.checks.codec`
    seconds: float
    references: str = ""  # code whose `replaced` names stand in for the student's
    replaced: list[str] = field(default_factory=list)


class ObserveFurther(Struct, tag=True):
    """Add gradients and the simulated GPU to some of the last request's observations."""

    cases: list[int]
    seconds: float


class Remember(Struct, tag=True):
    """Keep the notebook's names as they are now, for this exercise's second try."""

    exercise: str


Request = Start | RunCell | Observe | ObserveFurther | Remember


class Shown(Struct):
    """One of a cell's outputs. A picture's text is its description."""

    kind: Literal["stdout", "stderr", "display", "result"]
    text: str
    png: bytes = b""


class Raised(Struct):
    name: str
    message: str
    traceback: str = ""


class Reply(Struct):
    shown: list[Shown] = field(default_factory=list)
    raised: Raised | None = None
    passed_over: list[Raised] = field(default_factory=list)  # errors after which the cell went on
    restored: list[str] = field(default_factory=list)  # names that a test got back
    test_complained: bool = False  # the test itself, and not an answer, wrote to stderr
    observations: bytes = b""


def send(pipe: BinaryIO, content: bytes) -> None:
    pipe.write(len(content).to_bytes(8, "big"))
    pipe.write(content)
    pipe.flush()


def receive(pipe: BinaryIO, limit: int = 2**63) -> bytes:
    header = pipe.read(8)
    size = int.from_bytes(header, "big")
    if size > limit:
        raise ValueError(f"a message of {size} bytes")
    content = pipe.read(size)
    if len(header) < 8 or len(content) < size:
        raise EOFError
    return content
