"""Pages of handwritten digits, and the one token that they add to the vocabulary."""

from collections.abc import Iterable, Iterator
from typing import Literal

import torch
import torch.nn.functional as F
from torch import Tensor

from attnlab.deck import Deck
from attnlab.digits import DIGIT_SIZE, digit_count, join_digits, line_of
from attnlab.tokens import TOKEN_NAMES, framed

PageSplit = Literal["train", "validation", "test"]
Pages = tuple[list[Tensor], list[str]]  # images (1, H, W), and what they say, with "\n" between

PAGE_TOKEN_NAMES = [*TOKEN_NAMES, "<break>"]
BREAK = PAGE_TOKEN_NAMES.index("<break>")
PAGE_VOCAB_SIZE = len(PAGE_TOKEN_NAMES)
MAX_LINE_DIGITS = 8

_CHARACTERS = "0123456789???\n"  # one for each token, so that a stray one is one error
_MARGIN, _MAX_INDENT = 16, 12  # in pixels
_HELD_OUT = 2000  # the last training digits, which only validation pages use


def page_tokens(texts: list[str]) -> Tensor:
    """A long tensor (B, L). Each row is START, digits and BREAKs, END, then PAD."""
    return framed([[*map(_CHARACTERS.index, text)] for text in texts])


def page_text(tokens: Iterable[int]) -> str:
    """Tokens as a string, in which BREAK is a line break and any other special token is "?"."""
    return "".join(_CHARACTERS[token] for token in tokens)


def pad_pages(pages: list[Tensor]) -> tuple[Tensor, Tensor, Tensor]:
    """A batch (B, 1, H, W), padded below and on the right, with each page's height and width."""
    sizes = [page.shape[1:] for page in pages]
    height, width = map(max, zip(*sizes, strict=True))
    padded = [F.pad(page, (0, width - page.shape[2], 0, height - page.shape[1])) for page in pages]
    heights, widths = torch.tensor(sizes, device=pages[0].device).T
    return torch.stack(padded), heights, widths


def page_of(text: str, seed: int = 0) -> Tensor:
    """An image of the lines of digits in `text`, by writers of the test set."""
    lines = text.split("\n")
    if not all(lines):
        raise ValueError(f"Each line of a page needs a digit, and {text!r} has an empty one.")
    strip = line_of("".join(lines), seed)
    images = strip.split([DIGIT_SIZE * len(line) for line in lines], dim=-1)
    return _lay_out(list(images), torch.Generator().manual_seed(seed))


def random_pages(
    split: PageSplit, count: int, lines: tuple[int, int] = (2, 4), seed: int = 0
) -> Pages:
    """Pages with between `lines[0]` and `lines[1]` lines, each of 1 to 8 digits."""
    scribe = _Scribe(split, seed)
    return scribe.write([scribe.lengths(lines, MAX_LINE_DIGITS) for _ in range(count)])


def training_pages(
    batch_size: int, lines: tuple[int, int], max_digits: int, seed: int = 0
) -> Iterator[Pages]:
    """Endless batches of new pages, jittered. A batch's pages share a size, and need no padding."""
    scribe = _Scribe("train", seed)
    while True:
        model = scribe.lengths(lines, max_digits)
        layouts = [scribe.lengths((len(model),) * 2, max(model)) for _ in range(batch_size)]
        for lengths in layouts:
            lengths[lengths.index(max(lengths))] = max(model)
        yield scribe.write(layouts, jitter=True)


class _Scribe:
    """Fills pages from one split. No digit comes twice until all have been used."""

    def __init__(self, split: PageSplit, seed: int) -> None:
        kept = digit_count("train") - _HELD_OUT
        ranges = {
            "train": (0, kept),
            "validation": (kept, _HELD_OUT),
            "test": (0, digit_count("test")),
        }
        if split not in ranges:
            raise ValueError(f'The split is "train", "validation" or "test", not {split!r}.')
        self.split = split
        self.generator = torch.Generator().manual_seed(seed)
        self.first, size = ranges[split]
        self.deck = Deck(size, self.generator)

    def lengths(self, lines: tuple[int, int], max_digits: int) -> list[int]:
        count = int(torch.randint(lines[0], lines[1] + 1, (), generator=self.generator))
        return torch.randint(1, max_digits + 1, (count,), generator=self.generator).tolist()

    def write(self, layouts: list[list[int]], jitter: bool = False) -> Pages:
        lengths = [length for layout in layouts for length in layout]
        images, texts = join_digits(
            self.first + self.deck.deal(sum(lengths)),
            lengths,
            "test" if self.split == "test" else "train",
            self.generator if jitter else None,
        )
        pages, transcripts, at = [], [], 0
        for layout in layouts:
            pages.append(_lay_out(images[at : at + len(layout)], self.generator))
            transcripts.append("\n".join(texts[at : at + len(layout)]))
            at += len(layout)
        return pages, transcripts


def _lay_out(lines: list[Tensor], generator: torch.Generator) -> Tensor:
    width = max(line.shape[-1] for line in lines) + _MARGIN
    indents = torch.randint(_MAX_INDENT + 1, (len(lines),), generator=generator).tolist()
    rows = [
        F.pad(line, (indent, width - indent - line.shape[-1]))
        for line, indent in zip(lines, indents, strict=True)
    ]
    return torch.cat(rows, dim=1)
