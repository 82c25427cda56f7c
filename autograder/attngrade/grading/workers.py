"""Where jobs run: in processes on this machine, or on a Dask cluster."""

import multiprocessing
import os
import signal
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import contextmanager

from attnlab.errors import UserError

Workers = tuple[Executor, Callable[[], int]]  # and how many jobs they can run at this moment


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


@contextmanager
def local_workers(count: int) -> Iterator[Workers]:
    """On Linux they are forks of this process, so they have its imports and its fork server."""
    if sys.platform != "linux":
        with ThreadPoolExecutor(count) as threads:
            yield threads, lambda: count
        return
    forks = multiprocessing.get_context("fork")
    with ProcessPoolExecutor(count, forks, _follow_the_grader, (os.getpid(),)) as pool:
        try:
            pool.submit(int).result()  # forks them all now, before this process has any thread
            yield pool, lambda: count
        except BaseException:
            for worker in multiprocessing.active_children():
                worker.kill()
            raise


def _follow_the_grader(grader: int) -> None:
    from attngrade.sandbox.linux import die_with_parent

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    die_with_parent()
    if os.getppid() != grader:
        os._exit(0)


@contextmanager
def cluster_workers(address: str) -> Iterator[Workers]:
    try:
        from distributed import Client
    except ImportError as error:
        raise UserError(
            "--scheduler needs Dask. In the checkout, run `pip install '.[cluster]'`."
        ) from error
    try:
        client = Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise UserError(f"No Dask scheduler answers at {address}: {error}") from error
    with client:
        if not client.nthreads():
            print(f"Waiting for a worker to join {address}.", file=sys.stderr)
        yield client.get_executor(pure=False), lambda: max(1, sum(client.nthreads().values()))
