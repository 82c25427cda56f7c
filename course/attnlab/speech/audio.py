"""Sound files as Whisper wants them: one channel, at 16,000 samples a second."""

from pathlib import Path
from typing import BinaryIO

import torch
import torch.nn.functional as F
from torch import Tensor

from attnlab.errors import UserError
from attnlab.speech.extra import speech_package

SAMPLE_RATE = 16000
RECORDED_RATE = 8000  # of the spoken digits, which so hold nothing above 4 kHz
MAX_SECONDS = 30  # Whisper has no positions past this
_TOKEN = 1280  # samples for each of the projector's tokens
_BLOCK, _MARGIN = 320, 2  # silence is measured every 20 ms, and two such blocks of it are kept


def read_audio(path: str | Path) -> Tensor:
    """A WAV or FLAC file of any rate and any number of channels, as a wave (N,)."""
    path = Path(path).expanduser()
    if not path.is_file():
        raise UserError(f"There is no file {path.resolve()}. Name a WAV or FLAC file.")
    if path.stat().st_size == 0:
        raise UserError(f"{path} is empty. Save the recording again.")
    with path.open("rb") as file:
        return decode_audio(file, str(path))


def decode_audio(file: BinaryIO, name: str) -> Tensor:
    soundfile = speech_package("soundfile")
    try:
        with soundfile.SoundFile(file) as sound:
            rate = sound.samplerate
            samples = sound.read(MAX_SECONDS * rate + 1, dtype="float32", always_2d=True)
    except soundfile.LibsndfileError as error:
        raise UserError(
            f"{name} cannot be read as sound ({error.error_string.rstrip('.')}). Export it as WAV "
            "or FLAC. Renaming another kind of file, such as .m4a, does not convert it."
        ) from error
    if len(samples) > MAX_SECONDS * rate:
        raise UserError(f"{name} is longer than {MAX_SECONDS} seconds. Cut it down to one word.")
    wave = _resample(torch.from_numpy(samples).mean(dim=1), rate, SAMPLE_RATE)
    if len(wave) < _BLOCK:
        raise UserError(f"{name} is empty, or under 0.02 seconds long. Record it again.")
    if not wave.isfinite().all():
        raise UserError(f"{name} is damaged: some samples are not numbers. Export it again.")
    if not samples.mean(axis=1).std():
        raise UserError(f"{name} holds only silence. Check the microphone, and record it again.")
    return wave


def like_the_recordings(wave: Tensor) -> Tensor:
    """Make a wave like those that the projector learned from: narrow-band, trimmed and levelled."""
    narrow = _resample(wave - wave.mean(), SAMPLE_RATE, RECORDED_RATE)
    return levelled(_trimmed(_resample(narrow, RECORDED_RATE, SAMPLE_RATE)))


def levelled(wave: Tensor) -> Tensor:
    """With a peak of 0.5, and silence added up to a whole number of tokens."""
    return F.pad(0.5 * wave / wave.abs().max().clamp(min=1e-9), (0, -len(wave) % _TOKEN))


def _trimmed(wave: Tensor) -> Tensor:
    levels = F.pad(wave, (0, -len(wave) % _BLOCK)).reshape(-1, _BLOCK).std(dim=1)
    # Speech stands clear of the room's noise, which the quietest fifth of the blocks shows.
    threshold = (3 * levels.quantile(0.2)).clamp(0.02 * levels.max(), 0.2 * levels.max())
    spoken = (levels >= threshold).nonzero().flatten().tolist()
    return wave[max(0, spoken[0] - _MARGIN) * _BLOCK : (spoken[-1] + 1 + _MARGIN) * _BLOCK]


def _resample(wave: Tensor, rate: int, new_rate: int) -> Tensor:
    return torch.from_numpy(speech_package("soxr").resample(wave.numpy(), rate, new_rate))
