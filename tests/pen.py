"""Digits as a mouse would draw them, and a reader that needs no training.

`python tests/pen.py` trains lab 04's reader, and scores it on such digits.
"""

import numpy as np
import torch
from rapidfuzz.distance import Levenshtein
from torch import nn

from attngrade.labs import lab_of
from attngrade.lesson_code import lesson_code
from attnlab.digits import DIGIT_SIZE, load_digits
from attnlab.tokens import to_text
from attnlab.widgets.strokes import line_from

# Ways to write each digit. A point is two digits, x then y. "/" lifts the pen, and a point that
# comes twice is a corner.
STYLES = {
    0: ["50 21 15 28 59 78 85 71 40", "60 30 14 18 49 77 83 60 41"],
    1: ["50 59", "60 49", "33 60 60 69"],
    2: ["22 30 60 82 65 19 19 89", "21 50 72 66 39 18 26 58 89"],
    3: ["21 50 72 64 44 44 75 87 59 28", "20 70 70 44 44 74 87 59 18"],
    4: ["30 15 15 85/70 69", "60 16 16 86/60 69", "20 24 45 75/70 79"],
    5: ["80 30 30 24 24 54 86 78 49 18", "30 24 24 63 86 69 28/30 80"],
    6: ["70 41 24 28 59 77 65 35 27", "60 33 27 49 78 76 55 37"],
    7: ["10 80 80 49", "12 10 10 80 80 64 59", "10 80 80 39/35 85"],
    8: ["71 50 21 33 66 78 59 28 36 63 71", "50 21 23 54 73 71 50/54 26 28 59 88 86 54"],
    9: ["71 50 21 24 54 72 71 71 69", "72 60 30 23 45 73 72 72 77 59 28"],
}


def strokes_of(text, rng):
    """One digit in each box of the pad. A space leaves its box empty."""
    digits = [(box, int(digit)) for box, digit in enumerate(text) if digit != " "]
    return [(s + np.array([box, 0])).tolist() for box, d in digits for s in _digit(d, rng)]


def _digit(digit, rng):
    """In any style, size, slant and place, by an unsteady hand, on whole pixels of the pad."""
    paths = [
        np.array([[int(x), int(y)] for x, y in path.split()])
        for path in rng.choice(STYLES[digit]).split("/")
    ]
    shake = rng.normal(0, 0.3, (10, 10, 2))
    shape = np.array([[rng.uniform(0.65, 1.1), rng.normal(0, 0.06)], [rng.normal(-0.08, 0.14), 1]])
    curves = [_rounded(path + shake[path[:, 0], path[:, 1]]) @ shape for path in paths]
    points, size = np.concatenate(curves), rng.uniform(0.35, 0.9)
    scale = size / np.ptp(points, axis=0).max()
    corner = rng.uniform(0.02, 0.98 - scale * np.ptp(points, axis=0))
    placed = [(curve - points.min(axis=0)) * scale + corner for curve in curves]
    return [np.round(128 * curve + rng.normal(0, 0.5, curve.shape)) / 128 for curve in placed]


def _rounded(points):
    """Chaikin's corner cutting."""
    for _ in range(2):
        near, far = 0.75 * points[:-1] + 0.25 * points[1:], 0.25 * points[:-1] + 0.75 * points[1:]
        points = np.vstack([points[0], np.stack([near, far], 1).reshape(-1, 2), points[-1]])
    return points


class NearestDigit(nn.Module):
    """Compares raw pixels with MNIST's, so it fails on any other size, place or weight of pen."""

    def __init__(self):
        super().__init__()
        images, self.labels = load_digits("test", 10_000)
        self.images = images.flatten(1)

    def forward(self, line):
        digits = torch.stack(line.split(DIGIT_SIZE, dim=-1)).flatten(1)
        return self.labels[torch.cdist(digits, self.images).argmin(dim=1)].tolist()


def read(reader, images):
    return [reader(image) for image in images]


if __name__ == "__main__":
    lesson, rng = lesson_code(lab_of("decoder_layer")), np.random.default_rng(7)
    reader = lesson.train_reader(torch.device("cpu"), lambda loss: None, lesson.STEPS)
    texts = [to_text(rng.integers(0, 10, rng.integers(1, 6))) for _ in range(1000)]
    readings = lesson.read(reader, [line_from(strokes_of(text, rng)) for text in texts])
    edits = sum(map(Levenshtein.distance, map(to_text, readings), texts))
    print(f"{edits} edits in {sum(map(len, texts))} digits, on {len(texts)} simulated lines")
