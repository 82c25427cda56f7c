"""Collecting what a cell prints and draws. Only text and PNG pictures are kept."""

import base64
import io
import sys
from typing import Any, Literal

from attngrade.sandbox.limits import MEGABYTE
from attngrade.sandbox.messages import Reply, Shown

MAX_TEXT, MAX_PICTURES, MAX_OUTPUTS = 50_000, 2 * MEGABYTE, 200  # kept for each cell


class OutputLimit(BaseException):
    """Not an `Exception`, which a loop that prints might catch."""


class Outputs:
    def __init__(self) -> None:
        self.allowed = 2**63
        self.student_files: set[str] = set()  # the names under which their cells were compiled
        self.begin()

    def begin(self, is_test: bool = False) -> Reply:
        self.reply, self.is_test = Reply(), is_test
        self.characters = self.picture_bytes = 0
        self.is_cut = False
        return self.reply

    def write(self, kind: Literal["stdout", "stderr"], text: str) -> None:
        if kind == "stderr" and self.is_test and text.strip() and not self._is_noise():
            self.reply.test_complained = True
        self._add(Shown(kind, text))

    def display(self, kind: Literal["display", "result"], data: dict[str, Any]) -> None:
        png = data.get("image/png", b"")
        png = base64.b64decode(png) if isinstance(png, str) else png
        self._add(Shown(kind, str(data.get("text/plain", "")), png))

    def _add(self, output: Shown) -> None:
        room, shown = MAX_TEXT - self.characters, self.reply.shown
        self.characters += len(output.text)
        self.picture_bytes += len(output.png)
        if self.characters > self.allowed:
            raise OutputLimit
        if output.kind == "result":  # it may be a score
            shown.append(
                Shown("result", as_text(output.text[:MAX_TEXT]), output.png[:MAX_PICTURES])
            )
            return
        if self.is_cut:
            return
        if self.picture_bytes <= MAX_PICTURES:
            output.text = as_text(output.text[:room])
            if shown and shown[-1].kind == output.kind != "display":
                shown[-1].text += output.text
            else:
                shown.append(output)
        if (
            self.characters > MAX_TEXT
            or self.picture_bytes > MAX_PICTURES
            or len(shown) > MAX_OUTPUTS
        ):
            self.is_cut = True
            shown.append(Shown("display", "... The rest of this cell's output is not kept."))

    def _is_noise(self) -> bool:
        """A warning, a progress bar, or anything written while a student's code is running."""
        frame: Any = sys._getframe()
        while frame:
            package = str(frame.f_globals.get("__name__")).partition(".")[0]
            if frame.f_code.co_filename in self.student_files or package in ("warnings", "tqdm"):
                return True
            frame = frame.f_back
        return False


class Stream(io.TextIOBase):
    encoding = "utf-8"

    def __init__(self, outputs: Outputs, kind: Literal["stdout", "stderr"]) -> None:
        self.outputs, self.kind = outputs, kind

    def write(self, text: str) -> int:
        if not isinstance(text, str):
            raise TypeError(f"write() takes str, not {type(text).__name__}")
        self.outputs.write(self.kind, text)
        return len(text)

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return 1 if self.kind == "stdout" else 2

    def close(self) -> None:
        """Later cells still print."""


def as_text(text: str) -> str:
    """Without lone surrogates, which UTF-8 cannot hold."""
    return text.encode(errors="replace").decode()
