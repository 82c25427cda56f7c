"""Copies of a notebook's functions and models that later cells cannot disturb.

A widget calls them long after its cell has run. By then `padding_mask` may name a tensor.
"""

import copy
from types import CellType, FunctionType
from typing import Any, TypeVar, cast

from torch import nn

T = TypeVar("T")


def snapshot(original: T) -> T:
    """A function or module that goes on seeing the global names as they are now."""
    if isinstance(original, nn.Module):
        return cast(T, _module_snapshot(original))
    if not isinstance(original, FunctionType):
        return original
    live = _innermost(original).__globals__
    kept = dict(live)
    kept.update({name: _moved(value, live, kept) for name, value in kept.items()})
    return _moved(original, live, kept)


def _module_snapshot(original: nn.Module) -> nn.Module:
    model = copy.deepcopy(original)
    for module in model.modules():
        kind = type(module)
        if not kind.__module__.startswith("torch."):
            methods = {n: snapshot(m) for n, m in vars(kind).items() if isinstance(m, FunctionType)}
            module.__class__ = type(kind.__name__, (kind,), methods)
    return model


def _moved(value: Any, live: dict[str, Any], kept: dict[str, Any]) -> Any:
    """A function that was defined among the `live` names, as if defined among the `kept` ones."""
    if not isinstance(value, FunctionType) or _innermost(value).__globals__ is not live:
        return value
    closure = value.__closure__ or ()
    if inner := getattr(value, "__wrapped__", None):  # under a decorator such as torch.no_grad()
        moved = CellType(_moved(inner, live, kept))
        closure = tuple(moved if cell.cell_contents is inner else cell for cell in closure)
    names = kept if value.__globals__ is live else value.__globals__
    function = FunctionType(value.__code__, names, value.__name__, value.__defaults__, closure)
    function.__kwdefaults__ = value.__kwdefaults__
    return function


def _innermost(function: FunctionType) -> FunctionType:
    inner = getattr(function, "__wrapped__", None)
    return _innermost(inner) if isinstance(inner, FunctionType) else function
