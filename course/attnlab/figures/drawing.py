"""What every figure shares: its look, and how it reaches the notebook."""

import io
from collections.abc import Callable
from typing import Any, Literal

import numpy as np
from IPython.core.getipython import get_ipython
from IPython.display import display
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from torch import Tensor

DPI = 100


def new_figure(
    width: float, height: float, layout: Literal["constrained", "none"] = "constrained"
) -> Figure:
    """Always on white, so that its black text can be read in a dark theme too."""
    return Figure(figsize=(width, height), dpi=DPI, facecolor="white", layout=layout)


def as_png(figure: Figure) -> bytes:
    content = io.BytesIO()
    figure.savefig(content, format="png", dpi=DPI, facecolor="white", metadata={"Software": None})
    return content.getvalue()


def in_notebook() -> bool:
    return hasattr(get_ipython(), "kernel")


def publish(text: str, rich: dict[str, Any], **options: Any) -> None:
    """Show `rich`, a MIME bundle, in a notebook. Anywhere else, print `text`."""
    if in_notebook():
        display({"text/plain": text, **rich}, raw=True, **options)
    else:
        print(text)


def show(draw: Callable[[], Figure], text: str, **options: Any) -> None:
    """Show a figure, which is drawn only if there is a notebook to see it in."""
    rich = {"image/png": as_png(draw())} if in_notebook() else {}
    publish(text, rich, metadata={"image/png": {"alt": text}}, **options)


def as_array(tensor: Tensor) -> np.ndarray:
    return tensor.detach().cpu().double().numpy()


def draw_grid(
    plot: Axes,
    matrix: Tensor,
    title: str,
    *,
    scale: Tensor | None = None,
    signed: bool = False,
    max_numbered: int = 8,
) -> None:
    """A heat map over the range of `scale`, with its numbers where they fit. NaN is grey."""
    values = as_array(matrix)
    span = as_array(matrix if scale is None else scale)
    span = np.append(span[np.isfinite(span)], 0)
    high = np.abs(span).max() if signed else span.max()
    low = -high if signed else span.min()
    if low == high:
        low, high = (-1, 1) if signed else (0, 1)
    colours = colormaps["PuOr_r" if signed else "cividis"].with_extremes(bad="0.75")
    plot.imshow(values, cmap=colours, vmin=low, vmax=high, aspect="auto", interpolation="nearest")
    rows, columns = values.shape
    plot.set_yticks(_ticks(rows))
    plot.set_xticks(_ticks(columns))
    plot.tick_params(length=0, labelsize=8)
    labelled = max(rows, columns) <= max_numbered
    # A given `y` spares matplotlib from measuring everything else to place the title.
    plot.set_title(title if labelled else f"{title} ({low:.2g} to {high:.2g})", fontsize=10, y=1)
    if not labelled:
        return
    for (row, column), value in np.ndenumerate(values):
        shade = colours((value - low) / (high - low))
        ink = "black" if np.dot(shade[:3], (0.3, 0.6, 0.1)) > 0.5 else "white"
        plot.text(column, row, _number(value), ha="center", va="center", color=ink, fontsize=7)


def _ticks(size: int) -> range:
    step = next(step for step in (1, 2, 5, 10, 20, 50, size) if size <= 10 * step)
    return range(0, size, step)


def _number(value: float) -> str:
    if value == 0:
        return "0"
    if 0.01 <= abs(value) < 1000:
        return f"{value:.2f}".rstrip("0").rstrip(".") if abs(value) < 10 else f"{value:.0f}"
    return f"{value:.0e}".replace("e-0", "e-").replace("e+0", "e")
