"""The lesson's diagrams. `make course` draws them into figures/."""

from matplotlib.figure import Figure

from attngrade.diagram import BLUE, GREY, WHITE, Diagram, mask_cell
from attnlab.digits import line_of


def padded_batch() -> Figure:
    page = Diagram(5.6, 2.5)
    page.text(1.8, 0.2, "batch: (3, 1, 32, 160)")
    page.text(4.6, 0.2, "widths: (3,)")
    for row, text in enumerate(["314", "15926", "5"]):
        top, width = 0.45 + 0.66 * row, 0.6 * len(text)
        page.image(0.3, top, line_of(text), height=0.6)
        if len(text) < 5:
            page.grid(0.3 + width, top, [[("zeros", GREY)]], width=3 - width, height=0.6)
        page.grid(4.3, top, [[(str(32 * len(text)), BLUE)]], width=0.6, height=0.6)
    return page.figure


def strides() -> Figure:
    page = Diagram(6.6, 2.3)
    for level, label in enumerate(["16 pixels", "stride 2", "stride 2", "stride 2"]):
        count, top = 16 >> level, 0.15 + 0.46 * level
        cells = [("", BLUE if column < count // 2 else WHITE) for column in range(count)]
        page.grid(1.3, top, [cells], width=4.8 / count, height=0.32)
        page.text(1.15, top + 0.16, label, ha="right")
    page.text(3.7, 2.08, r"one column of features for every $2 \cdot 2 \cdot 2 = 8$ pixels")
    return page.figure


def token_mask() -> Figure:
    page = Diagram(5.2, 1.9)
    lengths = [5, 7, 3]
    page.grid(1.4, 0.65, [[mask_cell(i >= n) for i in range(7)] for n in lengths], width=0.48)
    page.text(3.08, 0.18, "position $i$")
    for i in range(7):
        page.text(1.64 + 0.48 * i, 0.48, str(i))
    for row, length in enumerate(lengths):
        page.text(1.25, 0.83 + 0.36 * row, f"length {length}", ha="right")
    return page.figure


def partial_column() -> Figure:
    page = Diagram(6.2, 2.3)
    page.text(1.15, 0.65, "pixels", ha="right")
    page.grid(1.3, 0.45, [[("40 real pixels", BLUE)]], width=2.25, height=0.4)
    page.grid(3.55, 0.45, [[("padding", GREY)]], width=2.25, height=0.4)
    for column in range(6):
        page.text(1.3 + 0.9 * column, 0.28, str(16 * column), size=9)
    page.text(1.15, 1.4, "mask", ha="right")
    page.grid(1.3, 1.04, [[mask_cell(column >= 3) for column in range(5)]] * 2, width=0.9)
    page.text(3.55, 2.03, "40 / 16 = 2.5, which rounds up to 3 real columns")
    return page.figure


def future_mask() -> Figure:
    page = Diagram(5.0, 2.6)
    names = ["<start>", "3", "1", "4", "<end>"]
    page.grid(1.5, 0.68, [[mask_cell(j > i) for j in range(5)] for i in range(5)], width=0.62)
    page.text(3.05, 0.18, "looked at, $j$")
    page.text(0.4, 1.58, "looks, $i$", rotation=90)
    for i, name in enumerate(names):
        page.text(1.81 + 0.62 * i, 0.5, name, size=9)
        page.text(1.38, 0.86 + 0.36 * i, name, size=9, ha="right")
    return page.figure


DIAGRAMS = [padded_batch, strides, token_mask, partial_column, future_mask]
