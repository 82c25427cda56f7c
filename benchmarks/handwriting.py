"""Train lab 04's reader and a baseline on the CPU in one run, and score both on test writers.

The last line is JSON: `cer`, `speedup` and `padding_changes` are about lab 04's reader.
"""

import argparse
import json
import time
from typing import Any

import torch
from rapidfuzz.distance import Levenshtein
from torch import Tensor, nn

from attngrade.labs import lab_of
from attngrade.lesson_code import lesson_code
from attnlab.digits import random_lines
from attnlab.tokens import PAD, to_tokens

TEST_LINES = 6000  # enough to use every test digit
lesson = lesson_code(lab_of("decoder_layer"))


class BaselineEncoder(nn.Module):
    """Kernels that do not overlap, InstanceNorm over the padding too, and 1D positions."""

    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            *(nn.Conv2d(1, 32, 2, 2), nn.ReLU()),
            *(nn.Conv2d(32, 64, 2, 2), nn.ReLU(), nn.InstanceNorm2d(64)),
            *(nn.Conv2d(64, 128, 2, 2), nn.ReLU(), nn.InstanceNorm2d(128)),
            *(nn.Conv2d(128, 128, 2, 2), nn.ReLU()),
        )

    def forward(self, batch: Tensor, widths: Tensor) -> tuple[Tensor, Tensor]:
        features = self.layers(batch)
        blocked = lesson.image_padding_mask(features, widths, 16)
        sequence = features.flatten(2).mT
        positions = lesson.sinusoidal_encoding(torch.arange(sequence.shape[1]), 128)
        return sequence + positions, blocked.flatten(1)


def train_baseline(seed: int) -> Any:
    torch.manual_seed(seed)
    reader = lesson.Reader(dim=128)
    reader.encoder = BaselineEncoder()
    reader.layers = nn.ModuleList([lesson.DecoderLayer(128, num_heads=2, ff_dim=128)])
    optimizer = torch.optim.Adam(reader.parameters(), lr=1e-3)
    images, texts = random_lines("train", 5000, seed)
    (lines, widths), tokens = lesson.pad_lines(images), to_tokens(texts)
    for _ in range(40):
        for batch in torch.randperm(len(lines)).split(512):
            logits, _ = reader(lines[batch], widths[batch], tokens[batch])
            optimizer.zero_grad()
            lesson.teacher_forcing_loss(logits, tokens[batch], PAD).backward()
            optimizer.step()
    return reader


def evaluate(name: str, reader: Any, seconds: float) -> tuple[float, int]:
    """The character error rate in padded batches, and how many lines read differently alone."""
    images, texts = random_lines("test", TEST_LINES)
    truths = [[int(digit) for digit in text] for text in texts]
    batches = [images[start : start + 500] for start in range(0, len(images), 500)]
    padded = [line for batch in batches for line in lesson.read(reader, batch)]
    alone = [lesson.read(reader, [image])[0] for image in images]
    cer, cer_alone = (
        sum(map(Levenshtein.distance, readings, truths)) / sum(map(len, truths))
        for readings in (padded, alone)
    )
    changes = sum(a != b for a, b in zip(padded, alone, strict=True))
    print(
        f"{name}: trained in {seconds:.1f} s; CER {cer:.2%} padded and {cer_alone:.2%} alone; "
        f"{changes} of {len(images)} lines change",
        flush=True,
    )
    return cer, changes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0, help="default: 0, as in the lesson")
    parser.add_argument("--no-baseline", action="store_true", help="skip its five minutes")
    arguments = parser.parse_args()
    # Neither side should pay for reading the digits, or for torch's imports on its first step.
    lesson.train_reader(torch.device("cpu"), lambda loss: None, steps=10)

    started = time.perf_counter()
    reader = lesson.train_reader(
        torch.device("cpu"), lambda loss: None, lesson.STEPS, arguments.seed
    )
    seconds = time.perf_counter() - started
    cer, changes = evaluate("lab 04", reader, seconds)
    figures = {"cer": round(cer, 5), "padding_changes": changes, "lines": TEST_LINES}

    if not arguments.no_baseline:
        started = time.perf_counter()
        baseline = train_baseline(arguments.seed)
        baseline_seconds = time.perf_counter() - started
        figures["baseline_cer"] = round(evaluate("baseline", baseline, baseline_seconds)[0], 5)
        figures["speedup"] = round(baseline_seconds / seconds, 2)
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
