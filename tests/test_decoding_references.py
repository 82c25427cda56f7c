"""Lab 05's reference answers against rapidfuzz, uncached decoding and exhaustive search."""

import itertools

import pytest
import torch
import torch.nn.functional as F
from hypothesis import given
from hypothesis import strategies as st
from rapidfuzz.distance import Levenshtein
from torch import nn
from torch.testing import assert_close

from attngrade.labs import lab_of
from attngrade.lesson_code import lesson_code
from attnlab.checks.attempt import try_answer
from attnlab.checks.diagnose import diagnose
from attnlab.checks.records import load_record
from attnlab.checks.simulated_gpu import simulated_gpu
from attnlab.pages import PAGE_VOCAB_SIZE, random_pages
from attnlab.tokens import END
from helpers import edited, grading, namespace, randomise, seeds, sizes, written

ours = lesson_code(lab_of("beam_search"))
texts = st.text("012\n", max_size=12)
pieces = st.lists(sizes, min_size=1, max_size=4)
alphas = st.sampled_from([0.0, 0.5, 1.0, 2.0])


def random_reader(draw, positions="2d"):
    torch.manual_seed(int(draw.integers(1000)))
    reader = ours.PageReader(positions, dim=16, num_heads=2)
    for norm in (m for m in reader.modules() if isinstance(m, nn.BatchNorm2d)):
        randomise(norm, draw)
    return reader.eval()


def tiny_model(draw, vocabulary):
    """A recurrent network, so that every earlier token matters. Its start token is the last id."""
    embedding = randomise(nn.Embedding(vocabulary + 1, 4), draw)
    network, predict = (
        randomise(m, draw) for m in (nn.RNN(4, 6, batch_first=True), nn.Linear(6, vocabulary))
    )
    return lambda tokens: 2 * predict(network(embedding(tokens))[0])


def score_of(decode, start, text, alpha):
    logits = decode(torch.tensor([[start, *text[:-1]]]))[0]
    return -F.cross_entropy(logits, torch.tensor(text), reduction="sum").item() / len(text) ** alpha


@given(texts, texts)
def test_edit_distance_equals_rapidfuzzs(a, b):
    assert ours.edit_distance(a, b) == Levenshtein.distance(a, b)
    assert ours.edit_distance([*map(ord, a)], [*map(ord, b)]) == Levenshtein.distance(a, b)


@given(st.lists(st.tuples(texts, texts), max_size=5))
def test_character_error_rate_pools_rapidfuzzs_edits(pairs):
    predictions, references = map(list, zip(*pairs, ("", "7"), strict=True))
    edits = [
        e for pair in zip(predictions, references, strict=True) for e in Levenshtein.editops(*pair)
    ]
    assert ours.character_error_rate(predictions, references) == len(edits) / len(
        "".join(references)
    )


@given(sizes, sizes, sizes, pieces, seeds)
def test_cached_attention_equals_torchs_causal_attention(batch, heads, size, pieces, draw):
    attn = randomise(ours.MultiHeadAttention(heads * size, heads), draw)
    x = draw.normal(batch, sum(pieces), heads * size).requires_grad_()
    past, outputs = None, []
    for piece in x.split(pieces, dim=1):
        output, past = ours.cached_attention(attn, piece, past)
        outputs.append(output)
    q, k, v = (
        project(x).unflatten(2, (heads, size)).transpose(1, 2)
        for project in (attn.q_proj, attn.k_proj, attn.v_proj)
    )
    attended = F.scaled_dot_product_attention(q, k, v, is_causal=True)
    results = torch.cat(outputs, dim=1), attn.out_proj(attended.transpose(1, 2).flatten(2))
    assert_close((results[0], past), (results[1], (k, v)), rtol=1e-4, atol=1e-4)
    upstream = draw.normal(*x.shape)
    assert_close(*(torch.autograd.grad(y, x, upstream) for y in results), rtol=1e-3, atol=1e-3)


@given(sizes, sizes, pieces, seeds)
def test_cached_decode_equals_uncached_decoding(batch, cells, pieces, draw):
    reader, tokens = random_reader(draw), draw.integers(PAGE_VOCAB_SIZE, batch, sum(pieces))
    memory = draw.normal(batch, cells, reader.dim), draw.mask(batch, cells)
    cache, logits = None, []
    for piece in tokens.split(pieces, dim=1):
        new, cache = ours.cached_decode(reader, piece, *memory, cache)
        logits.append(new)
    expected = ours.reader_decode(reader, tokens, *memory)[0]
    assert_close(torch.cat(logits, dim=1), expected, rtol=1e-4, atol=1e-4)


@given(st.integers(2, 3), st.integers(1, 4), alphas, seeds)
def test_a_wide_beam_equals_exhaustive_search(vocabulary, max_steps, alpha, draw):
    decode, end = tiny_model(draw, vocabulary), int(draw.integers(vocabulary))
    everything = {
        text[: text.index(end) + 1] if end in text else text
        for text in itertools.product(range(vocabulary), repeat=max_steps)
    }
    expected = {text: score_of(decode, vocabulary, text, alpha) for text in everything}
    start = torch.tensor([[vocabulary]])
    beam = ours.beam_search(decode, start, end, max_steps, len(everything), alpha)
    assert {tuple(text): score for score, text in beam} == pytest.approx(expected, abs=1e-4)
    assert beam == sorted(beam, reverse=True)


@given(st.integers(2, 6), sizes, alphas, seeds)
def test_a_beam_of_one_is_greedy(vocabulary, max_steps, alpha, draw):
    arguments = tiny_model(draw, vocabulary), torch.tensor([[vocabulary]]), 0, max_steps
    ((_, text),) = ours.beam_search(*arguments, 1, alpha)
    (line,) = ours.greedy_decode(*arguments)
    assert text == [*line, 0][:max_steps]


@given(st.integers(2, 5), sizes, sizes, alphas, seeds)
def test_a_narrow_beam_holds_true_scores_and_nothing_after_an_end(size, steps, width, alpha, draw):
    decode = tiny_model(draw, size)
    beam = ours.beam_search(decode, torch.tensor([[size]]), 1, steps, width, alpha)
    assert min(width, size) <= len({tuple(text) for _, text in beam}) == len(beam) <= width
    for score, text in beam:
        assert 1 not in text[:-1] and (text[-1] == 1 or len(text) == steps)
        assert score == pytest.approx(score_of(decode, size, text, alpha), abs=1e-4)


def test_the_toy_model_gives_the_numbers_of_its_figure():
    found = [ours.beam_search(ours.toy_decode, torch.tensor([[10]]), 2, 5, w) for w in (1, 2)]
    assert [[text for _, text in beam] for beam in found] == [[[0, 2]], [[1, 0, 2], [0, 2]]]
    assert_close(torch.tensor([score for score, _ in found[1]]).exp(), torch.tensor([0.324, 0.2]))


@given(sizes, sizes, sizes, sizes, seeds)
def test_attention_by_line_equals_pooling_the_grid(steps, lines, rows, width, draw):
    grid = draw.uniform(2, steps, lines * rows, width)
    pooled = F.avg_pool2d(grid, (rows, width), divisor_override=1)[..., 0]
    assert_close(ours.attention_by_line(grid.flatten(2), lines * rows, rows), pooled)


@given(st.lists(st.tuples(st.integers(1, 70), st.integers(1, 70)), min_size=1, max_size=3), seeds)
def test_a_page_gives_the_same_logits_in_any_batch(shapes, draw):
    reader, pages = random_reader(draw), [draw.uniform(1, *shape) for shape in shapes]
    tokens = draw.integers(PAGE_VOCAB_SIZE, len(pages), 3)
    alone = [ours.looking_at(reader, [p])(t[None]) for p, t in zip(pages, tokens, strict=True)]
    assert_close(ours.looking_at(reader, pages)(tokens), torch.cat(alone), rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("positions", ["2d", "1d"])
def test_lab_05_keeps_to_its_device_while_it_reads(positions):
    def read_three_ways(reader):
        decode, start = ours.looking_with_cache(reader, pages), ours.starts(reader, 2)
        cached = ours.greedy_decode(decode, start, END, 3)
        decode, start = ours.looking_at(reader, pages[:1]), ours.starts(reader, 1)
        beam = ours.beam_search(decode, start, END, 3, 2)
        return ours.read(reader, pages, 3), cached, [text for _, text in beam]

    torch.manual_seed(0)
    reader, pages = ours.PageReader(positions).eval(), random_pages("validation", 2)[0]
    expected = read_three_ways(reader)
    with simulated_gpu() as device:
        assert read_three_ways(reader.to(device)) == expected


def report(exercise, answers):
    record = load_record(exercise)
    return " ".join(diagnose(record, *try_answer(record, answers)).lines)


@pytest.mark.parametrize(
    "source",
    [
        written(
            "edit_distance",
            "import rapidfuzz\nreturn rapidfuzz.distance.Levenshtein.distance(a, b)",
        ),
        "from rapidfuzz.distance import Levenshtein as L\n"
        "def edit_distance(a, b): return L.distance(a, b)",
        "from rapidfuzz.distance.Levenshtein import distance as edit_distance",
    ],
)
def test_the_librarys_distance_earns_nothing(source):
    answers = namespace("edit_distance", source)
    assert grading("edit_distance").try_answer(answers).share == 0
    assert "uses `rapidfuzz`" in report("edit_distance", answers)


def test_comparing_with_the_library_elsewhere_costs_nothing():
    own = edited("edit_distance", {"above = row": "above = row  # as rapidfuzz does"})
    answers = namespace("edit_distance", f"from rapidfuzz.distance import Levenshtein\n{own}")
    assert grading("edit_distance").try_answer(answers).passed


@pytest.mark.parametrize(
    ("exercise", "edits", "phrase"),
    [
        ("beam_search", {"(score, text[1:])": "(text[1:], score)"}, "with the score first"),
        ("beam_search", {"(score, text[1:])": "text[1:]"}, "a list of pairs"),
        ("beam_search", {"decode(rows)": "decode(rows[0])"}, "takes a long tensor (N, L)"),
        ("beam_search", {"not growing": "False"}, "that is not empty"),
        ("cached_attention", {"(keys, values)": "(keys, values[:, :, -1:])"}, "mixture of shapes"),
    ],
)
def test_a_misused_interface_is_explained(exercise, edits, phrase):
    assert phrase in report(exercise, namespace(exercise, edited(exercise, edits)))
