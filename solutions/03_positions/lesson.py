# %% [markdown]
r"""
# Lab 03: where a token is

"123" and "321" hold the same digits. A reader must tell them apart, and attention alone cannot. In
this lab you see why, and give it a sense of position in three ways.

**Goals.** By the end you can:

- show that attention ignores order;
- encode a position in a sequence, and a place in an image, with sines and cosines;
- turn a grid of features into a sequence that does not depend on the batch's padding;
- rotate queries and keys, so that their scores depend on the offset between them.

**Time.** About 70 minutes for four exercises and two written questions, plus the reading.

As before, inputs stay unchanged, and new tensors follow their inputs' device. `earlier.py`, beside
this notebook, holds our answers to labs 01 and 02.
"""

# %%
import math

import torch
import torch.nn.functional as F
from torch import Tensor, nn

import attnlab
from attnlab.digits import line_of
from attnlab.figures import show_grids, show_lines
from attnlab.widgets import explore_places, explore_positions
from earlier import MultiHeadAttention, image_padding_mask, pad_lines

attnlab.set_up()

# %% [markdown]
r"""
## 1. Attention cannot see order

Make a sequence of four handwritten digits, each shrunk to 64 numbers. In **self-attention**, one
sequence serves as the queries, the keys and the values. Run it on these digits, and then on the same
digits in another order.
"""

# %%
torch.manual_seed(0)
digit_images = torch.stack([line_of(digit) for digit in "2748"])
digits = F.avg_pool2d(digit_images, 4).reshape(1, 4, 64)
order = [2, 0, 3, 1]
self_attention = MultiHeadAttention(dim=64, num_heads=4)

if attnlab.ready():
    shuffled = digits[:, order]
    before = self_attention(digits, digits, digits)[0]
    after = self_attention(shuffled, shuffled, shuffled)[0]
    show_lines(
        [torch.cat([*digit_images], -1), torch.cat([*digit_images[order]], -1)], ["before", "after"]
    )
    print(f"Largest change in a digit's output: {(after - before[:, order]).abs().max():.1e}")

# %% [markdown]
r"""
Every digit gets the same output as before, up to rounding. Shuffling the inputs only shuffles the
outputs, which is called **permutation equivariance**. With no mask, for any shuffle $P$:

$$\operatorname{attention}(PX, PX, PX) = P \operatorname{attention}(X, X, X)$$

Nothing in the formula of attention mentions where a key is. So the position must go into the vectors themselves.

## 2. Sines and cosines

We add a vector to each token that says where it is: its **positional encoding**, PE.
Picture a row of clocks whose hands turn at
different speeds as the position $p$ grows. The fast hands tell neighbours apart, and the slow ones tell
distant positions apart.

![Three clocks at positions 0 to 5. The first turns fast, and the last hardly moves.](figures/clocks.png)

Clock $k$ turns by the angle $w_k$ at each step, and fills two neighbouring channels:

$$\text{PE}(p)_{2k} = \sin(w_k\, p), \qquad \text{PE}(p)_{2k+1} = \cos(w_k\, p), \qquad w_k = 10000^{-2k/\text{dim}}$$

Here $k$ runs from 0 to $\text{dim}/2 - 1$.

### Exercise `sinusoidal_encoding` (15 minutes)

Ours is four lines. `positions` can have any shape, and need not count up from 0.

<details><summary>Hint 1: the idea</summary>

First compute the `dim / 2` speeds, then one angle for each position and speed. Deal with the order
of the channels last.

</details>
<details><summary>Hint 2: any shape</summary>

Give `positions` a new last axis of size 1, with `...` and `None`. It then broadcasts against the
speeds, whatever its shape was.

</details>
<details><summary>Hint 3: interleaving</summary>

Fill the even and odd channels of an empty tensor, with slices that have a step of 2. Or stack the
sines and cosines along a new last axis, and flatten the last two.

</details>
"""


# %% nbgrader={"grade_id": "sinusoidal_encoding", "solution": true}
def sinusoidal_encoding(positions: Tensor, dim: int) -> Tensor:
    """Encode each position as `dim` numbers. `dim` is even.

    positions: long, of any shape (...)
    returns:   float32 (..., dim)
    """
    ### BEGIN SOLUTION
    k = torch.arange(dim // 2, device=positions.device)
    speeds = 10000 ** (-2 * k / dim)
    angles = positions[..., None] * speeds
    return torch.stack([angles.sin(), angles.cos()], dim=-1).flatten(-2)
    ### END SOLUTION


# %% [markdown]
r"""
Each row below is one position's vector. Nearby positions have similar vectors, as their dot products
show. And once we add the vectors to our digits, order matters: a shuffle now changes the outputs by far
more than rounding.
"""

# %%
if attnlab.ready("sinusoidal_encoding"):
    table = sinusoidal_encoding(torch.arange(50), 64)
    show_grids({"the encoding": table}, rows="position", columns="channel")
    show_grids({"dot products": table @ table.T}, rows="position", columns="position")

    placed, shuffled = digits + table[:4], digits[:, order] + table[:4]
    before = self_attention(placed, placed, placed)[0]
    after = self_attention(shuffled, shuffled, shuffled)[0]
    print(f"Largest change in a digit's output: {(after - before[:, order]).abs().max():.1e}")

# %% [markdown]
r"""
Move the position, and watch your clocks turn. The curve on the right slides along, and keeps its shape:
a dot product depends only on the distance. Then set `dim` to 8. Which distant positions now look like neighbours?
"""

# %%
if attnlab.ready("sinusoidal_encoding"):
    explore_positions(sinusoidal_encoding)

# %% [markdown]
r"""
## 3. Places in an image

The encoder turns a line into a grid of features, and attention wants a sequence. We could flatten the
grid row by row, and number the cells 0, 1, 2 and so on. Here are those numbers for the line "31": first
alone, and then padded to the width of a longer line.
"""

# %%
if attnlab.ready():
    show_lines(
        pad_lines([line_of("31"), line_of("41592")])[0], ["padded", "its neighbour"], columns=2
    )
    show_grids(
        {"alone": torch.arange(8).reshape(2, 4), "padded": torch.arange(20).reshape(2, 10)},
        rows="row",
        columns="column",
    )

# %% [markdown]
r"""
Each digit is 2 by 2 cells. The lower left cell of the 3 is at position 4 in one batch, and at position 10 in the other. No mask can repair
that. A model trained with such positions can read padded lines well and fail on the same lines alone.

So we encode the row $y$ and the column $x$ separately, as does the Document Attention Network,
the handwriting reader on which lab 04 is based. The first
half of the channels is for the row, and the second half for the column:

$$\text{PE}(y, x)_{2k} = \sin(w_k\, y) \qquad \text{PE}(y, x)_{2k+1} = \cos(w_k\, y)$$

$$\text{PE}(y, x)_{\text{dim}/2 + 2k} = \sin(w_k\, x) \qquad \text{PE}(y, x)_{\text{dim}/2 + 2k+1} = \cos(w_k\, x)$$

![The eight channels of one cell: four for its row, then four for its column.](figures/row_and_column.png)

The speeds are the same as before, $w_k = 10000^{-2k/\text{dim}}$ with the **full** `dim`. There is now
room only for the faster half of them, $k < \text{dim}/4$.

### Exercise `encoding_2d` (15 minutes)

Ours is six lines, and calls `sinusoidal_encoding`.

<details><summary>Hint 1: the idea</summary>

Build one table for the rows and one for the columns, each with `dim / 2` channels. Spread each over the
whole grid, then join them along the channels.

</details>
<details><summary>Hint 2: the speeds</summary>

Asking `sinusoidal_encoding` for `dim / 2` channels changes its speeds. Which channels of the full-size
encoding hold the clocks with $k < \text{dim}/4$?

</details>
<details><summary>Hint 3: nearly there</summary>

The row table is `(H, dim/2)`, and lacks an axis for the columns. Add one of size 1 and `expand` it.
`torch.cat` does not broadcast.

</details>
"""


# %% nbgrader={"grade_id": "encoding_2d", "solution": true}
def encoding_2d(height: int, width: int, dim: int, device: torch.device | None = None) -> Tensor:
    """Encode each cell of a grid by its row and its column. `dim` is a multiple of 4.

    returns: float32 (height, width, dim) on `device`
    """
    ### BEGIN SOLUTION
    half = dim // 2
    rows = sinusoidal_encoding(torch.arange(height, device=device), dim)[:, :half]
    columns = sinusoidal_encoding(torch.arange(width, device=device), dim)[:, :half]
    rows = rows[:, None, :].expand(height, width, half)
    columns = columns[None, :, :].expand(height, width, half)
    return torch.cat([rows, columns], dim=-1)
    ### END SOLUTION


# %%
if attnlab.ready("encoding_2d"):
    places = encoding_2d(16, 24, 64)
    channels = {"channel 6": places[:, :, 6], "channel 38": places[:, :, 38]}
    show_grids(channels, rows="row", columns="column")

# %% [markdown]
r"""
Move a cell along its row, and then along its column. Which half of its channels changes? And why do the
cells that are most like it form a cross?
"""

# %%
if attnlab.ready("encoding_2d"):
    explore_places(encoding_2d(16, 24, 64))

# %% [markdown]
r"""
## 4. From a grid to a sequence

Now we can flatten safely: add the positions **first**, while each cell still knows its row and column.
Then read the grid row by row, as you would a page. The mask must be flattened in the same order:

$$\text{sequence}[b,\, yW + x,\, c] = \text{features}[b, c, y, x] + \text{PE}(y, x)_c$$

![A grid of two rows and three columns becomes a sequence of six. Its padded column ends up in two places.](figures/flattening.png)

The padding is no longer all at the end. That is why we carry a mask, and not a length.

### Exercise `flatten_features` (10 minutes)

Ours is four lines. Notice that the channels move from axis 1 to the end.

<details><summary>Hint 1: the idea</summary>

Bring the features into the same layout as the encoding, add the two, and then join rows and columns into one axis.

</details>
<details><summary>Hint 2: the tools</summary>

`permute` moves axes, and `flatten(i, j)` joins the axes from `i` to `j`. A `reshape` alone cannot
move the channels. Remember that `encoding_2d` takes a device.

</details>
"""


# %% nbgrader={"grade_id": "flatten_features", "solution": true}
def flatten_features(features: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
    """Add 2D positions to a grid of features, and flatten it row by row.

    features: (B, C, H, W)
    mask:     bool (B, H, W)
    returns:  sequence (B, H * W, C), and its mask (B, H * W)
    """
    ### BEGIN SOLUTION
    _, channels, height, width = features.shape
    grid = features.permute(0, 2, 3, 1)
    grid = grid + encoding_2d(height, width, channels, features.device)
    return grid.flatten(1, 2), mask.flatten(1)
    ### END SOLUTION


# %% [markdown]
r"""
Does a line now give the same vectors in any batch? As features we use the raw pixels of each 16 by 16
patch. We compare the real cells of "31", alone and beside a longer line, with both kinds of position.
"""

# %%
if attnlab.ready("sinusoidal_encoding", "flatten_features"):
    with_1d, with_2d = [], []
    for texts in (["31"], ["31", "41592"]):
        batch, widths = pad_lines([line_of(text) for text in texts])
        patches = F.pixel_unshuffle(batch, 16)  # each patch becomes a cell with 256 channels
        sequence, blocked = flatten_features(patches, image_padding_mask(patches, widths, 16))
        numbered = patches.flatten(2).transpose(1, 2)
        numbered = numbered + sinusoidal_encoding(torch.arange(numbered.shape[1]), 256)
        with_1d.append(numbered[0, ~blocked[0]])
        with_2d.append(sequence[0, ~blocked[0]])
    show_grids(
        {
            "change with 1D positions": (with_1d[0] - with_1d[1]).norm(dim=-1).reshape(2, 4),
            "change with 2D positions": (with_2d[0] - with_2d[1]).norm(dim=-1).reshape(2, 4),
        },
        rows="row",
        columns="column",
    )

# %% [markdown]
r"""
## 5. Rotary positions

Often what matters is not where a token is, but how far it is from another: "the digit just before me".
Added positions do not give that for free. Here one digit is scored against another that always comes
two places later. Only the pair's place in the line changes.
"""

# %%
first, second = 2 * digits[0, :2] - 1  # paper is -1, so that no channel is empty
starts = torch.tensor([0, 1, 5, 20, 100, 500])

if attnlab.ready("sinusoidal_encoding"):
    queries = first + sinusoidal_encoding(starts, 64)
    keys = second + sinusoidal_encoding(starts + 2, 64)
    print("scores with added positions:", (queries * keys).sum(-1))

# %% [markdown]
r"""
Many language models use **rotary** positions instead, and add nothing. They take each pair of channels
$(2k, 2k+1)$ of a query or key as a point in the plane, and turn it counter-clockwise by the angle
$\theta = w_k\, p$. The speeds $w_k$ are those of section 2, for vectors of size $d$:

$$\begin{pmatrix} x'_{2k} \\ x'_{2k+1} \end{pmatrix} = \begin{pmatrix} \cos\theta & -\sin\theta \\ \sin\theta & \cos\theta \end{pmatrix} \begin{pmatrix} x_{2k} \\ x_{2k+1} \end{pmatrix}$$

![A query and a key are both turned by the same extra angle. The angle between them stays as it was.](figures/turning.png)

### Exercise `rotary` (15 minutes)

Ours is five lines. Use the positions that you are given: they need not start at 0, or be in order.

<details><summary>Hint 1: the idea</summary>

You need no matrix. Multiply the formula out into two lines, one for the even channels and one for the odd.

</details>
<details><summary>Hint 2: the tools</summary>

`sinusoidal_encoding` already computes every sine and cosine that you need. Slices with a step of 2 pull
them apart, and do the same for `x`.

</details>
<details><summary>Hint 3: nearly there</summary>

Compute both new halves from the *old* ones, without writing into `x`. Then interleave them as you did in section 2.

</details>
"""


# %% nbgrader={"grade_id": "rotary", "solution": true}
def rotary(x: Tensor, positions: Tensor) -> Tensor:
    """Turn each pair of channels by an angle that grows with the position. d is even.

    x:         (..., L, d)
    positions: long (L,)
    returns:   (..., L, d)
    """
    ### BEGIN SOLUTION
    encoding = sinusoidal_encoding(positions, x.shape[-1])
    sin, cos = encoding[:, 0::2], encoding[:, 1::2]
    even, odd = x[..., 0::2], x[..., 1::2]
    turned = [even * cos - odd * sin, even * sin + odd * cos]
    return torch.stack(turned, dim=-1).flatten(-2)
    ### END SOLUTION


# %% [markdown]
r"""
Try the same pair again. Then score the two digits at every pair of positions: each diagonal is
one offset, such as "two places later", and has a single colour.
"""

# %%
if attnlab.ready("rotary"):
    queries, keys = rotary(first.repeat(6, 1), starts), rotary(second.repeat(6, 1), starts + 2)
    print("scores with rotary positions:", (queries * keys).sum(-1))

    queries = rotary(first.repeat(30, 1), torch.arange(30))
    keys = rotary(second.repeat(30, 1), torch.arange(30))
    show_grids({"scores": queries @ keys.T}, rows="query's position", columns="key's position")

# %% [markdown] nbgrader={"grade_id": "question_flattened_positions", "locked": true}
r"""
## Written questions (15 minutes)

### Question 1 (2 points)

A reader adds 1D positions after flattening its grid, and masks the padding correctly. It is trained
on batches that are always padded to five digits. It reads padded test lines well, but makes many errors
on short lines that are read alone. Write down the position of the cell in row $y$ and column $x$,
and use it to explain why. Would the problem remain if the grid were one row high?

=== BEGIN MARK SCHEME ===

**Marking guide**

- 1 point: a cell's flat index is $yW + x$, which depends on the padded width, so alone the lower rows
  get positions that meant other places in training.
- 1 point: with one row the index is just $x$, so the problem goes away.

=== END MARK SCHEME ===
"""

# %% [markdown] nbgrader={"grade_id": "flattened_positions", "grade": true, "solution": true, "points": 2}
r"""
The index of a cell is $yW + x$, and in training $W$ was always 10. A short line on its own has a
smaller $W$, so its second row gets numbers that the model learned as places further along the first
row. With a single row the index is $x$ for any width, and the problem disappears.
"""

# %% [markdown] nbgrader={"grade_id": "question_rotary_distance", "locked": true}
r"""
### Question 2 (2 points)

Take one pair of channels. A query at position $m$ is turned by $w m$, and a key at position $n$ by
$w n$. Show that their dot product depends on the two positions only through $m - n$. Why are the
values not turned as well?

=== BEGIN MARK SCHEME ===

**Marking guide**

- 1 point: $R(wm)^\top R(wn) = R(w(n - m))$, or the same argument from lengths and the angle between them.
- 1 point: values take part in no dot product that would cancel the turn, so the output would depend
  on absolute positions.

=== END MARK SCHEME ===
"""

# %% [markdown] nbgrader={"grade_id": "rotary_distance", "grade": true, "solution": true, "points": 2}
r"""
A dot product is the product of two lengths and the cosine of the angle between the vectors. Turning
keeps the lengths, and changes that angle by $wm - wn = w(m - n)$. The values are only averaged, so nothing
would cancel their turns, and the output would change when the whole sequence is moved.
"""

# %% [markdown]
r"""
## Where you are

You now have masks, attention and positions. In lab 04 they become a model that reads, with the added
positions of sections 2 to 4.
"""

# %%
if attnlab.ready():
    attnlab.progress("03_positions")
