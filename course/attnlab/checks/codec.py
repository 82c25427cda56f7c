"""Cases and observations as bytes, in MessagePack. Reading them runs no code."""

from typing import Any, TypeVar

import numpy as np
import torch
from msgspec import msgpack
from torch import Tensor

T = TypeVar("T")
_TENSOR = 1  # MessagePack extension code


def encode(data: object) -> bytes:
    return msgpack.encode(data, enc_hook=_pack_tensor)


def decode(content: bytes, expected_type: type[T]) -> T:
    return msgpack.decode(content, type=expected_type, ext_hook=_unpack_tensor)


def _pack_tensor(tensor: Tensor) -> msgpack.Ext:
    # NumPy has no bfloat16, and an output's own dtype is kept in its `kind`.
    array = (tensor.float() if tensor.dtype == torch.bfloat16 else tensor).numpy()
    return msgpack.Ext(_TENSOR, msgpack.encode([array.dtype.str, array.shape, array.tobytes()]))


def _unpack_tensor(code: int, content: memoryview) -> Any:
    dtype, shape, raw = msgpack.decode(content, type=tuple[str, list[int], bytes])
    return torch.from_numpy(np.frombuffer(raw, dtype).reshape(shape).copy())
