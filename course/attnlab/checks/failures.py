"""An exception in the student's own terms: their lines, their variables, none of our frames."""

import linecache
import re
import traceback
from collections.abc import Mapping

from torch import Tensor

from attnlab.checks.observation import Failure, dtype_name

MAX_LINES = 3
MAX_MESSAGE = 400


class ContractError(Exception):
    """The answer cannot be run as the exercise says. The message is shown as it stands."""


def as_failure(error: BaseException, answers: Mapping[str, object]) -> Failure:
    """Describe `error`, keeping only the frames of code defined in `answers`."""
    failure = Failure(type(error).__name__, str(error).strip()[:MAX_MESSAGE])
    frames = [
        step for step in traceback.walk_tb(error.__traceback__) if step[0].f_globals is answers
    ]
    for frame, number in frames[-MAX_LINES:]:
        line = linecache.getline(frame.f_code.co_filename, number).strip()
        failure.lines.append(f"{frame.f_code.co_qualname}, line {number}: {line}")
        names = dict.fromkeys(re.findall(r"(?<![.\w])[^\W\d]\w*", line))
        failure.variables = [
            f"{name}: {describe(frame.f_locals[name])}"
            for name in names
            if isinstance(frame.f_locals.get(name), Tensor)
        ]
    return failure


def describe(value: object) -> str:
    """An argument in a few words."""
    if isinstance(value, Tensor):
        return f"{dtype_name(value)} {tuple(value.shape)}"
    if isinstance(value, list):
        return f"[{', '.join(describe(item) for item in value)}]"
    return repr(value)
