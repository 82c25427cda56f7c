"""Linux namespaces and resource limits: one set for the fork server, and one for each student."""

import os
import resource
import sys
from pathlib import Path

import psutil

from attngrade.sandbox import linux
from attngrade.sandbox.limits import MEGABYTE, Limits
from attngrade.sandbox.view import SCRATCH, mount_scratch

_NOBODY = 65534


def enter_server_namespaces() -> None:
    """Returns in a child, which is the first process of its namespace. All others end with it."""
    is_root = os.geteuid() == 0
    maps = {kind: _identity_map(kind, is_root) for kind in ("uid", "gid")}
    server, (wait, go) = os.getpid(), os.pipe()
    # Only a process that stays outside may map more than one user, which root needs.
    if (mapper := os.fork()) == 0:
        os.close(go)
        if os.read(wait, 1):
            may_set_groups = is_root and Path("/proc/self/setgroups").read_text() == "allow\n"
            _write_maps(server, maps, deny_groups=not may_set_groups)
        os._exit(0)
    linux.unshare(linux.NEW_USERS | linux.NEW_MOUNTS | linux.NEW_PIDS)
    os.write(go, b"go")
    if os.waitpid(mapper, 0)[1]:
        raise OSError("the user ids of a new namespace could not be set")
    if child := os.fork():
        os.close(0)  # the grader's socket, which must close when the child ends
        os.waitpid(child, 0)
        os._exit(0)
    linux.die_with_parent()


def confine_student(limits: Limits) -> None:
    """Call this in a new fork of the server, which is already in a process namespace of its own."""
    linux.unshare(linux.NEW_MOUNTS | linux.NEW_NETWORK | linux.NEW_IPC)
    linux.mount_new("proc", Path("/proc"))
    Path("/proc/self/oom_score_adj").write_text("1000")  # if the machine runs short, end this
    # Linux lets root start any number of processes, and write to /proc/sys.
    becomes_nobody = os.geteuid() == 0 and _is_mapped(_NOBODY)
    user, group = (_NOBODY, _NOBODY) if becomes_nobody else (os.geteuid(), os.getegid())
    mount_scratch(limits.scratch_mb, user, group)
    if becomes_nobody:
        os.setgroups([])
        os.setresgid(group, group, group)
        os.setresuid(user, user, user)
        linux.own_proc_files()
    # Processes are counted for each user namespace, so one student cannot use up another's.
    linux.unshare(linux.NEW_USERS)
    _write_maps("self", {"uid": f"{user} {user} 1", "gid": f"{group} {group} 1"}, deny_groups=True)
    Path("/proc/sys/user/max_user_namespaces").write_text("0")
    linux.leave_keyring()
    linux.drop_privileges()
    os.setsid()
    _set_resource_limits(limits)
    for name in ("os", "torch", "attnlab"):
        if not os.access(path := sys.modules[name].__file__ or "", os.R_OK):
            raise OSError(f"students' code runs as nobody, who may not read {path}")
    os.chdir(SCRATCH)


def _set_resource_limits(limits: Limits) -> None:
    # Not the address space, of which CUDA reserves terabytes.
    values = {
        resource.RLIMIT_DATA: psutil.Process().memory_info().data + limits.memory_mb * MEGABYTE,
        resource.RLIMIT_NPROC: limits.processes,
        resource.RLIMIT_FSIZE: limits.file_mb * MEGABYTE,
        resource.RLIMIT_NOFILE: 1024,
        resource.RLIMIT_CORE: 0,
    }
    for kind, value in values.items():
        ceiling = resource.getrlimit(kind)[1]
        allowed = value if ceiling == resource.RLIM_INFINITY else min(value, ceiling)
        resource.setrlimit(kind, (allowed, allowed))


def _ranges(kind: str) -> list[tuple[int, int]]:
    lines = Path(f"/proc/self/{kind}_map").read_text().splitlines()
    return [(int(first), int(count)) for first, _, count in map(str.split, lines)]


def _is_mapped(user: int) -> bool:
    return any(first <= user < first + count for first, count in _ranges("uid"))


def _identity_map(kind: str, is_root: bool) -> str:
    own = os.geteuid() if kind == "uid" else os.getegid()
    return "\n".join(f"{n} {n} {count}" for n, count in (_ranges(kind) if is_root else [(own, 1)]))


def _write_maps(process: int | str, maps: dict[str, str], deny_groups: bool) -> None:
    if deny_groups:
        Path(f"/proc/{process}/setgroups").write_text("deny")
    for kind, text in maps.items():
        Path(f"/proc/{process}/{kind}_map").write_text(text)
