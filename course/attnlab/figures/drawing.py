"""What every figure shares: its look, and how it reaches the notebook."""

import io
from collections.abc import Callable
from typing import Any

import numpy as np
from IPython.core.getipython import get_ipython
from IPython.display import display
from matplotlib.figure import Figure
from PIL.Image import Image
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


def in_notebook() -> bool:
    return hasattr(get_ipython(), "kernel")


def publish(text: str, rich: dict[str, Any], **options: Any) -> None:
    """Show `rich`, a MIME bundle, in a notebook. Anywhere else, print `text`."""
    if in_notebook():
        display({"text/plain": text, **rich}, raw=True, **options)
    else:
        print(text)


def show(draw: Callable[[], Figure | Image], text: str, **options: Any) -> None:
    """Show a figure, which is drawn only if there is a notebook to see it in."""
    rich = {"image/png": as_png(draw())} if in_notebook() else {}
    publish(text, rich, metadata={"image/png": {"alt": text}}, **options)


def as_array(tensor: Tensor) -> np.ndarray:
    return tensor.detach().cpu().double().numpy()
