"""How the checks call those answers of lab 07 that take more than tensors. Students get a copy."""

from collections.abc import Callable, Mapping
from typing import Any, Self

import torch
from torch import Tensor, nn

from attnlab.checks.failures import ContractError


class TinyModel(nn.Module):
    """Parts with nested layers, named as a real LLM's are. Each change of mode calls `freeze`."""

    def __init__(self, freeze: Callable[[nn.Module], None], parts: dict[str, int]) -> None:
        super().__init__()
        self._freeze, self._is_freezing = freeze, False
        for name, depth in parts.items():
            blocks = [
                nn.ModuleDict(
                    {"ln": nn.RMSNorm(2), "c_proj": nn.Linear(2, 2), "drop": nn.Dropout()}
                )
                for _ in range(depth)
            ]
            self.add_module(name, nn.ModuleList(blocks))

    def train(self, mode: bool = True) -> Self:
        if self._is_freezing:
            raise ContractError(
                "`freeze` changes the whole model's mode, which calls `freeze` again, without end."
            )
        super().train(mode)
        self._is_freezing = True
        self._freeze(self)
        self._is_freezing = False
        return self


def freeze(answers: Mapping[str, Any]) -> Callable[[dict[str, int], list[str], str], Any]:
    @torch.enable_grad()
    def count_in_each_part(parts: dict[str, int], calls: list[str], counted: str) -> list[int]:
        model = TinyModel(answers["freeze"], parts)
        for call in calls:
            getattr(model, call)()
        counts = []
        for part in map(model.get_submodule, parts):
            # A gradient reaches nothing if the answer turned gradients off altogether.
            learning = sum(p.requires_grad and torch.is_grad_enabled() for p in part.parameters())
            training = sum(module.training for module in part.modules())
            counts.append(learning if counted == "parameters that learn" else training)
        return counts

    return count_in_each_part


class Splicer(nn.Module):
    def __init__(self, answers: Mapping[str, Any], vocabulary: int, dim: int) -> None:
        super().__init__()
        self.embed = nn.Embedding(vocabulary, dim).requires_grad_(False)
        self._splice = answers["splice_audio"]

    def forward(self, *arguments: Any) -> Any:
        return self._splice(self.embed, *arguments)


class Scorer(nn.Module):
    def __init__(self, answers: Mapping[str, Any], vocabulary: int, dim: int) -> None:
        super().__init__()
        self.head = nn.Linear(dim, vocabulary).requires_grad_(False)
        self._loss = answers["transcript_loss"]

    def forward(self, hidden: Tensor, labels: Tensor) -> Any:
        return self._loss(self.head, hidden, labels)


PROBES = {"freeze": freeze, "splice_audio": Splicer, "transcript_loss": Scorer}
