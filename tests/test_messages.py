"""What a failed check says about answers that are not in the catalogue."""

import io

import pytest
from PIL import Image

import attnlab
from attngrade.labs import lab_of
from attnlab.checks import visible
from attnlab.figures import drawing
from helpers import edited, mistaken, namespace, spec, written


@pytest.fixture
def said(capsys):
    def check(exercise, source, answers=None):
        attnlab.check(exercise, answers=answers or namespace(exercise, source))
        output = capsys.readouterr()
        assert output.err == ""
        return output.out

    return check


@pytest.mark.parametrize(
    ("exercise", "edits", "phrases"),
    [
        ("rotary", {"return torch": "torch"}, ["`turned` is None", "`return` missing"]),
        ("rotary", {".flatten(-2)": ""}, ["should have shape (4, 6)", "2 axes, not 3"]),
        ("rotary", {".flatten(-2)": ".flatten(-2) * 2"}, ["expected result times 2"]),
        ("rotary", {".flatten(-2)": ".flatten(-2).flip(-1)"}, ["in other places"]),
        ("rotary", {".flatten(-2)": ".flatten(-2).log()"}, ["holds NaN"]),
        ("rotary", {".flatten(-2)": ".flatten(-2).double()"}, ["float64", "float32 is expected"]),
        ("rotary", {"x[..., 0::2]": "x[..., 0::2].detach()"}, ["gradient of `x` is not"]),
        ("rotary", {".flatten(-2)": ".flatten(-2).data"}, ["no gradient reaches `x`"]),
        ("rotary", {"turned = ": "positions += 1\nturned = "}, ["changed `positions`"]),
        ("rotary", {"turned = ": "x.detach_()\nturned = "}, ["changed `x`"]),
        ("padding_mask", {"lengths[:, None]": "lengths[:, None].clamp(max=3)"}, ["position = 3"]),
        ("padding_mask", {", device=lengths.device": ""}, ["simulated GPU", "positions >= len"]),
        ("attention", {"v, weights": "v"}, ["should return (output, weights)"]),
        ("attention", {"weights @ v": "weights @ v + 1"}, ["plus 1", "`weights` is right"]),
        ("decoder_layer", {"self.norm3": "self.norm2"}, ["No gradient leads back to `norm3`"]),
        ("decoder_layer", {"self.norm2(x + seen)": "self.norm2(x.add_(seen))"}, ["You overwrite"]),
        ("token_accuracy", {".item()": ".item().__round__(3)"}, ["Do you round"]),
        ("attention_overlay", {".cpu()": ""}, ["to the CPU before you hand it to NumPy"]),
        ("teacher_forcing_loss", {"return F": "return 1 + F"}, ["`loss` should be"]),
        ("greedy_decode", {"[:, 1:]": "[:, 2:]"}, ["`lines` should be [["]),
        ("greedy_decode", {"decode(tokens)": "decode(tokens[0])"}, ["takes a long tensor (B, L)"]),
    ],
)
def test_an_unknown_mistake_gets_facts_and_no_guess(said, exercise, edits, phrases):
    text = said(exercise, edited(exercise, edits))
    assert text.startswith(f"{exercise}: not yet (")
    assert "Smallest failing case" in text
    assert [phrase for phrase in phrases if phrase not in text] == []
    assert not any(mistake.message in text for mistake in spec(exercise).mistakes)


def test_an_exception_shows_the_students_line_and_shapes_and_none_of_ours(said):
    text = said("attention", written("attention", "weights = q @ k\nreturn weights @ v, weights"))
    assert "weights = q @ k" in text
    assert "q: float32 (3, 5)" in text
    assert "RuntimeError" in text
    assert "attnlab" not in text and "site-packages" not in text


def test_a_known_mistake_is_named_in_another_style_and_beside_another(said):
    body = """
        scores = torch.einsum("...qd,...kd->...qk", q, k)
        weights = scores.softmax(-1)
        return weights @ v, weights
    """
    assert "not scaled at all" in said("attention", written("attention", body))


def test_the_earliest_broken_answer_is_the_one_to_fix(said):
    answers = namespace("masked_softmax", mistaken("masked_softmax", "inverted"))
    assert "builds on `masked_softmax`" in said("multi_head_attention", None, answers)


def test_an_answer_that_was_never_run_or_was_renamed(said):
    answers = namespace("rotary", None)
    del answers["rotary"]
    assert "`rotary` is not defined" in said("rotary", None, answers)
    source = lab_of("attention").reference("multi_head_attention").replace("k_proj", "key_layer")
    assert "no `k_proj.weight`" in said("multi_head_attention", source)


def test_an_endless_decoding_loop_is_stopped(said):
    source = edited(
        "greedy_decode", {"for _ in range(max_steps)": "while True", "ended.all()": "0"}
    )
    assert "called far more than" in said("greedy_decode", source)


def test_prints_are_shown_once_and_cut_short(said):
    source = edited("causal_mask", {"positions = ": "print('here' * 9999)\npositions = "})
    text = said("causal_mask", source)
    assert "passed" in text and 0 < text.count("here") <= 500


def test_outside_a_notebook_the_picture_is_text(said):
    text = said("causal_mask", mistaken("causal_mask", "diagonal blocked"))
    assert "expected | yours | difference\n0 1 1    | 1 1 1 | 1 0 0" in text


def test_in_a_notebook_there_is_a_picture_and_the_students_text_stays_text(monkeypatch):
    shown = []
    monkeypatch.setattr(drawing, "in_notebook", lambda: True)
    monkeypatch.setattr(drawing, "display", lambda bundle, **options: shown.append(bundle))
    source = edited(
        "causal_mask", {" > ": " >= ", "positions = ": "print('<script>')\npositions = "}
    )
    attnlab.check("causal_mask", answers=namespace("causal_mask", source))
    message, picture = shown
    assert "&lt;script&gt;" in message["text/html"] and "<script>" not in message["text/html"]
    assert Image.open(io.BytesIO(picture["image/png"])).width > 300


@pytest.mark.parametrize(
    "returned",
    [
        "x[:0]",
        "x.sum()",
        "x[None, None, None]",
        "x * float('nan')",
        "x * float('inf')",
        "x > 0",
        "x.to(torch.complex64)",
        "x.bfloat16()",
        "x.to_sparse()",
        "x.tolist()",
        "x.detach().numpy()",
        "torch.zeros(2000, 2000)",
        "torch.empty(x.shape, device='meta')",
        "(x, x)",
        "[[1], []]",
        "[]",
        "{'x': x}",
        "'text'",
        "10 ** 400",
        "exit(1)",
        "rotary(x, positions)",
    ],
)
def test_nothing_that_an_answer_returns_breaks_the_check(monkeypatch, returned):
    shown = []
    monkeypatch.setattr(drawing, "in_notebook", lambda: True)
    monkeypatch.setattr(drawing, "display", lambda bundle, **options: shown.append(bundle))
    source = written("rotary", f"from sys import exit\nreturn {returned}")
    assert attnlab.check("rotary", answers=namespace("rotary", source)) == 0
    assert "Smallest failing case" in shown[0]["text/plain"]


def test_ready_waits_for_answers_and_never_runs_under_nbgrader(monkeypatch, capsys):
    answers = namespace("causal_mask", written("causal_mask", "raise NotImplementedError"))
    monkeypatch.setattr(visible, "caller_namespace", lambda: answers)
    assert attnlab.ready("padding_mask")
    assert not attnlab.ready("padding_mask", "causal_mask")
    assert "waiting for causal_mask" in capsys.readouterr().out
    for stage in ("autograde", "validate"):
        monkeypatch.setenv("NBGRADER_EXECUTION", stage)
        assert not attnlab.ready()


def test_progress_shows_what_is_done_and_what_comes_next(monkeypatch, capsys):
    answers = lab_of("causal_mask").answers(
        image_padding_mask=mistaken("image_padding_mask", "rounded down"),
        causal_mask=written("causal_mask", "raise NotImplementedError"),
    )
    monkeypatch.setattr(visible, "caller_namespace", lambda: answers)
    attnlab.progress("01_masks")
    lines = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
    assert lines[0] == "01_masks: 3 of 5 exercises pass"
    assert lines[-3].startswith("image_padding_mask not yet")
    assert lines[-2:] == ["causal_mask not started", "Next: `image_padding_mask`."]


def test_an_unknown_exercise_lists_the_real_ones():
    with pytest.raises(ValueError, match="There are: causal_mask"):
        attnlab.check("casual_mask")
