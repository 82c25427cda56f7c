"""The one widget. The browser sends the controls' values, and gets a picture back."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import traitlets
from anywidget import AnyWidget

_VIEW = "application/vnd.jupyter.widget-view+json"


class LiveFigure(AnyWidget):
    _esm = Path(__file__).with_suffix(".js").read_text(encoding="utf-8")
    _css = Path(__file__).with_suffix(".css").read_text(encoding="utf-8")

    controls = traitlets.List(traitlets.Dict()).tag(sync=True)
    still = traitlets.Unicode().tag(sync=True)  # the CSS class of the picture that this replaces

    def __init__(self, redraw: Callable[[dict[str, Any]], dict[str, str]], **traits: Any) -> None:
        super().__init__(**traits)
        self._redraw = redraw
        self.on_msg(self._answer)

    def bundle(self) -> dict[str, Any]:
        return {_VIEW: {"version_major": 2, "version_minor": 0, "model_id": self.model_id}}

    def _answer(self, _widget: object, request: dict[str, Any], _buffers: object) -> None:
        self.send({"asker": request["asker"], **self._redraw(request["values"])})
