"""One handwritten image as a Pillow picture, under attention or under a mask."""

import numpy as np
from PIL import Image, ImageDraw
from torch import Tensor

from attnlab.figures.drawing import as_array

_TINT = np.array([0.9, 0.5, 0.0])  # darker than the paper too, so it shows without colour
_BLUE = "#0072b2"


def tinted(image: Tensor, overlay: np.ndarray | None) -> np.ndarray:
    """(1, H, W) as dark ink on white, in RGB. `overlay`, (H, W) from 0 to 1, tints the paper."""
    colours = np.ones(3) * (1 - as_array(image[0]).clip(0, 1))[..., None]
    if overlay is not None:
        colours *= 1 - np.nan_to_num(overlay).clip(0, 1)[..., None] * (1 - _TINT)
    return (255 * colours).round().astype(np.uint8)


def inked(image: Tensor, scale: int, overlay: np.ndarray | None = None) -> Image.Image:
    """The same, enlarged and framed."""
    picture = Image.fromarray(tinted(image, overlay))
    picture = picture.resize(
        (scale * picture.width, scale * picture.height), Image.Resampling.NEAREST
    )
    ImageDraw.Draw(picture).rectangle((0, 0, picture.width - 1, picture.height - 1), outline="grey")
    return picture


def hatched(picture: Image.Image, mask: Tensor, cell: int) -> Image.Image:
    """The grid of `mask`, (h, w), over a picture. Its blocked cells are hatched."""
    rows, columns = mask.shape
    size = (max(picture.width, columns * cell + 1), max(picture.height, rows * cell + 1))
    page = Image.new("RGB", size, "white")
    page.paste(picture)
    pen = ImageDraw.Draw(page)
    for (row, column), blocked in np.ndenumerate(as_array(mask)):
        left, top = column * cell, row * cell
        right, bottom = left + cell, top + cell
        pen.rectangle((left, top, right, bottom), outline=_BLUE)
        for offset in range(0, cell if blocked else 0, 8):
            pen.line((left, top + offset, left + offset, top), _BLUE)
            pen.line((left + offset, bottom, right, top + offset), _BLUE)
    return page
