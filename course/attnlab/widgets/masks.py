"""Changing the widths of a batch's lines, to see what the student's masks make of them."""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor

from attnlab.digits import DIGIT_SIZE, line_of
from attnlab.figures.canvas import arranged, titled
from attnlab.figures.heatmaps import Axis, Panel, heatmaps
from attnlab.figures.ink import hatched, inked
from attnlab.widgets.base import View, explore
from attnlab.widgets.controls import Choice, Slider
from attnlab.widgets.snapshot import snapshot

_TEXTS = ("31415", "92653", "58979")
_SCALE = 2


def explore_masks(
    pad_lines: Callable[[list[Tensor]], tuple[Tensor, Tensor]],
    padding_mask: Callable[[Tensor, int], Tensor],
    image_padding_mask: Callable[[Tensor, Tensor, int], Tensor],
    causal_mask: Callable[[int], Tensor],
) -> None:
    pad_lines, padding_mask = snapshot(pad_lines), snapshot(padding_mask)
    image_padding_mask, causal_mask = snapshot(image_padding_mask), snapshot(causal_mask)
    lines = [line_of(text) for text in _TEXTS]

    def view(factor: int, **chosen: int) -> View:
        cuts = [chosen[f"width_{i}"] for i in range(len(lines))]
        batch, widths = pad_lines([line[..., :cut] for line, cut in zip(lines, cuts, strict=True)])
        cells = image_padding_mask(F.max_pool2d(batch, factor, ceil_mode=True), widths, factor)
        # A token for each digit that shows, and the start and end tokens.
        lengths = [len(range(0, cut, DIGIT_SIZE)) + 2 for cut in cuts]
        padding = padding_mask(torch.tensor(lengths), max(lengths))
        both = causal_mask(max(lengths)).bool() | padding[0].bool()

        pictures = [
            titled(
                f"line {i}: {cut} pixels, {length} tokens",
                hatched(inked(_greyed(batch[i], cut), _SCALE), cells[i], factor * _SCALE),
            )
            for i, (cut, length) in enumerate(zip(cuts, lengths, strict=True))
        ]
        left = titled(
            "image_padding_mask: hatched is blocked, grey is padding",
            arranged([[p] for p in pictures]),
        )
        tokens = Panel("padding_mask: 1 is blocked", padding)
        combined = Panel("causal_mask | line 0's padding", both)
        right = [
            [heatmaps([tokens], Axis("line"), Axis("position"))],
            [heatmaps([combined], Axis("position that looks"), Axis("position looked at"))],
        ]
        return View(
            arranged([[left, arranged(right, gap=0)]]),
            f"The batch is {batch.shape[-1]} pixels wide. Blocked in each line: "
            f"{_counts(cells[:, 0])} of {cells.shape[-1]} feature columns, "
            f"and {_counts(padding)} of {padding.shape[-1]} tokens.",
        )

    explore(
        "Three lines in one batch, with their image masks, token masks and causal mask.",
        view,
        **{
            f"width_{i}": Slider(f"width of line {i}", 4, lines[i].shape[-1], first, step=4)
            for i, first in enumerate((88, 160, 32))
        },
        factor=Choice("factor", [8, 16, 32], 16),
    )


def _greyed(image: Tensor, width: int) -> Tensor:
    """Shows where the line ends, which blank padding does not."""
    return image + 0.2 * (torch.arange(image.shape[-1]) >= width)


def _counts(mask: Tensor) -> str:
    return ", ".join(str(count) for count in mask.bool().sum(dim=1).tolist())
