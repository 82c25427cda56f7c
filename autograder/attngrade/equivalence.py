"""Whether a generated file is as good as a new one. Floats and pixels vary between machines."""

import io
from typing import Any

import numpy as np
import torch
from matplotlib.image import imread
from torch import Tensor

from attnlab.checks import codec


def equivalent(suffix: str, old: bytes, new: bytes) -> bool:
    if old == new:
        return True
    if suffix == ".png":
        before, after = imread(io.BytesIO(old)), imread(io.BytesIO(new))
        return before.shape == after.shape and np.allclose(before, after, atol=0.05)
    if suffix == ".msgpack":
        return _same_data(codec.decode(old, dict), codec.decode(new, dict))
    return False


def _same_data(old: Any, new: Any) -> bool:
    if type(old) is not type(new):
        return False
    if isinstance(old, dict):
        return list(old) == list(new) and _same_data(list(old.values()), list(new.values()))
    if isinstance(old, list):
        return len(old) == len(new) and all(map(_same_data, old, new))
    if isinstance(old, Tensor):
        if (old.shape, old.dtype) != (new.shape, new.dtype):
            return False
        if not old.is_floating_point() or old.numel() == 0:
            return torch.equal(old, new)
        rounding = 1e-5 + 4e-4 * old.nan_to_num(0, 0, 0).abs().max().item()
        return torch.allclose(old, new, rtol=0, atol=rounding, equal_nan=True)
    return old == new
