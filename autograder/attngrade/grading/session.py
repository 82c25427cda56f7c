"""One notebook's process, started afresh and brought up to date whenever a cell spoils it."""

import time

from msgspec.structs import replace

from attngrade.grading.model import NotGraded
from attngrade.sandbox.messages import Remember, Reply, Request, RunCell, Setup
from attngrade.sandbox.process import CannotStart, Stopped, StudentProcess, too_slow


class Session:
    def __init__(self, setup: Setup, files: dict[str, bytes]) -> None:
        self.setup, self.files = setup, files
        self.history: list[RunCell | Remember] = []
        self.deadline = time.monotonic() + setup.limits.notebook_seconds
        self.process = self._start()

    def ask(self, request: Request) -> tuple[Reply, str | None]:
        """The reply, and the limit that the code passed or the crash that it caused, if any."""
        reply, stop, is_spoiled = self._ask(request)
        if isinstance(request, RunCell | Remember):
            self.history += _tamer(request) if is_spoiled else [request]
        if is_spoiled:
            self.restart()
        return reply, stop

    def restart(self) -> None:
        """Memory, processes and files that the last request left behind must cost nothing more."""
        self.process.close()
        self.process = self._start()
        for at, request in enumerate(self.history):
            if self._ask(request)[2]:
                self.history[at : at + 1] = _tamer(request)
                return self.restart()

    def close(self) -> None:
        self.process.close()

    def _ask(self, request: Request) -> tuple[Reply, str | None, bool]:
        limits = self.setup.limits
        if time.monotonic() > self.deadline:
            raise NotGraded(f"the whole notebook {too_slow(limits.notebook_seconds)}")
        try:
            reply = self.process.ask(request)
        except Stopped as stop:
            return Reply(), str(stop), True
        if reply.raised and reply.raised.name == "TimeLimit":
            return reply, too_slow(getattr(request, "seconds", 0)), False
        limit = limits.behind(reply.raised.name, reply.raised.message) if reply.raised else None
        return reply, limit, limit is not None

    def _start(self) -> StudentProcess:
        try:
            return StudentProcess(self.setup, self.files)
        except CannotStart as error:
            raise NotGraded(f"no process could be started for it: {error}") from error


def _tamer(request: RunCell | Remember) -> list[RunCell | Remember]:
    """What to run in place of a cell that spoils the process: its definitions, or else nothing."""
    if isinstance(request, RunCell) and request.author != "test" and not request.definitions_only:
        return [replace(request, definitions_only=True)]
    return []
