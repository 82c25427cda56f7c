"""What every figure shares: its look, and how it reaches the notebook."""

import base64
import html
import io
from collections.abc import Callable
from typing import Any

import numpy as np
from IPython.core.getipython import get_ipython
from IPython.display import display
from matplotlib.figure import Figure
from PIL.Image import Image
from PIL.Image import open as open_image
from torch import Tensor

DPI = 100


def new_figure(width: float, height: float) -> Figure:
    """Always on white, so that its black text can be read in a dark theme too."""
    return Figure(figsize=(width, height), dpi=DPI, facecolor="white", layout="constrained")


def as_png(figure: Figure | Image) -> bytes:
    content = io.BytesIO()
    if isinstance(figure, Image):
        figure.save(content, format="png")
    else:
        figure.savefig(
            content, format="png", dpi=DPI, facecolor="white", metadata={"Software": None}
        )
    return content.getvalue()


def as_picture(figure: Figure) -> Image:
    return open_image(io.BytesIO(as_png(figure))).convert("RGB")


def in_notebook() -> bool:
    return hasattr(get_ipython(), "kernel")


def publish(text: str, rich: dict[str, Any], **options: Any) -> None:
    """Show `rich`, a MIME bundle, in a notebook. Anywhere else, print `text`."""
    if in_notebook():
        display({"text/plain": text, **rich}, raw=True, **options)
    else:
        print(text)


def show(
    draw: Callable[[], Figure | Image],
    text: str,
    *,
    alt: str | None = None,
    css_class: str = "attnlab-figure",
    **options: Any,
) -> None:
    """Show a figure, which is drawn only if there is a notebook to see it in.

    `text` stands for it anywhere else, and is its alt text unless that is given.
    """
    alt = alt or text
    rich = {}
    if in_notebook():
        png = as_png(draw())
        # JupyterLab gives a bare PNG no alt text, and a PDF export takes no HTML. So send both.
        tag = f'<img class="{css_class}" alt="{html.escape(alt)}" src="{as_data_url(png)}">'
        rich = {"image/png": png, "text/html": tag}
    publish(text, rich, metadata={"image/png": {"alt": alt}}, **options)


def as_data_url(png: bytes) -> str:
    return "data:image/png;base64," + base64.b64encode(png).decode()


def as_array(tensor: Tensor) -> np.ndarray:
    return tensor.detach().cpu().double().numpy()
