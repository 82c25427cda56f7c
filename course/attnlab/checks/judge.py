"""Scoring observations against the reference's. The one scoring function of the course."""

import math
from enum import Enum

import torch
from msgspec import Struct
from torch import Tensor

from attnlab.checks.contract import TOLERANCE, Case, Contract
from attnlab.checks.observation import Failure, Observation, Run, Value

NUMBER_TOLERANCE = 1e-5  # for a Python number, which here is a count or a ratio of counts
RULE_COST = 0.2


class Aspect(Enum):
    """What is compared, in the order in which a student should hear about it."""

    CALLS = "is written from scratch"
    VALUES = "has the right values"
    OTHER_OUTPUTS = "returns the rest of its results right"
    TYPES = "returns the right types"
    INPUTS = "leaves its inputs unchanged"
    GRADIENTS = "works with gradients"
    DEVICE = "follows its inputs' device"


class Verdict(Struct):
    """Which of an exercise's properties hold."""

    faults: list[list[Aspect]]  # for each case
    topics: dict[str, bool]
    rules: dict[Aspect, bool]

    @property
    def first_fault(self) -> Aspect | None:
        return next((a for a in Aspect if any(a in faults for faults in self.faults)), None)

    @property
    def passed(self) -> bool:
        return not any(self.faults)

    @property
    def share(self) -> float:
        """The share of topics that hold, less a fifth of it for each broken rule."""
        broken = sum(not holds for holds in self.rules.values())
        return sum(self.topics.values()) / len(self.topics) * max(0, 1 - RULE_COST * broken)

    def score(self, points: float) -> float:
        """Rounded down, so that a wrong answer never reaches full marks."""
        if self.passed:
            return float(points)
        return math.floor(points * self.share * 100 + 1e-9) / 100

    def failed_checks(self) -> list[str]:
        if self.first_fault is Aspect.CALLS:
            return [Aspect.CALLS.value]
        topics = [topic for topic, holds in self.topics.items() if not holds]
        return topics + [rule.value for rule, holds in self.rules.items() if not holds]

    def tally(self) -> str:
        """Rules count only once some values are right: a stub leaves its inputs unchanged, too."""
        held = sum(self.topics.values())
        passing = held + sum(self.rules.values()) if held else 0
        return f"{passing} of {len(self.topics) + len(self.rules)} checks pass"


def judge(
    contract: Contract, cases: list[Case], expected: list[Observation], observed: list[Observation]
) -> Verdict:
    faults = [_faults(*each) for each in zip(cases, expected, observed, strict=True)]
    return verdict_from(contract, cases, expected, faults)


def verdict_from(
    contract: Contract, cases: list[Case], expected: list[Observation], faults: list[list[Aspect]]
) -> Verdict:
    borrowed = any(Aspect.CALLS in found for found in faults)
    topics = dict.fromkeys((case.topic for case in cases), not borrowed)
    for case, found in zip(cases, faults, strict=True):
        topics[case.topic] &= Aspect.VALUES not in found
    applies = {
        Aspect.OTHER_OUTPUTS: len(contract.outputs) > 1,
        Aspect.TYPES: True,
        Aspect.INPUTS: not contract.takes_device,
        Aspect.GRADIENTS: any(each.gradients for each in expected),
        Aspect.DEVICE: True,
    }
    broken = {aspect for found in faults for aspect in found}
    rules = {rule: rule not in broken for rule in applies if applies[rule] or rule in broken}
    return Verdict(faults, topics, rules)


def _faults(case: Case, expected: Observation, observed: Observation) -> list[Aspect]:
    for aspect in (Aspect.CALLS, Aspect.VALUES):
        # Wrong values have wrong gradients and so on, and one slip costs once.
        if not agrees(aspect, case, expected, observed):
            return [aspect]
    faults = [rule for rule in list(Aspect)[2:] if not agrees(rule, case, expected, observed)]
    if Aspect.GRADIENTS in faults[1:]:  # as when `.item()` spoils both the type and the gradient
        faults.remove(Aspect.GRADIENTS)
    return faults


def agrees(aspect: Aspect, case: Case, model: Observation, observed: Observation) -> bool:
    """Whether `observed` behaves as `model` does. The model is the reference, or a mistake."""
    ours, theirs = model.run.outputs, observed.run.outputs
    match aspect:
        case Aspect.CALLS:
            return bool(model.forbidden) == bool(observed.forbidden)
        case Aspect.VALUES if model.run.failure or observed.run.failure:
            return _same_failure(model.run.failure, observed.run.failure)
        case Aspect.VALUES:
            return same_value(ours[0], theirs[0], case)
        case Aspect.OTHER_OUTPUTS:
            pairs = zip(ours[1:], theirs[1:], strict=False)
            return len(ours) == len(theirs) and all(same_value(*pair, case) for pair in pairs)
        case Aspect.TYPES:
            pairs = zip(ours, theirs, strict=False)
            return all(a.kind == b.kind or not same_value(a, b, case) for a, b in pairs)
        case Aspect.INPUTS:
            return model.changed == observed.changed
        case Aspect.GRADIENTS if model.gradient_failure or observed.gradient_failure:
            return _same_failure(model.gradient_failure, observed.gradient_failure)
        case Aspect.GRADIENTS:
            return not wrong_gradients(model.gradients, observed.gradients, case)
        case Aspect.DEVICE:
            return _device_trouble(model.simulated) == _device_trouble(observed.simulated)


def same_value(model: Value, observed: Value, case: Case) -> bool:
    if model.numbers is None or observed.numbers is None:
        neither = model.numbers is observed.numbers
        return neither and (model.kind, model.shape) == (observed.kind, observed.shape)
    return _identical(model.numbers, observed.numbers) or (
        model.numbers.shape == observed.numbers.shape
        and not wrong_places(model.numbers, observed.numbers, case).any()
    )


def wrong_places(model: Tensor, observed: Tensor, case: Case | None = None) -> Tensor:
    """True where two tensors of one shape differ by more than rounding."""
    is_python_number = model.dim() == 0 and model.dtype == torch.float64
    tolerance = case.tolerance if case else TOLERANCE
    if is_python_number:
        tolerance = NUMBER_TOLERANCE
    allowed = tolerance * _magnitude(model) if model.is_floating_point() else 0.0
    wrong = _differs(model, observed, allowed)
    if case:
        case.clear_unspecified(wrong)
    return wrong | (model.isfinite() != observed.isfinite())  # NaN would spread from anywhere


def wrong_gradients(model: dict[str, Tensor], observed: dict[str, Tensor], case: Case) -> list[str]:
    """The names whose gradients differ. A gradient that never arrived counts as zero."""
    names = [n for n in model | observed if not _identical(model.get(n), observed.get(n))]
    if not model or not names:
        return []
    # A gradient that cancels to zero in theory holds rounding noise from the larger ones.
    noise = 0.1 * max(0.1, *map(_magnitude, model.values()))
    wrong = []
    for name in names:
        ours = model[name] if name in model else torch.zeros_like(observed[name])
        theirs = observed[name] if name in observed else torch.zeros_like(ours)
        allowed = case.tolerance * max(_magnitude(ours), noise)
        if ours.shape != theirs.shape or _differs(ours, theirs, allowed).any():
            wrong.append(name)
    return wrong


def _identical(model: Tensor | None, observed: Tensor | None) -> bool:
    if model is None or observed is None:
        return False
    return model.dtype == observed.dtype and torch.equal(model, observed)


def _differs(model: Tensor, observed: Tensor, allowed: float) -> Tensor:
    return ~torch.isclose(observed.double(), model.double(), rtol=0, atol=allowed, equal_nan=True)


def _magnitude(tensor: Tensor) -> float:
    return tensor.nan_to_num(0, 0, 0).abs().max().item() if tensor.numel() else 0.0


def _same_failure(model: Failure | None, observed: Failure | None) -> bool:
    if model is None or observed is None:
        return model is observed
    return (model.type, model.message) == (observed.type, observed.message)


def _device_trouble(run: Run) -> tuple[bool, list[str]]:
    # Any other exception is a gap in the simulation, which must not cost a student points.
    return run.failure is not None and run.failure.type == "DeviceError", run.misplaced
