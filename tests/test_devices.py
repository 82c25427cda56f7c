"""The simulated GPU, and, where there is one, the real one beside it."""

import pytest
import torch
import torch.nn.functional as F
from rapidfuzz.distance import Levenshtein
from torch import nn

import attnlab
from attngrade.labs import lab_of
from attngrade.lesson_code import lesson_code
from attnlab.checks import visible
from attnlab.checks.diagnose import explain_run
from attnlab.checks.observe import observe, run_on
from attnlab.checks.records import load_record
from attnlab.checks.simulated_gpu import DeviceError, simulated_gpu
from attnlab.devices import best_device
from attnlab.digits import random_lines
from helpers import each_exercise, edited, grading, namespace, spec, written

# x is a float tensor (2, 3) and n a long tensor (2,), both on the device.
ALLOWED = [
    "x + torch.tensor(2.0)",
    "x[torch.tensor([1, 0])]",
    "x[[1, 0]][:, [2, 0]]",
    "x[x > 2]",
    "x[0, : n[0]]",
    "x.new_tensor([1, 2, 3]) + x",
    "x + torch.ones(3).to(x) + torch.ones(3).type_as(x)",
    "torch.tensor(n.tolist(), device=x.device) + n",
    "torch.tensor([n[0], n[1]], device=n.device)",
    "torch.as_tensor(n) + torch.arange(n.max(), device=n.device)",
    "torch.empty_like(x).copy_(torch.ones(2, 3))",
    "x.clone().unsqueeze_(0).transpose_(1, 2).sum(1)",
    "F.one_hot(n, 4)",
    "torch.stack(x.max(1))",
    "torch.zeros(n[0], device=n.device) + x.reshape(x.shape).flatten()[n[1] : n[0] + 1]",
    "nn.Linear(3, 3).to(x.device).requires_grad_(False)(x) * 0",
    "x.new_tensor(x.cpu().numpy())",
    "x.new_tensor(float(f'{x.sum():.1f}'))",
]
REFUSED = [
    "x + torch.ones(3)",
    "torch.arange(n[0]) + n",
    "torch.zeros(n[0]) + n",
    "torch.ones(3)[: n[0]] + n",
    "torch.arange(3) < n[0]",
    "torch.ones(3, 3)[n]",
    "x.masked_fill(torch.ones(2, 3).bool(), 0)",
    "torch.cat([x, torch.ones(2, 3)])",
    "nn.Linear(3, 3)(x)",
    "torch.zeros(()).add_(x.sum())",
    "x.numpy()",
    "torch.stft(x.flatten(), 4, window=torch.ones(4), return_complex=True)",
]
with_and_without_autograd = pytest.mark.parametrize(
    "mode", [torch.enable_grad, torch.no_grad, torch.inference_mode]
)


def evaluate(code, device):
    x, n = torch.arange(6.0).view(2, 3).to(device), torch.tensor([2, 1]).to(device)
    result = eval(code, {"torch": torch, "F": F, "nn": nn, "x": x, "n": n})
    assert result.device == x.device
    return result.tolist()


@pytest.mark.parametrize("code", ALLOWED)
@with_and_without_autograd
def test_simulated_gpu_allows(code, mode):
    with mode(), simulated_gpu() as device:
        result = evaluate(code, device)
    assert result == evaluate(code, "cpu")


@pytest.mark.parametrize("code", REFUSED)
@with_and_without_autograd
def test_simulated_gpu_refuses(code, mode):
    with mode(), simulated_gpu() as device, pytest.raises(DeviceError):
        evaluate(code, device)


@each_exercise
def test_every_forgotten_device_costs_a_fifth(exercise):
    reference = lab_of(exercise).reference(exercise)
    places = [i for i in range(len(reference)) if reference.startswith(", device=", i)]
    for at in places:
        end = reference.index(")", at)
        verdict = grading(exercise).try_answer(
            namespace(exercise, reference[:at] + reference[end:])
        )
        assert verdict.share == pytest.approx(0.8)
    assert grading(exercise).try_answer(namespace(exercise, reference)).passed


@pytest.mark.parametrize("exercise", ["greedy_decode", "beam_search", "causal_mask"])
def test_inference_mode_is_a_right_answer_where_no_gradient_is_due(exercise):
    source = "@torch.inference_mode()\n" + lab_of(exercise).reference(exercise)
    assert grading(exercise).try_answer(namespace(exercise, source)).passed


def test_a_gap_in_the_simulation_costs_nothing():
    source = edited("rotary", {"turned = ": "x = x.type(x.type())\nturned = "})
    record = load_record("rotary")
    assert observe(record.contract, namespace("rotary", source), record.cases[0]).simulated.failure
    assert grading("rotary").try_answer(namespace("rotary", source)).passed


def test_trouble_on_a_real_device_is_reported_and_costs_nothing(monkeypatch, capsys):
    """With a stand-in for the device, on which the result comes back on the CPU."""
    monkeypatch.setattr(visible, "best_device", lambda: torch.device("cuda"))
    answers = namespace("causal_mask", None)

    def on_the_cpu(device, *arguments):
        return run_on(torch.device("cpu"), *arguments)

    def left_behind(*arguments):
        run = on_the_cpu(*arguments)
        run.misplaced = ["mask"]
        return run

    for stand_in, phrase in [(on_the_cpu, "same results on your cuda"), (left_behind, "it fails")]:
        monkeypatch.setattr(visible, "run_on", stand_in)
        assert attnlab.check("causal_mask", answers=answers) == 1
        assert phrase in capsys.readouterr().out


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs CUDA to be out of order")
def test_a_broken_real_device_does_not_break_the_check(monkeypatch, capsys):
    monkeypatch.setattr(visible, "best_device", lambda: torch.device("cuda"))
    assert attnlab.check("rotary", answers=namespace("rotary", None)) == 1
    assert "costs no points" in capsys.readouterr().out


@pytest.mark.gpu
@pytest.mark.parametrize("code", ALLOWED)
def test_real_gpu_allows(code):
    assert evaluate(code, best_device()) == evaluate(code, "cpu")


@pytest.mark.gpu
@pytest.mark.parametrize("code", REFUSED)
def test_real_gpu_refuses(code):
    with pytest.raises((RuntimeError, TypeError)):
        evaluate(code, best_device())


@pytest.mark.gpu
@each_exercise
def test_real_and_simulated_gpu_agree_on_the_catalogue(exercise):
    record = load_record(exercise)
    sources = [written(exercise, body) for body in spec(exercise).right_answers.values()]
    sources += [edited(exercise, mistake.edits) for mistake in spec(exercise).mistakes]
    for source in [lab_of(exercise).reference(exercise), *sources]:
        answers = namespace(exercise, source)
        for case, expected in zip(record.cases, record.expected, strict=True):
            seen = observe(record.contract, answers, case)
            if not explain_run(record.contract, case, expected.run, seen.run).lines:
                runs = seen.simulated, run_on(best_device(), record.contract, answers, case)
                fails = [bool(explain_run(record.contract, case, seen.run, r).lines) for r in runs]
                assert fails[0] == fails[1], source


@pytest.mark.gpu
def test_lab_04_trains_on_the_real_gpu():
    lesson = lesson_code(lab_of("decoder_layer"))
    reader = lesson.train_reader(best_device(), lambda loss: None, lesson.STEPS)
    images, texts = random_lines("test", 3000)
    truths = [[int(digit) for digit in text] for text in texts]
    edits = sum(map(Levenshtein.distance, lesson.read(reader, images), truths))
    assert edits / sum(map(len, truths)) < 0.01


def test_lab_04_keeps_to_its_device_while_it_reads():
    lesson = lesson_code(lab_of("decoder_layer"))
    torch.manual_seed(0)
    reader, images = lesson.Reader(), random_lines("test", 2)[0]
    expected = lesson.read(reader, images, max_steps=3)
    with simulated_gpu() as device:
        assert lesson.read(reader.to(device), images, max_steps=3) == expected
