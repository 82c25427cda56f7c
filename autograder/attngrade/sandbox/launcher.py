"""The grader's side: starting the fork server, and getting students' processes from it."""

import os
import site
import socket
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import psutil
from msgspec import msgpack

from attngrade.sandbox.messages import Setup

# Where Python, its libraries and the GPU are. Nothing else of the environment is passed on.
_PASSED_ON = ("PYTHONPATH", "PYTHONHOME", "LD_LIBRARY_PATH", "CUDA_VISIBLE_DEVICES", "SYSTEMROOT")


@dataclass
class Connection:
    requests: BinaryIO
    replies: BinaryIO
    end: Callable[[], None]  # the process and all that it started; any thread may call it
    why_ended: Callable[[], str]
    release: Callable[[], None]


class ForkServer:
    def __init__(self) -> None:
        self.view: tuple[tuple[str, ...], ...] | None = None
        self.control, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with theirs:
            self.process = _python("server", "/scratch", stdin=theirs, stderr=subprocess.PIPE)
        assert self.process.stderr is not None
        self.errors = self.process.stderr
        os.set_blocking(self.errors.fileno(), False)

    def connect(self, setup: Setup) -> Connection:
        (their_requests, requests), (replies, their_replies) = os.pipe(), os.pipe()
        lifeline, their_lifeline = socket.socketpair()
        theirs = [their_requests, their_replies, their_lifeline.detach()]
        with suppress(OSError):  # if the server has gone, the first request fails and says why
            socket.send_fds(self.control, [msgpack.encode(setup)], theirs)
        for descriptor in theirs:
            os.close(descriptor)

        def end() -> None:
            with suppress(OSError):
                lifeline.shutdown(socket.SHUT_WR)

        def why_ended() -> str:
            with suppress(OSError):
                if cause := lifeline.recv(6, socket.MSG_DONTWAIT):
                    return cause.decode()
            return (self.errors.read() or b"").decode(errors="replace").strip().rpartition("\n")[2]

        pipes = os.fdopen(requests, "wb"), os.fdopen(replies, "rb")
        return Connection(*pipes, end, why_ended, lifeline.close)

    def stop(self) -> None:
        self.control.close()
        self.process.kill()
        self.process.wait()
        self.errors.close()


_server: ForkServer | None = None  # one for each process, and shared with that process's forks
_lock = threading.Lock()


def cannot_confine(reason: str) -> str:
    return (
        f"Students' code cannot be confined here: {reason}. That needs Linux 5.14 or newer, or WSL "
        "2, with user namespaces allowed. Nothing was graded. To grade anyway, pass --unconfined: "
        "students' code can then read, change and send whatever you can."
    )


def start_server() -> ForkServer:
    """Returns at once, so that it can import torch while the caller does other things."""
    global _server
    _server = _server or ForkServer()
    return _server


def stop_server() -> None:
    global _server
    if _server:
        _server.stop()
    _server = None


def connect(setup: Setup) -> Connection:
    if not setup.confined:
        return _unconfined()
    with _lock:
        view = setup.hidden, setup.limits.readable
        # A cluster's worker outlives a class. In a fork, `pid_exists` works and `poll` does not.
        if _server and _server.view and (_server.view != view or _has_ended(_server.process.pid)):
            stop_server()
        server = start_server()
        server.view = view
        return server.connect(setup)


def _has_ended(pid: int) -> bool:
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def _unconfined() -> Connection:
    """A new interpreter in a temporary folder, with a time limit and no other."""
    folder = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    process = _python("runner", folder.name, cwd=folder.name, **pipes)
    assert process.stdin is not None and process.stdout is not None
    parent = psutil.Process(process.pid)

    def end() -> None:
        with suppress(psutil.Error):
            for each in [*parent.children(recursive=True), parent]:
                with suppress(psutil.Error):
                    each.kill()

    def release() -> None:
        process.wait()
        folder.cleanup()

    return Connection(process.stdin, process.stdout, end, lambda: "", release)  # type: ignore[arg-type]


def _python(module: str, scratch: str, **options: object) -> "subprocess.Popen[bytes]":
    environment = {name: os.environ[name] for name in _PASSED_ON if name in os.environ}
    environment |= dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")
    environment |= {name: value for name, value in os.environ.items() if "OPENBLAS_C" in name}
    environment |= {
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), "/usr/local/bin", os.defpath]),
        "PYTHONUSERBASE": site.getuserbase(),
        "PYTHONHASHSEED": "0",
        "LANG": "C.UTF-8",
        "USER": "student",
        "IPYTHONDIR": str(Path(scratch, "ipython")),
        "MPLBACKEND": "module://matplotlib_inline.backend_inline",
        "NBGRADER_EXECUTION": "autograde",
    }
    command = [sys.executable, "-P", "-m", f"attngrade.sandbox.{module}"]
    options = {"stdout": subprocess.DEVNULL, "cwd": "/"} | options
    return subprocess.Popen(command, env=environment, start_new_session=True, **options)  # type: ignore[call-overload]
