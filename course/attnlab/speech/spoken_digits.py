"""Real spoken digits as 13 MFCCs a frame, which ship with the course, and strings of them."""

from collections.abc import Iterator
from functools import cache
from itertools import islice
from typing import Literal, get_args

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from attnlab.deck import Deck
from attnlab.paths import DATA

Split = Literal["train", "validation", "test"]  # other recordings, by the same six speakers
Speech = tuple[list[Tensor], list[str]]  # frames (T, 13), and the digits that they say

NUM_FEATURES = 13
MAX_DIGITS = 4
_STRETCH, _OFFSET, _NOISE = 0.15, 0.2, 0.1  # how much a training string is distorted


def spoken_digits(split: Split) -> Speech:
    """Every clip of a split. Each feature has mean 0 and variance 1 over the training frames."""
    clips, digits = _stored(split)
    return [clip.clone() for clip in clips], list(digits)


def say(text: str, seed: int = 0) -> list[Tensor]:
    """A test clip for each digit of `text`. `torch.cat` joins them into a string."""
    if not text or not set(text) <= set("0123456789"):
        raise ValueError(f"A string is one or more of the digits 0 to 9, not {text!r}.")
    clips, digits = _stored("test")
    deck = Deck(len(clips), torch.Generator().manual_seed(seed))
    chosen: list[Tensor] = []
    while len(chosen) < len(text):
        index = int(deck.deal(1))
        if digits[index] == text[len(chosen)]:
            chosen.append(clips[index].clone())
    return chosen


def random_strings(split: Split, count: int, seed: int = 0) -> Speech:
    """Strings of 1 to 4 digits. No clip comes twice until all have been used."""
    strings = list(islice(_strings(split, torch.Generator().manual_seed(seed)), count))
    return [frames for frames, _ in strings], [text for _, text in strings]


def training_strings(batch_size: int, seed: int = 0) -> Iterator[Speech]:
    """Endless batches of new strings, each a little faster or slower, coloured and noisy."""
    generator = torch.Generator().manual_seed(seed)
    strings = _strings("train", generator)
    while True:
        batch = list(islice(strings, batch_size))
        yield [_distort(frames, generator) for frames, _ in batch], [text for _, text in batch]


def _strings(split: Split, generator: torch.Generator) -> Iterator[tuple[Tensor, str]]:
    clips, digits = _stored(split)
    deck = Deck(len(clips), generator)
    while True:
        chosen = deck.deal(int(torch.randint(1, MAX_DIGITS + 1, (), generator=generator))).tolist()
        yield torch.cat([clips[i] for i in chosen]), "".join(digits[i] for i in chosen)


def _distort(frames: Tensor, generator: torch.Generator) -> Tensor:
    stretch = 1 + _STRETCH * (2 * torch.rand((), generator=generator).item() - 1)
    frames = F.interpolate(frames.T[None], round(stretch * len(frames)), mode="linear")[0].T
    noise = torch.randn(len(frames) + 1, NUM_FEATURES, generator=generator)
    # A constant offset of MFCCs is what another microphone or another volume would give.
    return frames + _OFFSET * noise[0] + _NOISE * noise[1:]


@cache
def _stored(split: Split) -> Speech:
    if split not in get_args(Split):
        raise ValueError(f'The split is "train", "validation" or "test", not {split!r}.')
    with np.load(DATA / "fsdd_mfcc.npz") as arrays:
        deviation, mean = torch.std_mean(torch.from_numpy(arrays["train_frames"]), dim=0)
        frames = (torch.from_numpy(arrays[f"{split}_frames"]) - mean) / deviation
        clips = frames.split(arrays[f"{split}_lengths"].tolist())
        return list(clips), [str(digit) for digit in arrays[f"{split}_labels"]]
