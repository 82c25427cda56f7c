"""Expected, yours and their difference, as a picture and as plain text."""

from dataclasses import dataclass
from itertools import zip_longest

import numpy as np
import torch
from PIL.Image import Image
from torch import Tensor

from attnlab.checks.contract import Case, Output
from attnlab.checks.differences import axis_names
from attnlab.checks.judge import wrong_places
from attnlab.checks.observation import ROWS, Value
from attnlab.figures.heatmaps import Axis, Panel, heatmaps

MAX_TEXT_ROWS, MAX_TEXT_COLUMNS = 8, 8
MAX_DRAWN = 64


@dataclass
class Comparison:
    """Matrices to set side by side. There is no difference where the shapes disagree."""

    title: str
    axes: list[str]  # of the rows and of the columns
    panels: dict[str, Tensor]

    def picture(self) -> Image:
        both = torch.cat([self.panels[name].flatten() for name in ("expected", "yours")])
        panels = [
            Panel(name, matrix, signed=True) if name == "difference" else Panel(name, matrix, both)
            for name, matrix in self.panels.items()
        ]
        return heatmaps(panels, Axis(self.axes[0]), Axis(self.axes[1]), self.title)

    def text(self) -> str:
        blocks = [[name, *_text_rows(matrix)] for name, matrix in self.panels.items()]
        widths = [max(map(len, block)) for block in blocks]
        if sum(widths) > 100:
            return "\n".join([self.title, *(line for block in blocks for line in block)])
        lines = [
            " | ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip()
            for row in zip_longest(*blocks, fillvalue="")
        ]
        return "\n".join([self.title, *lines])


def compare(
    output: Output, expected: Value, yours: Value, case: Case | None = None
) -> Comparison | None:
    """The matrix of the output with the most wrong values, or None if there is none to draw."""
    ours, theirs = expected.numbers, yours.numbers
    if ours is None or theirs is None or expected.kind == ROWS or yours.kind == ROWS:
        return None
    if ours.dim() == 0 or theirs.numel() == 0:
        return None
    axes = ["", *axis_names(output, ours.dim())]
    leading = [0] * max(0, ours.dim() - 2)
    panels = {"expected": ours, "yours": theirs}
    if ours.shape == theirs.shape:
        wrong = wrong_places(ours, theirs, case)
        panels["difference"] = (theirs.double() - ours.double()).where(wrong, 0)
        if leading:
            worst = wrong.sum(dim=(-2, -1)).argmax()
            leading = [int(i) for i in np.unravel_index(int(worst), wrong.shape[:-2])]
    place = ", ".join(f"{name} = {i}" for name, i in zip(axes[1:], leading, strict=False))
    return Comparison(
        f"{output.name} at {place}" if place else output.name,
        axes[-2:],
        {name: _matrix(tensor, leading) for name, tensor in panels.items()},
    )


def _matrix(tensor: Tensor, leading: list[int]) -> Tensor:
    indices = iter(leading)
    while tensor.dim() > 2:
        tensor = tensor[next(indices, 0)]
    return torch.atleast_2d(tensor)[:MAX_DRAWN, :MAX_DRAWN]


def _text_rows(matrix: Tensor) -> list[str]:
    cells = [
        [f"{value:.3g}" for value in row]
        for row in matrix[:MAX_TEXT_ROWS, :MAX_TEXT_COLUMNS].double().tolist()
    ]
    width = max(len(cell) for row in cells for cell in row)
    more = " ..." if matrix.shape[1] > MAX_TEXT_COLUMNS else ""
    rows = [" ".join(cell.rjust(width) for cell in row) + more for row in cells]
    return [*rows, "..."] if matrix.shape[0] > MAX_TEXT_ROWS else rows
