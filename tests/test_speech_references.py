"""Labs 06 and 07's reference answers against torch's, against Whisper's, and at full size."""

from types import SimpleNamespace

import pytest
import torch
import torch.nn.functional as F
import transformers
from hypothesis import given
from hypothesis import strategies as st
from torch import nn
from torch.testing import assert_close

from attngrade.exercise import Draw
from attngrade.labs import lab_of
from attngrade.lesson_code import lesson_code
from attnlab.checks.simulated_gpu import simulated_gpu
from attnlab.devices import best_device
from attnlab.speech.batches import pad_clips
from attnlab.speech.config import ProjectorConfig
from attnlab.speech.pretrained import Pretrained
from attnlab.speech.spoken_digits import random_strings
from attnlab.tokens import IGNORE
from helpers import randomise, seeds, sizes

lab06, lab07 = lesson_code(lab_of("route")), lesson_code(lab_of("freeze"))
clip_lengths = st.lists(st.integers(1, 23), min_size=1, max_size=4)


@given(sizes, sizes, st.sampled_from([1e-4, 1, 1e3]), seeds)
def test_rms_norm_equals_torchs(rows, dim, scale, draw):
    ours, torchs = randomise(lab06.RMSNorm(dim), draw), nn.RMSNorm(dim, eps=1e-6)
    torchs.load_state_dict(ours.state_dict())
    x = scale * draw.normal(rows, dim)
    assert_close(ours(x), torchs(x))


@given(clip_lengths, st.integers(2, 5), st.booleans(), seeds)
def test_a_clip_gives_the_same_tokens_in_any_batch(lengths, experts, sparse, draw):
    config = ProjectorConfig(3, 6, experts, projector_hidden_dim=5)
    projector = lab06.SparseProjector(config, 2, 1) if sparse else lab06.MoEAudioProjector(config)
    randomise(projector.eval(), draw)
    frames = draw.normal(len(lengths), max(lengths) + 3, 3)
    together, counts = projector(frames, torch.tensor(lengths))
    assert counts.tolist() == [-(-length // 4) for length in lengths]
    for clip, length, tokens, count in zip(frames, lengths, together, counts, strict=True):
        assert_close(
            projector(*pad_clips([clip[:length]]))[0][0], tokens[:count], rtol=0, atol=1e-3
        )


@given(sizes, sizes, sizes, sizes, seeds)
def test_the_sparse_mixture_equals_the_dense_one(batch, time, k, spare, draw):
    experts = randomise(nn.ModuleList(nn.Linear(4, 4) for _ in range(k + spare)), draw)
    x, logits = draw.normal(batch, time, 4), draw.normal(batch, time, k + spare).requires_grad_()
    weights = lab06.top_k_routing(logits, k)
    assert (weights.count_nonzero(dim=-1) == k).all()
    results = [mix(x, weights, experts) for mix in (lab06.sparse_mix, lab06.mix_experts)]
    assert_close(*results)
    assert_close(*(torch.autograd.grad(y.sum(), logits, retain_graph=True) for y in results))


@given(st.integers(2, 8), st.integers(1, 2))
def test_the_balancing_loss_runs_from_1_to_experts_over_k(experts, k):
    blocked = torch.zeros(1, experts).bool()
    even = torch.stack([torch.arange(experts * 1.0).roll(i) for i in range(experts)])
    collapsed = 50.0 * (torch.arange(experts) < k).expand(experts, -1)
    assert lab06.load_balancing_loss(even[None], k, blocked) == pytest.approx(1)
    assert lab06.load_balancing_loss(collapsed[None], k, blocked) == pytest.approx(experts / k)


def test_the_projector_starts_as_described_and_has_no_auxiliary_loss():
    torch.manual_seed(0)
    projector = lab06.MoEAudioProjector(ProjectorConfig(40, 48, projector_hidden_dim=64))
    for name, parameter in projector.named_parameters():
        if parameter.dim() > 1:
            assert parameter.std().item() == pytest.approx(0.02, rel=0.1), name
        else:
            assert (parameter == (name == "norm.weight")).all(), name
    assert projector.get_aux_loss() == 0
    assert projector.to("meta").get_aux_loss().device.type == "meta"


@pytest.mark.slow
@pytest.mark.parametrize(
    "dtype",
    [torch.float32, pytest.param(torch.bfloat16, marks=pytest.mark.gpu)],
    ids=["float32 on the CPU", "bfloat16 on a GPU"],
)
@pytest.mark.parametrize(("experts", "size"), [(4, 141_467_140), (8, 242_161_160)])
def test_the_projector_runs_forward_and_backward_at_full_size(dtype, experts, size):
    device = best_device() if dtype == torch.bfloat16 else torch.device("cpu")
    torch.manual_seed(0)
    projector = lab06.MoEAudioProjector(ProjectorConfig(1280, 3072, experts)).to(device, dtype)
    assert lab06.count_parameters(projector) == size
    frames = torch.randn(2, 50, 1280).to(device, dtype)
    output, lengths = projector(frames, torch.tensor([50, 21], device=device))
    assert (output.shape, output.dtype, lengths.tolist()) == ((2, 13, 3072), dtype, [13, 6])
    assert output[0].float().square().mean().item() == pytest.approx(1, abs=0.02)
    ((output * torch.randn_like(output)).sum() + projector.get_aux_loss()).backward()
    for name, parameter in projector.named_parameters():
        assert parameter.grad.isfinite().all() and parameter.grad.any(), name


def test_lab_06_trains_from_its_seed_and_keeps_to_its_device():
    def make():
        return lab06.SparseProjector(lab06.SMALL, 2, lab06.BALANCE)

    runs = [[], [], []]
    for losses, seed in zip(runs, (0, 0, 1), strict=True):
        listener = lab06.train_listener(make, torch.device("cpu"), losses.append, 6, seed)
    assert runs[0] == runs[1] != runs[2]
    speech = random_strings("test", 3)
    expected = lab06.digit_error(listener, speech)
    with simulated_gpu() as device:
        assert lab06.digit_error(listener.to(device), speech) == expected


@pytest.mark.gpu
def test_lab_06_trains_on_the_real_gpu():
    def make():
        return lab06.MoEAudioProjector(lab06.SMALL)

    listener = lab06.train_listener(make, best_device(), lambda loss: None, lab06.STEPS)
    assert lab06.digit_error(listener, random_strings("test", 1200)) < 0.05


@pytest.fixture(scope="module")
def tiny():
    """Whisper and GPT-2 with random weights, and a tokenizer of one token for each character."""
    torch.manual_seed(0)
    widths = {"d_model": 12, "encoder_ffn_dim": 8, "decoder_ffn_dim": 8}
    whisper = transformers.WhisperConfig(**widths, encoder_layers=2, decoder_layers=1)
    llm = transformers.GPT2Config(vocab_size=128, n_embd=8, n_layer=2, n_head=2)
    tokenizer = SimpleNamespace(
        encode=lambda text, add_special_tokens: list(text.encode()),
        decode=lambda ids: bytes(ids).decode(),
        eos_token="$",
        eos_token_id=ord("$"),
    )
    return Pretrained(
        transformers.WhisperForConditionalGeneration(whisper).eval(),
        SimpleNamespace(feature_extractor=transformers.WhisperFeatureExtractor()),
        transformers.GPT2LMHeadModel(llm),
        tokenizer,
    )


@given(samples=st.integers(400, 9000), loudness=st.sampled_from([0, 1e-4, 1]), draw=seeds)
def test_log_mel_equals_whispers_feature_extractor(tiny, samples, loudness, draw):
    waves = draw.normal(2, samples) * torch.tensor([[loudness], [0.1]])
    waves[1, samples // 2 :] = 0
    theirs = tiny.processor.feature_extractor(
        waves.numpy(), sampling_rate=16000, padding="do_not_pad", return_tensors="pt"
    )
    assert_close(lab07.log_mel(waves, lab07.mel_filters(tiny)), theirs.input_features)


def test_the_short_encoder_is_whispers_own_on_thirty_seconds(tiny):
    wave = 0.1 * Draw("wave").normal(1, 30 * 16000)
    theirs = tiny.whisper.get_encoder()(lab07.log_mel(wave, lab07.mel_filters(tiny)))
    assert_close(lab07.ShortWhisper(tiny)(wave), theirs.last_hidden_state)


@given(lengths=clip_lengths, draw=seeds)
def test_the_loss_is_hugging_faces_and_the_same_in_any_batch(tiny, lengths, draw):
    clips = [draw.normal(length, 5) for length in lengths]
    texts = [draw.integers(128, 1 + length % 3) for length in lengths]
    model = lab07.SpeechLLM(nn.Identity(), tiny, [draw.normal(9, 5)]).eval()
    hidden, _, labels = model(clips, texts)
    losses = []
    for clip, text in zip(clips, texts, strict=True):
        embed = tiny.llm.get_input_embeddings()
        row = torch.cat([model.audio_tokens([clip])[0][0], embed(torch.cat([model.prompt, text]))])
        wanted = F.pad(text, (len(row) - len(text), 0), value=IGNORE)
        losses.append(len(text) * tiny.llm(inputs_embeds=row[None], labels=wanted[None]).loss)
    ours = lab07.transcript_loss(tiny.llm.get_output_embeddings(), hidden, labels)
    assert_close(ours, sum(losses) / sum(map(len, texts)))


@pytest.mark.parametrize("on_gpu", [False, pytest.param(True, marks=pytest.mark.gpu)])
def test_training_changes_the_projector_and_nothing_else(tiny, on_gpu):
    draw, encoder = Draw("clips"), lab07.ShortWhisper(tiny)
    speech = [draw.normal(4 + i, 12) for i in range(10)], list("0123456789")
    frozen = nn.ModuleList([encoder, tiny.llm])
    before = {name: tensor.clone() for name, tensor in frozen.state_dict().items()}
    device, losses = best_device() if on_gpu else torch.device("cpu"), []
    model = lab07.train_projector(encoder, tiny, speech, device, losses.append, steps=20)
    together = lab07.transcribe(model, speech[0] * 4)
    assert together == [lab07.transcribe(model, [clip])[0] for clip in speech[0]] * 4
    assert_close(frozen.cpu().state_dict(), before, rtol=0, atol=0)
    assert model.projector.experts[0].linear2.bias.any()
    model.train()
    assert model.projector.training and not any(m.training for m in [*frozen.modules()][1:])
