"""Lab 05's pages, its checkpoints, and the script that trains them."""

import runpy
from itertools import islice

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from rapidfuzz.distance import Levenshtein
from torch.testing import assert_close

from attngrade.labs import lab_of
from attngrade.lesson_code import lesson_code
from attnlab import pages as pages_module
from attnlab.checkpoints import load_checkpoint, save_checkpoint
from attnlab.devices import best_device
from attnlab.digits import digit_count, line_of
from attnlab.pages import (
    BREAK,
    pad_pages,
    page_of,
    page_text,
    page_tokens,
    random_pages,
    training_pages,
)
from attnlab.paths import DATA
from attnlab.tokens import END, PAD, START

lesson = lesson_code(lab_of("beam_search"))
page_texts = st.lists(st.text("0123456789", min_size=1, max_size=8), min_size=1, max_size=4).map(
    "\n".join
)


def cer(readings, texts):
    return sum(map(Levenshtein.distance, readings, texts)) / sum(map(len, texts))


@given(page_texts)
def test_a_page_holds_its_digits_in_order_and_nothing_else(text):
    page, lines = page_of(text), text.split("\n")
    assert page.shape == (1, 32 * len(lines), 32 * max(map(len, lines)) + 16)
    strips = line_of("".join(lines)).split([32 * len(line) for line in lines], dim=-1)
    for row, strip in zip(page.split(32, dim=1), strips, strict=True):
        assert any(row[..., i : i + strip.shape[-1]].equal(strip) for i in range(13))
        assert row.count_nonzero() == strip.count_nonzero()


@pytest.mark.parametrize("text", ["", "1\n", "1\n\n2", "12\na"])
def test_a_text_that_is_no_page_is_refused(text):
    with pytest.raises(ValueError, match="digit"):
        page_of(text)


def test_tokens_and_texts_turn_into_each_other():
    tokens = page_tokens(["31\n4", "7"]).tolist()
    assert tokens == [[START, 3, 1, BREAK, 4, END], [START, 7, END, PAD, PAD, PAD]]
    assert [page_text(row) for row in tokens] == ["?31\n4?", "?7????"]


def test_pages_are_padded_below_and_on_the_right():
    batch, heights, widths = pad_pages([torch.ones(1, 2, 1), torch.ones(1, 1, 3)])
    assert batch[:, 0].tolist() == [[[1, 0, 0], [1, 0, 0]], [[1, 1, 1], [0, 0, 0]]]
    assert (heights.tolist(), widths.tolist()) == ([2, 1], [1, 3])


def test_random_pages_are_seeded_and_have_two_to_four_lines():
    pages, texts = random_pages("test", 60)
    lines = [text.split("\n") for text in texts]
    assert {len(each) for each in lines} == {2, 3, 4}
    assert {len(line) for each in lines for line in each} == set(range(1, 9))
    assert [page.shape[1] for page in pages] == [32 * len(each) for each in lines]
    assert texts == random_pages("test", 60)[1] != random_pages("test", 60, seed=1)[1]
    with pytest.raises(ValueError, match="validation"):
        random_pages("dev", 1)


def test_the_pages_of_a_training_batch_share_a_size():
    batches = islice(training_pages(5, (1, 4), 6), 10)
    shapes = [{page.shape for page in pages} for pages, _ in batches]
    assert {len(each) for each in shapes} == {1} and len(set.union(*shapes)) > 3


def test_training_never_sees_a_validation_or_test_digit(monkeypatch):
    def used(make):
        digits = set()

        def join_digits(indices, lengths, split, jitter):
            digits.update((split, index) for index in indices.tolist())
            return [torch.zeros(1, 1, 1)] * len(lengths), [""] * len(lengths)

        monkeypatch.setattr(pages_module, "join_digits", join_digits)
        make()
        return digits

    training = used(lambda: list(islice(training_pages(100, (4, 4), 8), 25)))
    validation = used(lambda: random_pages("validation", 200))
    assert training | validation == {("train", i) for i in range(digit_count("train"))}
    assert not training & validation
    assert used(lambda: random_pages("test", 1000)) == {("test", i) for i in range(10_000)}


def test_a_checkpoint_comes_back_in_float32_and_eval_mode(tmp_path):
    saved = lesson.PageReader(dim=8)
    save_checkpoint(saved, "small", tmp_path)
    loaded = load_checkpoint(lesson.PageReader(dim=8), "small", tmp_path)
    assert_close(loaded.state_dict(), saved.state_dict(), rtol=1e-3, atol=1e-6)
    assert not loaded.training
    with pytest.raises(ValueError, match=r"no checkpoint 'large'.*\['small'\]"):
        load_checkpoint(saved, "large", tmp_path)


@pytest.mark.parametrize(("name", "lines"), [("line_reader", (1, 1)), ("page_reader", (2, 4))])
def test_the_shipped_readers_read_test_digits(name, lines):
    assert (DATA / f"{name}.safetensors").stat().st_size < 1e6
    reader = load_checkpoint(lesson.PageReader(), name)
    pages, texts = random_pages("test", 100, lines)
    readings = lesson.read(reader, pages)
    assert cer(readings, texts) < 0.03
    with torch.no_grad():
        decode, start = lesson.looking_with_cache(reader, pages), lesson.starts(reader, 100)
        assert [*map(page_text, lesson.greedy_decode(decode, start, END, 48))] == readings


@pytest.mark.gpu
def test_the_page_reader_reads_on_the_real_gpu():
    reader = load_checkpoint(lesson.PageReader(), "page_reader").to(best_device())
    pages, texts = random_pages("test", 100)
    assert cer(lesson.read(reader, pages), texts) < 0.03


def test_the_training_script_is_seeded_and_writes_what_the_lesson_loads(tmp_path):
    script = runpy.run_path(str(DATA / "train_readers.py"))
    for stages in (script["LINE_STAGES"], script["PAGE_STAGES"]):
        stages[:] = [script["Stage"](2, 2, stage.lines, stage.max_digits) for stage in stages]
    script["train"].__globals__["VALIDATION_PAGES"] = 1
    runs = []
    for run, kinds in enumerate([["2d", "1d"], ["2d"]]):
        (folder := tmp_path / str(run)).mkdir()
        for positions in kinds:
            script["train"](positions, folder)
        runs.append({path.name: path.read_bytes() for path in folder.iterdir()})
    assert set(runs[0]) == {path.name for path in DATA.glob("*.safetensors")}
    assert len(set(runs[0].values())) == 3 and runs[1].items() <= runs[0].items()
    load_checkpoint(lesson.PageReader("1d"), "page_reader_1d", tmp_path / "0")
