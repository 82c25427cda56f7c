"""Handwritten lines, with masks or attention drawn over them."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from torch import Tensor

from attnlab.figures.drawing import as_array, new_figure, show
from attnlab.figures.ink import tinted

_INCHES_PER_PIXEL = 0.018


def show_lines(
    images: Sequence[Tensor] | Tensor,
    titles: Sequence[str],
    masks: Tensor | None = None,
    columns: int = 1,
) -> None:
    """Images (1, H, W) to one scale. Blocked cells of `masks`, (B, h, w), are hatched."""

    def draw() -> Figure:
        figure, plots = _line_plots(images, titles, columns)
        if masks is not None:
            for plot, image, mask in zip(plots, images, masks, strict=True):
                _draw_mask(plot, image, mask)
        return figure

    show(draw, f"Handwritten lines: {'; '.join(filter(None, titles))}")


def show_reading(image: Tensor, overlays: Sequence[np.ndarray], written: Sequence[str]) -> None:
    """A line once for each step, tinted by that step's attention, (H, W) from 0 to 1."""
    titles = [f"step {step}: writes {token}" for step, token in enumerate(written, start=1)]

    def draw() -> Figure:
        figure, plots = _line_plots([image] * len(overlays), titles, min(3, len(overlays)))
        for plot, overlay in zip(plots, overlays, strict=True):
            plot.imshow(tinted(image, overlay), extent=plot.images[0].get_extent())
        return figure

    show(draw, f"Where the reader looks at each step: {'; '.join(titles)}")


def _line_plots(
    images: Sequence[Tensor] | Tensor, titles: Sequence[str], columns: int
) -> tuple[Figure, list[Axes]]:
    rows = -(-len(images) // columns)
    height, widest = images[0].shape[-2], max(image.shape[-1] for image in images)
    panel_width = max(widest * _INCHES_PER_PIXEL, 0.075 * max(map(len, titles))) + 0.15
    figure = new_figure(columns * panel_width, rows * (height * _INCHES_PER_PIXEL + 0.35))
    plots = list(figure.subplots(rows, columns, squeeze=False).flat)
    for plot in plots:
        plot.set_axis_off()
    for plot, image, title in zip(plots, images, titles, strict=False):
        width = image.shape[-1]
        plot.imshow(as_array(image[0]), "gray_r", vmin=0, vmax=1, extent=(0, width, height, 0))
        plot.add_patch(Rectangle((0, 0), width, height, fill=False, ec="0.4", clip_on=False))
        plot.set(xlim=(0, widest), ylim=(height, 0), anchor="W", autoscale_on=False)
        plot.set_title(title, fontsize=9, loc="left")
    return figure, plots[: len(images)]


def _draw_mask(plot: Axes, image: Tensor, mask: Tensor) -> None:
    height, width = image.shape[-2] / mask.shape[0], image.shape[-1] / mask.shape[1]
    for (row, column), blocked in np.ndenumerate(as_array(mask)):
        corner, hatch = (column * width, row * height), "////" if blocked else None
        plot.add_patch(Rectangle(corner, width, height, fill=False, ec="#0072b2", hatch=hatch))
