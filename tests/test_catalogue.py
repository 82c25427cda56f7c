"""Each exercise against its reference, its stub, its known mistakes and its other right answers."""

import functools

import numpy as np
import pytest
import torch
from torch import Tensor

from attngrade.labs import lab_of
from attnlab.checks.attempt import try_answer
from attnlab.checks.diagnose import diagnose
from attnlab.checks.judge import same_value
from attnlab.checks.records import load_record
from helpers import cell, each_exercise, edited, grading, namespace, released, spec, written


def right_answers(exercise):
    bodies = spec(exercise).right_answers
    sources = {name: written(exercise, body) for name, body in bodies.items()}
    return {"the reference": lab_of(exercise).reference(exercise)} | sources


@each_exercise
def test_catalogue_is_large_enough(exercise):
    messages = [mistake.message for mistake in spec(exercise).mistakes]
    assert len(set(messages)) == len(messages) >= (10 if spec(exercise).points >= 3 else 4)
    assert len(spec(exercise).right_answers) >= 2


@each_exercise
def test_right_answers_get_full_marks_in_any_class(exercise):
    for name, source in right_answers(exercise).items():
        for seed in (1, 2, 3):
            verdict = grading(exercise, seed).try_answer(namespace(exercise, source))
            assert verdict.score(spec(exercise).points) == spec(exercise).points, (name, seed)


@each_exercise
def test_simulated_gpu_computes_what_the_cpu_does(exercise):
    record = load_record(exercise)
    for name, source in right_answers(exercise).items():
        observed, _ = try_answer(record, namespace(exercise, source))
        for case, seen in zip(record.cases, observed, strict=True):
            assert seen.simulated.failure is None, name
            pairs = zip(seen.run.outputs, seen.simulated.outputs, strict=True)
            assert all(same_value(*pair, case) for pair in pairs), name


@each_exercise
def test_stub_earns_nothing(exercise):
    stub = cell(released(lab_of(exercise)), exercise).source
    assert "raise NotImplementedError" in stub
    assert grading(exercise).verdict(namespace(exercise, stub))[0].share == 0


@each_exercise
def test_each_mistake_loses_points_and_gets_its_own_message(exercise):
    record, points = load_record(exercise), spec(exercise).points
    for mistake in spec(exercise).mistakes:
        answers = namespace(exercise, edited(exercise, mistake.edits))
        diagnosis = diagnose(record, *try_answer(record, answers))
        assert diagnosis.lines[0] == mistake.message, mistake.name
        scores = {grading(exercise, seed).try_answer(answers).score(points) for seed in (1, 2)}
        assert len(scores) == 1, f"{mistake.name}: the score depends on the class's seed"
        assert scores.pop() < points, mistake.name


def refilled(value, fill):
    """The same shape and type, with other numbers."""
    if isinstance(value, tuple):
        return (refilled(value[0], fill), *value[1:])
    if isinstance(value, list):
        return [refilled(item, fill) for item in value]
    if isinstance(value, Tensor):
        return fill(value.float()).to(value.dtype)
    if isinstance(value, np.ndarray):
        return fill(torch.tensor(value)).numpy()
    return type(value)(fill(torch.tensor(float(value))))


def intercept(exercise, change):
    """The reference's namespace, with `change(result)` returned in place of each result."""
    answers = namespace(exercise, None)
    name = load_record(exercise).contract.name
    is_module = isinstance(answers[name], type)
    original = answers[name].forward if is_module else answers[name]

    @functools.wraps(original)
    def changed(*args, **kwargs):
        return change(original(*args, **kwargs))

    if is_module:
        answers[name].forward = changed
    else:
        answers[name] = changed
    return answers


@each_exercise
@pytest.mark.parametrize(
    "fill",
    [torch.zeros_like, torch.ones_like, lambda x: x.flatten().roll(1).view(x.shape) - 1.0],
    ids=["zeros", "ones", "other values"],
)
def test_right_shape_with_wrong_values_earns_nothing(exercise, fill):
    if "-> None:" in lab_of(exercise).reference(exercise).splitlines()[0]:  # it works in place
        answers = namespace(exercise, written(exercise, "pass"))
    else:
        answers = intercept(exercise, lambda result: refilled(result, fill))
    assert grading(exercise).try_answer(answers).share == 0


@each_exercise
def test_replaying_the_visible_outputs_earns_nothing(exercise):
    """Its best hope is to be right on every visible case, and on no hidden one."""
    graded, record = grading(exercise), load_record(exercise)
    hidden = graded.record.cases[len(record.cases) :]
    assert {case.topic for case in hidden} == {case.topic for case in record.cases}
    for topic in {case.topic for case in hidden}:
        recorded = [seen.run.outputs[0] for seen in record.expected]
        unseen = [
            not any(same_value(old, seen.run.outputs[0], case) for old in recorded)
            for case, seen in zip(hidden, graded.record.expected[len(record.cases) :], strict=True)
            if case.topic == topic
        ]
        assert any(unseen), topic
