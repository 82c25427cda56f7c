# %% [markdown]
r"""
# Lab 05: faster, better, whole pages

Lab 04's reader writes one token at a time, redoes all its earlier work at each step, and never goes back on
a choice. It also reads one line only. This lab is about **decoding**, which is everything that happens once a model
is trained. It ends with the task that DAN was made for: a whole page goes in, and its lines come out in order.

**Goals.** By the end you can:

- count a reader's errors, with the edit distance and the character error rate;
- decode several times faster with a key-value cache, and get the very same tokens;
- keep several readings open with beam search, and say when that pays;
- read whole pages, watch attention jump between their lines, and measure what 2D positions are worth.

**Time.** About 115 minutes for six exercises and two written questions, plus the reading. Nothing is trained here: the
readers come with the course, and the whole notebook runs in about half a minute.

![A page of three lines becomes one sequence of tokens, with a break token between the lines.](figures/page_as_tokens.png)

`earlier.py`, beside this notebook, holds our answers to labs 01 to 04.
"""

# %%
import math
from collections.abc import Callable, Sequence
from time import perf_counter
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

import attnlab
from attnlab.checkpoints import load_checkpoint
from attnlab.figures import show_grids
from attnlab.figures.decoding import show_pages, show_step_times
from attnlab.pages import (
    PAGE_TOKEN_NAMES,
    PAGE_VOCAB_SIZE,
    pad_pages,
    page_of,
    page_text,
    page_tokens,
    random_pages,
)
from attnlab.tokens import END, PAD, START
from attnlab.widgets import explore_beam, explore_reading, weights_by_head
from earlier import (
    DecoderLayer,
    MultiHeadAttention,
    attention,
    attention_overlay,
    causal_mask,
    downsampling_factor,
    flatten_features,
    greedy_decode,
    image_padding_mask,
    merge_heads,
    padding_mask,
    reader_decode,
    sinusoidal_encoding,
    split_heads,
)

attnlab.set_up()

# %% [markdown]
r"""
## 1. A reader that is already trained

This is lab 04's model, a little wider and with two layers. Three other things have changed:

- The encoder takes **pages**, which differ in height as well as in width. A line is a page with one line on it.
- The vocabulary has one more token, `<break>`, which stands between two lines.
- Self-attention is the `MultiHeadAttention` of lab 02. We will reach in between its projections and its softmax,
  and torch's own module does not let us.

Leave `positions` aside until section 6.
"""


# %%
class PageEncoder(nn.Module):
    def __init__(self, dim: int, positions: str) -> None:
        super().__init__()
        self.positions = positions
        plan = [
            (1, 16, 5, 2),
            (16, 32, 3, 2),
            (32, 32, 3, 1),
            (32, 64, 3, 2),
            (64, 64, 3, 1),
            (64, dim, 3, 2),
        ]
        self.blocks = nn.ModuleList(
            nn.Sequential(
                nn.Conv2d(inputs, outputs, kernel, stride, padding=kernel // 2, bias=False),
                nn.BatchNorm2d(outputs),
                nn.ReLU(inplace=True),
            )
            for inputs, outputs, kernel, stride in plan
        )

    def forward(self, batch: Tensor, heights: Tensor, widths: Tensor) -> tuple[Tensor, Tensor]:
        """(B, 1, H, W), (B,) and (B,) to the memory (B, Li, dim) and its padding mask (B, Li)."""
        features = batch.to(memory_format=torch.channels_last)
        factor = 1
        for block in self.blocks:
            features = block(features)
            factor *= downsampling_factor(block)
            below = padding_mask((heights + factor - 1) // factor, features.shape[2])
            blocked = image_padding_mask(features, widths, factor) | below[:, :, None]
            if blocked.any():
                features = features * (~blocked[:, None]).float()
        if self.positions == "2d":
            return flatten_features(features, blocked)
        cells = features.flatten(2).mT
        numbers = torch.arange(cells.shape[1], device=cells.device)
        return cells + sinusoidal_encoding(numbers, cells.shape[2]), blocked.flatten(1)


class PageReader(nn.Module):
    def __init__(self, positions: str = "2d", dim: int = 96, num_heads: int = 4) -> None:
        super().__init__()
        self.dim = dim
        self.encoder = PageEncoder(dim, positions)
        self.embedding = nn.Embedding(PAGE_VOCAB_SIZE, dim)
        self.layers = nn.ModuleList(DecoderLayer(dim, num_heads, 2 * dim) for _ in range(2))
        for layer in self.layers:
            layer.self_attn = MultiHeadAttention(dim, num_heads)
        self.predict = nn.Linear(dim, PAGE_VOCAB_SIZE)


# %% [markdown]
r"""
A **checkpoint** is a file of trained weights. Ours are in the *safetensors* format, which holds numbers only.
A pickled file, as `torch.save` writes, can also hold code that runs when it is loaded.

As in lab 04, `looking_at` encodes the images once, and returns a `decode` that remembers them. The first
checkpoint was trained on single lines of up to eight digits. Here are some that it gets wrong, each beside its reading. Can you see why?
"""


# %%
def encode(reader: PageReader, pages: list[Tensor]) -> tuple[Tensor, Tensor]:
    device = reader.predict.weight.device
    return reader.encoder(*(tensor.to(device) for tensor in pad_pages(pages)))


def looking_at(reader: PageReader, pages: list[Tensor]) -> Callable[[Tensor], Tensor]:
    memory, memory_padding = encode(reader, pages)

    def decode(tokens: Tensor) -> Tensor:
        rows = len(tokens)  # one page can serve several rows of tokens
        same_memory = memory.expand(rows, -1, -1), memory_padding.expand(rows, -1)
        return reader_decode(reader, tokens, *same_memory)[0]

    return decode


def starts(reader: PageReader, count: int) -> Tensor:
    return torch.full((count, 1), START, device=reader.predict.weight.device)


@torch.no_grad()
def read(reader: PageReader, pages: list[Tensor], max_steps: int = 48) -> list[str]:
    lines = greedy_decode(looking_at(reader, pages), starts(reader, len(pages)), END, max_steps)
    return [page_text(line) for line in lines]


if attnlab.ready():
    line_reader = load_checkpoint(PageReader(), "line_reader")
    lines, line_texts = random_pages("test", 500, lines=(1, 1))
    line_readings = read(line_reader, lines)
    misread = [i for i, text in enumerate(line_texts) if line_readings[i] != text]
    print(f"{len(misread)} of {len(lines)} lines are misread.")
    print("These say", ", ".join(line_texts[i] for i in misread[:4]))
    show_pages([lines[i] for i in misread[:4]], [line_readings[i] for i in misread[:4]])

# %% [markdown]
r"""
## 2. Counting errors

Suppose that a line says 31415, and a reader writes 3415. Compared place by place, nearly everything after the 3
is wrong. Yet it made one slip: it skipped a digit. The **edit distance**, or Levenshtein distance, is the smallest number of
insertions, deletions and substitutions that turns one sequence into the other. Lab 04 took it from a library.

Let $D_{i,j}$ be the distance from the first $i$ items of $a$ to the first $j$ items of $b$. The last step of the best
way there is one of three, so each cell of the table follows from three neighbours:

$$D_{i,j} = \min \begin{cases} D_{i-1,\,j} + 1 & \text{delete the } i\text{th item of } a \\ D_{i,\,j-1} + 1 & \text{insert the } j\text{th item of } b \\ D_{i-1,\,j-1} + c & \text{keep the item } (c = 0) \text{ if the two are equal, or substitute } (c = 1) \end{cases}$$

![The table of distances from 3475 to 31415. The cheapest path through it has one insertion and one substitution.](figures/edit_table.png)

### Exercise `edit_distance` (15 minutes)

Ours is eight lines of plain Python, with no tensors. An answer that calls `rapidfuzz` earns nothing.

<details><summary>Hint 1: the idea</summary>

Fill the table row by row, so that a cell's three neighbours are ready when you reach it. The answer is in the last corner.

</details>
<details><summary>Hint 2: the borders</summary>

The table has one more row than `a` has items, and one more column than `b`, for the empty beginnings. How many edits
turn nothing into $j$ items?

</details>
<details><summary>Hint 3: nearly there</summary>

Row $i$ is about the $i$th item, which Python calls `a[i - 1]`. A row needs only the row above it, so two lists are enough.

</details>
"""


# %% nbgrader={"grade_id": "edit_distance", "solution": true}
def edit_distance(a: Sequence[Any], b: Sequence[Any]) -> int:
    """The fewest insertions, deletions and substitutions that turn `a` into `b`.

    a, b: two strings, or two lists of tokens. Either may be empty
    """
    ### BEGIN SOLUTION
    above = list(range(len(b) + 1))
    for i in range(1, len(a) + 1):
        row = [i]
        for j in range(1, len(b) + 1):
            cost = 0 if a[i - 1] == b[j - 1] else 1
            row.append(min(above[j] + 1, row[j - 1] + 1, above[j - 1] + cost))
        above = row
    return above[-1]
    ### END SOLUTION


# %% [markdown]
r"""
Your function can draw the whole table, one pair of beginnings at a time. Try other texts, and find the cheapest path.
"""

# %%
if attnlab.ready("edit_distance"):
    reading, truth = "271182", "2718281"
    table = [
        [edit_distance(reading[:i], truth[:j]) for j in range(len(truth) + 1)]
        for i in range(len(reading) + 1)
    ]
    show_grids(
        {"edit distance": torch.tensor(table)},
        rows="reading",
        columns="truth",
        row_names=["-", *reading],
        column_names=["-", *truth],
    )

# %% [markdown]
r"""
The **character error rate** (CER) turns the distances of a whole test set into one number. The reader's texts are the
*predictions* $p_n$, and the true ones are the *references* $r_n$:

$$\text{CER} = \frac{\sum_n \operatorname{distance}(p_n, r_n)}{\sum_n \operatorname{length}(r_n)}$$

![Three predictions with their references. Their edits and their lengths are added up first, and divided once.](figures/pooled_errors.png)

It is not a share of anything. A reader that rambles on can need more edits than there are true characters, and its CER is then above 1.

### Exercise `character_error_rate` (5 minutes)

Ours is two lines. Every character counts, and so does a line break.

<details><summary>Hint 1: the idea</summary>

There is one division, at the very end. So a long text weighs more than a short one, and an empty reference does no harm.

</details>
<details><summary>Hint 2: nearly there</summary>

`zip` pairs each prediction with its own reference. Whatever was written for a blank image is all insertions, and they count.

</details>
"""


# %% nbgrader={"grade_id": "character_error_rate", "solution": true}
def character_error_rate(predictions: list[str], references: list[str]) -> float:
    """All the edits, divided by all the characters of the references.

    The two lists are equally long. Some references may be empty, but not all of them.
    """
    ### BEGIN SOLUTION
    edits = sum(map(edit_distance, predictions, references))
    return edits / sum(map(len, references))
    ### END SOLUTION


# %%
TO_SCORE = ("edit_distance", "character_error_rate")

if attnlab.ready(*TO_SCORE):
    readers = {
        "the line reader": line_readings,
        "if it skipped each first digit": [reading[1:] for reading in line_readings],
        "if it said everything three times": [3 * reading for reading in line_readings],
    }
    for name, readings in readers.items():
        print(f"CER {character_error_rate(readings, line_texts):7.2%}: {name}")

# %% [markdown]
r"""
## 3. A key-value cache

At step 200, greedy decoding runs 200 tokens through every layer, and uses the logits of the last one only. To write $n$ tokens it
computes $1 + 2 + \dots + n$ positions, which is about $n^2 / 2$.

Nearly all of that is repeated work. Under the causal mask no token depends on a later one, so whatever was computed for it is still true.
And a new token needs just two things from the earlier ones: their **keys** and their **values**. So we keep those, in a **cache**.

![With a cache, only the new tokens have queries. They look at the cached keys and at their own, so their mask is the bottom rows of the square one.](figures/cached_rows.png)

With $L_p$ past tokens in the cache and $L_n$ new ones in $x$, for each head:

$$K = \begin{bmatrix} K_\text{past} \\ \operatorname{k\_proj}(x) \end{bmatrix}, \qquad V = \begin{bmatrix} V_\text{past} \\ \operatorname{v\_proj}(x) \end{bmatrix}, \qquad \text{heads} = \operatorname{attention}\big(\operatorname{q\_proj}(x),\, K,\, V,\, \text{mask}\big)$$

Usually there is one new token. But a language model first takes in its whole prompt at once, so any number must work. New token $i$
stands at position $L_p + i$, and sees the keys up to and including that position.

### Exercise `cached_attention` (20 minutes)

Ours is nine statements, and uses `split_heads`, `attention`, `merge_heads` and `causal_mask`. Return a new pair, and leave the old
cache as it was: a search may want to continue from it in several ways. As always, let gradients through.

<details><summary>Hint 1: the idea</summary>

Start from `MultiHeadAttention.forward` in `earlier.py`. Between the projections and the attention, put the cached keys and
values in front of the new ones. They are already projected and split into heads.

</details>
<details><summary>Hint 2: the mask</summary>

It has a row for each new token, and a column for each key, past or new. Picture the square causal mask of the whole
sequence. Which of its rows belong to the new tokens?

</details>
<details><summary>Hint 3: nearly there</summary>

In `(B, h, L, d)`, the tokens lie along axis 2. The pair that you return is the one that you attended to. The mask is a new
tensor, and needs a device.

</details>
"""


# %% nbgrader={"grade_id": "cached_attention", "solution": true}
def cached_attention(
    attn: Any, x: Tensor, past: tuple[Tensor, Tensor] | None
) -> tuple[Tensor, tuple[Tensor, Tensor]]:
    """Causal self-attention for the new tokens only.

    attn:    lab 02's MultiHeadAttention, with num_heads, q_proj, k_proj, v_proj and out_proj
    x:       (B, Ln, dim), the new tokens
    past:    the earlier tokens' keys and values, each (B, h, Lp, d), or None if there are none
    returns: output (B, Ln, dim), and the keys and values of all tokens, each (B, h, Lp + Ln, d)
    """
    ### BEGIN SOLUTION
    queries = split_heads(attn.q_proj(x), attn.num_heads)
    keys = split_heads(attn.k_proj(x), attn.num_heads)
    values = split_heads(attn.v_proj(x), attn.num_heads)
    if past is not None:
        keys = torch.cat([past[0], keys], dim=2)
        values = torch.cat([past[1], values], dim=2)
    future = causal_mask(keys.shape[2], x.device)[-x.shape[1] :]
    heads, _ = attention(queries, keys, values, future)
    return attn.out_proj(merge_heads(heads)), (keys, values)
    ### END SOLUTION


# %% [markdown]
r"""
Feed six tokens in three pieces. The cache grows, and the outputs are those of all six at once, up to rounding.
"""

# %%
if attnlab.ready("cached_attention"):
    torch.manual_seed(0)
    attn, x = MultiHeadAttention(dim=8, num_heads=2), torch.randn(1, 6, 8)
    past, outputs = None, []
    for piece in x.split([3, 1, 2], dim=1):
        output, past = cached_attention(attn, piece, past)
        outputs.append(output)
        print(f"After {piece.shape[1]} more, the keys have shape {tuple(past[0].shape)}")
    at_once = attn(x, x, x, attn_mask=causal_mask(6))[0]
    print(f"Largest difference: {(torch.cat(outputs, dim=1) - at_once).abs().max():.1e}")

# %% [markdown]
r"""
## 4. The whole decoder, with a cache

Self-attention is the only place where tokens meet. The norms, the cross-attention and the feed-forward network treat each
token alone, so they simply run on the new tokens. Each layer computes keys and values of its own, so the decoder's cache is a
list, with one pair for each layer.

![A new token goes through both layers. Each layer reads its own cached keys and values, and adds one more to them.](figures/cached_layers.png)

One thing is easy to forget. The new tokens come first in their tensor, but not in their text:

$$x_i = \operatorname{embedding}(t_i) + \text{PE}(L_p + i)$$

### Exercise `cached_decode` (20 minutes)

This is `reader_decode` for the new tokens only, and must give the same logits. A layer's `forward` knows nothing of a
cache, so take its three steps yourself, with `layer.self_attn`, `layer.norm1` and so on. Ours is thirteen statements.
Here too, leave the old cache as it was, and let gradients through: it is the caller who turns them off.

<details><summary>Hint 1: the idea</summary>

Put `reader_decode` and `DecoderLayer.forward` from `earlier.py` side by side. Only the positions and the
first of the layer's three steps change.

</details>
<details><summary>Hint 2: the positions</summary>

Nobody tells you how many tokens came before, but the shape of any cached tensor does. `len(cache)` counts something else.

</details>
<details><summary>Hint 3: nearly there</summary>

Collect the pairs that `cached_attention` returns in a new list. With no cache, each layer's past is `None`. The
cross-attention needs one mask, which you pass by name.

</details>
"""


# %% nbgrader={"grade_id": "cached_decode", "solution": true}
def cached_decode(
    reader: Any,
    tokens: Tensor,
    memory: Tensor,
    memory_padding: Tensor,
    cache: list[tuple[Tensor, Tensor]] | None,
) -> tuple[Tensor, list[tuple[Tensor, Tensor]]]:
    """At each new position, score every token that could come next.

    reader:         a PageReader, or any model with its dim, embedding, layers and predict
    tokens:         long (B, Ln), the new tokens only
    memory:         (B, Li, dim)
    memory_padding: bool (B, Li)
    cache:          for each layer, its keys and values (B, h, Lp, d). None at the first call
    returns:        logits (B, Ln, V), and a new cache, which also covers the new tokens
    """
    ### BEGIN SOLUTION
    offset = 0 if cache is None else cache[0][0].shape[2]
    places = offset + torch.arange(tokens.shape[1], device=tokens.device)
    x = reader.embedding(tokens) + sinusoidal_encoding(places, reader.dim)
    grown = []
    for i, layer in enumerate(reader.layers):
        past = None if cache is None else cache[i]
        recalled, pair = cached_attention(layer.self_attn, x, past)
        grown.append(pair)
        x = layer.norm1(x + recalled)
        seen, _ = layer.cross_attn(x, memory, memory, key_padding_mask=memory_padding)
        x = layer.norm2(x + seen)
        x = layer.norm3(x + layer.linear2(F.relu(layer.linear1(x))))
    return reader.predict(x), grown
    ### END SOLUTION


# %% [markdown]
r"""
Your `greedy_decode` needs no change. We hand it a `decode` that keeps the cache between calls, and passes on the newest token
only. Then we time 256 steps on eight images, both ways. No text here is that long, so we give an end token that does not exist.
"""


# %%
def looking_with_cache(reader: PageReader, pages: list[Tensor]) -> Callable[[Tensor], Tensor]:
    memory, memory_padding = encode(reader, pages)
    cache = None

    def decode(tokens: Tensor) -> Tensor:
        nonlocal cache
        logits, cache = cached_decode(reader, tokens[:, -1:], memory, memory_padding, cache)
        return logits

    return decode


def timed(decode: Callable[[Tensor], Tensor], start: Tensor) -> tuple[list[list[int]], list[float]]:
    """256 tokens for each row, and the seconds that each step took."""
    seconds = []

    def step(tokens: Tensor) -> Tensor:
        began = perf_counter()
        logits = decode(tokens)
        seconds.append(perf_counter() - began)
        return logits

    return greedy_decode(step, start, end_id=-1, max_steps=256), seconds


if attnlab.ready("cached_attention", "cached_decode"):
    with torch.no_grad():
        slow_tokens, slow = timed(looking_at(line_reader, lines[:8]), starts(line_reader, 8))
        fast_tokens, fast = timed(
            looking_with_cache(line_reader, lines[:8]), starts(line_reader, 8)
        )
    print("The same tokens both ways:", slow_tokens == fast_tokens)
    print(f"{sum(slow):.2f} s without the cache, and {sum(fast):.2f} s with it.")
    print(f"That is {sum(slow) / sum(fast):.1f} times as fast.")
    show_step_times({"without a cache": slow, "with a cache": fast})

# %% [markdown]
r"""
Over the first few steps the cache saves nothing, because the time goes into calling torch, whatever the size of the tensors. The longer the text,
the more it saves. The price is memory: in a large language model serving many users, the cache can outgrow the weights.

## 5. Beam search

Greedy decoding takes the best next token, but that need not lead to the best text. A text's probability is the product of its tokens'
probabilities, and a good first token may have only poor continuations. Trying every text is out of the question: there are
$10^8$ of eight digits. **Beam search** is the compromise. It keeps the `width` best texts so far, which are called **hypotheses**.

![A beam of width 2. The best first token, A, leads to a text of probability 0.20. The beam also keeps B, and finds one of 0.32.](figures/beam_steps.png)

A product of many probabilities soon rounds to zero, so we add their logarithms. Every token lowers that sum, which favours texts that end early. A
**length penalty** $\alpha$ makes up for it. A hypothesis of $n$ tokens, counting its end token but not the start token, has

$$\text{score} = \frac{1}{n^\alpha} \sum_{i=1}^{n} \log \operatorname{softmax}\big(\text{logits}(t_0, \dots, t_{i-1})\big)_{t_i}$$

With $\alpha = 0$ that is the plain sum, and with $\alpha = 1$ the mean. The beam starts with one hypothesis, which is empty. At each step:

1. A hypothesis that has written the end token is **finished**. It is a candidate just as it is, and never grows again.
2. Every other hypothesis gives one candidate for each token of the vocabulary.
3. Of all these candidates together, the `width` with the highest scores are the new beam. If there are fewer, all are kept.

Stop when the whole beam is finished, or after `max_steps` steps. Libraries differ in such details, so keep to these.

### Exercise `beam_search` (30 minutes)

It reads one image. Ours is eleven statements, and keeps the beam in a Python list. Unlike in `greedy_decode`, a text
keeps its end token, so that the caller can tell a finished one from one that was cut off.

<details><summary>Hint 1: the idea</summary>

Keep each hypothesis as a pair: the sum of its log-probabilities, and its list of tokens. Get the search right with
$\alpha = 0$ first. `sorted` takes a `key`.

</details>
<details><summary>Hint 2: one step</summary>

The unfinished hypotheses all have the same length, so one call of `decode` serves them all. Each row needs the start token in front, and
the tensor needs `start`'s device. `log_softmax` and `tolist` turn the last position's logits into plain numbers.

</details>
<details><summary>Hint 3: the penalty</summary>

Store the plain sum, since the next token is added to that. Divide only to compare hypotheses and to report them, each by its own
length: a finished one is shorter than the rest.

</details>
"""


# %% nbgrader={"grade_id": "beam_search", "solution": true}
def beam_search(
    decode: Callable[[Tensor], Tensor],
    start: Tensor,
    end_id: int,
    max_steps: int,
    width: int,
    alpha: float = 0.0,
) -> list[tuple[float, list[int]]]:
    """Search for the texts with the highest scores. `max_steps` and `width` are at least 1.

    decode:  takes tokens, long (N, L) for any N, and returns logits (N, L, V)
    start:   long (1, 1), the start token, which is not `end_id`
    returns: the last beam as pairs (score, tokens), best first. The tokens are without the
             start token, and with the end token if the hypothesis is finished
    """
    ### BEGIN SOLUTION
    beam = [(0.0, 0.0, start[0].tolist())]  # each is (score, sum of log-probabilities, tokens)
    for length in range(1, max_steps + 1):
        finished = [entry for entry in beam if entry[2][-1] == end_id]
        growing = [(total, text) for _, total, text in beam if text[-1] != end_id]
        if not growing:
            break
        rows = torch.tensor([text for _, text in growing], device=start.device)
        log_probs = decode(rows)[:, -1].log_softmax(dim=-1).tolist()
        longer = [
            ((total + log_prob) / length**alpha, total + log_prob, [*text, token])
            for i, (total, text) in enumerate(growing)
            for token, log_prob in enumerate(log_probs[i])
        ]
        beam = sorted(finished + longer, reverse=True)[:width]
    return [(score, text[1:]) for score, _, text in beam]
    ### END SOLUTION


# %% [markdown]
r"""
Here is the model of the figure, small enough to follow by hand. A beam of width 1 is greedy decoding.
"""


# %%
def spell(tokens: list[int]) -> str:
    """The tokens 0, 1 and 2 are A, B and the end token."""
    return "".join("AB."[token] for token in tokens)


def toy_decode(tokens: Tensor) -> Tensor:
    odds = {"": [0.5, 0.4, 0.1], "A": [0.35, 0.25, 0.4], "B": [0.9, 0.06, 0.04]}
    otherwise = [0.07, 0.03, 0.9]
    texts = [spell(row[1:]) for row in tokens.tolist()]
    rows = [[odds.get(text[:n], otherwise) for n in range(len(text) + 1)] for text in texts]
    return torch.tensor(rows).log()


if attnlab.ready("beam_search"):
    for width in (1, 2):
        beam = beam_search(toy_decode, torch.tensor([[START]]), 2, 5, width)
        found = [f"{spell(text)} ({math.exp(score):.2f})" for score, text in beam]
        print(f"Width {width} finds", " and ".join(found))

# %% [markdown]
r"""
Now the real reader, on a line in which two digits have been written over others. Each column is what your search returns
after that many steps. Move **steps** to grow the tree, and watch branches split at the doubtful digits and die later. The best hypothesis
is in place 1, at the top of its column. **Open place** picks one from the last column, and shows what the reader would write after it. How wide must the beam be to hold all four ways to read the line?
"""


# %%
def open_tree(reader: PageReader, page: Tensor, max_steps: int) -> None:
    decode, start = looking_at(reader, [page]), starts(reader, 1)
    explore_beam(
        page,
        search=lambda steps, width: beam_search(decode, start, END, steps, width),
        next_logits=lambda text: decode(start.new_tensor([[START, *text]]))[0, -1],
        names=PAGE_TOKEN_NAMES,
        end_id=END,
        max_steps=max_steps,
    )


if attnlab.ready("beam_search"):
    open_tree(line_reader, (page_of("23645", seed=24) + page_of("25695", seed=24)) / 2, max_steps=6)

# %% [markdown]
r"""
### When does a beam pay?

A wider beam finds likelier texts, which helps only if later tokens say something about earlier ones. In a language they do: "recognise
speech" makes more sense than "recognise beach". Our digits are random, so a doubtful 4 stays just as doubtful whatever follows it.

Real numbers are often not random. Account numbers and barcodes end in a **check digit**. Let us write lines whose digits add up to a
multiple of 10, and take the best hypothesis that obeys this rule. Greedy decoding has no second reading to offer.
"""


# %%
@torch.no_grad()
def best_readings(reader: PageReader, page: Tensor, width: int) -> list[str]:
    beam = beam_search(looking_at(reader, [page]), starts(reader, 1), END, 48, width)
    return [page_text(token for token in text if token != END) for _, text in beam]


def adds_up(text: str) -> bool:
    return text.isdigit() and sum(map(int, text)) % 10 == 0


if attnlab.ready(*TO_SCORE, "beam_search"):
    accounts = [text for text in map(str, range(10_000_000, 99_999_999, 30_011)) if adds_up(text)]
    slips = [page_of(text, seed) for seed, text in enumerate(accounts)]
    beams = [best_readings(line_reader, slip, width=4) for slip in slips]
    ways = {
        "greedy": read(line_reader, slips),
        "the beam's best": [beam[0] for beam in beams],
        "the beam's best that adds up": [next(filter(adds_up, beam), beam[0]) for beam in beams],
    }
    account_cers = {way: character_error_rate(texts, accounts) for way, texts in ways.items()}
    for way, cer in account_cers.items():
        print(f"CER {cer:.2%} on {len(accounts)} lines: {way}")

# %% [markdown]
r"""
## 6. Whole pages

The usual way to read a page is to find its lines with one model, cut them out, and read each with another. DAN does without the cutting.
The whole page is the memory, and the text is one sequence, with `<break>` between the lines. To know where to look, the decoder must work out
from its own tokens which line it is on, and how far along.

The second checkpoint began as the line reader, and went on to small pages and then to pages of up to four lines. This is called a **curriculum**. It was only ever
given images and their texts, and never where a line or a digit lies. Here are both readers on the same pages.
"""

# %%
if attnlab.ready():
    page_reader = load_checkpoint(PageReader(), "page_reader")
    pages, page_texts = random_pages("test", 200)
    page_readings = read(page_reader, pages)
    print("The line reader:")
    show_pages(pages[:2], read(line_reader, pages[:2]))
    print("The page reader:")
    show_pages(pages[:2], page_readings[:2])

# %% [markdown]
r"""
Does it really go from line to line? The last layer's cross-attention gives one weight to each cell of the page's grid. A line of text is 32 pixels high, so it
covers two rows of that grid. Adding up the weights within each line tells us which line each step looks at.

![A step's weights are folded back into the grid. Each line of text covers two rows, whose weights are added up.](figures/line_shares.png)

$$\text{share}_{i,\,\ell} = \sum_{\text{cells } c \text{ in line } \ell} \text{weights}_{i,\,c}$$

### Exercise `attention_by_line` (10 minutes)

Ours is two lines, with no loop. The result is only looked at, so no gradient has to flow back.

<details><summary>Hint 1: the idea</summary>

The grid was flattened row by row. Where in the flat sequence are the cells of the first line of text? And those of the second?

</details>
<details><summary>Hint 2: the tools</summary>

Split the last axis in two, with `unflatten` or `reshape`, and add up along one of the new axes. In a reshape, the axis that changes slowly comes first.

</details>
"""


# %% nbgrader={"grade_id": "attention_by_line", "solution": true}
def attention_by_line(weights: Tensor, grid_height: int, rows_per_line: int) -> Tensor:
    """How much of each step's attention falls on each line of text.

    weights: (B, L, h * w), flattened row by row, where h is `grid_height`
    returns: (B, L, h / rows_per_line). `rows_per_line` divides h
    """
    ### BEGIN SOLUTION
    num_lines = grid_height // rows_per_line
    return weights.unflatten(-1, (num_lines, -1)).sum(dim=-1)
    ### END SOLUTION


# %% [markdown]
r"""
The heat map is a staircase: the attention stays on one line, and then drops to the next. Under it, step through the same page. Stop
just before each `<break>` and just after it. When does the jump come? Then try a page of five lines.

<details><summary>What goes wrong with five lines?</summary>

It is not your code. The reader tends to read the fourth line again and again. It was never shown a fifth, so it never learned
what the positions of those rows mean. An encoding can be computed for any position, but a model knows only those that it was trained on.

</details>
"""

# %%
if attnlab.ready("attention_by_line"):
    page = page_of("31415\n92\n653589\n793", seed=1)  # try a page of your own
    tokens = page_tokens(read(page_reader, [page]))
    written = [PAGE_TOKEN_NAMES[token] for token in tokens[0, 1:]]
    with torch.no_grad(), weights_by_head(page_reader.layers[-1].cross_attn) as calls:
        weights = reader_decode(page_reader, tokens[:, :-1], *encode(page_reader, [page]))[1]
    grid_height = page.shape[1] // 16
    shares = attention_by_line(weights, grid_height, rows_per_line=2)
    show_grids(
        {"share of the attention": shares[0].T},
        rows="line of the page",
        columns="token written (/ is the break, and . the end)",
        column_names=[{"<break>": "/", "<end>": "."}.get(name, name) for name in written],
    )
    explore_reading(
        page, written, calls[0][0], lambda step: attention_overlay(step, grid_height, 16)
    )

# %% [markdown]
r"""
### What 2D positions are worth

With 2D positions, "the start of the third line" is row 4, column 0, on every page. If we number the cells after flattening instead, it is
cell $4w$, where $w$ is the width of the grid. That is another number on each page, and another again when the page is padded in a batch.

The third checkpoint has those 1D positions. In everything else it is the page reader's twin: the same initial weights, the same pages and the same number of
steps. Neither saw any padding in training. We let both read each page alone, and then all the pages in one padded batch.
"""

# %%
if attnlab.ready(*TO_SCORE):
    twin = load_checkpoint(PageReader(positions="1d"), "page_reader_1d")
    page_cers = {}
    for kind, model in {"2D": page_reader, "1D": twin}.items():
        alone = character_error_rate([read(model, [page])[0] for page in pages], page_texts)
        padded = character_error_rate(read(model, pages), page_texts)
        page_cers[kind] = alone, padded
        print(f"{kind} positions: CER {alone:.2%} alone, and {padded:.2%} in a padded batch")

# %% [markdown]
r"""
On a page by itself, the twin reads about as well. But padding renumbers its cells, so its reading of a page depends on which other
pages share the batch. With 2D positions a cell keeps its row and its column, and the reading is the same in any batch.
"""

# %% [markdown] nbgrader={"grade_id": "question_cache", "locked": true}
r"""
## Written questions (15 minutes)

### Question 1 (2 points)

Suppose that the decoder had no causal mask, so that each token also saw the later ones. Why would the cache of its *second* layer then give wrong
results? Next, find one computation that your `cached_decode` still repeats at every step with the same result, and say how you would avoid it.

=== BEGIN MARK SCHEME ===

**Marking guide**

- 1 point: without the mask, a new token changes the first layer's outputs at the earlier positions. The second layer's keys and
  values are computed from those outputs, so the stored ones go stale. "The mask stops cheating" does not earn this point.
- 1 point: the cross-attention projects the unchanged memory into keys and values at every step. Project it once for
  each layer, and keep the result. Rebuilding the mask or the encoding's frequencies also earns it, with a way to avoid that.

=== END MARK SCHEME ===
"""

# %% [markdown] nbgrader={"grade_id": "why_a_cache_works", "grade": true, "solution": true, "points": 2}
r"""
Each new token would change what the first layer gives for all the earlier ones. The second layer makes its keys and
values from that, so the cached ones would be out of date. What is still repeated is in the cross-attention, which projects
the whole memory into keys and values at each step. The memory never changes, so I would do that once for each layer and store it.
"""

# %% [markdown] nbgrader={"grade_id": "question_beam", "locked": true}
r"""
### Question 2 (2 points)

Compare the three error rates on the lines with a check digit, and explain what the beam alone did or did not change, and what the rule added. Then suppose that a
reader is unsure of every digit on a long page. What kind of wrong text might a wide beam with $\alpha = 0$ prefer, and why?

=== BEGIN MARK SCHEME ===

**Marking guide**

- 1 point: the beam alone changes little or nothing, because the model's digits are independent, so the best token at each step already gives
  the likeliest text. The rule ties the digits together, and the right reading is usually among the runners-up.
- 1 point: a text that ends too early or skips part of the page. Each token adds a negative log-probability, so one unlikely
  end token can cost less than many doubtful digits.

=== END MARK SCHEME ===
"""

# %% [markdown] nbgrader={"grade_id": "when_a_beam_pays", "grade": true, "solution": true, "points": 2}
r"""
The beam alone does about as well as greedy decoding: the reader learned from random digits, so no later token can overturn an
earlier choice. But when its best reading is wrong, the right one is usually second or third, and the rule picks that out. With
no length penalty it may prefer to stop early. Every doubtful digit lowers the sum, while a premature end token is paid for just once.
"""

# %% [markdown]
r"""
## Where you are

You can measure a reader, speed it up and search its readings, and you have seen it find its way around a page. Large language models
write with this same cache. In lab 06, the decoder learns to listen.
"""

# %%
if attnlab.ready():
    attnlab.progress("05_decoding")
