"""Fair points: what a slip costs, and what must cost nothing."""

import logging
import sys
import warnings
from contextlib import contextmanager
from functools import partial

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from attngrade.labs import lab_of
from attnlab.checks import codec
from attnlab.checks.judge import Aspect, Verdict, judge
from attnlab.checks.observation import Observation
from attnlab.checks.observe import observe
from helpers import each_exercise, edited, grading, mistaken, namespace, written


def share(exercise, answers):
    return grading(exercise).verdict(answers)[0].share


def test_a_slip_costs_points_only_where_it_was_made():
    answers = namespace("split_heads", mistaken("split_heads", "no transpose"))
    wrong = answers["split_heads"]
    assert share("split_heads", answers) == 0
    assert not grading("multi_head_attention").try_answer(answers).passed
    assert share("multi_head_attention", answers) == 1
    assert answers["split_heads"] is wrong


def test_an_earlier_answer_may_be_missing_or_one_that_the_reference_does_not_use():
    body = "return padding_mask(torch.arange(1, length + 1, device=device), length)"
    answers = namespace("causal_mask", written("causal_mask", body))
    del answers["padding_mask"]
    assert share("causal_mask", answers) == 1
    assert "padding_mask" not in answers


def test_the_retry_does_not_forgive_an_exercises_own_slip():
    answers = lab_of("attention").answers(
        attention=mistaken("attention", "not scaled"),
        multi_head_attention=mistaken("multi_head_attention", "scaled by the model's width"),
    )
    assert share("multi_head_attention", answers) == pytest.approx(3 / 5)


@pytest.mark.parametrize(
    ("name", "slip"),
    [("multi_head_attention", "weights averaged"), ("teacher_forcing_loss", "a float returned")],
)
def test_a_slip_does_not_also_cost_the_gradients(name, slip):
    assert share(name, namespace(name, mistaken(name, slip))) == pytest.approx(0.8)


@pytest.mark.parametrize(
    ("exercise", "edits"),
    [
        (
            "attention",
            {"return": "F.scaled_dot_product_attention(q, k, v)\nreturn"},
        ),
        (
            "attention",
            {"return": "torch.ops.aten.scaled_dot_product_attention(q, k, v)\nreturn"},
        ),
        (
            "multi_head_attention",
            {"q = ": "nn.MultiheadAttention(query.size(2), 1).eval()(key, key, key)\nq = "},
        ),
    ],
)
def test_calling_torchs_attention_earns_nothing(exercise, edits):
    verdict, _ = grading(exercise).verdict(namespace(exercise, edited(exercise, edits)))
    assert (verdict.first_fault, verdict.share) == (Aspect.CALLS, 0)


def test_warnings_logs_and_stderr_cost_nothing_and_do_not_escape(capfd):
    noise = (
        "import sys, warnings\nwarnings.warn('old')\nprint('oops', file=sys.stderr)\n"
        "log.error('oops')\npositions = "
    )
    answers = namespace("causal_mask", edited("causal_mask", {"positions = ": noise}))
    answers["log"] = logging.Logger("student")
    answers["log"].addHandler(logging.StreamHandler(sys.stderr))
    with warnings.catch_warnings(action="error"):
        assert share("causal_mask", answers) == 1
    assert capfd.readouterr() == ("", "")


@contextmanager
def setting(setter, value, default):
    setter(value)
    try:
        yield
    finally:
        setter(default)


@pytest.mark.parametrize(
    "students_setting",
    [
        torch.no_grad,
        torch.inference_mode,
        lambda: torch.autocast("cpu"),
        lambda: torch.autograd.set_detect_anomaly(True),
        lambda: setting(torch.set_default_dtype, torch.float64, torch.float32),
        lambda: setting(torch.set_default_device, "meta", None),
        lambda: setting(torch.set_float32_matmul_precision, "medium", "highest"),
        lambda: setting(
            partial(setattr, torch.backends.cuda.matmul, "fp32_precision"), "tf32", "ieee"
        ),
    ],
)
@pytest.mark.parametrize("exercise", ["decoder_layer", "sinusoidal_encoding"])
def test_global_settings_change_no_score_and_are_kept(students_setting, exercise):
    def state():
        return (
            torch.is_grad_enabled(),
            torch.get_default_dtype(),
            torch.get_default_device(),
            torch.backends.mkldnn.matmul.fp32_precision,
            torch.backends.cuda.matmul.fp32_precision,
            torch.get_rng_state().tolist(),
        )

    with students_setting():
        before = state()
        verdict, _ = grading.__wrapped__(exercise).verdict(namespace(exercise, None))
        assert verdict.passed and state() == before


@each_exercise
def test_observations_can_be_judged_after_a_trip_through_bytes(exercise):
    record, answers = grading(exercise).record, namespace(exercise, None)
    sent = codec.encode([observe(record.contract, answers, case) for case in record.cases])
    received = codec.decode(sent, list[Observation])
    assert judge(record.contract, record.cases, record.expected, received).passed


@given(st.lists(st.booleans(), min_size=1, max_size=9), st.booleans(), st.floats(0.01, 100))
def test_a_score_is_a_float_in_range_and_full_only_when_all_holds(topics, rule_holds, points):
    faults = [[] if holds else [Aspect.VALUES] for holds in topics]
    faults.append([] if rule_holds else [Aspect.DEVICE])
    verdict = Verdict(faults, dict(enumerate(topics)), {Aspect.DEVICE: rule_holds})
    score = verdict.score(points)
    assert type(score) is float and 0 <= score <= points
    assert (score == points) == (all(topics) and rule_holds)
    assert any(topics) or score == 0
