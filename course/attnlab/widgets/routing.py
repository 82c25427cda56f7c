"""Moving along a clip, to see the router's weights at each token."""

from collections.abc import Sequence
from itertools import accumulate

import numpy as np
from PIL import Image, ImageDraw
from torch import Tensor

from attnlab.figures.canvas import arranged, write
from attnlab.figures.drawing import as_array, as_picture
from attnlab.figures.speech import FRAMES_PER_TOKEN, speech_figure
from attnlab.widgets.base import View, explore
from attnlab.widgets.controls import Slider

_BAR_LENGTH, _BAR_HEIGHT, _LABEL_WIDTH = 400, 20, 70


def explore_routing(clips: Sequence[Tensor], text: str, weights: Tensor) -> None:
    """Clips (T, C) end to end, one for each digit of `text`, and a router's weights (S, E)."""
    shares = as_array(weights).copy()
    ends = list(accumulate(map(len, clips)))
    figure = speech_figure(clips, text, weights)
    background = as_picture(figure)  # drawn once, since only the marker moves

    def view(token: int) -> View:
        first = token * FRAMES_PER_TOKEN
        end = min(first + FRAMES_PER_TOKEN, ends[-1])
        picture = background.copy()
        pen = ImageDraw.Draw(picture)
        for plot in figure.axes[:2]:
            left, right = plot.transData.transform([(first, 0), (end, 0)])[:, 0]
            top, bottom = picture.height - plot.bbox.y1, picture.height - plot.bbox.y0
            # Black inside white shows on any colour.
            pen.rectangle((left - 3, top - 3, right + 3, bottom + 3), outline="white", width=4)
            pen.rectangle((left - 2, top - 2, right + 2, bottom + 2), outline="black", width=2)
        spans = zip(text, [0, *ends], ends, strict=False)
        heard = [f'"{digit}"' for digit, start, stop in spans if start < end and first < stop]
        each = ", ".join(f"{share:.2f}" for share in shares[token])
        return View(
            arranged([[picture], [_bars(shares[token])]], gap=0),
            f"Token {token} covers frames {first} to {end - 1}, in {' and '.join(heard)}. "
            f"The weights are {each}, so expert {shares[token].argmax()} counts most.",
        )

    explore(
        f"The features of the spoken digits {text}, above each expert's weight at each token.",
        view,
        token=Slider("token", 0, len(shares) - 1, min(2, len(shares) - 1)),
    )


def _bars(shares: np.ndarray) -> Image.Image:
    """Expert 0 is at the bottom, as in the heat map."""
    size = (_BAR_LENGTH + 2 * _LABEL_WIDTH + 10, _BAR_HEIGHT * len(shares) + 10)
    picture = Image.new("RGB", size, "white")
    pen = ImageDraw.Draw(picture)
    for row, (expert, share) in enumerate(reversed(list(enumerate(shares)))):
        middle, left = (row + 0.5) * _BAR_HEIGHT, _LABEL_WIDTH + 10
        write(pen, left - 8, middle, f"expert {expert}", 13, anchor="rm")
        length = _BAR_LENGTH * np.nan_to_num(share).clip(0, 1)
        pen.rectangle((left, middle - 7, left + length, middle + 7), fill="#0072b2")
        pen.rectangle((left, middle - 7, left + _BAR_LENGTH, middle + 7), outline="grey")
        write(pen, left + _BAR_LENGTH + 8, middle, f"{share:.2f}", 13, anchor="lm")
    return picture
