"""Real handwritten digits from MNIST, and lines made by setting them side by side."""

from collections.abc import Iterator
from functools import cache
from typing import Literal

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from attnlab.deck import Deck
from attnlab.paths import DATA

Split = Literal["train", "test"]  # nobody wrote digits for both
Lines = tuple[list[Tensor], list[str]]  # images (1, 32, 32 * digits), and what they say

DIGIT_SIZE = 32
MAX_DIGITS = 5
# A batch is as wide as its longest line, so long lines waste the least work on padding.
_TRAINING_LENGTH_ODDS = torch.tensor([1.0, 1.0, 1.0, 1.0, 12.0])
# How far each entry of the affine map may stray: scale, slant and shift.
_JITTER = torch.tensor([[0.12, 0.16, 0.10], [0.16, 0.12, 0.10]])
_CENTRES = (2 * torch.arange(DIGIT_SIZE) + 1) / DIGIT_SIZE - 1
_PIXEL_CENTRES = torch.stack(
    torch.broadcast_tensors(_CENTRES, _CENTRES[:, None], torch.ones(())), -1
)


def load_digits(split: Split, count: int) -> tuple[Tensor, Tensor]:
    """The first `count` digits, as images (N, 1, 32, 32) with ink near 1, and labels (N,)."""
    pixels, labels = _stored(split)
    return _as_images(pixels[:count]), labels[:count].clone()


def line_of(text: str, seed: int = 0) -> Tensor:
    """An image (1, 32, 32 * len(text)) of the digits in `text`, by writers of the test set."""
    if not text or not set(text) <= set("0123456789"):
        raise ValueError(f"A line is one or more of the digits 0 to 9, not {text!r}.")
    labels = _stored("test")[1]
    order = torch.randperm(len(labels), generator=torch.Generator().manual_seed(seed))
    chosen = [int(order[labels[order] == int(digit)][i]) for i, digit in enumerate(text)]
    return join_digits(torch.tensor(chosen), [len(text)], "test")[0][0]


def random_lines(split: Split, count: int, seed: int = 0) -> Lines:
    """Lines of 1 to 5 digits. No digit comes twice until all have been used."""
    generator = torch.Generator().manual_seed(seed)
    lengths = torch.randint(1, MAX_DIGITS + 1, (count,), generator=generator).tolist()
    return join_digits(_deck(split, generator).deal(sum(lengths)), lengths, split)


def training_batches(batch_size: int, seed: int = 0) -> Iterator[Lines]:
    """Endless batches of new lines, with each digit slightly scaled, slanted and shifted."""
    generator = torch.Generator().manual_seed(seed)
    deck = _deck("train", generator)
    while True:
        picks = torch.multinomial(_TRAINING_LENGTH_ODDS, batch_size, True, generator=generator)
        lengths = (picks + 1).tolist()
        yield join_digits(deck.deal(sum(lengths)), lengths, "train", jitter=generator)


def digit_count(split: Split) -> int:
    return len(_stored(split)[1])


def join_digits(
    indices: Tensor, lengths: list[int], split: Split, jitter: torch.Generator | None = None
) -> Lines:
    """The digits at `indices` as lines of these lengths, distorted if a generator is given."""
    pixels, labels = _stored(split)
    digits = _as_images(pixels[indices])
    if jitter is not None:
        noise = 2 * torch.rand(len(digits), 2, 3, generator=jitter) - 1
        # One product for the whole batch: F.affine_grid would take a twentieth of a training step.
        grid = torch.einsum("nij,yxj->nyxi", torch.eye(2, 3) + noise * _JITTER, _PIXEL_CENTRES)
        digits = F.grid_sample(digits, grid, align_corners=False)
    strip = digits.permute(1, 2, 0, 3).flatten(2)
    images = strip.split([DIGIT_SIZE * length for length in lengths], dim=-1)
    texts = ["".join(map(str, line.tolist())) for line in labels[indices].split(lengths)]
    return [image.contiguous() for image in images], texts


def _deck(split: Split, generator: torch.Generator) -> Deck:
    return Deck(digit_count(split), generator)


@cache
def _stored(split: Split) -> tuple[Tensor, Tensor]:
    if split not in ("train", "test"):
        raise ValueError(f'The split is "train" or "test", not {split!r}.')
    with np.load(DATA / "mnist.npz") as arrays:
        pixels, labels = arrays[f"{split}_images"], arrays[f"{split}_labels"]
    return torch.from_numpy(pixels), torch.from_numpy(labels).long()


def _as_images(pixels: Tensor) -> Tensor:
    margin = (DIGIT_SIZE - pixels.shape[-1]) // 2
    return F.pad(pixels[:, None], [margin] * 4) / 255
