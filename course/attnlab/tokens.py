"""The reader's vocabulary: ten digits, and three tokens that are not written on the page."""

from collections.abc import Iterable

import torch
from torch import Tensor

START, END, PAD = 10, 11, 12
TOKEN_NAMES = [*"0123456789", "<start>", "<end>", "<pad>"]
VOCAB_SIZE = len(TOKEN_NAMES)
IGNORE = -100  # the label of a position that is not scored, as in torch's losses


def to_tokens(texts: list[str]) -> Tensor:
    """A long tensor (B, L). Each row is START, the digits, END, then PAD up to the longest."""
    return framed([[*map(int, text)] for text in texts])


def framed(lines: list[list[int]]) -> Tensor:
    """Each list of tokens between START and END, and padded up to the longest."""
    length = max(map(len, lines))
    return torch.tensor([[START, *line, END] + [PAD] * (length - len(line)) for line in lines])


def to_text(tokens: Iterable[int]) -> str:
    """Tokens as a string. A special token is spelled out, so that it counts as an error."""
    return "".join(TOKEN_NAMES[token] for token in tokens)
