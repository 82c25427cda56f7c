"""The few system calls that Python 3.11 has no function for."""

import ctypes
import os
import platform
from pathlib import Path

NEW_MOUNTS, NEW_IPC, NEW_USERS = 0x00020000, 0x08000000, 0x10000000
NEW_PIDS, NEW_NETWORK = 0x20000000, 0x40000000
_NOSUID, _NODEV, _BIND, _RECURSIVE, _PRIVATE = 2, 4, 0x1000, 0x4000, 0x40000
_KEYCTL = {"x86_64": 250, "aarch64": 219}

_libc = ctypes.CDLL(None, use_errno=True)


def _call(function: str, *arguments: object) -> None:
    converted = [
        os.fsencode(a) if isinstance(a, str | Path) else ctypes.c_long(a) if type(a) is int else a
        for a in arguments
    ]
    if getattr(_libc, function)(*converted) < 0:
        number = ctypes.get_errno()
        raise OSError(number, f"{function}: {os.strerror(number)}")


def unshare(namespaces: int) -> None:
    _call("unshare", namespaces)


def return_to_pid_namespace(descriptor: int) -> None:
    _call("setns", descriptor, NEW_PIDS)


def keep_mounts_private() -> None:
    _call("mount", None, "/", None, _RECURSIVE | _PRIVATE, None)


def mount_new(kind: str, target: Path, options: str = "") -> None:
    _call("mount", kind, target, kind, _NOSUID | _NODEV, options)


def bind(source: Path, target: Path) -> None:
    _call("mount", source, target, None, _BIND | _RECURSIVE, None)


def make_read_only(tree: Path) -> None:
    mount_setattr, here, recursive = 442, -100, 0x8000
    read_only_and_nosuid = (ctypes.c_uint64 * 4)(3)
    _call("syscall", mount_setattr, here, tree, recursive, read_only_and_nosuid, 32)


def make_root(folder: Path) -> None:
    """The old root is unmounted, so unlike `chroot` this leaves no way back."""
    os.chdir(folder)
    _call("pivot_root", ".", ".")
    _call("umount2", ".", 2)
    os.chdir("/")


def die_with_parent() -> None:
    _call("prctl", 1, 9, 0, 0, 0)


def own_proc_files() -> None:
    """A change of user hands /proc/self to root."""
    _call("prctl", 4, 1, 0, 0, 0)


def leave_keyring() -> None:
    """The instructor's may hold Kerberos tickets. Where this fails, so do a student's own calls."""
    if keyctl := _KEYCTL.get(platform.machine()):
        _libc.syscall(keyctl, 1, None)


def drop_privileges() -> None:
    _call("prctl", 38, 1, 0, 0, 0)  # no_new_privs: no program that it runs gets any back
    _call("capset", (ctypes.c_uint32 * 2)(0x20080522), (ctypes.c_uint32 * 6)())
