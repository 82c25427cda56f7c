"""The lesson's diagrams. `make course` draws them into figures/."""

import torch
import torch.nn.functional as F
from matplotlib.figure import Figure

from attngrade.diagram import BLUE, GREEN, GREY, ORANGE, PINK, WHITE, Diagram
from attnlab.digits import line_of


def architecture() -> Figure:
    page = Diagram(9.2, 3.7)
    page.image(0.15, 0.5, line_of("314"), height=0.5)
    page.text(0.9, 0.3, "image (B, 1, 32, W)", size=9)
    page.arrow((1.65, 0.75), (2.0, 0.75))
    page.box(2.7, 0.75, "convolutional\nencoder", BLUE, 1.4, 0.65)
    page.arrow((3.4, 0.75), (3.75, 0.75))
    page.grid(3.75, 0.55, [[("", BLUE)] * 6] * 2, width=0.2, height=0.2)
    page.text(4.35, 0.3, "features (B, dim, 2, W/16)", size=9)
    page.arrow((4.95, 0.75), (5.3, 0.75))
    page.box(6.1, 0.75, "add 2D positions,\nthen flatten", WHITE, 1.6, 0.65)
    page.arrow((6.1, 1.075), (6.1, 1.975))
    page.text(6.22, 1.52, "memory (B, Li, dim),\nand its padding mask", size=9, ha="left")

    page.grid(0.15, 2.12, [[(token, WHITE) for token in ("<start>", "3", "1")]], width=0.6)
    page.text(1.05, 1.92, "tokens so far (B, L)", size=9)
    page.arrow((1.95, 2.3), (2.7, 2.3))
    page.box(3.55, 2.3, "embed, and add\n1D positions", WHITE, 1.7, 0.65)
    page.arrow((4.4, 2.3), (5.3, 2.3))
    page.box(6.1, 2.3, "decoder layers", ORANGE, 1.6, 0.65)
    page.arrow((6.9, 2.3), (7.25, 2.3))
    page.box(7.7, 2.3, "predict", GREEN, 0.9, 0.65)
    page.arrow((8.15, 2.3), (8.5, 2.3))
    page.grid(8.5, 2.12, [[("4", PINK)]], width=0.5)
    page.text(8.72, 1.92, "next token", size=9)
    page.arrow((8.75, 2.48), (8.75, 3.15), (1.65, 3.15), (1.65, 2.48))
    page.text(5.2, 3.38, "append it and go round again, until the token is <end>", size=9)
    return page.figure


def decoder_layer() -> Figure:
    page = Diagram(7.2, 5.5)
    page.text(3.6, 0.18, "tgt (B, Lt, dim)")
    steps = [
        ("self_attn", ORANGE),
        ("cross_attn", ORANGE),
        ("linear1, ReLU, linear2", GREEN),
    ]
    for i, (name, colour) in enumerate(steps):
        top = 0.35 + 1.5 * i
        page.arrow((3.6, top), (3.6, top + 0.4))
        page.box(3.6, top + 0.63, name, colour, 2.0, 0.46)
        page.arrow((3.6, top + 0.86), (3.6, top + 1.1))
        page.box(3.6, top + 1.3, f"add, then norm{i + 1}", WHITE, 2.0, 0.4)
        page.arrow((3.6, top + 0.16), (4.95, top + 0.16), (4.95, top + 1.3), (4.6, top + 1.3))
        page.text(5.05, top + 0.73, "the step's input,\nunchanged", size=9, ha="left")
    page.arrow((3.6, 4.85), (3.6, 5.15))
    page.text(3.6, 5.3, "output (B, Lt, dim)")
    page.text(2.45, 0.98, "queries, keys and values\nall come from the tokens", size=9, ha="right")
    page.text(3.5, 2.06, "queries", size=9, ha="right")
    page.box(0.85, 2.48, "memory\n(B, Li, dim)", BLUE, 1.2, 0.6)
    page.arrow((1.45, 2.48), (2.6, 2.48))
    page.text(2.0, 2.25, "keys and\nvalues", size=9)
    return page.figure


def shifted_targets() -> Figure:
    page = Diagram(6.8, 2.2)
    tokens = ["<start>", "3", "1", "<end>", "<pad>", "<pad>"]
    page.text(1.25, 0.38, "logits at", ha="right")
    page.grid(
        1.4, 0.2, [[(token, BLUE if i < 3 else GREY) for i, token in enumerate(tokens)]], 0.85
    )
    page.text(1.25, 1.48, "targets", ha="right")
    cells = [(token, ORANGE if 0 < i < 4 else GREY) for i, token in enumerate(tokens)]
    page.grid(1.4, 1.3, [cells], 0.85)
    for i in range(3):
        page.arrow((1.83 + 0.85 * i, 0.56), (2.67 + 0.85 * i, 1.3))
    page.text(3.95, 1.95, "this line adds three terms to the loss; the grey cells add none", size=9)
    return page.figure


def greedy_steps() -> Figure:
    page = Diagram(7.0, 1.9)
    lines = [["7", "<end>", "2", "5"], ["3", "1", "4", "<end>"], ["9", "0", "<end>", "<end>"]]
    for step in range(4):
        page.text(1.4 + 0.8 * step, 0.3, f"step {step + 1}", size=9)
    page.text(5.0, 0.3, "result", size=9, ha="left")
    for row, line in enumerate(lines):
        end, top = line.index("<end>"), 0.5 + 0.36 * row
        colours = [BLUE] * end + [ORANGE] + [GREY] * (3 - end)
        page.grid(0.2, top, [[("<start>", WHITE), *zip(line, colours, strict=True)]], 0.8)
        page.arrow((4.35, top + 0.18), (4.85, top + 0.18))
        page.text(5.0, top + 0.18, f"[{', '.join(line[:end])}]", ha="left")
    page.text(2.2, 1.76, "all three have ended after step 4, so there is no step 5", size=9)
    return page.figure


def overlay_steps() -> Figure:
    page = Diagram(8.2, 1.5)
    weights = torch.tensor([[0.0, 0.5, 0.1], [0.0, 0.3, 0.1]])
    cells = [[(f"{w:.1f}", ORANGE if w > 0.2 else WHITE) for w in row] for row in weights.tolist()]
    page.text(1.55, 0.2, "weights (h * w,)")
    page.grid(0.2, 0.7, [cells[0] + cells[1]], width=0.45)
    page.arrow((3.05, 0.88), (3.65, 0.88))
    page.text(4.48, 0.2, "grid (h, w)")
    page.grid(3.8, 0.52, cells, width=0.45)
    page.arrow((5.3, 0.88), (5.9, 0.88))
    page.text(6.85, 0.2, "overlay (h * factor, w * factor)")
    stretched = F.interpolate(weights[None, None], scale_factor=16, mode="bilinear")[0]
    page.image(6.1, 0.42, stretched, height=0.94)
    return page.figure


DIAGRAMS = [architecture, decoder_layer, shifted_targets, greedy_steps, overlay_steps]
