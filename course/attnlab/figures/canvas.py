"""Text and layout for the figures that Pillow draws, where matplotlib would be too slow."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

import matplotlib
import numpy as np
from PIL import Image, ImageDraw, ImageFont


def write(
    pen: ImageDraw.ImageDraw,
    x: float,
    y: float,
    text: str,
    size: int,
    anchor: str = "mm",
    ink: str = "black",
) -> None:
    pen.text((round(x), round(y)), text, fill=ink, font=font(size), anchor=anchor)


@cache
def font(size: int) -> ImageFont.FreeTypeFont:
    path = Path(matplotlib.get_data_path(), "fonts", "ttf", "DejaVuSans.ttf")
    return ImageFont.truetype(path, size, layout_engine=ImageFont.Layout.BASIC)


def ink_on(colour: np.ndarray) -> str:
    """Black or white, whichever has the higher contrast with this RGB colour, as WCAG counts."""
    luminance = ((colour / 255 + 0.055) / 1.055) ** 2.4 @ (0.2126, 0.7152, 0.0722)
    return "black" if luminance > 0.179 else "white"


def titled(title: str, picture: Image.Image) -> Image.Image:
    width = max(picture.width, int(font(13).getlength(title)) + 1)
    page = Image.new("RGB", (width, picture.height + 20), "white")
    write(ImageDraw.Draw(page), 0, 9, title, 13, anchor="lm")
    page.paste(picture, (0, 20))
    return page


def arranged(rows: Sequence[Sequence[Image.Image]], gap: int = 10) -> Image.Image:
    """Rows of pictures on white paper, each row starting from the left."""
    heights = [max(picture.height for picture in row) + gap for row in rows]
    width = max(sum(picture.width + gap for picture in row) for row in rows)
    page = Image.new("RGB", (width + gap, sum(heights) + gap), "white")
    for index, row in enumerate(rows):
        left = gap
        for picture in row:
            page.paste(picture, (left, gap + sum(heights[:index])))
            left += picture.width + gap
    return page
