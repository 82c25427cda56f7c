"""Heat maps side by side. Drawn with Pillow: matplotlib would take most of a check's time."""

from collections.abc import Sequence
from dataclasses import dataclass

import matplotlib
import numpy as np
from matplotlib.colors import Colormap
from PIL import Image, ImageDraw
from torch import Tensor

from attnlab.figures.canvas import font, ink_on, write
from attnlab.figures.drawing import as_array

_PAGE_WIDTH, _MAX_HEIGHT = 920, 300
_CELL_WIDTH, _CELL_HEIGHT = 44, 28  # where there is room
_NUMBERED_WIDTH, _NUMBERED_HEIGHT = 30, 14  # the smallest cell that holds its number
_GAP, _LINE, _KEY_WIDTH = 14, 20, 36


@dataclass
class Panel:
    title: str
    matrix: Tensor
    scale: Tensor | None = None  # the values that the colours span, if not its own
    signed: bool = False  # white at 0, for differences


@dataclass
class Axis:
    name: str = ""
    ticks: Sequence[str] | None = None  # in place of 0, 1, 2


def heatmaps(panels: list[Panel], rows: Axis, columns: Axis, title: str = "") -> Image.Image:
    tick_width = int(max(font(11).getlength(tick) for tick in rows.ticks or ["000"])) + 8
    room = (_PAGE_WIDTH - _LINE) // len(panels) - tick_width - _GAP
    grids = [_grid(panel, room) for panel in panels]
    widths = [max(grid.width, caption.width) for grid, caption in grids]
    top = _LINE * (2 if title else 1) + 6
    page = Image.new(
        "RGB",
        (
            max(_LINE + sum(tick_width + w + _GAP for w in widths), 9 * len(title)),
            top + max(grid.height for grid, _ in grids) + 2 * _LINE + 4,
        ),
        "white",
    )
    pen = ImageDraw.Draw(page)
    write(pen, page.width / 2, _LINE / 2 + 2, title, 14)
    left = _LINE + tick_width
    for panel, (grid, caption), width in zip(panels, grids, widths, strict=True):
        page.paste(grid, (left, top))
        page.paste(caption, (left, top - _LINE))
        bottom = top + grid.height
        for y, tick in _ticks(rows, panel.matrix.shape[0], grid.height, spacing=14):
            write(pen, left - 4, top + y, tick, 11, anchor="rm")
        for x, tick in _ticks(columns, panel.matrix.shape[1], grid.width, spacing=24):
            write(pen, left + x, bottom + _LINE / 2, tick, 11)
        if panel.matrix.shape == panels[0].matrix.shape:
            write(pen, left + grid.width / 2, bottom + 1.4 * _LINE, columns.name, 12)
        left += width + _GAP + tick_width
    side = Image.new("RGB", (page.height, _LINE), "white")
    middle = page.height - top - grids[0][0].height / 2
    write(ImageDraw.Draw(side), middle, _LINE / 2, rows.name, 12)
    page.paste(side.rotate(90, expand=True))
    return page


def _grid(panel: Panel, room: int) -> tuple[Image.Image, Image.Image]:
    """The coloured cells, with NaN in grey, and a caption with a key if they hold no numbers."""
    values = as_array(panel.matrix)
    span = as_array(panel.matrix if panel.scale is None else panel.scale)
    span = np.append(span[np.isfinite(span)], 0)
    high = np.abs(span).max() if panel.signed else span.max()
    low = -high if panel.signed else span.min()
    colours = matplotlib.colormaps["PuOr_r" if panel.signed else "cividis"]
    shares = (values - low) / (high - low) if high > low else values + 0.5 * panel.signed
    pixels = colours.with_extremes(bad="0.75")(shares, bytes=True)[..., :3]
    rows, columns = values.shape
    width = max(1, min(_CELL_WIDTH, room // columns))
    height = max(1, min(_CELL_HEIGHT, _MAX_HEIGHT // rows, width if rows > 8 else _CELL_HEIGHT))
    if rows > 12:
        width = height
    grid = Image.fromarray(pixels).resize(
        (columns * width, rows * height), Image.Resampling.NEAREST
    )
    pen = ImageDraw.Draw(grid)
    pen.rectangle((0, 0, grid.width - 1, grid.height - 1), outline="grey")
    if width < _NUMBERED_WIDTH or height < _NUMBERED_HEIGHT or values.size > 150:
        return grid, _caption(f"{panel.title}:  {low:.3g}", colours, f"{high:.3g}")
    for (row, column), value in np.ndenumerate(values):
        write(
            pen,
            (column + 0.5) * width,
            (row + 0.5) * height,
            _number(value, high - low),
            10,
            ink=ink_on(pixels[row, column]),
        )
    return grid, _caption(panel.title)


def _caption(before: str, key: Colormap | None = None, after: str = "") -> Image.Image:
    start = int(font(13).getlength(before)) + 4
    end = start + (_KEY_WIDTH + 4 if key else 0)
    caption = Image.new("RGB", (end + int(font(13).getlength(after)), _LINE), "white")
    pen = ImageDraw.Draw(caption)
    write(pen, 0, _LINE / 2, before, 13, anchor="lm")
    if key:
        ramp = key(np.linspace(0, 1, _KEY_WIDTH)[None].repeat(10, axis=0), bytes=True)
        caption.paste(Image.fromarray(ramp), (start, 5))
        write(pen, end, _LINE / 2, after, 13, anchor="lm")
    return caption


def _ticks(axis: Axis, count: int, length: int, spacing: int) -> list[tuple[float, str]]:
    cell = length / count
    if axis.ticks:
        return [((i + 0.5) * cell, tick) for i, tick in enumerate(axis.ticks)]
    step = next(step for step in (1, 2, 5, 10, 20, 50) if step * cell >= spacing)
    return [((i + 0.5) * cell, str(i)) for i in range(0, count, step)]


def _number(value: float, span: float) -> str:
    if value == 0:
        return "0"
    if abs(value) < min(0.01, 0.005 * span):
        return "≈0"
    if 0.01 <= abs(value) < 1000:
        return f"{value:.2f}".rstrip("0").rstrip(".") if abs(value) < 10 else f"{value:.0f}"
    return f"{value:.0e}".replace("e-0", "e-").replace("e+0", "e")
