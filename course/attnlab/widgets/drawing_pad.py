"""Drawing digits with the mouse, for the student's own reader to read."""

from collections.abc import Callable, Sequence
from typing import TypeVar

import torch
from torch import Tensor, nn

from attnlab.digits import DIGIT_SIZE, MAX_DIGITS
from attnlab.figures.canvas import arranged, titled
from attnlab.figures.ink import inked
from attnlab.tokens import to_text
from attnlab.widgets.base import View, explore
from attnlab.widgets.controls import Pad, Stroke
from attnlab.widgets.snapshot import snapshot
from attnlab.widgets.strokes import line_from

Reader = TypeVar("Reader", bound=nn.Module)

_FORTY_SEVEN = [
    [(0.42, 0.16), (0.25, 0.57), (0.78, 0.54)],
    [(0.66, 0.2), (0.58, 0.86)],
    [(1.26, 0.22), (1.74, 0.19), (1.56, 0.52), (1.44, 0.85)],
]


def explore_drawing(
    read: Callable[[Reader, list[Tensor]], list[list[int]]], reader: Reader
) -> None:
    """`read(reader, images)` gives the tokens of each image."""
    read, reader = snapshot(read), snapshot(reader)

    def view(strokes: Sequence[Stroke]) -> View:
        if (line := line_from(strokes)) is None:
            line, caption = torch.zeros(1, DIGIT_SIZE, DIGIT_SIZE), "Nothing is drawn yet."
        else:
            caption = f"The reader reads {to_text(read(reader, [line])[0]) or 'nothing'}."
        # The caption is in the picture too, since the still picture has no other.
        return View(arranged([[titled(caption, inked(line, 3))]]), caption)

    explore(
        "The drawn digits, scaled and centred as MNIST's are.",
        view,
        strokes=Pad("Draw one digit in each box", MAX_DIGITS, _FORTY_SEVEN),
    )
