"""The interactive figures' logic, and what every figure leaves in a notebook."""

import base64
import io
import json
import sys

import matplotlib
import nbformat
import numpy as np
import pytest
import torch
from nbconvert import HTMLExporter
from PIL import Image, ImageColor
from torch import nn

from attngrade.labs import lab_of
from attnlab import widgets
from attnlab.digits import line_of, load_digits
from attnlab.figures import drawing, show_grids
from attnlab.figures.canvas import ink_on
from attnlab.figures.ink import inked
from attnlab.speech.spoken_digits import say
from attnlab.widgets import base
from attnlab.widgets.controls import Choice, Slider
from attnlab.widgets.snapshot import snapshot
from attnlab.widgets.strokes import line_from
from helpers import mistaken, namespace, run
from pen import NearestDigit, read, strokes_of

MASKS = ["pad_lines", "padding_mask", "image_padding_mask", "causal_mask"]
WIDGET_VIEW = "application/vnd.jupyter.widget-view+json"


def masks(answers=None):
    widgets.explore_masks(*map((answers or lab_of("causal_mask").references).get, MASKS))


def positions():
    widgets.explore_positions(lab_of("rotary").references["sinusoidal_encoding"])


def places():
    widgets.explore_places(lab_of("rotary").references["encoding_2d"](6, 9, 16))


def reading():
    """At step s, head 0 looks at the top of column s, and head 1 at the bottom of the last."""
    weights = torch.zeros(2, 3, 8)
    weights[0, range(3), range(3)] = weights[1, :, 7] = 1
    overlay = lab_of("attention_overlay").references["attention_overlay"]
    names = ["3", "1", "<end>"]
    widgets.explore_reading(line_of("31"), names, weights, lambda row: overlay(row, 2, 16))


def routing():
    """Clips of 6 and 7 frames. Token s prefers expert s."""
    clips = [clip[:length] for clip, length in zip(say("36"), (6, 7), strict=True)]
    widgets.explore_routing(clips, "36", 0.1 + 0.6 * torch.eye(4))


def pad():
    widgets.explore_drawing(read, NearestDigit())


each_figure = pytest.mark.parametrize("figure", [masks, positions, places, reading, routing, pad])


@pytest.fixture
def made(monkeypatch):
    """Makes a figure. The result is what the browser gets, once some controls have moved."""
    explorers = []
    monkeypatch.setattr(base.Explorer, "show", lambda self: explorers.append(self))

    def make(figure, *arguments):
        figure(*arguments)
        explorer = explorers.pop()

        def moved(**values):
            return explorer.redraw({n: c.value for n, c in explorer.controls.items()} | values)

        moved.controls = explorer.controls
        return moved

    return make


@pytest.fixture
def outputs(monkeypatch):
    shown = []

    def display(bundle, metadata=None, **options):
        data = {
            k: base64.b64encode(v).decode() if k == "image/png" else v for k, v in bundle.items()
        }
        shown.append(nbformat.v4.new_output("display_data", data, metadata=metadata or {}))

    for module in (drawing, base):
        monkeypatch.setattr(module, "in_notebook", lambda: True)
    monkeypatch.setattr(drawing, "display", display)
    return shown


def luminance(colours):
    c = np.asarray(colours) / 255
    return np.where(c < 0.04045, c / 12.92, ((c + 0.055) / 1.055) ** 2.4) @ (0.2126, 0.7152, 0.0722)


@each_figure
def test_every_control_changes_the_picture_and_works_at_both_ends(made, figure):
    moved = made(figure)
    for name, control in moved.controls.items():
        match control:
            case Slider():
                values = [control.low, control.high]
            case Choice():
                values = control.options
            case _:
                values = [[], control.value]
        replies = [moved(**{name: value}) for value in values]
        assert len({reply["picture"] for reply in replies}) == len(values), name
        assert all(reply["alt"].endswith(reply["caption"]) for reply in replies)


@each_figure
def test_a_saved_notebook_shows_an_opaque_still_picture_with_alt_text(outputs, figure):
    figure()
    still, widget = outputs
    assert WIDGET_VIEW in widget.data
    picture = Image.open(io.BytesIO(base64.b64decode(still.data["image/png"]))).convert("RGBA")
    assert picture.getchannel("A").getextrema() == (255, 255)
    cell = nbformat.v4.new_code_cell(outputs=outputs)
    page, _ = HTMLExporter(template_name="basic").from_notebook_node(
        nbformat.v4.new_notebook(cells=[cell])
    )
    assert page.count("<img") == 1 and f'alt="{still.data["text/plain"][:30]}' in page


def test_without_anywidget_there_is_the_still_picture_and_advice(outputs, monkeypatch, capsys):
    monkeypatch.delitem(sys.modules, "attnlab.widgets.live", raising=False)
    monkeypatch.setitem(sys.modules, "anywidget", None)
    masks()
    (still,) = outputs
    assert "image/png" in still.data and "install anywidget" in capsys.readouterr().out


def test_a_set_up_cell_imports_no_widget_library():
    code = "import json, sys, attnlab.widgets; print(json.dumps(list(sys.modules)))"
    assert not {"anywidget", "ipywidgets"} & set(json.loads(run(sys.executable, "-c", code)))


def test_the_masks_follow_the_widths(made):
    caption = made(masks)(width_0=36, width_1=4, width_2=100)["caption"]
    assert "100 pixels" in caption and "4, 6, 0 of 7 feature columns" in caption
    assert "2, 3, 0 of 6 tokens" in caption
    assert "0, 0, 0 of 1 " in made(masks)(width_0=4, width_1=4, width_2=4, factor=32)["caption"]


def test_the_masks_are_the_students_own(made):
    wrong = namespace("causal_mask", mistaken("causal_mask", "diagonal blocked"))
    assert made(masks, wrong)()["picture"] != made(masks)()["picture"]


def test_an_answer_that_raises_at_one_setting_is_reported_there(made):
    answers = lab_of("causal_mask").answers()
    right = answers["causal_mask"]
    answers["causal_mask"] = lambda length: right(length) if length > 3 else 1 / 0
    moved = made(masks, answers)
    reply = moved(width_0=4, width_1=4)
    assert "ZeroDivisionError" in reply["caption"] and "picture" not in reply
    assert "picture" in moved()


def test_the_masks_outlive_the_names_that_they_use(made):
    answers = lab_of("causal_mask").answers()
    moved = made(masks, answers)
    before = moved()
    answers.update(padding_mask=torch.zeros(3), torch=None)
    assert moved() == before


def test_a_snapshot_keeps_decorated_functions_methods_and_weights():
    names = {"torch": torch}
    exec(
        "OFFSET = 1\n"
        "@torch.no_grad()\n"
        "def shift(x, *, times=2): return x + times * OFFSET\n"
        "class Model(torch.nn.Linear):\n"
        "    def forward(self, x): return shift(super().forward(x))\n",
        names,
    )
    model, x = nn.Sequential(names["Model"](2, 2)), torch.ones(2)
    expected, kept_model, kept_shift = model(x), snapshot(model), snapshot(names["shift"])
    names.update(OFFSET=100, shift=None, Model=None)
    nn.init.zeros_(model[0].weight)
    assert kept_model(x).equal(expected) and not kept_model(x).requires_grad
    assert kept_shift(0) == 2


def test_a_positions_dot_products_are_the_sums_of_cosines(made):
    near = np.cos(10000 ** (-np.arange(8) / 8)).sum()
    caption = made(positions)(position=99, dim=16)["caption"]
    assert f"8.0 with itself, {near:.1f} with position 98" in caption


def test_the_stepper_says_where_each_head_looks(made):
    moved = made(reading)
    caption = moved(step=3, head=0)["caption"]
    assert "writes <end>, after 3 1" in caption and "61% of the way across" in caption
    assert " 0% of the way down" in caption
    assert "88% of the way across the image, and 75%" in moved(step=3, head=1)["caption"]


def test_the_stepper_refuses_weights_that_are_already_averaged():
    with pytest.raises(ValueError, match="heads, 2 steps"):
        widgets.explore_reading(line_of("3"), ["3", "<end>"], torch.ones(2, 4), np.asarray)


def test_the_heads_weights_average_to_the_layers_own():
    layer = lab_of("decoder_layer").references["DecoderLayer"](12, 3, 8).eval()
    inputs = torch.randn(2, 4, 12), torch.randn(2, 5, 12)
    padding = torch.arange(5) > torch.tensor([[2], [4]])
    with widgets.weights_by_head(layer.cross_attn) as calls:
        averaged = layer(*inputs, memory_key_padding_mask=padding)[1]
    layer(*inputs)
    (heads,) = calls
    assert heads.shape == (2, 3, 4, 5) and not heads[:, 0].allclose(heads[:, 1])
    torch.testing.assert_close(heads.mean(dim=1), averaged)


def test_the_router_figure_names_a_tokens_frames_digits_and_expert(made):
    moved = made(routing)
    assert 'frames 4 to 7, in "3" and "6". ' in moved(token=1)["caption"]
    assert moved(token=3)["caption"].endswith(
        'frames 12 to 12, in "6". The weights are 0.10, 0.10, 0.10, 0.70, so expert 3 counts most.'
    )


def test_drawn_digits_have_the_size_place_and_ink_of_mnists():
    def measures(digits):
        pixels, ink = torch.arange(32.0), digits.sum(dim=(1, 2))
        centres = torch.stack([digits.sum(axis) @ pixels / ink for axis in (1, 2)])
        sides = torch.stack([(digits.amax(axis) > 0.25).sum(1) for axis in (1, 2)])
        return centres.mean(dim=1), sides.amax(dim=0).float().mean(), ink.mean()

    rng = np.random.default_rng(0)
    ours = measures(torch.cat([line_from(strokes_of(d, rng)) for d in "0123456789" * 10]))
    theirs = measures(load_digits("test", 1000)[0][:, 0])
    for drawn, real, tolerance in zip(ours, theirs, (0.2, 1, 15), strict=True):
        torch.testing.assert_close(drawn, real, atol=tolerance, rtol=0)


def test_drawn_digits_are_nearest_to_mnists_of_the_same_kind():
    rng, reader = np.random.default_rng(1), NearestDigit()
    lines = [line_from(strokes_of(text, rng)) for text in ["01234", "56789"] * 20]
    assert np.mean(np.ravel(read(reader, lines)) == np.arange(200) % 10) > 0.85


def test_the_pad_skips_empty_boxes_and_stray_clicks():
    down, across = [(0.5, 0.1), (0.5, 0.9)], [(4.2, 1.0), (5.0, 1.0)]
    assert line_from([[], [(2.5, 0.5)]]) is None
    assert line_from([down, [(0.9, 0.9)]]).equal(line_from([down]))
    assert line_from([across, down]).equal(torch.cat([line_from([down]), line_from([across])], -1))


def test_alt_text_reaches_the_html_and_is_escaped(outputs):
    show_grids({'a "<b>" c': torch.eye(2)})
    (picture,) = outputs
    assert 'alt="Heat maps of rows by columns: a &quot;&lt;b&gt;' in picture.data["text/html"]


@pytest.mark.parametrize("name", ["cividis", "PuOr_r"])
def test_a_heat_maps_numbers_have_enough_contrast_on_every_colour(name):
    for colour in matplotlib.colormaps[name](np.arange(256), bytes=True)[:, :3]:
        dark, light = sorted(luminance([colour, ImageColor.getrgb(ink_on(colour))]))
        assert (light + 0.05) / (dark + 0.05) >= 4.5


def test_attention_shows_without_colour_and_leaves_the_ink_legible():
    overlay = np.linspace(0, 1, 10)[None].repeat(3, axis=0)
    paper = luminance(np.asarray(inked(torch.zeros(1, 3, 10), 3, overlay))[4, 1::3])
    assert (np.diff(paper) < 0).all() and paper[0] > 2.5 * paper[-1] and paper[-1] > 0.175
