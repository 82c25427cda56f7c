"""The lesson's diagrams. `make course` draws them into figures/."""

import math

from matplotlib.figure import Figure
from matplotlib.patches import Circle

from attngrade.diagram import BLUE, GREY, INK, ORANGE, WHITE, Diagram, mask_cell


def clocks() -> Figure:
    page = Diagram(6.8, 2.7)
    for p in range(6):
        x = 2.1 + 0.82 * p
        page.text(x, 0.2, f"$p = {p}$")
        for k, speed in enumerate([1.0, 0.3, 0.09]):
            y = 0.75 + 0.76 * k
            page.axes.add_patch(Circle((x, y), 0.32, fc=BLUE, ec=INK))
            page.arrow((x, y), (x + 0.31 * math.sin(speed * p), y - 0.31 * math.cos(speed * p)))
    for k, name in enumerate(["fast", "slower", "slow"]):
        page.text(
            1.55, 0.75 + 0.76 * k, f"{name} clock:\nchannels {2 * k}, {2 * k + 1}", ha="right"
        )
    return page.figure


def row_and_column() -> Figure:
    page = Diagram(7.6, 1.3)
    cells = [
        (rf"$\{wave}(w_{k}\,{axis})$", colour)
        for axis, colour in (("y", BLUE), ("x", ORANGE))
        for k in range(2)
        for wave in ("sin", "cos")
    ]
    page.grid(0.2, 0.42, [cells], width=0.9, height=0.45)
    page.text(2.0, 0.22, "the row, $y$")
    page.text(5.6, 0.22, "the column, $x$")
    for channel in range(8):
        page.text(0.65 + 0.9 * channel, 1.05, str(channel), size=9)
    return page.figure


def flattening() -> Figure:
    page = Diagram(7.4, 1.7)
    cells = [
        [(f"{y}, {x}", GREY if x == 2 else colour) for x in range(3)]
        for y, colour in enumerate([BLUE, ORANGE])
    ]
    page.text(1.05, 0.22, "grid: (row, column)")
    page.grid(0.25, 0.45, cells, width=0.55, height=0.45)
    page.text(1.05, 1.52, "column 2 is padding", size=9)
    page.arrow((2.05, 0.9), (2.7, 0.9))
    page.text(3.7, 0.62, "sequence", ha="right")
    page.grid(3.8, 0.4, [cells[0] + cells[1]], width=0.55, height=0.45)
    page.text(3.7, 1.18, "mask", ha="right")
    flags = [mask_cell(i % 3 == 2) for i in range(6)]
    page.grid(3.8, 0.96, [flags], width=0.55, height=0.45)
    return page.figure


def turning() -> Figure:
    page = Diagram(6.2, 2.6)
    for x, turn, title in ((1.5, 0.0, "at positions $m$ and $n$"), (4.7, 1.5, "both moved along")):
        page.text(x, 0.18, title)
        page.axes.add_patch(Circle((x, 1.5), 0.85, fc=WHITE, ec=GREY))
        for name, angle in (("query", 0.2 + turn), ("key", 1.0 + turn)):
            dx, dy = math.cos(angle), -math.sin(angle)
            page.arrow((x, 1.5), (x + 0.85 * dx, 1.5 + 0.85 * dy))
            page.text(x + 1.14 * dx, 1.5 + 1.0 * dy, name, size=9)
        page.text(x, 1.85, "same angle" if turn else "some angle", size=9)
    page.arrow((2.85, 1.9), (3.5, 1.9))
    return page.figure


DIAGRAMS = [clocks, row_and_column, flattening, turning]
