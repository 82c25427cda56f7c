"""The lesson's diagrams. `make course` draws them into figures/."""

from matplotlib.figure import Figure

from attngrade.diagram import BLUE, GREEN, GREY, ORANGE, WHITE, Diagram, mask_cell


def masked_weights() -> Figure:
    page = Diagram(5.6, 1.7)
    rows = {
        "scores": [(score, BLUE) for score in ("2", "1", "3", "0")],
        "mask": [mask_cell(blocked) for blocked in (False, False, True, True)],
        "weights": [("0.73", ORANGE), ("0.27", ORANGE), ("0", GREY), ("0", GREY)],
    }
    for i, (name, cells) in enumerate(rows.items()):
        page.text(1.0, 0.35 + 0.5 * i, name, ha="right")
        page.grid(1.15, 0.17 + 0.5 * i, [cells], width=0.7)
    page.text(4.1, 1.35, "the sum is 1", ha="left")
    return page.figure


def attention_flow() -> Figure:
    page = Diagram(8.4, 2.3)
    page.box(0.75, 0.45, "queries\n(Lq, d)", BLUE, 1.1, 0.55)
    page.box(0.75, 1.25, "keys\n(Lk, d)", BLUE, 1.1, 0.55)
    page.box(2.75, 0.85, "scaled scores\n(Lq, Lk)", WHITE, 1.4, 0.55)
    page.box(5.35, 0.85, "weights\n(Lq, Lk)", ORANGE, 1.1, 0.55)
    page.box(5.35, 1.85, "values\n(Lk, dv)", BLUE, 1.1, 0.55)
    page.box(7.55, 1.35, "output\n(Lq, dv)", GREEN, 1.1, 0.55)
    page.arrow((1.3, 0.45), (2.05, 0.75))
    page.arrow((1.3, 1.25), (2.05, 0.95))
    page.arrow((3.45, 0.85), (4.8, 0.85))
    page.text(4.12, 0.55, "mask, then softmax\nover the keys", size=9)
    page.arrow((5.9, 0.85), (7.0, 1.25))
    page.arrow((5.9, 1.85), (7.0, 1.45))
    page.text(6.25, 1.35, "weighted\naverage", size=9)
    return page.figure


def heads() -> Figure:
    page = Diagram(7.6, 1.9)
    cells = [[(f"{row}{c}", BLUE if c < 3 else ORANGE) for c in range(6)] for row in "abc"]
    page.text(1.68, 0.25, "one line: (L, C) = (3, 6)")
    page.grid(0.6, 0.5, cells)
    page.text(0.35, 1.04, "position", rotation=90, size=9)
    page.arrow((2.95, 1.04), (4.15, 1.04))
    page.text(3.55, 0.85, "split", size=9)
    page.text(5.7, 0.25, "(h, L, d) = (2, 3, 3)")
    for head in range(2):
        page.grid(4.4 + 1.5 * head, 0.5, [row[3 * head : 3 * head + 3] for row in cells])
        page.text(4.94 + 1.5 * head, 1.75, f"head {head}", size=9)
    return page.figure


def multi_head() -> Figure:
    page = Diagram(9.0, 2.9)
    for i, name in enumerate(["query", "key", "value"]):
        y = 0.85 + 0.7 * i
        page.text(0.62, y, name, ha="right")
        page.arrow((0.7, y), (1.0, y))
        page.box(1.45, y, f"{name[0]}_proj", BLUE, 0.9)
        page.arrow((1.9, y), (2.2, y))
        page.box(2.65, y, "split", WHITE, 0.9)
        page.arrow((3.1, y), (3.55, y))
    page.box(4.2, 1.55, "attention,\nfor all heads\nat once", ORANGE, 1.3, 1.9)
    page.text(4.2, 0.15, "both masks")
    page.arrow((4.2, 0.28), (4.2, 0.6))
    page.arrow((4.85, 1.2), (5.3, 1.2))
    page.box(5.75, 1.2, "merge", WHITE, 0.9)
    page.arrow((6.2, 1.2), (6.5, 1.2))
    page.box(7.0, 1.2, "out_proj", BLUE, 1.0)
    page.arrow((7.5, 1.2), (7.8, 1.2))
    page.text(7.88, 1.2, "output\n(B, Lq, dim)", ha="left")
    page.arrow((4.85, 2.1), (7.8, 2.1))
    page.text(7.88, 2.1, "weights\n(B, h, Lq, Lk)", ha="left")
    return page.figure


DIAGRAMS = [masked_weights, attention_flow, heads, multi_head]
