"""Running a frozen encoder over many waves, once."""

import hashlib
import tempfile
import zipfile
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from attnlab.speech.cache import cache_folder

Encode = Callable[[Tensor], Tensor]  # waves (B, N) to frames (B, T, C)
_BATCH, _SAMPLES = 64, 12


def cached_features(encode: Encode, waves: list[Tensor], name: str) -> list[Tensor]:
    """Each wave's frames (T, C), on the CPU. `name` tells one encoder's file from another's.

    The file is used only if `encode` still gives a sample of what it holds. So features made
    with an earlier, wrong answer are never trained on.
    """
    digest = hashlib.sha256(name.encode())
    for wave in waves:
        digest.update(wave.numpy().tobytes())
    path = cache_folder() / f"features-{digest.hexdigest()[:16]}.npz"
    step = max(1, len(waves) // _SAMPLES)
    if (stored := _read(path)) and _agree(stored[::step], encode_each(encode, waves[::step])):
        return stored
    print(f"Encoding {len(waves)} recordings with {name}, once.", flush=True)
    features = encode_each(encode, waves)
    try:
        _write(path, features)
    except OSError as error:
        print(f"The features could not be kept for next time: {error}")
    return features


@torch.no_grad()
def encode_each(encode: Encode, waves: list[Tensor]) -> list[Tensor]:
    """Only waves of one length share a batch, since Whisper's encoder takes no mask."""
    by_length = defaultdict(list)
    for index, wave in enumerate(waves):
        by_length[len(wave)].append(index)
    features: dict[int, Tensor] = {}
    for indices in by_length.values():
        for start in range(0, len(indices), _BATCH):
            batch = indices[start : start + _BATCH]
            frames = encode(torch.stack([waves[i] for i in batch])).cpu()
            features.update(zip(batch, frames, strict=True))
    return [features[index] for index in range(len(waves))]


def _agree(stored: list[Tensor], fresh: list[Tensor]) -> bool:
    return all(
        old.shape == new.shape and (old - new).norm() <= 1e-3 * new.norm()
        for old, new in zip(stored, fresh, strict=True)
    )


def _read(path: Path) -> list[Tensor]:
    try:
        with path.open("rb") as file, np.load(file) as arrays:  # which checks the zip's CRC
            return list(torch.from_numpy(arrays["frames"]).split(arrays["lengths"].tolist()))
    except (OSError, EOFError, KeyError, ValueError, zipfile.BadZipFile):
        return []


def _write(path: Path, features: list[Tensor]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
        partial = Path(scratch, path.name)
        np.savez(partial, frames=torch.cat(features).numpy(), lengths=list(map(len, features)))
        partial.replace(path)
