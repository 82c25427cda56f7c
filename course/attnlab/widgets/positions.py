"""Moving a position, to see its encoding and how alike the other positions' are."""

from collections.abc import Callable

import numpy as np
import torch
from matplotlib.axes import Axes
from torch import Tensor

from attnlab.figures.canvas import arranged
from attnlab.figures.drawing import as_array, new_figure
from attnlab.figures.heatmaps import Axis, Panel, heatmaps
from attnlab.widgets.base import View, explore
from attnlab.widgets.controls import Choice, Slider

_POSITIONS, _DIMS, _CLOCKS = 100, (8, 16, 64), 8
_BLUE, _ORANGE = "#0072b2", "#d55e00"


def explore_positions(sinusoidal_encoding: Callable[[Tensor, int], Tensor]) -> None:
    tables = {dim: as_array(sinusoidal_encoding(torch.arange(_POSITIONS), dim)) for dim in _DIMS}

    def view(position: int, dim: int) -> View:
        vector, products = tables[dim][position], tables[dim] @ tables[dim][position]
        figure = new_figure(8, 4.2)
        figure.set_layout_engine("none")  # which would double the time of a redraw
        _clocks(figure.add_axes((0.08, 0.74, 0.9, 0.25)), vector)

        channels = figure.add_axes((0.08, 0.12, 0.4, 0.52))
        channels.vlines(range(dim), 0, vector, color="0.6", linewidth=1)
        channels.plot(range(0, dim, 2), vector[0::2], "o", ms=4, color=_BLUE)
        channels.plot(range(1, dim, 2), vector[1::2], "x", ms=5, color=_ORANGE)
        channels.set(xlabel="channel (● even, ✕ odd)", ylim=(-1.1, 1.1), yticks=[-1, 0, 1])
        channels.set_title(f"the encoding of position {position}", fontsize=10, y=1)

        others = figure.add_axes((0.57, 0.12, 0.41, 0.52))
        others.plot(products, color=_BLUE)
        others.axvline(position, color="black", linestyle=":")
        others.set(xlabel="other position", ylim=(min(0, products.min()), 0.55 * dim))
        others.set_title("its dot product with each position", fontsize=10, y=1)

        near, far = position + (1 if position + 1 < _POSITIONS else -1), products.argmin()
        return View(
            figure,
            f"Position {position} has a dot product of {products[position]:.1f} with itself, "
            f"{products[near]:.1f} with position {near}, and the lowest, {products[far]:.1f}, "
            f"with position {far}.",
        )

    explore(
        "One position's encoding as clocks and as channels, and its dot products with the others.",
        view,
        position=Slider("position", 0, _POSITIONS - 1, 20),
        dim=Choice("dim", _DIMS, 64),
    )


def explore_places(encoding: Tensor) -> None:
    """`encoding` is (H, W, dim)."""
    places = encoding.detach().clone()
    height, width, dim = places.shape

    def view(row: int, column: int) -> View:
        products = places @ places[row, column]
        vector = places[row, column].reshape(2, -1)
        halves = Panel(f"the encoding of ({row}, {column})", vector, scale=places)
        alike = Panel("its dot product with each cell", products)
        picture = arranged(
            [
                [
                    heatmaps(
                        [halves], Axis("half", ["first", "second"]), Axis("channel of the half")
                    )
                ],
                [heatmaps([alike], Axis("row"), Axis("column"))],
            ],
            gap=0,
        )
        return View(
            picture,
            f"The dot products of cell ({row}, {column}) average {products[row].mean():.1f} along "
            f"its row, {products[:, column].mean():.1f} along its column, and "
            f"{products.mean():.1f} over the whole grid.",
        )

    explore(
        f"The {dim} channels of one cell of a grid, and its dot products with the other cells.",
        view,
        row=Slider("row", 0, height - 1, height // 3),
        column=Slider("column", 0, width - 1, 2 * width // 3),
    )


def _clocks(plot: Axes, vector: np.ndarray) -> None:
    """Some pairs of channels, from the fastest to the slowest, each as a clock's hand."""
    pairs = vector.reshape(-1, 2)
    turn = np.linspace(0, 2 * np.pi, 40)
    for place, k in enumerate(range(0, len(pairs), max(1, len(pairs) // _CLOCKS))):
        centre = 3 * place
        plot.plot(centre + np.sin(turn), np.cos(turn), color="0.4", linewidth=1)
        plot.plot([centre, centre + pairs[k, 0]], [0, pairs[k, 1]], color=_BLUE, linewidth=2)
        plot.text(centre, -1.7, f"k = {k}", ha="center", fontsize=9)
    plot.set(xlim=(-1.5, 3 * _CLOCKS - 1.5), ylim=(-1.9, 1.2), aspect="equal")
    plot.set_axis_off()
