"""How the checks call those answers of lab 01 that take more than tensors. Students get a copy."""

from collections.abc import Callable, Mapping
from typing import Any

from torch import nn


def downsampling_factor(answers: Mapping[str, Any]) -> Callable[[list[Any]], Any]:
    return lambda layers: answers["downsampling_factor"](_encoder(layers))


def _encoder(layers: list[Any]) -> nn.Module:
    """Builds layers such as "conv3 stride 2", "pool2 stride 2x1" and "relu". Lists nest."""
    return nn.Sequential(*(_encoder(x) if isinstance(x, list) else _layer(x) for x in layers))


def _layer(words: str) -> nn.Module:
    if words == "relu":
        return nn.ReLU()
    if words == "norm":
        return nn.BatchNorm2d(1)
    kind, _, steps = words.split()
    kernel, sizes = int(kind[4:]), [int(step) for step in steps.split("x")]
    stride = sizes[0] if len(sizes) == 1 else (sizes[0], sizes[1])
    if kind.startswith("conv"):
        return nn.Conv2d(1, 1, kernel, stride, padding=(kernel - 1) // 2)
    return nn.MaxPool2d(kernel, stride, padding=(kernel - 1) // 2)


PROBES = {"downsampling_factor": downsampling_factor}
