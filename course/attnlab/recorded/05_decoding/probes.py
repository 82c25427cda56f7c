"""How the checks call the answers of lab 05. Students get a copy."""

import numbers
import sys
from collections.abc import Callable, Mapping, Sequence
from types import FrameType
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from attnlab.checks.failures import ContractError, describe

VOCABULARY = 9
MAX_CALLS = 10_000  # a table of the longest case has under 1,000 cells


def edit_distance(answers: Mapping[str, Any]) -> Callable[..., Any]:
    """Refuses the library's function, and stops a recursion that would never finish."""
    answer = answers["edit_distance"]
    names = getattr(getattr(answer, "__code__", None), "co_names", ())
    used = [answer, *map(answers.get, names)]
    origins = [getattr(each, key, None) for each in used for key in ("__module__", "__name__")]
    if any(str(origin).startswith("rapidfuzz") for origin in [*names, *origins]):
        raise ContractError("It uses `rapidfuzz`, and earns nothing that way. Fill the table.")

    def call(a: Sequence[Any], b: Sequence[Any]) -> Any:
        calls, previous = 0, sys.getprofile()

        def count(frame: FrameType, event: str, argument: object) -> None:
            nonlocal calls
            calls += event == "call" and frame.f_globals is answers
            if calls > MAX_CALLS:
                raise ContractError(
                    f"Your functions were called over {MAX_CALLS:,} times, so they solve the same "
                    "pairs again and again. Keep each result in a table."
                )

        if previous is None:  # a profiler's own hook could not be put back
            sys.setprofile(count)
        try:
            return answer(a, b)
        finally:
            if previous is None:
                sys.setprofile(None)

    return call


def _imported(answers: Mapping[str, Any], name: str) -> Any:
    if name not in answers:
        raise ContractError(f"`{name}` is not defined. Run the notebook's first code cell.")
    return answers[name]


# A failed check calls an object by the name of its type.
_Unstackable = type("mixture of shapes that cannot be stacked", (), {})


def _stacked(cache: Any) -> Any:
    """Pairs and lists of tensors as one tensor, which a check can compare and draw."""
    if not isinstance(cache, tuple | list) or not cache:
        return cache
    parts = [_stacked(part) for part in cache]
    if not all(isinstance(part, Tensor) and part.shape == parts[0].shape for part in parts):
        return _Unstackable()
    return torch.stack(parts)


def _with_cache_stacked(returned: Any) -> Any:
    is_pair = isinstance(returned, tuple | list) and len(returned) == 2
    return (returned[0], _stacked(returned[1])) if is_pair else returned


class CachedAttention(nn.Module):
    def __init__(self, answers: Mapping[str, Any], dim: int, num_heads: int) -> None:
        super().__init__()
        self.attn = _imported(answers, "MultiHeadAttention")(dim, num_heads)
        self._attend = answers["cached_attention"]

    def forward(self, x: Tensor, past: list[Tensor] | None) -> Any:
        return _with_cache_stacked(self._attend(self.attn, x, past and tuple(past)))


class CachedReader(nn.Module):
    """The decoder's half of the lesson's `PageReader`."""

    def __init__(
        self, answers: Mapping[str, Any], dim: int, num_heads: int, num_layers: int
    ) -> None:
        super().__init__()
        self.dim = dim
        self.embedding = nn.Embedding(VOCABULARY, dim)
        self.layers = nn.ModuleList()
        for _ in range(num_layers):
            layer = _imported(answers, "DecoderLayer")(dim, num_heads, 7)
            layer.self_attn = _imported(answers, "MultiHeadAttention")(dim, num_heads)
            self.layers.append(layer)
        self.predict = nn.Linear(dim, VOCABULARY)
        self._decode = answers["cached_decode"]

    def forward(self, *arguments: Any) -> Any:
        return _with_cache_stacked(self._decode(self, *arguments))


class TableDecoder:
    """Stands for a model. Each token moves it to another state, which has its own logits."""

    def __init__(self, logits: Tensor, moves: list[list[int]], start: int, max_steps: int) -> None:
        self.logits, self.moves, self.start, self.max_steps = logits, moves, start, max_steps
        self.calls = self.longest = 0

    def __call__(self, tokens: Tensor) -> Tensor:
        self.calls += 1
        if self.calls > 200 * self.max_steps:
            raise ContractError(f"`decode` was called far too often for {self.max_steps} steps.")
        is_table = isinstance(tokens, Tensor) and tokens.dim() == 2 and tokens.numel() > 0
        if not is_table or tokens.is_floating_point():
            raise ContractError(
                "`decode` takes a long tensor (N, L) that is not empty, "
                f"and was given {describe(tokens)}."
            )
        self.longest = max(self.longest, tokens.shape[1])
        states = [self._states(row) for row in tokens.tolist()]
        return F.embedding(tokens.new_tensor(states), self.logits)

    def _states(self, row: list[int]) -> list[int]:
        states = [0 if row[0] == self.start else 1]
        for token in row[1:]:
            moves = self.moves[states[-1]]
            states.append(moves[token % len(moves)])
        return states


def _is_hypothesis(pair: Any) -> bool:
    if not isinstance(pair, tuple | list) or len(pair) != 2:
        return False
    return isinstance(pair[0], numbers.Real) or (isinstance(pair[0], Tensor) and pair[0].dim() == 0)


def beam_search(answers: Mapping[str, Any], moves: list[list[int]]) -> Callable[..., Any]:
    def call(
        logits: Tensor, start: Tensor, end_id: int, max_steps: int, width: int, **options: float
    ) -> Any:
        decode = TableDecoder(logits, moves, int(start), max_steps)
        beam = answers["beam_search"](decode, start, end_id, max_steps, width, **options)
        if beam is None:
            return None
        if not isinstance(beam, tuple | list) or not all(map(_is_hypothesis, beam)):
            raise ContractError(
                "It should return a list of pairs (score, tokens), with the score first, "
                f"and yours returns {describe(beam)[:120]}."
            )
        scores = logits.new_tensor([float(score) for score, _ in beam])
        # A step may call `decode` once for each row, or give it rows that are padded in advance.
        return scores, [text for _, text in beam], min(decode.longest, decode.calls)

    return call


PROBES = {
    "edit_distance": edit_distance,
    "cached_attention": CachedAttention,
    "cached_decode": CachedReader,
    "beam_search": beam_search,
}
