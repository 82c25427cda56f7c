"""What every interactive figure shares: its still picture, its alt text and its controls."""

import uuid
from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Any

import torch
from matplotlib.figure import Figure
from PIL.Image import Image

from attnlab.figures.drawing import as_data_url, as_png, in_notebook, publish, show
from attnlab.widgets.controls import Control


@dataclass
class View:
    """A figure at one setting of its controls. The caption says in words what it shows there."""

    picture: Figure | Image
    caption: str


def explore(description: str, view: Callable[..., View], /, **controls: Control) -> None:
    """Show a figure that is redrawn whenever a control moves.

    `view` is given each control's value under that control's name. What it draws for the first
    values is the still picture. The alt text is `description`, followed by the view's caption.
    """
    Explorer(description, view, controls).show()


@dataclass
class Explorer:
    description: str
    view: Callable[..., View]
    controls: dict[str, Control]

    def show(self) -> None:
        first = self._draw({name: control.value for name, control in self.controls.items()})
        # An output of its own, which the widget hides once it runs. As a fallback in the widget's
        # output, it would give way to an error whenever JupyterLab reopened the notebook.
        still = f"attnlab-still-{uuid.uuid4().hex}"
        show(lambda: first.picture, self._alt(first), css_class=still)
        if in_notebook():
            self._show_widget(still)

    def redraw(self, values: dict[str, Any]) -> dict[str, str]:
        """What the browser shows for these values."""
        try:
            view = self._draw(values)
            picture = as_data_url(as_png(view.picture))
        except Exception as error:  # from a student's answer, and no cell is running to show it
            return {"caption": f"This setting raised {type(error).__name__}: {error}"}
        return {"picture": picture, "alt": self._alt(view), "caption": view.caption}

    def _draw(self, values: dict[str, Any]) -> View:
        with torch.no_grad():
            return self.view(**values)

    def _alt(self, view: View) -> str:
        return f"{self.description} {view.caption}"

    def _show_widget(self, still: str) -> None:
        try:
            from attnlab.widgets.live import LiveFigure  # slow to import, so not before now
        except ImportError:
            print("This is a still picture. To move it, install anywidget and restart JupyterLab.")
            return
        controls = [
            {"name": name, "kind": type(control).__name__, **asdict(control)}
            for name, control in self.controls.items()
        ]
        widget = LiveFigure(self.redraw, controls=controls, still=still)
        publish("This is a still picture. To move it, run the cell in JupyterLab.", widget.bundle())
