"""What the solved notebook must end with. CI runs this as its last cell."""

import os
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from attnlab.speech.audio import like_the_recordings, read_audio
from attnlab.speech.extra import speech_package


def verify(notebook: dict[str, Any]) -> None:
    assert notebook["models"], "the models could not be loaded"
    assert notebook["recordings"] or not os.environ.get("ATTNLAB_FSDD"), "ATTNLAB_FSDD is unusable"
    assert notebook["difference"] < 1e-3, "log_mel differs from Whisper's feature extractor"
    assert [name for name, count in notebook["trainable"].items() if count] == ["projector"]
    accuracy = notebook["accuracy"]
    assert accuracy >= 0.95, f"the accuracy is {accuracy:.1%}"
    if notebook["recordings"]:
        sample = notebook["test_recordings"][::14]
        right = sum(_from_a_file(notebook, each.wave.numpy()) == each.word for each in sample)
        assert right >= 0.85 * len(sample), f"only {right} of {len(sample)} files were heard right"


def _from_a_file(notebook: dict[str, Any], wave: np.ndarray) -> str:
    """As a student would record it: 44.1 kHz, stereo, quiet, with a second of hiss on each side."""
    loud = np.pad(speech_package("soxr").resample(wave, 16000, 44100), 44100)
    stereo = 0.2 * loud[:, None] + np.random.default_rng(0).normal(0, 3e-4, (len(loud), 2))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "my voice.flac")
        speech_package("soundfile").write(path, stereo, 44100)
        return notebook["transcribe_wave"](notebook["model"], like_the_recordings(read_audio(path)))
