"""What the fork server does once, so that no student's process has to."""

from contextlib import suppress
from functools import cache
from importlib import import_module

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from attngrade.sandbox.shell import GradingShell
from attnlab.checks import codec
from attnlab.checks.contract import Case, Contract, Output
from attnlab.checks.observation import Observation
from attnlab.checks.observe import observe
from attnlab.checks.warm_up import warm_up as import_what_torch_would

# Known to work in a fork. TensorFlow and JAX, for example, do not.
_SAFE = {"attnlab", "cv2", "matplotlib", "numpy", "pandas", "PIL", "rapidfuzz", "scipy", "torch"}


def import_modules(names: tuple[str, ...]) -> None:
    for name in names:
        if name.partition(".")[0] in _SAFE:
            _try_import(name)


@cache
def _try_import(name: str) -> None:
    with suppress(Exception):  # the notebook will meet the same error, and show it
        import_module(name)


def new_shell() -> GradingShell:
    shell = GradingShell.create()
    shell.run_cell("def _():\n    pass\ndel _\n")
    return shell


def warm_up(may_use_autograd: bool) -> None:
    """torch sets up each operator on its first call. With a GPU, autograd would spoil the forks."""
    import_what_torch_would()
    import_module("attnlab.checks.visible")
    contract = Contract(
        id="", lab="", position=0, name="sample", outputs=[Output("y")], needs=[], pictured=None,
        takes_device=False, from_scratch=True,
    )  # fmt: skip
    case = Case("", "", {"x": torch.rand(2, 4, 4)}, gradients=may_use_autograd)
    observation = observe(contract, {"sample": _common_operators}, case)
    assert not observation.run.failure and not observation.simulated.failure, observation
    codec.decode(codec.encode([observation]), list[Observation])


def _common_operators(x: Tensor) -> Tensor:
    steps = torch.arange(4, device=x.device)
    low = (steps > 2).expand(2, 4)
    layers = nn.Conv1d(4, 4, 3, padding=1), nn.LayerNorm(4), nn.ReLU(), nn.Linear(4, 4)
    y = nn.Sequential(*layers).to(x.device)(x)
    y = nn.MultiheadAttention(4, 2, batch_first=True).to(x.device)(y, x, x, low)[0]
    y = torch.stack([y.sin(), y.cos().masked_fill(low[:, None], 0)]).mean(0).softmax(-1) @ y.mT
    y = torch.cat([F.pad(y, (0, 1)), torch.zeros_like(y)], -1)[~low].topk(4).values
    return F.cross_entropy(y.square().sqrt().clamp(min=0.1) / 2**steps, y.argmax(-1))
