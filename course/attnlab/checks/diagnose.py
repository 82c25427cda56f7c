"""Explaining a failed check: the smallest failing case, what broke, and the mistake if known."""

from dataclasses import dataclass, field

import torch
from torch import Tensor
from torch.utils._pytree import tree_leaves

from attnlab.checks.comparison import Comparison, compare
from attnlab.checks.contract import Case, Contract, Output
from attnlab.checks.differences import describe_difference
from attnlab.checks.failures import describe
from attnlab.checks.judge import Aspect, Verdict, same_value, wrong_gradients
from attnlab.checks.observation import Failure, Observation, Run, as_value
from attnlab.checks.recognise import recognise
from attnlab.checks.records import KnownMistake, Record


@dataclass
class Diagnosis:
    lines: list[str] = field(default_factory=list)  # one that starts with spaces is code
    comparison: Comparison | None = None
    mistake: KnownMistake | None = None
    printed: str = ""


def headline(exercise: str, verdict: Verdict) -> str:
    return f"{exercise}: {'passed' if verdict.passed else 'not yet'} ({verdict.tally()})"


def fix_first(earlier: str) -> Diagnosis:
    return Diagnosis(
        [f"It builds on `{earlier}`, which does not pass yet. Fix that first, then come back."]
    )


def is_stub(observed: list[Observation]) -> bool:
    failures = [observation.run.failure for observation in observed]
    return all(f and (f.type, f.message) == ("NotImplementedError", "") for f in failures)


def diagnose(record: Record, observed: list[Observation], verdict: Verdict) -> Diagnosis:
    aspect = verdict.first_fault
    assert aspect is not None
    if is_stub(observed):
        return Diagnosis(
            [
                f"`{record.contract.name}` still raises NotImplementedError. Replace that line "
                "with your code, run its cell, then run this one again."
            ],
            printed=observed[0].printed,
        )
    failing = [index for index, faults in enumerate(verdict.faults) if aspect in faults]
    index = min(failing, key=lambda i: _size(record.cases[i], record.expected[i]))
    case, expected, yours = record.cases[index], record.expected[index], observed[index]
    if (failure := yours.run.failure) and failure.type == "ContractError" and not failure.lines:
        return Diagnosis([failure.message])

    details = _explain(aspect, record.contract, case, expected, yours)
    mistake = recognise(record, observed, verdict)
    lines = [mistake.message] if mistake else []
    lines.append(failed_checks_line(verdict))
    lines.append(f"Smallest failing case: {case.label}.")
    lines += [f"    {name}: {_argument(value)}" for name, value in _arguments(case).items()]
    if not mistake and aspect is Aspect.VALUES:
        details.lines += _unused(record.expected, observed)
    return Diagnosis(lines + details.lines, details.comparison, mistake, yours.printed)


def failed_checks_line(verdict: Verdict) -> str:
    names = [f'"{name}"' for name in verdict.failed_checks()]
    if len(names) > 3:
        names[2:] = [f"and {len(names) - 2} more"]
    return f"Failing {'check' if len(names) == 1 else 'checks'}: {', '.join(names)}."


def explain_run(contract: Contract, case: Case, expected: Run, yours: Run) -> Diagnosis:
    """Why a call's results are not the expected ones. It is empty if they are."""
    if yours.failure:
        return Diagnosis(_exception(yours.failure))
    if yours.misplaced:
        return Diagnosis([f"`{name}` came back on the CPU." for name in yours.misplaced])
    if len(yours.outputs) != len(expected.outputs) and yours.outputs[0].kind != "None":
        names = ", ".join(output.name for output in contract.outputs)
        count = "a single value" if len(yours.outputs) == 1 else f"{len(yours.outputs)} values"
        return Diagnosis([f"It should return ({names}), and yours returns {count}."])
    each_output = list(zip(contract.outputs, expected.outputs, yours.outputs, strict=False))
    wrong = [each for each in each_output if not same_value(each[1], each[2], case)]
    if not wrong:
        return Diagnosis()
    shown = next((each for each in wrong if each[0].name == contract.pictured), wrong[0])
    lines = describe_difference(*shown, case)
    for each in each_output:
        if each is not shown and yours.outputs[0].kind != "None":
            state = "differs too" if any(each is other for other in wrong) else "is right"
            lines.append(f"`{each[0].name}` {state}.")
    return Diagnosis(lines, compare(*shown, case))


def _explain(
    aspect: Aspect, contract: Contract, case: Case, expected: Observation, yours: Observation
) -> Diagnosis:
    match aspect:
        case Aspect.CALLS:
            return Diagnosis(
                [
                    f"It reaches torch's own attention (`{yours.forbidden[0]}`), and earns "
                    "nothing that way. Build it from matrix products and the earlier exercises."
                ]
            )
        case Aspect.VALUES | Aspect.OTHER_OUTPUTS:
            return explain_run(contract, case, expected.run, yours.run)
        case Aspect.TYPES:
            each = zip(contract.outputs, expected.run.outputs, yours.run.outputs, strict=True)
            return Diagnosis(
                [
                    f"`{output.name}` has the right values, but it is {theirs.kind}, "
                    f"where {ours.kind} is expected."
                    for output, ours, theirs in each
                    if ours.kind != theirs.kind
                ]
            )
        case Aspect.INPUTS:
            return Diagnosis(
                [
                    f"The result is right, but the call changed {_names(yours.changed)}, which "
                    "the caller still needs. `+=`, `x[...] = ...` and methods that end in `_` "
                    "write in place, also through a view or into a list."
                ]
            )
        case Aspect.GRADIENTS:
            return _explain_gradients(case, expected, yours)
        case Aspect.DEVICE:
            failure = yours.simulated.failure
            lines = [
                "The result is right on the CPU, but not on a simulated GPU, which refuses what a "
                "real one does.",
                "Bring a tensor to the CPU before you hand it to NumPy."
                if failure and "NumPy" in failure.message
                else "A new tensor starts on the CPU unless you give it a `device=`. `.to` "
                "returns a moved copy, and leaves the tensor itself where it was.",
            ]
            return Diagnosis(lines + explain_run(contract, case, yours.run, yours.simulated).lines)


def _explain_gradients(case: Case, expected: Observation, yours: Observation) -> Diagnosis:
    if yours.gradient_failure:
        opening = (
            "The result is right, but it fails when the inputs need gradients, as in training."
        )
        return Diagnosis([opening, *_exception(yours.gradient_failure)])
    wrong = wrong_gradients(expected.gradients, yours.gradients, case)
    if missing := [name for name in wrong if name not in yours.gradients]:
        return Diagnosis(
            [
                f"The result is right, but no gradient reaches {_names(missing)}, so nothing "
                "before it could learn. `.detach()`, `.data`, `.item()`, `no_grad`, NumPy and "
                "`torch.tensor(x)` all cut the path."
            ]
        )
    theirs = yours.gradients[wrong[0]]
    ours = expected.gradients.get(wrong[0], torch.zeros_like(theirs))
    if theirs.isfinite().all():
        state = "is not. Is something detached on the way, or is a result returned detached?"
    else:
        state = "holds NaN or infinity. A NaN that the forward pass hides comes back in backward."
    return Diagnosis(
        [f"The result is right, but the gradient of {_names(wrong)} {state}"],
        compare(Output(f"gradient of {wrong[0]}"), as_value(ours), as_value(theirs)),
    )


def _unused(expected: list[Observation], observed: list[Observation]) -> list[str]:
    """Inputs and layers that the result should depend on, and that no gradient ever reaches."""
    pairs = [(a, b) for a, b in zip(expected, observed, strict=True) if b.gradients]
    wanted = {name.split(".")[0]: None for ours, _ in pairs for name in ours.gradients}
    reached = {name.split(".")[0] for _, theirs in pairs for name in theirs.gradients}
    unused = [name for name in wanted if name not in reached]
    return [f"No gradient leads back to {_names(unused)}: is it used?"] if unused else []


def _exception(failure: Failure) -> list[str]:
    if "modified by an inplace operation" in failure.message:
        return [
            "You overwrite a tensor that the backward pass still needs. Write `x = x + y` for "
            "`x += y`, and use methods without the `_` at the end."
        ]
    ours = failure.type in ("ContractError", "DeviceError")
    message = failure.message if ours else f"{failure.type}: {failure.message}".removesuffix(": ")
    lines = ["Your code stopped here:" if failure.lines else "It stopped with an error:"]
    lines += [f"    {line}" for line in [*failure.lines, *message.splitlines()]]
    if failure.variables:
        lines += ["On that line:", *(f"    {variable}" for variable in failure.variables)]
    return lines


def _arguments(case: Case) -> dict[str, object]:
    """The call's arguments, after those of its setup that are simple enough to print."""
    setup = {name: value for name, value in case.setup.items() if isinstance(value, int | float)}
    return setup | case.inputs | case.options


def _argument(value: object) -> str:
    readable = isinstance(value, Tensor) and not value.is_floating_point() and value.numel() <= 24
    if isinstance(value, Tensor) and readable:
        return f"{describe(value)} = {value.long().tolist()}"
    return describe(value)


def _names(names: list[str], limit: int = 4) -> str:
    more = f" and {len(names) - limit} more" if len(names) > limit else ""
    return ", ".join(f"`{name}`" for name in names[:limit]) + more


def _size(case: Case, expected: Observation) -> int:
    outputs = [value.numbers for value in expected.run.outputs]
    leaves = tree_leaves([case.inputs, case.options, outputs])
    return sum(leaf.numel() for leaf in leaves if isinstance(leaf, Tensor))
