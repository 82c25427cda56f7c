"""What was seen of an answer. Plain data only, so that another process can judge it."""

import numbers
from typing import Any

import numpy as np
import torch
from msgspec import Struct, field
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

ROWS = "a list of lists of ints"
_ROW_FILLER = -(2**31)
MAX_NUMBERS = 1_000_000  # far above any case's output; past it, only the shape is kept


class Value(Struct):
    """A returned object, as its kind in words and its numbers, if it has any."""

    kind: str
    shape: tuple[int, ...] | None = None
    numbers: Tensor | None = None

    def rows(self) -> list[list[int]]:
        """The lists that a value of kind `ROWS` was made from."""
        assert self.numbers is not None
        return [row[row != _ROW_FILLER].tolist() for row in self.numbers]


class Failure(Struct):
    """An exception, with the student's own lines that led to it."""

    type: str
    message: str
    lines: list[str] = field(default_factory=list)
    variables: list[str] = field(default_factory=list)  # the tensors that the last line names


class Run(Struct):
    """The result of one call."""

    outputs: list[Value] = field(default_factory=list)
    failure: Failure | None = None
    misplaced: list[str] = field(default_factory=list)  # outputs on another device than asked


class Observation(Struct):
    """Everything seen of an answer on one case."""

    run: Run
    changed: list[str] = field(default_factory=list)  # inputs that the call overwrote
    forbidden: list[str] = field(default_factory=list)  # calls of torch's own attention
    gradients: dict[str, Tensor] = field(default_factory=dict)  # absent where none arrived
    gradient_failure: Failure | None = None
    simulated: Run = field(default_factory=Run)
    printed: str = ""


def as_value(returned: object) -> Value:
    """Turn whatever an answer returned into plain data."""
    if isinstance(returned, Tensor):
        return _with_numbers(f"a tensor of {dtype_name(returned)}", returned.detach().to_dense())
    if isinstance(returned, np.ndarray) and returned.dtype.kind in "biuf":
        content = "floats" if returned.dtype.kind == "f" else returned.dtype.name
        return _with_numbers(f"a NumPy array of {content}", torch.from_numpy(returned.copy()))
    if isinstance(returned, numbers.Real):
        kind = "an int" if isinstance(returned, numbers.Integral) else "a float"
        return _with_numbers(kind, torch.tensor(float(returned), dtype=torch.float64))
    if isinstance(returned, list | tuple) and returned:
        if all(_is_row(row) for row in returned):
            return _as_rows(returned)
        if _is_row(returned):
            return _with_numbers("a list", torch.tensor([int(item) for item in returned]))
    return Value("None" if returned is None else f"a {type(returned).__name__}")


def dtype_name(tensor: Tensor) -> str:
    return str(tensor.dtype).removeprefix("torch.")


def _with_numbers(kind: str, tensor: Tensor) -> Value:
    keep = tensor.numel() <= MAX_NUMBERS and not tensor.is_complex()
    return Value(kind, tuple(tensor.shape), tensor.cpu().clone() if keep else None)


def _is_row(row: object) -> bool:
    if isinstance(row, Tensor):
        return row.dim() == 1 and row.dtype == torch.long
    return isinstance(row, list | tuple) and all(
        isinstance(item, numbers.Integral)
        or (isinstance(item, Tensor) and item.numel() == 1 and item.dtype == torch.long)
        for item in row
    )


def _as_rows(rows: Any) -> Value:
    plain = not any(isinstance(item, Tensor) for row in rows for item in [row, *row])
    tensors = [torch.tensor([int(item) for item in row], dtype=torch.long) for row in rows]
    table = pad_sequence(tensors, batch_first=True, padding_value=_ROW_FILLER)
    return _with_numbers(ROWS if plain else "a list that holds tensors", table)
