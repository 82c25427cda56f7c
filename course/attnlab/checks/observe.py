"""Running an answer on a case. Nothing here knows what the right result is."""

import copy
import re
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from importlib import import_module
from typing import Any

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from attnlab.checks.contract import Case, Contract
from attnlab.checks.failures import ContractError, as_failure
from attnlab.checks.isolation import captured_output, default_settings
from attnlab.checks.observation import Observation, Run, as_value
from attnlab.checks.simulated_gpu import SIMULATED, map_tensors, simulated_gpu, to_simulated
from attnlab.paths import RECORDED

Answers = Mapping[str, Any]  # the namespace in which the answers were defined
MAX_PRINTED = 2000
_CPU = torch.device("cpu")
_TORCH_ATTENTION = re.compile("scaled_dot_product|multi_head_attention|flex_attention")


def observe(contract: Contract, answers: Answers, case: Case) -> Observation:
    """Call the answer three times: plainly, with gradients, and on a simulated GPU."""
    observation = observe_plain_call(contract, answers, case)
    if observation.run.failure is None:
        observe_further(observation, contract, answers, case)
    return observation


def observe_plain_call(contract: Contract, answers: Answers, case: Case) -> Observation:
    watch = _AttentionWatch()
    with default_settings(), captured_output() as captured:
        call = _Call(contract, answers, case)
        run = call.run(watch if contract.from_scratch else None)
        given = case.inputs | case.options
        changed = [name for name in given if not _same(given[name], call.arguments[name])]
    printed = (captured.stdout + captured.stderr)[:MAX_PRINTED]
    return Observation(run, changed, sorted(watch.calls), printed=printed)


def observe_further(
    observation: Observation, contract: Contract, answers: Answers, case: Case
) -> None:
    """Add the gradients, and the run on a simulated GPU, to a plain call's observation."""
    with default_settings(), captured_output():
        if case.gradients:
            _add_gradients(observation, contract, answers, case)
        with torch.no_grad():
            observation.simulated = _Call(contract, answers, case, SIMULATED).run(simulated_gpu())


def run_on(device: torch.device, contract: Contract, answers: Answers, case: Case) -> Run:
    """Call the answer once on a real device."""
    with default_settings(), captured_output():
        try:
            return _Call(contract, answers, case, device).run()
        except Exception as error:  # the device is full or broken, before the answer is called
            return Run(failure=as_failure(error, answers))


class _Call:
    """One call of an answer, on its own copy of a case's arguments."""

    def __init__(
        self, contract: Contract, answers: Answers, case: Case, device: torch.device = _CPU
    ) -> None:
        self.contract, self.answers, self.case, self.device = contract, answers, case, device
        self.arguments: dict[str, Any] = map_tensors(
            lambda tensor: self._place(tensor.clone()), case.inputs | case.options
        )
        self.parameters: dict[str, Tensor] = {}

    def run(self, mode: AbstractContextManager[Any] | None = None) -> Run:
        try:
            outputs = self.outputs(mode)
            values = [as_value(output) for output in outputs]
        except (Exception, SystemExit) as error:
            return Run(failure=as_failure(error, self.answers))
        misplaced = [
            wanted.name
            for wanted, output in zip(self.contract.outputs, outputs, strict=False)
            if isinstance(output, Tensor) and output.device.type != self.device.type
        ]
        return Run(values, misplaced=misplaced)

    def outputs(self, mode: AbstractContextManager[Any] | None = None) -> list[Any]:
        answer = self._build()
        options = {name: self.arguments[name] for name in self.case.options}
        if self.contract.takes_device and self.device != _CPU:
            options["device"] = self.device
        with mode or nullcontext():
            returned = answer(*(self.arguments[name] for name in self.case.inputs), **options)
        several = len(self.contract.outputs) > 1 and isinstance(returned, tuple | list)
        return list(returned) if several and returned else [returned]

    def _build(self) -> Callable[..., Any]:
        answer = build_answer(self.contract, self.answers, self.case)
        if isinstance(answer, nn.Module):
            _load_weights(answer, self.case.weights)
            if self.device != _CPU:
                answer._apply(self._place)  # what `Module.to` does
            self.parameters = dict(answer.eval().named_parameters())
        return answer

    def _place(self, tensor: Tensor) -> Tensor:
        return to_simulated(tensor) if self.device == SIMULATED else tensor.to(self.device)


def build_answer(contract: Contract, answers: Answers, case: Case) -> Callable[..., Any]:
    """The thing to call: the student's function, their module, or the lab's probe around it."""
    if contract.name not in answers:
        raise ContractError(
            f"`{contract.name}` is not defined. Run the cell that defines it, keep its name, "
            "and look for an error under that cell."
        )
    if probe := _probes(contract.lab).get(contract.id):
        return probe(answers, **copy.deepcopy(case.setup))
    answer = answers[contract.name]
    return answer(**case.setup) if isinstance(answer, type) else answer


@cache
def _probes(lab: str) -> dict[str, Callable[..., Any]]:
    if not (RECORDED / lab / "probes.py").exists():
        return {}
    return import_module(f"attnlab.recorded.{lab}.probes").PROBES


def _load_weights(module: nn.Module, weights: dict[str, Tensor]) -> None:
    parameters = dict(module.named_parameters())
    for name, weight in weights.items():
        if name not in parameters or parameters[name].shape != weight.shape:
            raise ContractError(
                f"The check loads its own parameters into your module, and finds no `{name}` of "
                f"shape {tuple(weight.shape)}. Keep `__init__` as it was given."
            )
        parameters[name].detach().copy_(weight)


class _AttentionWatch(TorchFunctionMode):
    def __init__(self) -> None:
        self.calls: set[str] = set()

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if _TORCH_ATTENTION.search(name := getattr(func, "__name__", "")):
            self.calls.add(name)
        return func(*args, **(kwargs or {}))


def _same(before: Any, after: Any) -> bool:
    if isinstance(before, list):
        return len(before) == len(after) and all(map(_same, before, after))
    if isinstance(before, Tensor):
        return isinstance(after, Tensor) and torch.equal(before, after)
    return before == after


def _add_gradients(
    observation: Observation, contract: Contract, answers: Answers, case: Case
) -> None:
    call = _Call(contract, answers, case)
    leaves: dict[str, Tensor] = {}

    def track(name: str, tensor: Any) -> Any:
        if not (isinstance(tensor, Tensor) and tensor.is_floating_point()):
            return tensor
        leaves[name] = tensor.requires_grad_()
        return tensor.clone()  # autograd refuses in-place edits of a leaf, which is another fault

    for name, value in call.arguments.items():
        if isinstance(value, list):
            call.arguments[name] = [track(f"{name}[{i}]", item) for i, item in enumerate(value)]
        else:
            call.arguments[name] = track(name, value)
    if not leaves and not case.weights:
        return
    tracked = {name: x for name, x in call.arguments.items() if getattr(x, "requires_grad", False)}
    try:
        outputs = [
            x.to_dense() for x in call.outputs() if isinstance(x, Tensor) and x.requires_grad
        ]
        if outputs:
            torch.autograd.backward(outputs, [_uneven_weights(x, case) for x in outputs])
    except (Exception, SystemExit) as error:
        observation.gradient_failure = as_failure(error, answers)
        return
    cut_off = [name for name, tensor in tracked.items() if not tensor.requires_grad]
    observation.changed = list(dict.fromkeys(observation.changed + cut_off))
    observation.gradients = {
        name: leaf.grad.to_dense()
        for name, leaf in (leaves | call.parameters).items()
        if leaf.grad is not None
    }


def _uneven_weights(output: Tensor, case: Case) -> Tensor:
    """A plain sum would have no gradient through a softmax or a layer norm."""
    uneven = torch.cos(1.7 * torch.arange(output.numel()) + 0.3).reshape(output.shape)
    case.clear_unspecified(uneven)
    return uneven.to(output.dtype)
