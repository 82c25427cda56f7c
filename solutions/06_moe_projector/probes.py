"""How the checks call those answers of lab 06 that take more than tensors. Students get a copy."""

from collections.abc import Mapping
from typing import Any

from torch import Tensor, nn

from attnlab.checks.failures import ContractError
from attnlab.speech.config import ProjectorConfig


class AdapterInMode(nn.Module):
    """An adapter in either mode. A dropout of 0 or 1 leaves nothing to chance."""

    def __init__(
        self, answers: Mapping[str, Any], dim: int, hidden_dim: int, dropout: float, training: bool
    ) -> None:
        super().__init__()
        self.adapter = answers["SimpleAdapter"](dim, hidden_dim, dropout)
        self.wanted_mode = training

    def forward(self, x: Tensor) -> Any:
        return self.adapter.train(self.wanted_mode)(x)


class Expert(nn.Linear):
    """Not linear, so that it matters whether a weight is applied before it or after."""

    def __init__(self, dim: int, number: int) -> None:
        super().__init__(dim, dim)
        self.number, self.seen = number, 0
        self.allowed: int | None = None

    def forward(self, x: Tensor) -> Tensor:
        self.seen += x.shape[:-1].numel()
        if self.allowed is not None and self.seen > self.allowed:
            raise ContractError(
                f"Expert {self.number} has been given {self.seen} tokens, and has "
                f"{self.allowed} of its own."
            )
        return super().forward(x).tanh()


class DenseMixture(nn.Module):
    answer_name = "mix_experts"

    def __init__(self, answers: Mapping[str, Any], dim: int, num_experts: int) -> None:
        super().__init__()
        self._experts = [Expert(dim, number) for number in range(num_experts)]
        self.experts = nn.ModuleList(self._experts)
        self._mix = answers[self.answer_name]

    def forward(self, x: Tensor, weights: Tensor) -> Any:
        return self._mix(x, weights, self.experts)


class SparseMixture(DenseMixture):
    answer_name = "sparse_mix"

    def forward(self, x: Tensor, weights: Tensor) -> Any:
        owned = weights.count_nonzero(dim=(0, 1)).tolist()
        for expert, count in zip(self._experts, owned, strict=True):
            expert.allowed = count
        return super().forward(x, weights)


def moe_projector(
    answers: Mapping[str, Any], encoder_dim: int, llm_dim: int, num_experts: int, eps: float
) -> nn.Module:
    config = ProjectorConfig(encoder_dim, llm_dim, num_experts, projector_hidden_dim=7)
    projector = answers["MoEAudioProjector"](config)
    # Among 512 ReLUs, one would be close enough to 0 for rounding to change a gradient.
    projector.router = nn.Sequential(
        nn.Linear(encoder_dim, 8), nn.ReLU(), nn.Linear(8, num_experts)
    )
    projector.norm.eps = eps
    return projector


PROBES = {
    "adapter": AdapterInMode,
    "mix_experts": DenseMixture,
    "sparse_mix": SparseMixture,
    "moe_projector": moe_projector,
}
