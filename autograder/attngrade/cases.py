"""Drawing an exercise's cases, with random weights for its module."""

from collections.abc import Callable

from torch import Tensor, nn

from attngrade.exercise import Case, Draw
from attngrade.labs import Lab
from attnlab.checks.isolation import default_settings
from attnlab.checks.observe import build_answer


def visible_cases(lab: Lab, exercise: str) -> list[Case]:
    return _draw(lab, exercise, lab.exercises[exercise].visible, Draw(f"visible {exercise}"))


def hidden_cases(lab: Lab, exercise: str, seed: int) -> list[Case]:
    return _draw(lab, exercise, lab.exercises[exercise].hidden, Draw(f"{seed} {exercise}"))


def _draw(lab: Lab, exercise: str, make: Callable[[Draw], list[Case]], draw: Draw) -> list[Case]:
    contract = lab.contract(exercise)
    with default_settings():
        cases = make(draw)
        for case in cases:
            module = build_answer(contract, lab.references, case)
            if isinstance(module, nn.Module):
                case.weights = {
                    name: _random_weight(name, parameter, draw)
                    for name, parameter in module.named_parameters()
                }
    return cases


def _random_weight(name: str, parameter: Tensor, draw: Draw) -> Tensor:
    """Keeps activations near 1, with no bias at 0 and no gain at 1 for a slip to hide behind."""
    noise = draw.normal(*parameter.shape)
    if parameter.dim() > 1:
        return noise / parameter[0].numel() ** 0.5
    return 0.3 * noise + (1 if name.endswith("weight") else 0)
