"""IPython without a kernel: magics and `display` work, and outputs are collected."""

import re
import subprocess
import sys
import traceback
from typing import Any, Self

from IPython.core.displayhook import DisplayHook
from IPython.core.displaypub import DisplayPublisher
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

from attngrade.sandbox.messages import Raised
from attngrade.sandbox.outputs import MAX_TEXT, Outputs, as_text

_MAY_BE_IPYTHON = re.compile(r"\A\s|^\s*(?:[%!?]|>>>|In \[)|=\s*[%!]|\?\s*$", re.M)
_INSTALLS = re.compile(
    r"\b(?:pip3?|conda|mamba|micromamba|apt|apt-get|uv)\b.*\b(?:install|update)\b"
)


class _Results(DisplayHook):
    shell: Any

    def write_output_prompt(self) -> None:
        pass

    def write_format_data(self, format_dict: Any, md_dict: Any = None) -> None:
        self.shell.outputs.display("result", format_dict)

    def finish_displayhook(self) -> None:
        self._is_active = False


class _Displays(DisplayPublisher):
    def publish(self, data: Any, *arguments: Any, **options: Any) -> None:
        self.shell.outputs.display("display", data)

    def clear_output(self, wait: bool = False) -> None:
        pass


class GradingShell(InteractiveShell):
    outputs: Outputs
    display_formatter: Any
    extension_manager: Any

    @classmethod
    def create(cls) -> Self:
        config = Config({"HistoryManager": {"enabled": False}})
        shell = cls.instance(config=config, displayhook_class=_Results, display_pub_class=_Displays)
        shell.outputs = Outputs()
        shell.display_formatter.active_types = ["text/plain", "image/png"]
        for name in ("pip", "conda", "mamba", "micromamba", "uv", "autoreload", "aimport"):
            shell.register_magic_function(lambda line: None, magic_name=name)
        shell.extension_manager.loaded.add("autoreload")  # it would search all modules each cell
        return shell

    def transform_cell(self, raw_cell: str) -> str:
        # IPython's tokenizer takes longer than most cells take to run.
        if "\n" in raw_cell and not _MAY_BE_IPYTHON.search(raw_cell):
            return raw_cell + "\n"
        return super().transform_cell(raw_cell)

    def should_run_async(self, raw_cell: str, **options: Any) -> bool:
        is_possible = "await" in raw_cell or "async" in raw_cell
        return is_possible and super().should_run_async(raw_cell, **options)

    def system(self, command: str) -> None:
        """For `!command`. IPython's own needs a terminal."""
        if _INSTALLS.search(command):
            print("Skipped: nothing can be installed while grading.")
            return
        done = subprocess.run(self.var_expand(command, depth=1), shell=True, capture_output=True)
        print((done.stdout + done.stderr).decode(errors="replace"), end="")
        self.user_ns["_exit_code"] = done.returncode

    def showtraceback(self, *arguments: Any, **options: Any) -> None:
        """The cell's result holds the error. One that a magic swallows is reported from here."""
        if error := sys.exc_info()[1]:
            self.outputs.reply.raised = describe_error(error)

    showsyntaxerror = showindentationerror = showtraceback

    def _format_exception_for_storage(self, *arguments: Any, **options: Any) -> dict[str, Any]:
        return {}  # for a history that nobody reads, it takes a tenth of a second

    def ask_exit(self) -> None:
        raise SystemExit

    def enable_gui(self, gui: Any = None) -> None:
        pass

    def init_virtualenv(self) -> None:
        pass


def describe_error(error: BaseException) -> Raised:
    summary = traceback.TracebackException.from_exception(error, limit=-20, lookup_lines=False)
    in_cells = [frame for frame in summary.stack if frame.filename.startswith("<")]
    summary.stack = traceback.StackSummary.from_list(in_cells)
    lines = list(summary.format(chain=False))
    message = "".join(summary.format_exception_only()).partition(": ")[2].strip()
    return Raised(type(error).__name__, as_text(message[:500]), as_text("".join(lines)[-MAX_TEXT:]))
