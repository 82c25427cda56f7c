"""How the checks call those answers of lab 04 that take more than tensors. Students get a copy."""

from collections.abc import Callable, Mapping
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from attnlab.checks.failures import ContractError, describe
from attnlab.tokens import VOCAB_SIZE


class SmallReader(nn.Module):
    """The decoder's half of the lesson's `Reader`, made of the student's layers."""

    def __init__(self, answers: Mapping[str, Any], dim: int, num_layers: int) -> None:
        super().__init__()
        if "DecoderLayer" not in answers:
            raise ContractError("`DecoderLayer` is not defined. Run the cell that defines it.")
        self.dim = dim
        self.embedding = nn.Embedding(VOCAB_SIZE, dim)
        self.layers = nn.ModuleList(answers["DecoderLayer"](dim, 2, 7) for _ in range(num_layers))
        self.predict = nn.Linear(dim, VOCAB_SIZE)
        self._decode = answers["reader_decode"]

    def forward(self, tokens: Tensor, memory: Tensor, memory_padding: Tensor) -> Any:
        return self._decode(self, tokens, memory, memory_padding)


class ScriptedDecoder:
    """Stands for a model. It keeps to its script as long as it is fed what it wrote."""

    def __init__(self, script: Tensor, start: Tensor, max_steps: int) -> None:
        self.script, self.start, self.max_steps = script, start.clone(), max_steps
        self.calls = 0

    def __call__(self, tokens: Tensor) -> Tensor:
        self.calls += 1
        if self.calls > 10 * self.max_steps + 10:
            raise ContractError(f"`decode` was called far more than {self.max_steps} times.")
        is_table = isinstance(tokens, Tensor) and tokens.dim() == 2
        if not is_table or len(tokens) != len(self.start) or tokens.is_floating_point():
            raise ContractError(
                f"`decode` takes a long tensor (B, L) with B = {len(self.start)}, "
                f"and was given {describe(tokens)}."
            )
        steps = torch.arange(tokens.shape[1], device=self.script.device)
        planned = self.script[:, steps % self.script.shape[1]]
        fed_back = torch.cat([self.start, planned[:, :-1]], dim=1)
        strayed = (tokens != fed_back).cumsum(dim=1) > 0
        choice = torch.where(strayed, (planned + 3) % VOCAB_SIZE, planned)
        # A narrow win among negative logits, so that only an argmax finds it.
        slope = torch.arange(VOCAB_SIZE, device=self.script.device) / 100
        return 0.2 * F.one_hot(choice, VOCAB_SIZE) - 1 - slope


def greedy_decode(answers: Mapping[str, Any]) -> Callable[..., tuple[Any, int]]:
    def call(script: Tensor, start: Tensor, end_id: int, max_steps: int) -> tuple[Any, int]:
        decode = ScriptedDecoder(script, start, max_steps)
        return answers["greedy_decode"](decode, start, end_id, max_steps), decode.calls

    return call


PROBES = {"reader_decode": SmallReader, "greedy_decode": greedy_decode}
