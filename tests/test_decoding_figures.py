"""Lab 05's own figures: the beam's tree, pages with their readings, and step times."""

import io

import pytest
import torch
from PIL import Image

from attngrade.labs import lab_of
from attngrade.lesson_code import lesson_code
from attnlab.figures import decoding
from attnlab.figures.drawing import as_png
from attnlab.pages import page_of
from attnlab.widgets import base
from attnlab.widgets.beam_tree import explore_beam
from helpers import mistaken, namespace

lesson = lesson_code(lab_of("beam_search"))
START = torch.tensor([[10]])


@pytest.fixture
def tree(monkeypatch):
    """Makes the tree of the lesson's toy model, with a given `beam_search`."""
    explorers = []
    monkeypatch.setattr(base.Explorer, "show", lambda self: explorers.append(self))

    def make(beam_search=lesson.beam_search):
        explore_beam(
            page_of("1"),
            lambda steps, width: beam_search(lesson.toy_decode, START, 2, steps, width),
            lambda text: lesson.toy_decode(torch.tensor([[10, *text]]))[0, -1],
            names=["A", "B", "<end>"],
            end_id=2,
            max_steps=3,
        )
        return explorers.pop()

    return make


def test_the_caption_lists_the_beam_and_opens_a_place(tree):
    figure = tree()
    assert figure.redraw({"steps": 2, "width": 2, "place": 1})["caption"] == (
        "After step 2, a beam of 2 holds: B A (0.360); A <end> (0.200). "
        "Place 1 would go on with <end> (0.90)."
    )
    beyond = figure.redraw({"steps": 3, "width": 2, "place": 5})
    assert beyond["alt"].endswith("(0.200). Place 2, A <end>, is finished.")


def test_every_setting_shows_without_colour_and_has_the_same_height(tree):
    figure = tree()
    settings = [(1, 3, 1), (2, 3, 1), (3, 3, 1), (3, 1, 1), (3, 5, 1), (3, 5, 4)]
    pictures = [figure.view(*setting).picture for setting in settings]
    assert len({picture.convert("L").tobytes() for picture in pictures}) == len(settings)
    assert {(picture.mode, picture.height) for picture in pictures} == {("RGB", pictures[0].height)}


@pytest.mark.parametrize(
    "name",
    ["runs on past the end", "finished ones dropped", "end token dropped", "tokens as tensors"],
)
def test_the_tree_of_a_mistaken_search_can_be_drawn(tree, name):
    """`attnlab.ready` lets an answer through once it works in part."""
    answers = namespace("beam_search", mistaken("beam_search", name))
    assert "picture" in tree(answers["beam_search"]).redraw({"steps": 3, "width": 3, "place": 2})


@pytest.fixture
def shown(monkeypatch):
    figures = []
    monkeypatch.setattr(
        decoding,
        "show",
        lambda draw, text: figures.append((Image.open(io.BytesIO(as_png(draw()))), text)),
    )
    return figures


def test_a_reading_with_more_lines_than_its_page_gets_room(shown):
    for reading in ("12", "1\n2\n3"):
        decoding.show_pages([page_of("12")], [reading])
    decoding.show_pages([], [])
    (short, _), (tall, alt) = shown
    assert tall.height > 2 * short.height and alt.endswith("read as: 1 / 2 / 3")


def test_step_times_are_also_given_in_words(shown):
    decoding.show_step_times({"slow": [0.001, 0.009], "fast": [0.001, 0.0012]})
    assert shown[0][1].endswith("slow, from 1.0 to 9.0 ms; fast, from 1.0 to 1.2 ms")
