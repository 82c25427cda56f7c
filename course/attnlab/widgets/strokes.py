"""Turning the strokes on the pad into a line such as the reader was trained on.

MNIST's makers scaled each digit to fit 20 by 20 pixels, kept its proportions, smoothed its edges,
and put its centre of mass in the middle of the image. A reader knows no other kind of digit.
"""

from collections.abc import Sequence

import numpy as np
import torch
from PIL import Image, ImageDraw
from torch import Tensor

from attnlab.digits import DIGIT_SIZE, MAX_DIGITS
from attnlab.widgets.controls import Stroke

_FIT = 20
_PEN = 2.5  # in pixels, whatever size the digit was drawn at: about as much ink as MNIST's have
_FINER = 8  # drawn this many times larger, then averaged down to grey levels
_SPECK = 0.08  # of a box. Anything smaller is a stray click


def line_from(strokes: Sequence[Stroke]) -> Tensor | None:
    """An image (1, 32, 32 * digits) of the boxes that hold a digit, or None if none does."""
    boxes: list[list[np.ndarray]] = [[] for _ in range(MAX_DIGITS)]
    for points in (np.array(stroke, dtype=float) for stroke in strokes if len(stroke)):
        if np.ptp(points, axis=0).max() >= _SPECK:
            middle = (points[:, 0].min() + points[:, 0].max()) / 2
            boxes[int(np.clip(middle, 0, MAX_DIGITS - 1))].append(points)
    digits = [_digit(box) for box in boxes if box]
    return torch.from_numpy(np.concatenate(digits, axis=1))[None] if digits else None


def _digit(strokes: list[np.ndarray]) -> np.ndarray:
    points = np.concatenate(strokes)
    scale = (_FIT - _PEN) / np.ptp(points, axis=0).max()
    corner = (DIGIT_SIZE - _FIT + _PEN) / 2
    fitted = [(stroke - points.min(axis=0)) * scale + corner for stroke in strokes]
    ink = _drawn(fitted)
    pixels = np.arange(DIGIT_SIZE)
    centre = np.array([ink.sum(axis=0) @ pixels, ink.sum(axis=1) @ pixels]) / ink.sum()
    return _drawn([stroke + DIGIT_SIZE / 2 - centre for stroke in fitted])


def _drawn(strokes: list[np.ndarray]) -> np.ndarray:
    paper = Image.new("L", (DIGIT_SIZE * _FINER,) * 2)
    pen, radius = ImageDraw.Draw(paper), _PEN * _FINER / 2
    for stroke in strokes:
        points = [(x, y) for x, y in (stroke * _FINER).tolist()]
        pen.line(points, fill=255, width=round(2 * radius))
        for x, y in points:  # round ends and joints
            pen.ellipse((x - radius, y - radius, x + radius, y + radius), fill=255)
    return np.asarray(paper.reduce(_FINER), dtype=np.float32) / 255
