"""The lesson's diagrams. `make course` draws them into figures/."""

import torch
from matplotlib.figure import Figure

from attngrade.diagram import BLUE, GREEN, GREY, ORANGE, PINK, WHITE, Diagram


def projector() -> Figure:
    page = Diagram(9.4, 3.1)
    page.box(0.85, 1.0, "frames\n(B, T, encoder_dim)", WHITE, 1.55, 0.65)
    page.arrow((1.625, 1.0), (2.0, 1.0))
    page.box(2.7, 1.0, "subsampler:\ntwo convolutions", BLUE, 1.4, 0.65)
    page.text(4.0, 0.72, "tokens\n(B, T/4, llm_dim)", size=8)
    for e in range(4):
        y = 0.34 + 0.44 * e
        page.arrow((3.4, 1.0), (4.6, 1.0), (4.6, y), (4.85, y))
        page.box(5.35, y, f"expert {e}", GREEN, 1.0, 0.34)
        page.arrow((5.85, y), (6.1, y), (6.1, 1.0), (6.35, 1.0))
    page.box(6.8, 1.0, "weighted\nsum", WHITE, 0.9, 0.65)
    page.arrow((7.25, 1.0), (7.5, 1.0))
    page.box(7.95, 1.0, "RMSNorm", PINK, 0.9, 0.65)
    page.arrow((8.4, 1.0), (9.25, 1.0))
    page.text(8.8, 1.55, "output\n(B, T/4, llm_dim)", size=8)
    page.arrow((0.85, 1.325), (0.85, 2.55), (2.0, 2.55))
    page.box(2.7, 2.55, "router", ORANGE, 1.4, 0.65)
    page.arrow((3.4, 2.55), (4.3, 2.55))
    page.text(3.85, 2.3, "logits\n(B, T, E)", size=8)
    page.box(5.15, 2.55, "route: mean of each\nfour, then softmax", ORANGE, 1.7, 0.65)
    page.arrow((6.0, 2.55), (6.8, 2.55), (6.8, 1.325))
    page.text(6.92, 2.1, "weights\n(B, T/4, E)", size=8, ha="left")
    return page.figure


def subsampling() -> Figure:
    page = Diagram(8.0, 2.7)
    left, width = 1.7, 0.6
    rows = [("frames", 5, 1), ("after conv1", 3, 2), ("after conv2", 2, 4)]
    for row, (name, length, stride) in enumerate(rows):
        top = 0.15 + 0.85 * row
        page.text(left - 0.15, top + 0.18, name, ha="right")
        page.text(left + 8 * width + 0.15, top + 0.18, f"length {length}", ha="left")
        for i in range(8 // stride):
            cell = (str(i), BLUE) if i < length else ("pad", ORANGE if i == length else GREY)
            if row == 2:
                cell = (str(i), BLUE)
            page.grid(left + i * stride * width, top, [[cell]], width)
        if row:
            last = left + ((length - 1) * stride + 0.5) * width
            for reach in (-1, 0, 1):
                page.arrow((last + reach * stride / 2 * width, top - 0.49), (last, top))
    page.text(4.0, 2.5, "each last real output reads one cell of padding, which must be 0", size=9)
    return page.figure


def windows() -> Figure:
    page = Diagram(7.6, 2.0)
    cells = [(str(t), BLUE) for t in range(6)] + [("pad", GREY)] * 4
    page.text(0.95, 0.38, "logits", ha="right")
    page.text(0.95, 1.45, "weights", ha="right")
    results = [
        "softmax of the\nmean of 0, 1, 2, 3",
        "softmax of the\nmean of 4, 5",
        "anything finite",
    ]
    for s, result in enumerate(results):
        left = 1.1 + 2.2 * s
        page.grid(left, 0.2, [cells[4 * s : 4 * s + 4]], width=0.48)
        page.arrow((left + 0.96, 0.65), (left + 0.96, 1.12))
        page.box(left + 0.96, 1.45, result, GREY if s == 2 else ORANGE, 1.7, 0.62)
    return page.figure


def _mixture(k: int) -> Figure:
    page = Diagram(6.6, 2.3)
    logits = torch.tensor([1.0, -0.5, 1.6, 0.2])
    runs = logits >= logits.topk(k).values[-1]
    weights = logits.masked_fill(~runs, -torch.inf).softmax(dim=0)
    page.box(0.6, 1.3, "token", BLUE, 0.9)
    page.text(3.45, 0.2, "logit", size=9)
    page.text(4.25, 0.2, "weight", size=9)
    for e in range(4):
        y = 0.61 + 0.46 * e
        page.box(2.4, y, f"expert {e}", ORANGE if runs[e] else GREY, 1.1, 0.36)
        page.text(3.45, y, f"{logits[e]:.1f}")
        page.text(4.25, y, f"{weights[e]:.2f}" if runs[e] else "0")
        if runs[e]:
            page.arrow((1.05, 1.3), (1.85, y))
            page.arrow((4.55, y), (5.35, 1.3))
    page.box(5.9, 1.3, "weighted\nsum", WHITE, 1.1, 0.62)
    return page.figure


def dense_mixture() -> Figure:
    return _mixture(k=4)


def sparse_mixture() -> Figure:
    return _mixture(k=2)


def balancing() -> Figure:
    page = Diagram(7.6, 2.9)
    table = torch.tensor([[0.5, 0.3, 0.1, 0.1], [0.6, 0.1, 0.2, 0.1], [0.4, 0.5, 0.06, 0.04]])
    chosen = table >= table.topk(2).values[:, 1:]
    counts, means = chosen.sum(dim=0), table.mean(dim=0)
    choices = [[("1", ORANGE) if c else ("0", WHITE) for c in row] for row in chosen]
    probabilities = [[(f"{p:.2f}", BLUE) for p in row] for row in table]
    panels = [
        (1.3, "top-2 choices", choices, "f", [f"{n}/{counts.sum()}" for n in counts]),
        (4.6, "softmax over all experts", probabilities, "P", [f"{p:.2f}" for p in means]),
    ]
    for left, title, rows, name, summary in panels:
        page.text(left + 1.2, 0.18, title)
        page.grid(left, 0.38, [*rows, [("", GREY)] * 4], width=0.6, height=0.32)
        page.arrow((left + 1.2, 1.66), (left + 1.2, 1.95))
        page.grid(left, 1.95, [[(text, ORANGE) for text in summary]], width=0.6)
        page.text(left - 0.15, 2.13, name, ha="right")
    for row, name in enumerate(["token 0", "token 1", "token 2", "padding"]):
        page.text(1.15, 0.54 + 0.32 * row, name, size=9, ha="right")
    loss = 4 * (counts / counts.sum() * means).sum()
    page.text(4.15, 2.65, f"L = 4 · (the sum of f times P) = {loss:.2f}")
    return page.figure


DIAGRAMS = [projector, subsampling, windows, dense_mixture, sparse_mixture, balancing]
