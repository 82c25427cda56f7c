"""The shipped speech features."""

from collections import Counter

import pytest
import torch

from attnlab.speech.spoken_digits import random_strings, say, spoken_digits, training_strings


def test_the_splits_are_balanced_and_share_no_clip():
    seen = set()
    for split, each in (("train", 240), ("validation", 30), ("test", 30)):
        clips, digits = spoken_digits(split)
        assert Counter(digits) == dict.fromkeys("0123456789", each)
        seen |= {clip.numpy().tobytes() for clip in clips}
    assert len(seen) == 3000
    frames = torch.cat(spoken_digits("train")[0])
    assert frames.mean(0).abs().max() < 1e-4 and (frames.std(0) - 1).abs().max() < 1e-4


def test_a_string_is_its_digits_clips_from_its_own_split():
    clips, digits = spoken_digits("test")
    strings = random_strings("test", 40)
    assert {len(text) for text in strings[1]} == {1, 2, 3, 4}
    for frames, text in [*zip(*strings, strict=True), (torch.cat(say("007")), "007")]:
        for digit in text:
            (index,) = (i for i, clip in enumerate(clips) if torch.equal(clip, frames[: len(clip)]))
            assert digits[index] == digit
            frames = frames[len(clips[index]) :]
        assert len(frames) == 0


def test_training_strings_are_seeded_and_never_repeat():
    first, again = next(training_strings(8)), next(training_strings(8))
    assert first[1] == again[1] and all(map(torch.equal, first[0], again[0]))
    batches = training_strings(8)
    assert next(batches)[1] != next(batches)[1]


@pytest.mark.parametrize("call", [lambda: say("4a"), lambda: say(""), lambda: spoken_digits("dev")])
def test_a_wrong_request_is_refused(call):
    with pytest.raises(ValueError, match="not '"):
        call()
