"""The fork server: it imports torch once, and forks a confined process for each notebook.

It is started with the grader's socket as its standard input. It is never sent a notebook, an
answer or an expected value: each fork talks to the grader over pipes of its own.
"""

import gc
import os
import select
import signal
import socket
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

import psutil
from msgspec import msgpack

from attngrade.sandbox import linux
from attngrade.sandbox.confinement import confine_student, enter_server_namespaces
from attngrade.sandbox.limits import MEGABYTE
from attngrade.sandbox.messages import Setup, send
from attngrade.sandbox.view import SCRATCH, enter_view, gpu_devices

_SECONDS_BETWEEN_WEIGHINGS = 0.2


class Server:
    def __init__(self) -> None:
        from attngrade.sandbox import preload, runner  # slow, so only once the namespaces work

        self.preload, self.serve_student = preload, runner.serve
        self.control = socket.socket(fileno=0)
        self.own_pids = os.open("/proc/self/ns/pid", os.O_RDONLY)
        self.is_in_view = False
        self.keepers: dict[int, tuple[int, int]] = {}  # each one's lifeline, and bytes allowed
        preload.warm_up(may_use_autograd=not gpu_devices())

    def serve(self) -> None:
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # so that no child has to be waited for
        weighed = time.monotonic()
        while True:
            if select.select([self.control], [], [], _SECONDS_BETWEEN_WEIGHINGS)[0]:
                message, descriptors, _, _ = socket.recv_fds(self.control, 2**16, 3)
                if not message:
                    return
                self._fork(msgpack.decode(message, type=Setup), *descriptors)
            if self.keepers and time.monotonic() - weighed > _SECONDS_BETWEEN_WEIGHINGS:
                self._end_the_overweight()
                weighed = time.monotonic()

    def _fork(self, setup: Setup, requests: int, replies: int, lifeline: int) -> None:
        if not self.is_in_view:
            enter_view(setup)
            linux.mount_new("tmpfs", SCRATCH, "size=16m")
            self.shell = self.preload.new_shell()
            self.is_in_view = True
        self.preload.import_modules(setup.modules)
        gc.freeze()  # or a collection in the fork would copy every page that holds an object
        for descriptor in (requests, replies, lifeline):
            os.set_inheritable(descriptor, False)
        linux.unshare(linux.NEW_PIDS)
        # The namespace's first process ends when the grader lets go of the lifeline, and Linux
        # then ends all the others. Nothing inside can signal it.
        stdin = [(os.POSIX_SPAWN_DUP2, lifeline, 0)]
        keeper = os.posix_spawnp("cat", ["cat"], {}, file_actions=stdin)
        if os.fork() == 0:
            self._be_the_student(setup, requests, replies)
        linux.return_to_pid_namespace(self.own_pids)
        os.close(requests)
        os.close(replies)
        self.keepers[keeper] = lifeline, setup.limits.memory_mb * MEGABYTE

    def _be_the_student(self, setup: Setup, requests: int, replies: int) -> NoReturn:
        try:
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            self.control.detach()
            first, last = sorted((requests, replies))
            for low, high in ((2, first), (first, last), (last, os.sysconf("SC_OPEN_MAX"))):
                os.closerange(low + 1, high)
            try:
                confine_student(setup.limits)
            except OSError as error:
                send(os.fdopen(replies, "wb"), msgpack.encode(str(error)))
            else:
                self.serve_student(self.shell, requests, replies)
        finally:
            os._exit(0)

    def _end_the_overweight(self) -> None:
        """Each process has a memory limit. This one is on all of a student's processes together."""
        families: dict[str, list[psutil.Process]] = {}
        namespaces = {}
        for pid in psutil.pids():
            with suppress(OSError, psutil.Error):
                namespaces[pid] = str(Path(f"/proc/{pid}/ns/pid").readlink())
                families.setdefault(namespaces[pid], []).append(psutil.Process(pid))
        inherited = psutil.Process().memory_info().rss
        for keeper, (lifeline, allowed) in list(self.keepers.items()):
            if keeper not in namespaces:
                os.close(self.keepers.pop(keeper)[0])
            elif _weighs_more(families.get(namespaces[keeper], []), inherited + allowed):
                with suppress(OSError):
                    os.write(lifeline, b"memory")
                    os.kill(keeper, signal.SIGKILL)


def _weighs_more(family: list[psutil.Process], allowed: int) -> bool:
    resident = proportional = 0
    for process in family:
        with suppress(psutil.Error):
            resident += process.memory_info().rss
    # The proportional size counts a shared page once, and is slow to read.
    for process in family if resident > allowed else []:
        with suppress(psutil.Error):
            proportional += process.memory_full_info().pss
    return proportional > allowed


if __name__ == "__main__":
    gc.set_threshold(50_000)  # importing torch and building modules make few cycles to collect
    try:
        enter_server_namespaces()
        Server().serve()
    except OSError as error:
        print(error, file=sys.stderr, flush=True)
    os._exit(0)
