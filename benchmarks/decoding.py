"""Time lab 05's key-value cache, and score its shipped readers on pages of test digits.

The last line is JSON. `cache_speedup` is for 256 tokens on eight pages, `cache_speedup_one_page`
for one, and `page_cer` is the page reader's, read greedily with the cache.
"""

import argparse
import copy
import json
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

import torch
from rapidfuzz.distance import Levenshtein
from torch import Tensor, nn

from attngrade.labs import lab_of
from attngrade.lesson_code import lesson_code
from attnlab.checkpoints import load_checkpoint
from attnlab.pages import page_text, random_pages
from attnlab.tokens import END

TOKENS, ROUNDS, NO_END = 256, 5, -1
TEST_PAGES = 1000  # enough to use every test digit
MAX_STEPS, BATCH = 48, 100
lesson = lesson_code(lab_of("beam_search"))
Looking = Callable[[Any, list[Tensor]], Callable[[Tensor], Tensor]]


def with_torchs_attention(reader: Any) -> Any:
    """The same weights in `nn.MultiheadAttention`, lest the baseline be slow by our own doing."""
    twin = copy.deepcopy(reader)
    for layer in twin.layers:
        ours = layer.self_attn
        layer.self_attn = nn.MultiheadAttention(reader.dim, ours.num_heads, batch_first=True)
        parts = (ours.q_proj, ours.k_proj, ours.v_proj)
        layer.self_attn.in_proj_weight.data = torch.cat([part.weight for part in parts])
        layer.self_attn.in_proj_bias.data = torch.cat([part.bias for part in parts])
        layer.self_attn.out_proj = ours.out_proj
    return twin.eval()


def write(
    looking: Looking, reader: Any, pages: list[Tensor], end_id: int, steps: int
) -> list[list[int]]:
    start = lesson.starts(reader, len(pages))
    return lesson.greedy_decode(looking(reader, pages), start, end_id, steps)


def cache_speedup(reader: Any, pages: list[Tensor]) -> float:
    """Against the faster uncached decoder. The ways take turns, and each includes the encoder."""
    ways = {
        "uncached": (lesson.looking_at, reader),
        "uncached with torch's attention": (lesson.looking_at, with_torchs_attention(reader)),
        "cached": (lesson.looking_with_cache, reader),
    }
    seconds: dict[str, list[float]] = {name: [] for name in ways}
    for _ in range(ROUNDS):
        written = []
        for name, (looking, model) in ways.items():
            started = time.perf_counter()
            written.append(write(looking, model, pages, NO_END, TOKENS))
            seconds[name].append(time.perf_counter() - started)
        if any(tokens != written[0] for tokens in written):
            sys.exit("The cache changed the tokens.")
    medians = {name: statistics.median(times) for name, times in seconds.items()}
    times = ", ".join(f"{name} {median:.3f} s" for name, median in medians.items())
    print(f"{TOKENS} equal tokens in a batch of {len(pages)}: {times}", flush=True)
    cached = medians.pop("cached")
    return min(medians.values()) / cached


def read(reader: Any, pages: list[Tensor], batch: int) -> list[str]:
    batches = [pages[at : at + batch] for at in range(0, len(pages), batch)]
    written = [write(lesson.looking_with_cache, reader, each, END, MAX_STEPS) for each in batches]
    return [page_text(tokens) for rows in written for tokens in rows]


def score(name: str, readings: list[str], texts: list[str]) -> float:
    cer = sum(map(Levenshtein.distance, readings, texts)) / sum(map(len, texts))
    exact = statistics.mean(map(str.__eq__, readings, texts))
    print(f"{name}: CER {cer:.2%}, and {exact:.1%} of the pages are exactly right", flush=True)
    return round(cer, 5)


@torch.no_grad()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--split", choices=["test", "validation"], default="test")
    pages, texts = random_pages(parser.parse_args().split, TEST_PAGES)
    reader = load_checkpoint(lesson.PageReader(), "page_reader")
    twin = load_checkpoint(lesson.PageReader("1d"), "page_reader_1d")

    padded, alone = read(reader, pages, BATCH), read(reader, pages, 1)
    searched = [lesson.best_readings(reader, page, width=4)[0] for page in pages]
    figures = {
        "page_cer": score("2D positions, padded", padded, texts),
        "page_cer_alone": score("2D positions, alone", alone, texts),
        "page_cer_beam": score("2D positions, alone, with a beam of 4", searched, texts),
        "page_cer_1d": score("1D positions, padded", read(twin, pages, BATCH), texts),
        "page_cer_1d_alone": score("1D positions, alone", read(twin, pages, 1), texts),
        "pages": len(pages),
        "cache_speedup": round(cache_speedup(reader, pages[:8]), 2),
        "cache_speedup_one_page": round(cache_speedup(reader, pages[:1]), 2),
    }
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
