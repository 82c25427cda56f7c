"""What a student can move. These are plain records, which `live.js` turns into HTML inputs."""

from collections.abc import Sequence
from dataclasses import dataclass

Stroke = Sequence[Sequence[float]]  # points (x, y), where a box of the pad is 1 by 1


@dataclass(frozen=True)
class Slider:
    """A whole number from `low` to `high`, both included."""

    label: str
    low: int
    high: int
    value: int
    step: int = 1


@dataclass(frozen=True)
class Choice:
    label: str
    options: Sequence[str | int | float]
    value: str | int | float


@dataclass(frozen=True)
class Pad:
    """A row of boxes to draw in, with a mouse, a pen or a finger."""

    label: str
    boxes: int
    value: Sequence[Stroke]


Control = Slider | Choice | Pad
