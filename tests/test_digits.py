import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from attnlab.digits import line_of, load_digits, random_lines, training_batches
from attnlab.paths import DATA
from attnlab.tokens import END, PAD, START, to_text, to_tokens


def test_the_splits_are_whole_and_share_no_digit():
    with np.load(DATA / "mnist.npz") as arrays:
        train, test = arrays["train_images"], arrays["test_images"]
        assert np.bincount(arrays["train_labels"]).tolist() == [3000] * 10
        assert arrays["test_labels"][:5].tolist() == [7, 2, 1, 0, 4]  # as the official file starts
    assert test.shape == (10000, 28, 28)
    assert not {digit.tobytes() for digit in train} & {digit.tobytes() for digit in test}


def test_lines_show_the_digits_of_their_text():
    digits, labels = load_digits("test", 10000)
    label_of = {x.numpy().tobytes(): str(int(y)) for x, y in zip(digits, labels, strict=True)}
    images, texts = random_lines("test", 200)
    assert {len(text) for text in texts} == {1, 2, 3, 4, 5}
    for image, text in [*zip(images, texts, strict=True), (line_of("0077"), "0077")]:
        assert "".join(label_of[x.numpy().tobytes()] for x in image.split(32, dim=-1)) == text


def test_training_batches_are_seeded_and_fresh():
    first, again = training_batches(8, seed=1), training_batches(8, seed=1)
    (images, texts), (same_images, same_texts) = next(first), next(again)
    assert texts == same_texts and all(map(torch.equal, images, same_images))
    assert next(first)[1] != texts


@pytest.mark.parametrize("text", ["", "12a", "1 2", "٣"])
def test_a_line_of_anything_but_digits_is_refused(text):
    with pytest.raises(ValueError, match="digits 0 to 9"):
        line_of(text)


@given(st.lists(st.text("0123456789", max_size=6), min_size=1, max_size=5))
def test_tokens_spell_their_text(texts):
    for text, row in zip(texts, to_tokens(texts).tolist(), strict=True):
        end = row.index(END)
        assert (row[0], to_text(row[1:end])) == (START, text)
        assert set(row[end + 1 :]) <= {PAD}
