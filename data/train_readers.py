"""Train lab 05's checkpoints: `python data/train_readers.py [--positions 2d 1d] [--folder FOLDER]`.

The model is the lesson's own. It learns lines first, then small pages, then whole ones.
"""

import argparse
import time
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import torch

from attngrade.labs import lab_of
from attngrade.lesson_code import lesson_code
from attnlab.checkpoints import save_checkpoint
from attnlab.pages import Pages, pad_pages, page_tokens, random_pages, training_pages
from attnlab.paths import DATA
from attnlab.tokens import PAD

lesson = lesson_code(lab_of("beam_search"))


@dataclass(frozen=True)
class Stage:
    steps: int
    batch_size: int
    lines: tuple[int, int]
    max_digits: int


LINE_STAGES = [Stage(500, 40, (1, 1), 4), Stage(1500, 32, (1, 1), 8)]
PAGE_STAGES = [Stage(600, 24, (1, 3), 4), Stage(600, 16, (1, 4), 6), Stage(4800, 12, (1, 4), 8)]
PEAK_RATE = 3e-3
STEPS_BETWEEN_REPORTS, VALIDATION_PAGES = 500, 150


def batches(stages: list[Stage], seed: int) -> Iterator[Pages]:
    for number, stage in enumerate(stages):
        pages = training_pages(stage.batch_size, stage.lines, stage.max_digits, seed + number)
        yield from islice(pages, stage.steps)


def validation_cer(reader: Any, lines: tuple[int, int]) -> float:
    """On held-out training digits. Each page is read alone, since padding moves 1D positions."""
    pages, texts = random_pages("validation", VALIDATION_PAGES, lines)
    reader.eval()
    readings = [lesson.read(reader, [page])[0] for page in pages]
    reader.train()
    return lesson.character_error_rate(readings, texts)


def fit(reader: Any, stages: list[Stage], seed: int) -> None:
    """One cycle of the learning rate, over all the stages."""
    steps, started = sum(stage.steps for stage in stages), time.process_time()
    optimizer = torch.optim.AdamW(reader.parameters(), weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimizer, PEAK_RATE, steps, pct_start=0.1, anneal_strategy="linear", cycle_momentum=False
    )
    for step, (pages, texts) in enumerate(batches(stages, seed), start=1):
        tokens = page_tokens(texts)
        logits, _ = lesson.reader_decode(reader, tokens, *reader.encoder(*pad_pages(pages)))
        loss = lesson.teacher_forcing_loss(logits, tokens, PAD)
        optimizer.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(reader.parameters(), 1.0)
        optimizer.step()
        schedule.step()
        if step % STEPS_BETWEEN_REPORTS == 0 or step == steps:
            print(
                f"step {step} of {steps}, {time.process_time() - started:.0f} s of CPU: loss "
                f"{loss.item():.3f}, validation CER {validation_cer(reader, stages[-1].lines):.2%}",
                flush=True,
            )


def train(positions: str, folder: Path) -> None:
    """Both kinds of positions get the same initial weights, pages and steps."""
    torch.manual_seed(0)
    reader = lesson.PageReader(positions)
    print(f"Lines, with {positions} positions")
    fit(reader, LINE_STAGES, seed=0)
    if positions == "2d":
        save_checkpoint(reader, "line_reader", folder)
    print(f"Pages, with {positions} positions")
    fit(reader, PAGE_STAGES, seed=len(LINE_STAGES))
    save_checkpoint(reader, "page_reader" if positions == "2d" else "page_reader_1d", folder)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--positions", nargs="+", choices=["2d", "1d"], default=["2d", "1d"])
    parser.add_argument("--folder", type=Path, default=DATA, help="default: data/")
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    torch.set_num_threads(1)  # so that the number of cores does not change the weights
    for positions in arguments.positions:
        train(positions, arguments.folder)


if __name__ == "__main__":
    main()
