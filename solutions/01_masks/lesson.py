# %% [markdown]
r"""
# Lab 01: lines, padding and masks

In lab 04 you will train a model that reads lines of handwriting: the **reader**.
Lines differ in length, but a
batch is one rectangular tensor, so short lines must be padded. The model must then be told what is
real and what is padding. That is the job of a **mask**.

**Goals.** By the end you can:

- put images of different widths into one batch;
- work out how much a convolutional encoder shrinks an image;
- build the masks that hide padded tokens, padded pixels and the future.

**Time.** About 55 minutes for five exercises and two written questions, plus the reading.

**Three rules hold in every lab**, and the checks test them:

1. In a mask, `True` means **blocked**. The batch is always the first axis.
2. An answer leaves its inputs unchanged, and lets gradients flow back to them.
3. A tensor that you create goes on the same device as your inputs, so that your code runs on a GPU.
   You need no GPU for this: the checks simulate one.
"""

# %%
import math

import torch
import torch.nn.functional as F
from torch import Tensor, nn

import attnlab
from attnlab.digits import line_of
from attnlab.figures import show_grids, show_lines
from attnlab.tokens import END, PAD, START, TOKEN_NAMES, to_tokens
from attnlab.widgets import explore_masks

attnlab.set_up()

# %% [markdown]
r"""
## 1. Lines of different widths

Our lines are real handwritten digits from MNIST, set side by side. Each digit is 32 pixels high and
32 wide. Ink is near 1 and paper is 0. Here are three lines, and what happens if we try to stack them.

Cells that draw or train start with `if attnlab.ready(...)`. They wait until the exercises that they
name are working, and the grader skips them.
"""

# %%
texts = ["314", "15926", "5"]
images = [line_of(text) for text in texts]

if attnlab.ready():
    show_lines(images, [f"shape {tuple(image.shape)}" for image in images])
    try:
        torch.stack(images)
    except RuntimeError as error:
        print("torch.stack says:", error)

# %% [markdown]
r"""
The cure is to add blank paper on the right of each line, up to the widest one:

$$\text{batch}[b, c, y, x] = \begin{cases} \text{images}[b][c, y, x] & \text{if } x < W_b \\ 0 & \text{otherwise} \end{cases}$$

![Three lines, padded with zeros on the right to one width. Their own widths are kept in a list.](figures/padded_batch.png)

Once a line is padded, nothing in its pixels says where it ended. So we keep each width $W_b$ too.

### Exercise `pad_lines` (10 minutes)

Ours is six lines. Do not assume one channel or a height of 32: the check tries others.

<details><summary>Hint 1: the idea</summary>

Make one blank tensor that is large enough for every line, then copy each line into its place.

</details>
<details><summary>Hint 2: the tools</summary>

`x.new_zeros(...)` makes zeros with the device and dtype of `x`. `torch.tensor` takes a `device=`.
Another way is `F.pad` on each image, then `torch.stack`.

</details>
<details><summary>Hint 3: nearly there</summary>

Collect the widths in a list first, since the largest is the batch's last size. Line `i` then fills
item `i` of the batch: all channels, all rows, and the columns from 0 up to its own width.

</details>
"""


# %% nbgrader={"grade_id": "pad_lines", "solution": true}
def pad_lines(images: list[Tensor]) -> tuple[Tensor, Tensor]:
    """Pad images on the right with zeros, and stack them in their given order.

    images:  B tensors (C, H, W_b), which differ only in width
    returns: batch (B, C, H, largest W_b), and widths, a long tensor (B,) on the same device
    """
    ### BEGIN SOLUTION
    widths = [image.shape[-1] for image in images]
    channels, height, _ = images[0].shape
    batch = images[0].new_zeros(len(images), channels, height, max(widths))
    for i, image in enumerate(images):
        batch[i, :, :, : widths[i]] = image
    return batch, torch.tensor(widths, device=batch.device)
    ### END SOLUTION


# %%
if attnlab.ready("pad_lines"):
    batch, widths = pad_lines(images)
    print("The batch has shape", tuple(batch.shape))
    show_lines(batch, [f"width {width}" for width in widths.tolist()])

# %% [markdown]
r"""
## 2. From pixels to features

The reader will not look at single pixels. A convolutional **encoder** first turns the image into a
coarse grid of feature vectors. It has no `Linear` layer, so it takes an image of any width. Watch
the grid shrink as a line goes through a small one.
"""

# %%
encoder = nn.Sequential(
    nn.Conv2d(1, 8, kernel_size=3, stride=2, padding=1),
    nn.ReLU(),
    nn.Conv2d(8, 16, kernel_size=3, stride=2, padding=1),
    nn.ReLU(),
    nn.Conv2d(16, 32, kernel_size=3, stride=2, padding=1),
    nn.ReLU(),
    nn.Conv2d(32, 64, kernel_size=3, stride=2, padding=1),
)

if attnlab.ready():
    for count in range(5):
        features = encoder[: 2 * count](images[1])
        print(f"after {count} convolutions: (C, H, W) =", tuple(features.shape))

# %% [markdown]
r"""
A layer with stride $s$ gives one output for every $s$ columns of its input. Through several layers
the strides multiply, so one column of features stands for $f$ columns of pixels:

$$f = s_1 \cdot s_2 \cdots s_n$$

![Sixteen columns become eight, four and two through three layers of stride 2: a factor of 8.](figures/strides.png)

We need $f$ to find the padding in the feature grid. If it is computed from the layers, it stays right
when someone changes the encoder.

### Exercise `downsampling_factor` (10 minutes)

Only `nn.Conv2d` and `nn.MaxPool2d` layers shrink the image here. They may sit inside nested blocks.
A layer's `stride` is either one int, or a pair (along the height, along the width). We want the
factor **along the width**.

<details><summary>Hint 1: the idea</summary>

Start from 1. Visit every layer, and multiply by its stride if it is one of the two kinds.

</details>
<details><summary>Hint 2: the tools</summary>

`encoder.modules()` visits the layers inside nested blocks too, and `isinstance` tells their kinds
apart. Print `nn.Conv2d(1, 1, 3, stride=2).stride` and `nn.MaxPool2d(2).stride`: they differ in type.

</details>
"""


# %% nbgrader={"grade_id": "downsampling_factor", "solution": true}
def downsampling_factor(encoder: nn.Module) -> int:
    """How many columns of pixels one column of the encoder's output stands for."""
    ### BEGIN SOLUTION
    factor = 1
    for layer in encoder.modules():
        if isinstance(layer, (nn.Conv2d, nn.MaxPool2d)):
            factor *= layer.stride if isinstance(layer.stride, int) else layer.stride[1]
    return factor
    ### END SOLUTION


# %%
if attnlab.ready("downsampling_factor"):
    factor = downsampling_factor(encoder)
    print(f"One column of features stands for {factor} pixels, so a digit gets {32 // factor}.")

# %% [markdown]
r"""
## 3. Masking padded tokens

A line's text is padded as well. The reader sees it as **tokens**: a start token, the digits, an end
token, and then pad tokens up to the longest text in the batch.
"""

# %%
tokens = to_tokens(texts)

if attnlab.ready():
    for row in tokens.tolist():
        print(" ".join(f"{TOKEN_NAMES[token]:>7}" for token in row))

# %% [markdown]
r"""
A **padding mask** marks the positions that lie past the end of each sequence. With length $n_b$, and
positions counted from 0:

$$\text{mask}[b, i] = (i \ge n_b)$$

![Three rows with lengths 5, 7 and 3. Positions from each length onward are True.](figures/token_mask.png)

### Exercise `padding_mask` (5 minutes)

Ours is two lines, with no loop. `max_len` may be larger than every length.

<details><summary>Hint 1: the idea</summary>

Compare a row of all the positions with a column of all the lengths. Broadcasting makes the table.

</details>
<details><summary>Hint 2: the tools</summary>

`torch.arange` gives the positions, and takes a `device=`. Indexing with `None` adds an axis of size 1,
which turns shape `(B,)` into `(B, 1)`.

</details>
"""


# %% nbgrader={"grade_id": "padding_mask", "solution": true}
def padding_mask(lengths: Tensor, max_len: int) -> Tensor:
    """Mark the positions that are padding.

    lengths: long (B,)
    returns: bool (B, max_len), True past the end of each sequence
    """
    ### BEGIN SOLUTION
    positions = torch.arange(max_len, device=lengths.device)
    return positions >= lengths[:, None]
    ### END SOLUTION


# %%
if attnlab.ready("padding_mask"):
    lengths = torch.tensor([len(text) + 2 for text in texts])  # with <start> and <end>
    show_grids(
        {"your mask": padding_mask(lengths, tokens.shape[1]), "tokens == PAD": tokens == PAD},
        rows="line",
        columns="position",
        row_names=texts,
    )

# %% [markdown]
r"""
## 4. Masking padded pixels

The padding in an image is blank, so you might hope that its features are zero and do no harm. Look at
the shortest line, padded to 160 pixels. Only its first two feature columns stand for the digit.
"""

# %%
if attnlab.ready("pad_lines"):
    with torch.no_grad():
        strength = encoder(pad_lines(images)[0])[2].norm(dim=0)
    show_grids({"length of each feature vector": strength}, rows="row", columns="column")

# %% [markdown]
r"""
These convolutions add a bias, so blank paper gives features like any others. They need a mask too.

The widths are in pixels, but the mask is over the feature grid. Column $x$ of the grid stands for the
pixels from $xf$ to $xf + f - 1$. It is real if **any** of those is real, so a line $W_b$ pixels wide
has $\lceil W_b / f \rceil$ real columns:

$$\text{mask}[b, y, x] = \big(x \ge \lceil W_b / f \rceil\big)$$

![A line 40 pixels wide with a factor of 16. The third column is half real, so it is not blocked.](figures/partial_column.png)

### Exercise `image_padding_mask` (10 minutes)

Ours is three lines, and calls `padding_mask`. Use `features` for its shape, not its values.

<details><summary>Hint 1: the idea</summary>

Count each line's real columns. That gives a mask over columns, which is the same for every row.

</details>
<details><summary>Hint 2: rounding up</summary>

`//` rounds down. To round up, add something before you divide. With a factor of 16, a width of 32
must still give 2, and 33 must give 3.

</details>
<details><summary>Hint 3: nearly there</summary>

`padding_mask` gives you `(B, W)`. Put an axis of size 1 in the middle, then `repeat` or `expand` it to `H`.

</details>
"""


# %% nbgrader={"grade_id": "image_padding_mask", "solution": true}
def image_padding_mask(features: Tensor, widths: Tensor, factor: int) -> Tensor:
    """Mark the cells of a feature grid that stand for nothing but padding.

    features: (B, C, H, W), the encoder's output
    widths:   long (B,), each line's width in pixels
    factor:   pixels for each column of features
    returns:  bool (B, H, W)
    """
    ### BEGIN SOLUTION
    _, _, height, width = features.shape
    real_columns = (widths + factor - 1) // factor
    return padding_mask(real_columns, width)[:, None, :].repeat(1, height, 1)
    ### END SOLUTION


# %%
if attnlab.ready("pad_lines", "downsampling_factor", "image_padding_mask"):
    cropped = images[0][:, :, :72]  # a width that 16 does not divide
    batch, widths = pad_lines([*images, cropped])
    masks = image_padding_mask(encoder(batch), widths, downsampling_factor(encoder))
    show_lines(batch, [f"width {width}: hatched is blocked" for width in widths.tolist()], masks)

# %% [markdown]
r"""
## 5. Masking the future

The reader writes one token at a time. To train it fast, we show it the whole text at once, and ask
each position for the token that comes next. But then the answer is in plain sight, one place to the
right.
"""

# %%
if attnlab.ready():
    names = [TOKEN_NAMES[token] for token in tokens[0, :5].tolist()]
    for i in range(4):
        print(f"position {i} must predict {names[i + 1]:<5}  and may see only", *names[: i + 1])

# %% [markdown]
r"""
Inside the reader, each position gathers information by looking at the others. Lab 02 shows how.
A **causal mask** prevents the cheating. Row $i$ is the position that looks, and column $j$ is the
position that it looks at. A position may see itself and the past:

$$\text{mask}[i, j] = (j > i)$$

![A square table in which every cell above the diagonal is True.](figures/future_mask.png)

### Exercise `causal_mask` (5 minutes)

Ours is two lines. There is no input tensor to take a device from, so the caller names one.

<details><summary>Hint 1: the idea</summary>

This is `padding_mask`'s trick again: compare a row of positions with a column of positions.

</details>
<details><summary>Hint 2: another way</summary>

`triu` keeps the upper triangle of a table of `True`. Its `diagonal` argument says where the triangle starts.

</details>
"""


# %% nbgrader={"grade_id": "causal_mask", "solution": true}
def causal_mask(length: int, device: torch.device | None = None) -> Tensor:
    """Stop each position from seeing later ones.

    returns: bool (length, length) on `device`
    """
    ### BEGIN SOLUTION
    positions = torch.arange(length, device=device)
    return positions[None, :] > positions[:, None]
    ### END SOLUTION


# %% [markdown]
r"""
Masks combine with `|`: a position is blocked if either mask blocks it. Here are both, for the line "314".
"""

# %%
if attnlab.ready("causal_mask"):
    future = causal_mask(tokens.shape[1])
    padding = (tokens[0] == PAD).expand_as(future)
    show_grids(
        {"future": future, "padding": padding, "future | padding": future | padding},
        rows="position that looks",
        columns="position looked at",
    )

# %% [markdown]
r"""
Now change the lines' widths, and watch all your masks at work. Predict each result before you try it:

- Widen line 2 from 32 pixels to 36. How many feature columns does it gain, and how many tokens?
- Narrow line 1, the widest. You have not touched the other lines, so why do their masks change?
"""

# %%
if attnlab.ready("pad_lines", "padding_mask", "image_padding_mask", "causal_mask"):
    explore_masks(pad_lines, padding_mask, image_padding_mask, causal_mask)

# %% [markdown] nbgrader={"grade_id": "question_blank_padding", "locked": true}
r"""
## Written questions (15 minutes)

### Question 1 (2 points)

A friend says: "Padding is all zeros, so it cannot affect the result. We can skip the image mask."
The friend even takes every bias out of the encoder. Think of the third column of features in
section 4, and of the kernels' size: would that column then be zero? And what could happen to one line's reading when it is put in a
different batch? Two to four sentences are enough.

=== BEGIN MARK SCHEME ===

**Marking guide**

- 1 point: no, as the kernels overlap, so a column of padding still sees ink from its neighbour.
- 1 point: the amount of padding depends on the widest line in the batch, so the same line can be
  read differently beside different lines.

=== END MARK SCHEME ===
"""

# %% [markdown] nbgrader={"grade_id": "blank_padding", "grade": true, "solution": true, "points": 2}
r"""
No. Each kernel reaches past its own columns, so the first padded column sees the end of the digit, and
the model treats it like any other. How many padded columns a line gets
depends on the widest line in its batch. Without a mask, the
same image could be read correctly on its own and wrongly beside a longer line.
"""

# %% [markdown] nbgrader={"grade_id": "question_no_causal_mask", "locked": true}
r"""
### Question 2 (2 points)

You train a reader but forget the causal mask. What do you expect of its training loss? What do you
expect when it reads a new line, one token at a time? Explain both.

=== BEGIN MARK SCHEME ===

**Marking guide**

- 1 point: the loss falls very low, because each position can copy its target from the next position.
- 1 point: reading is poor, because later tokens do not exist yet and the model has not learned to
  use the image.

=== END MARK SCHEME ===
"""

# %% [markdown] nbgrader={"grade_id": "no_causal_mask", "grade": true, "solution": true, "points": 2}
r"""
The training loss drops almost to zero, since every position can copy its target from the input one
place to its right. When it reads a new line, those later tokens have not been written yet. It never
had a reason to learn from the image, so it writes nonsense.
"""

# %% [markdown]
r"""
## Where you are

Save the notebook when everything passes. In lab 02 you build the attention that obeys these masks.
"""

# %%
if attnlab.ready():
    attnlab.progress("01_masks")
