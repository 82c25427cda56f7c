"""What an author writes for an exercise, in `solutions/<lab>/exercises/<id>.py`."""

import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import torch
from torch import Tensor

from attnlab.checks.contract import TOLERANCE, Case, Output

__all__ = ["TOLERANCE", "Case", "Draw", "Exercise", "Mistake", "Output", "counted"]


def counted(number: int, noun: str) -> str:
    """For a case's label: "1 head", "3 heads"."""
    return f"{number} {noun}{'' if number == 1 else 's'}"


class Draw:
    """Random values for cases, from a generator of their own."""

    def __init__(self, seed: str) -> None:
        self.generator = torch.Generator().manual_seed(zlib.crc32(seed.encode()))

    def normal(self, *shape: int) -> Tensor:
        return torch.randn(shape, generator=self.generator)

    def uniform(self, *shape: int) -> Tensor:
        return torch.rand(shape, generator=self.generator)

    def integers(self, high: int, *shape: int) -> Tensor:
        return torch.randint(high, shape, generator=self.generator)

    def mask(self, *shape: int) -> Tensor:
        """Blocks half of each row at random: at least one entry, and never all."""
        ranks = self.uniform(*shape).argsort(dim=-1)
        return ranks < shape[-1] // 2


@dataclass(frozen=True)
class Mistake:
    """A known wrong answer: edits of the reference's text, and what to tell whoever made it."""

    name: str
    edits: dict[str, str]  # each key occurs exactly once in the reference's solution
    message: str


@dataclass(frozen=True, kw_only=True)
class Exercise:
    """Everything about an exercise but its lesson text and its reference answer."""

    points: float
    outputs: list[Output]
    visible: Callable[[Draw], list[Case]]
    hidden: Callable[[Draw], list[Case]]
    mistakes: Sequence[Mistake]
    right_answers: dict[str, str]  # a style's name, and a body to put in place of the solution
    # Lines of automatic mutants that behave as the reference does, each with the reason.
    harmless_mutants: dict[str, str] = field(default_factory=dict)
    needs: Sequence[str] = ()
    pictured: str | None = None
    takes_device: bool = False
    from_scratch: bool = False
