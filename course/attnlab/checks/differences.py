"""What can be said for certain about how one value differs from another."""

import torch
from torch import Tensor

from attnlab.checks.contract import Case, Output
from attnlab.checks.judge import wrong_places
from attnlab.checks.observation import ROWS, Value


def describe_difference(output: Output, expected: Value, yours: Value, case: Case) -> list[str]:
    """Sentences about a value that is known to be wrong."""
    name = f"`{output.name}`"
    if yours.kind == "None":
        return [f"{name} is None, where {expected.kind} is expected. Is a `return` missing?"]
    if expected.kind == ROWS and yours.kind == ROWS and yours.numbers is not None:
        return [f"{name} should be {expected.rows()}, and yours is {_short(yours.rows())}."]
    if yours.shape is None or expected.kind == ROWS:
        return [f"{name} is {yours.kind}, where {expected.kind} is expected."]
    assert expected.numbers is not None and expected.shape is not None
    if yours.shape != expected.shape:
        return _shapes(name, output, expected.shape, yours.shape)
    if yours.numbers is None:
        return [f"{name} is {yours.kind}, where {expected.kind} is expected."]
    if expected.numbers.dim() == 0:
        numbers = f"{name} should be {expected.numbers:.6g}, and yours is {yours.numbers:.6g}."
        return [numbers, *_closeness(expected.numbers, yours.numbers)]
    wrong = wrong_places(expected.numbers, yours.numbers, case)
    sentences = [
        f"{name} has the right shape, {yours.shape}, but {int(wrong.sum())} of its "
        f"{wrong.numel()} values {'differs' if wrong.sum() == 1 else 'differ'}"
        f"{_where(output, wrong)}."
    ]
    if yours.kind != expected.kind:
        sentences.append(f"It is also {yours.kind}, where {expected.kind} is expected.")
    return sentences + _pattern(expected.numbers, yours.numbers, wrong)


def axis_names(output: Output, rank: int) -> list[str]:
    named = list(output.axes[len(output.axes) - rank :] if rank < len(output.axes) else output.axes)
    return [f"axis {axis}" for axis in range(rank - len(named))] + named


def _short(value: object, limit: int = 200) -> str:
    text = str(value)
    return text if len(text) <= limit else text[:limit] + "..."


def _shapes(
    name: str, output: Output, expected: tuple[int, ...], yours: tuple[int, ...]
) -> list[str]:
    if not expected:
        return [f"{name} should be a single number, and yours has shape {yours}."]
    axes = axis_names(output, len(expected))
    sentences = [f"{name} should have shape {expected} for ({', '.join(axes)}), and has {yours}."]
    if len(yours) != len(expected):
        sentences.append(f"It should have {len(expected)} axes, not {len(yours)}.")
    elif sorted(yours) == sorted(expected):
        sentences.append(
            "Those are the same sizes in another order. Is each axis what you think it is?"
        )
    else:
        wrong = [axis for axis, a, b in zip(axes, expected, yours, strict=True) if a != b]
        sentences.append(f"The size is wrong along: {', '.join(wrong)}.")
    return sentences


def _where(output: Output, wrong: Tensor) -> str:
    """Names the axes along which only some indices are wrong."""
    parts = []
    for axis, name in enumerate(axis_names(output, wrong.dim())):
        hit = wrong.movedim(axis, 0).reshape(wrong.shape[axis], -1).any(dim=1)
        if not hit.all():
            parts.append(f"{name} = {_ranges(hit.nonzero().flatten().tolist())}")
    return f", all at {'; '.join(parts)}" if parts else ""


def _ranges(indices: list[int]) -> str:
    if len(indices) > 2 and indices[-1] - indices[0] == len(indices) - 1:
        return f"{indices[0]} to {indices[-1]}"
    return ", ".join(map(str, indices))


def _pattern(expected: Tensor, yours: Tensor, wrong: Tensor) -> list[str]:
    """A simple relation between the two, where one holds exactly."""
    if yours.isnan().any():
        return ["Yours holds NaN, which comes from 0/0, inf - inf or 0 * inf."]
    if yours.isinf().any():
        return ["Yours holds infinity."]
    if expected.dtype == torch.bool:
        if wrong.all() and len(expected.unique()) == 2:
            return ["Every value is the opposite of the expected one. True means blocked."]
        return []
    expected, yours = expected.double().flatten(), yours.double().flatten()
    if len(yours) > 1 and (yours == yours[0]).all():
        return [f"Every value of yours is {yours[0]:.4g}."]
    if len(expected.unique()) < 4:
        return []
    if not wrong_places(expected.sort().values, yours.sort().values).any():
        return ["The numbers are all there, but in other places."]
    ratio = yours @ expected / (expected @ expected)
    if not wrong_places(ratio * expected, yours).any():
        return [f"Yours is the expected result times {ratio:.4g}."]
    offset = (yours - expected).mean()
    if not wrong_places(expected + offset, yours).any():
        return [f"Yours is the expected result plus {offset:.4g}."]
    return _closeness(expected, yours)


def _closeness(expected: Tensor, yours: Tensor) -> list[str]:
    if (yours.double() - expected.double()).abs().max() < 0.005 * expected.abs().max():
        return ["That is close. Do you round, add a small constant, or use a less exact dtype?"]
    return []
