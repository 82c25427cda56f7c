"""What an exercise asks for, and the cases that it is tried on. Plain data only."""

from typing import Any

from msgspec import Struct, field
from torch import Tensor

# As a share of the largest expected magnitude. float32 sines at position 1,000 need 2e-4.
TOLERANCE = 5e-4


class Output(Struct):
    """One thing that an answer returns. `axes` names its last axes, for messages."""

    name: str
    axes: tuple[str, ...] = ()


class Contract(Struct, kw_only=True):
    """The public facts about an exercise."""

    id: str
    lab: str
    position: int  # within the lab
    name: str  # of the function or class that the student writes
    outputs: list[Output]  # the main one first
    needs: list[str]  # earlier exercises that it builds on
    pictured: str | None  # the output that shows a slip best, if not the main one
    takes_device: bool  # it has a `device` argument in place of tensor inputs
    from_scratch: bool  # torch's own attention is off limits


class Case(Struct):
    """One call of an answer."""

    topic: str  # the property that it tests; points are shared between topics
    label: str  # what is special about this case, in words
    inputs: dict[str, Any]  # passed by position
    options: dict[str, Any] = field(default_factory=dict)  # passed by keyword
    setup: dict[str, Any] = field(
        default_factory=dict
    )  # for the module's constructor, or the lab's probe
    weights: dict[str, Tensor] = field(default_factory=dict)  # loaded into the module
    unspecified: Tensor | None = None  # True along the outputs' first axes where finite values do
    tolerance: float = TOLERANCE
    gradients: bool = True  # False where right answers may differ in them

    def clear_unspecified(self, tensor: Tensor) -> None:
        """Zero, in place, where any value will do. A tensor of a wrong shape is left alone."""
        where = self.unspecified
        if where is not None and tensor.shape[: where.dim()] == where.shape:
            tensor[where] = 0
