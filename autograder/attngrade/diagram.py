"""Boxes, arrows and grids for the lessons' diagrams. Lengths are in inches, from the top left."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from matplotlib.patches import FancyArrowPatch, FancyBboxPatch, Rectangle
from torch import Tensor

from attnlab.figures.drawing import new_figure

Point = tuple[float, float]

# Pale tints of Okabe and Ito's colours. No diagram relies on colour alone.
BLUE, ORANGE, GREEN, PINK = "#c4e3f7", "#f8dda2", "#b5e5d6", "#eecde0"
GREY, WHITE, INK = "#d4d4d4", "#ffffff", "#222222"


class Diagram:
    def __init__(self, width: float, height: float) -> None:
        self.figure = new_figure(width, height)
        self.figure.set_layout_engine("none")
        self.axes = self.figure.add_axes((0, 0, 1, 1))
        self.axes.set(xlim=(0, width), ylim=(height, 0))
        self.axes.set_axis_off()

    def text(self, x: float, y: float, words: str, size: float = 10, **style: Any) -> None:
        style = {"ha": "center", "va": "center", "color": INK} | style
        self.axes.text(x, y, words, fontsize=size, **style)

    def box(
        self, x: float, y: float, words: str, colour: str, width: float = 1.4, height: float = 0.5
    ) -> None:
        """A rounded box, centred on (x, y)."""
        corner = (x - width / 2, y - height / 2)
        rounded = "round,pad=0,rounding_size=0.07"
        self.axes.add_patch(FancyBboxPatch(corner, width, height, rounded, fc=colour, ec=INK))
        self.text(x, y, words)

    def arrow(self, *points: Point) -> None:
        for start, end in pairwise(points):
            head = "-|>" if end is points[-1] else "-"
            self.axes.add_patch(
                FancyArrowPatch(
                    start, end, arrowstyle=head, mutation_scale=11, color=INK, shrinkA=0, shrinkB=0
                )
            )

    def grid(
        self,
        left: float,
        top: float,
        rows: Sequence[Sequence[tuple[str, str]]],
        width: float = 0.36,
        height: float = 0.36,
    ) -> None:
        """Cells, each given as its text and its colour."""
        for i, row in enumerate(rows):
            for j, (words, colour) in enumerate(row):
                x, y = left + j * width, top + i * height
                self.axes.add_patch(Rectangle((x, y), width, height, fc=colour, ec=INK, lw=0.6))
                self.text(x + width / 2, y + height / 2, words, size=9)

    def image(self, left: float, top: float, pixels: Tensor, height: float) -> None:
        """A (1, H, W) picture, as dark ink on white."""
        width = height * pixels.shape[-1] / pixels.shape[-2]
        extent = (left, left + width, top + height, top)
        self.axes.imshow(pixels[0].numpy(), cmap="gray_r", extent=extent, aspect="auto")
        self.axes.add_patch(Rectangle((left, top), width, height, fill=False, ec=INK, lw=0.8))


def mask_cell(blocked: bool) -> tuple[str, str]:
    return ("T", GREY) if blocked else ("F", WHITE)
