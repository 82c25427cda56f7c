"""A student's own sound file."""

import io

import numpy as np
import pytest
import soundfile
import torch
from hypothesis import given
from hypothesis import strategies as st

from attnlab.errors import UserError
from attnlab.speech.audio import MAX_SECONDS, decode_audio, like_the_recordings, read_audio

FORMATS = [("WAV", kind) for kind in ("PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "ULAW")]
FORMATS += [("WAVEX", "PCM_24"), ("FLAC", "PCM_16"), ("FLAC", "PCM_24")]


def tone(rate, seconds=0.5, hertz=440):
    return 0.4 * np.sin(2 * np.pi * hertz * np.arange(round(rate * seconds)) / rate)


def saved(samples, rate=16000, kind=("WAV", "FLOAT")):
    content = io.BytesIO()
    soundfile.write(content, samples, rate, format=kind[0], subtype=kind[1])
    return content.getvalue()


@given(st.integers(4000, 192000), st.integers(1, 6), st.sampled_from(FORMATS))
def test_any_rate_channels_and_format_give_the_same_wave(rate, channels, kind):
    content = saved(np.tile(tone(rate)[:, None], channels), rate, kind)
    wave = decode_audio(io.BytesIO(content), "tone")
    assert wave.dtype == torch.float32 and abs(len(wave) - 8000) <= 2
    assert np.abs(wave[400:7600].numpy() - tone(16000)[400:7600]).max() < 0.02


def test_a_file_is_known_by_its_content_and_may_have_one_dead_channel(tmp_path):
    path = tmp_path / "sieben (1) é.WAV"
    path.write_bytes(saved(np.c_[np.zeros(8000), tone(16000)], kind=("FLAC", "PCM_16")))
    assert read_audio(str(path)).max().item() == pytest.approx(0.2, abs=0.01)


@given(st.floats(0, 3), st.floats(0, 3), st.sampled_from([0.01, 1]), st.sampled_from([0, 0.02]))
def test_silence_hiss_offset_and_volume_are_taken_out(before, after, volume, hiss):
    samples = np.pad(tone(16000), (int(before * 16000), int(after * 16000)))
    samples = volume * (samples + 0.1 + np.random.default_rng(0).normal(0, hiss, len(samples)))
    wave = like_the_recordings(torch.tensor(samples).float())
    assert 8000 <= len(wave) <= 8000 + 3 * 1280 and len(wave) % 1280 == 0
    assert wave.abs().max().item() == pytest.approx(0.5) and wave.mean().abs() < 0.01


def test_nothing_above_4_khz_is_left_and_the_longest_file_fits_whisper():
    samples = tone(16000, MAX_SECONDS) + tone(16000, MAX_SECONDS, hertz=6000)
    wave = like_the_recordings(decode_audio(io.BytesIO(saved(samples)), "long"))
    spectrum = torch.fft.rfft(wave).abs()
    assert len(wave) == 16000 * MAX_SECONDS
    assert spectrum[6000 * MAX_SECONDS] < 1e-3 * spectrum[440 * MAX_SECONDS]


BAD_FILES = {
    "no bytes": (b"", "is empty"),
    "no samples": (saved(np.zeros(0)), "is empty"),
    "a click": (saved(tone(16000, 0.005)), "under 0.02 seconds"),
    "text": (b"seven\n" * 50, "cannot be read as sound"),
    "m4a": (b"\0\0\0\x1cftypM4A \0\0\0\0M4A mp42isom" + bytes(500), "Export it as WAV"),
    "half a header": (saved(tone(16000))[:20], "cannot be read as sound"),
    "half a FLAC": (saved(tone(16000, 3), kind=("FLAC", "PCM_16"))[:9000], "cannot be read"),
    "overlong": (saved(tone(8000, MAX_SECONDS + 0.01), 8000), "longer than 30 seconds"),
    "silent": (saved(np.full(8000, 0.25)), "only silence"),
    "NaN": (saved(np.r_[tone(16000), np.nan]), "not numbers"),
}


@pytest.mark.parametrize("name", BAD_FILES)
def test_a_bad_file_gets_its_name_and_the_cause(tmp_path, name):
    content, cause = BAD_FILES[name]
    (path := tmp_path / "mine.wav").write_bytes(content)
    with pytest.raises(UserError, match=cause) as raised:
        read_audio(path)
    assert str(path) in raised.value._render_traceback_()[0]


def test_a_missing_file_or_a_folder_is_named(tmp_path):
    for path in (tmp_path, tmp_path / "seven.wav"):
        with pytest.raises(UserError, match="There is no file"):
            read_audio(path)
