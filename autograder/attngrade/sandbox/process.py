"""A student's process, as the grader sees it. Nothing that it says is trusted."""

import threading
import time
from contextlib import suppress
from typing import TypeVar

from msgspec import MsgspecError, msgpack

from attngrade.sandbox import launcher, messages
from attngrade.sandbox.messages import Reply, Request, Setup, Start

T = TypeVar("T")
_START_SECONDS = 300  # the server may still be importing torch, from a slow disk
_GRACE_SECONDS = 2  # for an interrupted cell to stop by itself


class CannotStart(Exception):
    """No code of the student's has run, so this is never their fault."""


class Stopped(Exception):
    """The process is gone. The message ends a sentence about the code that was running."""


def too_slow(seconds: float) -> str:
    return f"ran for more than {seconds:g} s"


class StudentProcess:
    def __init__(self, setup: Setup, files: dict[str, bytes]) -> None:
        self.limits = setup.limits
        self.connection = launcher.connect(setup)
        self.deadline, self.is_late = time.monotonic() + _START_SECONDS, False
        self.closed = threading.Event()
        self.watch = threading.Thread(target=self._watch, daemon=True)
        self.watch.start()
        try:
            trouble = self._exchange(Start(setup.limits, files), str)
        except (OSError, EOFError):
            trouble = self.connection.why_ended() or "Python did not start"
        if trouble:
            self.close()
            raise CannotStart(trouble)

    def ask(self, request: Request) -> Reply:
        seconds = getattr(request, "seconds", self.limits.exercise_seconds)
        self.deadline = time.monotonic() + seconds + _GRACE_SECONDS
        try:
            return self._exchange(request, Reply)
        except (OSError, EOFError) as error:
            if self.is_late:
                raise Stopped(too_slow(seconds)) from error
            if self.connection.why_ended() == "memory":
                raise Stopped(self.limits.behind("MemoryError", "")) from error
            raise Stopped("crashed or ended Python") from error
        except (ValueError, MsgspecError) as error:
            raise Stopped("interfered with its messages to the grader") from error
        finally:
            self.deadline = float("inf")

    def close(self) -> None:
        self.closed.set()
        self.watch.join()
        self.connection.end()
        for pipe in (self.connection.requests, self.connection.replies):
            with suppress(OSError):
                pipe.close()
        self.connection.release()

    def _exchange(self, request: Request, reply_type: type[T]) -> T:
        with suppress(BrokenPipeError):  # it may have said why before it went
            messages.send(self.connection.requests, msgpack.encode(request))
        content = messages.receive(self.connection.replies, messages.MAX_REPLY)
        return msgpack.decode(content, type=reply_type)

    def _watch(self) -> None:
        """Ending the process also ends any read or write that is waiting for it."""
        while not self.closed.wait(0.2):
            if time.monotonic() > self.deadline:
                self.is_late = True
                self.connection.end()
