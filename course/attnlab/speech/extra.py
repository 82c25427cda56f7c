"""The packages of the `speech` extra, which are imported only when lab 07 needs them."""

from importlib import import_module
from typing import Any

from attnlab.errors import UserError


def speech_package(name: str) -> Any:
    try:
        return import_module(name)
    except ImportError as error:
        raise UserError(
            f"The package {name} cannot be imported ({error}). Run "
            "`pip install transformers pooch soundfile soxr` in this environment, then restart "
            "the kernel."
        ) from error
