"""The reference answers against torch's own modules and against their definitions."""

import math

import torch
import torch.nn.functional as F
from hypothesis import given
from hypothesis import strategies as st
from torch import nn
from torch.testing import assert_close

from attngrade.labs import lab_of
from attngrade.lesson_code import lesson_code
from helpers import randomise, seeds, sizes

ours = lesson_code(lab_of("decoder_layer"))
widths = st.lists(st.integers(1, 70), min_size=1, max_size=4)


def open_first_key(mask):
    mask[..., 0] = False
    return mask


def assert_same_gradients(ours, theirs, inputs, draw):
    upstream = draw.normal(*ours.shape)
    gradients = [torch.autograd.grad(output, inputs, upstream) for output in (ours, theirs)]
    assert_close(*gradients, rtol=1e-3, atol=1e-3)


@given(widths, sizes, st.integers(1, 17), seeds)
def test_a_column_is_blocked_when_it_covers_no_real_pixel(widths, channels, factor, draw):
    images = [1 + draw.uniform(channels, factor, width) for width in widths]
    batch, kept_widths = ours.pad_lines(images)
    assert all(torch.equal(batch[i, ..., :w], images[i]) for i, w in enumerate(widths))
    features = F.max_pool2d(batch, factor, ceil_mode=True)
    assert torch.equal(ours.image_padding_mask(features, kept_widths, factor), features[:, 0] == 0)


@given(sizes, sizes, sizes, sizes, sizes, st.booleans(), seeds)
def test_multi_head_attention_equals_torchs(batch, queries, keys, heads, size, bias, draw):
    dim = heads * size
    module = randomise(ours.MultiHeadAttention(dim, heads, bias), draw)
    torchs = nn.MultiheadAttention(dim, heads, bias=bias, batch_first=True)
    torchs.out_proj = module.out_proj
    for kind in ("weight", "bias")[: 1 + bias]:
        parts = [getattr(layer, kind) for layer in (module.q_proj, module.k_proj, module.v_proj)]
        getattr(torchs, f"in_proj_{kind}").data = torch.cat(parts)
    inputs = [draw.normal(batch, n, dim).requires_grad_() for n in (queries, keys, keys)]
    masks = {
        "key_padding_mask": open_first_key(draw.mask(batch, keys)),
        "attn_mask": open_first_key(draw.mask(queries, keys)),
    }
    mine, theirs = module(*inputs, **masks), torchs(*inputs, **masks, average_attn_weights=False)
    assert_close(mine, theirs, rtol=1e-4, atol=1e-4)
    assert_same_gradients(mine[0], theirs[0], inputs, draw)


@given(sizes, sizes, sizes, sizes, seeds)
def test_decoder_layer_equals_torchs(batch, tokens, cells, heads, draw):
    dim = 4 * heads
    layer = randomise(ours.DecoderLayer(dim, heads, 7), draw)
    torchs = nn.TransformerDecoderLayer(dim, heads, 7, dropout=0, batch_first=True)
    state = layer.state_dict()
    torchs.load_state_dict({k.replace("cross_attn", "multihead_attn"): state[k] for k in state})
    inputs = [draw.normal(batch, n, dim).requires_grad_() for n in (tokens, cells)]
    shapes = [(tokens, tokens), (tokens, cells), (batch, tokens), (batch, cells)]
    masks = [open_first_key(draw.mask(*shape)) for shape in shapes]
    mine, theirs = layer(*inputs, *masks)[0], torchs(*inputs, *masks)
    assert_close(mine, theirs, rtol=1e-4, atol=1e-4)
    assert_same_gradients(mine, theirs, inputs, draw)


@given(st.integers(0, 1000), st.integers(0, 40), sizes)
def test_encodings_follow_their_formulas(y, x, quarter):
    dim = 4 * quarter

    def clocks(p, count):
        angles = [p * 10000 ** (-2 * k / dim) for k in range(count)]
        return [wave(angle) for angle in angles for wave in (math.sin, math.cos)]

    line = ours.sinusoidal_encoding(torch.tensor(y), dim)
    assert_close(line, torch.tensor(clocks(y, dim // 2)), rtol=0, atol=2e-4)
    cell = ours.encoding_2d(y + 1, x + 1, dim)[y, x]
    assert_close(cell, torch.tensor(clocks(y, quarter) + clocks(x, quarter)), rtol=0, atol=2e-4)


@given(sizes, sizes, st.integers(0, 200), seeds)
def test_rotary_scores_depend_on_distance_only(length, pairs, shift, draw):
    q, k = draw.normal(2, length, 2 * pairs)
    at = draw.integers(50, length)
    here, there = (ours.rotary(q, p) @ ours.rotary(k, p).T for p in (at, at + shift))
    assert_close(here, there, rtol=0, atol=1e-3)


def test_rotary_turns_counter_clockwise():
    turned = ours.rotary(torch.tensor([[1.0, 0.0]]), torch.tensor([1]))
    assert_close(turned, torch.tensor([[math.cos(1), math.sin(1)]]))


@given(widths, seeds)
def test_a_line_gives_the_same_logits_in_any_batch(widths, draw):
    torch.manual_seed(0)
    reader = ours.Reader()
    for norm in (m for m in reader.modules() if isinstance(m, nn.BatchNorm2d)):
        randomise(norm, draw)
    images = [draw.uniform(1, 32, width) for width in widths]
    tokens = draw.integers(10, len(widths), 3)
    together = reader.eval()(*ours.pad_lines(images), tokens)[0]
    alone = [reader(*ours.pad_lines([x]), t[None])[0] for x, t in zip(images, tokens, strict=True)]
    assert_close(together, torch.cat(alone), rtol=1e-4, atol=1e-4)


def test_training_is_seeded():
    runs = [[], [], []]
    for losses, seed in zip(runs, (0, 0, 1), strict=True):
        ours.train_reader(torch.device("cpu"), losses.append, steps=5, seed=seed)
    assert runs[0] == runs[1] != runs[2]
