"""Stepping through a reading, to see where each head of the cross-attention looks."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from PIL.Image import Image
from torch import Tensor, nn

from attnlab.figures.canvas import arranged, titled
from attnlab.figures.ink import inked
from attnlab.widgets.base import View, explore
from attnlab.widgets.controls import Choice, Slider

_MEAN = "mean"
_RECALLED = 10  # how many of the earlier tokens are named
_LARGEST = (640, 380)  # the width and the height of the main picture


@contextmanager
def weights_by_head(attention: Any) -> Iterator[list[Tensor]]:
    """Collects the weights (B, heads, Lq, Lk) of each call of an `nn.MultiheadAttention`."""
    calls: list[Tensor] = []

    def record(_module: nn.Module, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        apart = kwargs | {"need_weights": True, "average_attn_weights": False}
        calls.append(attention.forward(*args, **apart)[1])

    with attention.register_forward_pre_hook(record, with_kwargs=True):
        yield calls


def explore_reading(
    image: Tensor,
    written: Sequence[str],
    weights: Tensor,
    overlay: Callable[[Tensor], np.ndarray],
) -> None:
    """
    image:   (1, H, W), a line or a page
    written: the name of the token that each step wrote
    weights: (heads, steps, Li)
    overlay: turns one step's weights, (Li,), into a picture (H, W) from 0 to 1
    """
    if weights.dim() != 3 or weights.shape[1] != len(written):
        raise ValueError(
            f"The weights should be (heads, {len(written)} steps, cells of the memory), "
            f"and are {tuple(weights.shape)}."
        )
    image, written, weights = image.clone(), list(written), weights.detach()
    heads: dict[str | int, Tensor] = {_MEAN: weights.mean(dim=0)}
    heads.update(enumerate(weights))
    overlays = {head: [overlay(row) for row in rows] for head, rows in heads.items()}
    _, height, width = image.shape
    scale = max(1, min(_LARGEST[0] // width, _LARGEST[1] // height, 6))

    def view(step: int, head: str | int) -> View:
        def panel(shown: str | int, size: int) -> Image:
            title = f"{_name(shown)}: top weight {heads[shown][step - 1].max():.2f}"
            return titled(title, inked(image, size, overlays[shown][step - 1]))

        small = [panel(each, max(1, scale // 2)) for each in range(len(weights))]
        across = max(1, (_LARGEST[0] + 40) // small[0].width)
        rows = [small[i : i + across] for i in range(0, len(small), across)]
        *earlier, token = written[:step]
        if len(earlier) > _RECALLED:
            earlier = ["...", *earlier[-_RECALLED:]]
        story = f"Step {step} writes {token}" + (
            f", after {' '.join(earlier)}." if earlier else "."
        )
        y, x = np.unravel_index(overlays[head][step - 1].argmax(), (height, width))
        return View(
            arranged([[titled(story, panel(head, scale))], *rows]),
            f"{story} The {_name(head) if head == _MEAN else f'weight of head {head}'} peaks "
            f"{x / width:.0%} of the way across the image, and {y / height:.0%} of the way down.",
        )

    explore(
        "Handwriting, tinted where the reader looks: one large view, and a small one of each head.",
        view,
        step=Slider("step", 1, len(written), 1),
        head=Choice("head", list(heads), _MEAN),
    )


def _name(head: str | int) -> str:
    return "mean of the heads" if head == _MEAN else f"head {head}"
