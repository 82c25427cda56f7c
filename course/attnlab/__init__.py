"""The student's side of the course: data, checks and figures."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from attnlab.checks.visible import check, progress, ready, set_up

__all__ = ["check", "progress", "ready", "set_up"]


def __getattr__(name: str) -> object:
    # Loaded on first use, so that the command line starts without importing torch.
    if name in __all__:
        return getattr(import_module("attnlab.checks.visible"), name)
    raise AttributeError(f"module 'attnlab' has no attribute {name!r}")
