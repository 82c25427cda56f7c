"""The files that students' code can see: Python, its packages and system libraries, read-only."""

import os
import sys
from pathlib import Path

from attngrade.sandbox import linux
from attngrade.sandbox.messages import Setup
from attnlab.paths import DATA, PACKAGE, ROOT

SCRATCH = Path("/scratch")
_STAGE = Path("/tmp")
# Never a whole prefix: /usr/src may hold a checkout, and /usr/local/share nbgrader's exchange.
_UNDER_A_PREFIX = ("bin", "sbin", "lib", "lib64", "libexec", "share/zoneinfo", "pyvenv.cfg")
_SYSTEM = ("etc/ld.so.cache", "etc/alternatives", "etc/localtime", "sys/devices/system/cpu")
_DEVICES = ("null", "zero", "full", "random", "urandom")
_GPU_DEVICES = ("nvidia*", "dxg")


def gpu_devices() -> list[Path]:
    return [path for pattern in _GPU_DEVICES for path in Path("/dev").glob(pattern)]


def enter_view(setup: Setup) -> None:
    """Replace this mount namespace's root. The caller has every capability in it."""
    plan = _plan(_shown(setup), _hidden(setup))
    # Opened first, since the stage covers whatever lies under it.
    sources = {source: os.open(source, os.O_PATH) for _, source in plan if source}
    os.umask(0o022)
    linux.keep_mounts_private()
    linux.mount_new("tmpfs", _STAGE, "mode=755")
    for place, source in plan:
        target = _STAGE / place.relative_to("/")
        if source is None:
            linux.mount_new("tmpfs", target, "mode=755")
            continue
        opened = Path(f"/proc/self/fd/{sources[source]}")
        (target if opened.is_dir() else target.parent).mkdir(parents=True, exist_ok=True)
        if not target.exists():
            target.touch()
        linux.bind(opened, target)
    for descriptor in sources.values():
        os.close(descriptor)
    for name in ("proc", "tmp", "dev/shm", SCRATCH.name):
        (_STAGE / name).mkdir(exist_ok=True)
    (_STAGE / "dev/fd").symlink_to("/proc/self/fd")
    linux.make_read_only(_STAGE)
    linux.mount_new("proc", _STAGE / "proc")
    linux.make_root(_STAGE)


def mount_scratch(megabytes: int, owner: int, group: int) -> None:
    """One folder in memory, which also serves as /tmp and /dev/shm, and goes with the process."""
    options = f"size={megabytes}m,nr_inodes=20k,mode=700,uid={owner},gid={group}"
    linux.mount_new("tmpfs", SCRATCH, options)
    temporary = SCRATCH / "tmp"
    temporary.mkdir()
    temporary.chmod(0o1777)
    for shown in Path("/tmp").iterdir():  # such as an environment that was installed there
        place = temporary / shown.name
        place.mkdir() if shown.is_dir() else place.touch()
        linux.bind(shown, place)
    for name in ("/tmp", "/dev/shm"):
        linux.bind(temporary, Path(name))


def _prefixes() -> set[Path]:
    return {Path(prefix) for prefix in ("/", "/usr", "/usr/local", sys.prefix, sys.base_prefix)}


def _shown(setup: Setup) -> set[Path]:
    shown = {prefix / name for prefix in _prefixes() for name in _UNDER_A_PREFIX}
    shown |= {Path("/", name) for name in _SYSTEM} | {Path("/dev", name) for name in _DEVICES}
    if gpus := gpu_devices():
        shown |= {*gpus, Path("/sys")}
    libraries = os.environ.get("LD_LIBRARY_PATH", "").split(os.pathsep)
    shown |= {Path(name) for name in (*sys.path, *libraries, *setup.limits.readable)}
    shown |= {PACKAGE, DATA, Path(__file__).parent}
    return {path for path in shown if path.is_absolute() and os.path.exists(path)}  # noqa: PTH110


def _hidden(setup: Setup) -> set[Path]:
    installed = [Path(folder) for folder in sys.path]
    installed += [site for prefix in _prefixes() for site in prefix.glob("lib/python*/*-packages")]
    hidden = {site / name for site in installed for name in ("attnlab_files", "attngrade")}
    hidden |= {ROOT, ROOT / "course", Path("/"), *map(Path, setup.hidden)}
    return {path.resolve() for path in hidden if os.path.isdir(path)}  # noqa: PTH112


def _plan(shown: set[Path], hidden: set[Path]) -> list[tuple[Path, Path | None]]:
    """Each place, outermost first, with the path to show there, or None for an empty folder."""
    wanted: dict[Path, Path | None] = {}
    for path in shown:
        if (real := path.resolve()) not in hidden:
            for place in (Path(os.path.normpath(path)), real):
                wanted[place] = real
                wanted |= {place / h.relative_to(real): None for h in hidden if real in h.parents}
    plan: dict[Path, Path | None] = {}
    for place in sorted(wanted, key=lambda place: len(place.parts)):
        is_visible = next((plan[above] for above in place.parents if above in plan), None)
        if bool(wanted[place]) != bool(is_visible):
            plan[place] = wanted[place]
    return list(plan.items())
