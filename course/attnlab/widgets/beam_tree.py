"""Growing a beam's tree step by step, and opening a hypothesis to see what could follow it."""

import math
from collections.abc import Callable, Sequence

import torch
from PIL import Image, ImageDraw
from torch import Tensor

from attnlab.figures.canvas import arranged, titled, write
from attnlab.figures.ink import inked
from attnlab.widgets.base import View, explore
from attnlab.widgets.controls import Slider

Text = tuple[int, ...]
Beam = dict[Text, float]  # each hypothesis with its probability, best first

_WIDEST = 5
_BOX, _PITCH, _HEADER = (66, 36), (98, 46), 22  # in pixels
_SMOOTHING = 3  # Pillow's lines are jagged unless drawn larger, and scaled down
_BLUE, _PALE, _GREY = "#0072b2", "#c4e3f7", "#666666"


def explore_beam(
    image: Tensor,
    search: Callable[[int, int], Sequence[tuple[float, Sequence[int]]]],
    next_logits: Callable[[list[int]], Tensor],
    names: Sequence[str],
    end_id: int,
    max_steps: int,
) -> None:
    """
    image:       (1, H, W), what is being read
    search:      takes a number of steps and a width, and returns that beam, with no length penalty
    next_logits: takes a hypothesis, and returns the logits (V,) of the token after it
    names:       of the V tokens
    """
    with torch.no_grad():  # all of it now, so that no later cell can change the figure
        trees: dict[int, list[Beam]] = {
            width: [{(): 1.0}, *(_beam(search(n, width), width) for n in range(1, max_steps + 1))]
            for width in range(1, _WIDEST + 1)
        }
        texts = {text for tree in trees.values() for beam in tree for text in beam}
        odds = {t: next_logits(list(t)).softmax(-1).tolist() for t in texts if end_id not in t}
    handwriting = inked(image, 2)

    def spelled(text: Text) -> str:
        return " ".join(names[token] for token in text)

    def view(steps: int, width: int, place: int) -> View:
        tree = trees[width][: steps + 1]
        beam = tree[-1]
        place = min(place, len(beam))
        opened = list(beam)[place - 1]
        story = f"Place {place}, {spelled(opened)}, is finished."
        title, bars = story, Image.new("RGB", (1, 84), "white")
        if opened in odds:
            best = max(range(len(names)), key=odds[opened].__getitem__)
            title = f"Place {place}, opened: the token after {spelled(opened)}"
            story = f"Place {place} would go on with {names[best]} ({odds[opened][best]:.2f})."
            bars = _bars(odds[opened], names)
        listed = "; ".join(f"{spelled(text)} ({_rounded(p)})" for text, p in beam.items())
        drawn = _tree(tree, opened, names, max_steps)
        return View(
            arranged([[handwriting], [drawn], [titled(title, bars)]]),
            f"After step {steps}, a beam of {width} holds: {listed}. {story}",
        )

    explore(
        "A beam search as a tree, with a column of hypotheses for each step, from best to worst.",
        view,
        steps=Slider("steps", 1, max_steps, max(1, max_steps - 2)),
        width=Slider("width", 1, _WIDEST, 3),
        place=Slider("open place", 1, _WIDEST, 1),
    )


def _beam(found: Sequence[tuple[float, Sequence[int]]], width: int) -> Beam:
    return {tuple(map(int, text)): math.exp(min(score, 0)) for score, text in found[:width]}


def _rounded(probability: float) -> str:
    return f"{probability:.3f}" if probability >= 0.001 else f"{probability:.0e}"


def _corner(step: int, row: int) -> tuple[int, int]:
    return 4 + step * _PITCH[0], _HEADER + row * _PITCH[1]


def _leads_to(text: Text, later: Text) -> bool:
    return later[: len(text)] == text


def _tree(tree: list[Beam], opened: Text, names: Sequence[str], max_steps: int) -> Image.Image:
    """Its size never changes, so that the page does not jump under a slider."""
    size = (_corner(max_steps, 0)[0] + _BOX[0] + 4, _corner(0, _WIDEST)[1] + 18)
    picture = _branches(tree, opened, size)
    pen = ImageDraw.Draw(picture)
    for step, beam in enumerate(tree):
        if step:
            write(pen, _corner(step, 0)[0] + _BOX[0] / 2, 9, f"step {step}", 12)
        for row, (text, probability) in enumerate(beam.items()):
            left, top = _corner(step, row)
            chosen, alive = _leads_to(text, opened), any(_leads_to(text, t) for t in tree[-1])
            ink = "black" if alive else _GREY
            box = (left, top, left + _BOX[0], top + _BOX[1])
            pen.rectangle(box, _PALE if chosen else "white", ink, width=3 if chosen else 1)
            name = names[text[-1]] if text else "<start>"
            write(pen, left + _BOX[0] / 2, top + 12, name, 14 if len(name) < 6 else 12, ink=ink)
            write(pen, left + _BOX[0] / 2, top + 26, _rounded(probability), 11, ink=ink)
            if not alive and not any(_leads_to(text, t) for t in tree[step + 1]):
                write(pen, box[2] + 7, top + _BOX[1] / 2, "x", 14)
    legend = "Each box: a text's last token, and the text's probability. x: dropped from the beam."
    write(pen, 4, size[1] - 12, legend, 12, anchor="lm")
    return picture


def _branches(tree: list[Beam], opened: Text, size: tuple[int, int]) -> Image.Image:
    picture = Image.new("RGB", (_SMOOTHING * size[0], _SMOOTHING * size[1]), "white")
    pen = ImageDraw.Draw(picture)
    for step in range(1, len(tree)):
        for row, text in enumerate(tree[step]):
            chosen = _leads_to(text, opened)
            parents = [i for i, parent in enumerate(tree[step - 1]) if _leads_to(parent, text)]
            for parent in parents:
                (x0, y0), (x1, y1) = _corner(step - 1, parent), _corner(step, row)
                ends = (x0 + _BOX[0], y0 + _BOX[1] / 2, x1, y1 + _BOX[1] / 2)
                thickness = _SMOOTHING * (3 if chosen else 1)
                pen.line([_SMOOTHING * n for n in ends], "black" if chosen else _GREY, thickness)
    return picture.reduce(_SMOOTHING)


def _bars(odds: list[float], names: Sequence[str]) -> Image.Image:
    picture = Image.new("RGB", (52 * len(names), 84), "white")
    pen = ImageDraw.Draw(picture)
    for token, (name, probability) in enumerate(zip(names, odds, strict=True)):
        middle, top = 52 * token + 26, 64 - 48 * probability
        pen.rectangle((middle - 16, top, middle + 16, 64), _BLUE)
        write(pen, middle, top - 8, f"{probability:.2f}", 11)
        write(pen, middle, 75, name, 11)
    return picture
