"""Cases for exercises that take a padded batch of clips, and give one result for each window."""

from typing import Any

import torch

from attngrade.exercise import Case, Draw


def clip_case(
    draw: Draw,
    topic: str,
    lengths: list[int],
    channels: int,
    *,
    time: int | None = None,
    stride: int | None = None,
    name: str = "frames",
    **setup: Any,
) -> Case:
    """The padding holds noise. A `stride` is passed on; without one, a window is four frames."""
    time = time or max(lengths)
    real = torch.tensor(lengths)
    inputs = {name: 2 * draw.normal(len(lengths), time, channels), "lengths": real}
    label = f"lengths {lengths} in a batch {time} frames long"
    options = {"stride": stride} if stride else {}
    empty_windows = torch.arange(0, time, stride or 4) >= real[:, None]
    return Case(topic, label, inputs, options, setup, unspecified=empty_windows)
