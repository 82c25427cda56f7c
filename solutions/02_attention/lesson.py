# %% [markdown]
r"""
# Lab 02: attention from scratch

Attention lets each position of a sequence fetch what it needs from the others. It is a few lines of
code, and each of those lines can be subtly wrong while the shapes stay right. Here you write them one
at a time, and end with a module that gives the same outputs and gradients as torch's own.

**Goals.** By the end you can:

- turn scores into weights that obey a mask, with no NaN;
- write scaled dot-product attention, and say why it is scaled;
- split a vector into heads, and put multi-head attention together.

**Time.** About 80 minutes for five exercises and two written questions, plus the reading.

As before, `True` in a mask means blocked, inputs stay unchanged, and new tensors follow their
inputs' device. An answer that calls torch's own attention earns nothing. `softmax` and `nn.Linear`
are fine. `earlier.py`, beside this notebook, holds our answers to lab 01.
"""

# %%
import math

import torch
import torch.nn.functional as F
from torch import Tensor, nn

import attnlab
from attnlab.digits import line_of, load_digits
from attnlab.figures import show_grids, show_lines
from earlier import causal_mask, padding_mask

attnlab.set_up()

# %% [markdown]
r"""
## 1. Weights that obey a mask

Think of attention as a soft look-up. We hold a **query**, here a handwritten 7, and score it against
some **keys**, here three digits and two slots of padding. A softmax turns the scores into weights that
sum to 1.
"""

# %%
query_digit = line_of("7", seed=3)
key_digits = torch.stack([line_of("1"), line_of("7"), line_of("9"), *torch.zeros(2, 1, 32, 32)])
key_names = ["1", "7", "9", "pad", "pad"]
similarity = (query_digit * key_digits).sum(dim=(1, 2, 3))[None] / 20  # how much ink they share

if attnlab.ready():
    show_lines([query_digit, *key_digits], ["query", *key_names], columns=6)
    show_grids({"scores": similarity, "softmax": F.softmax(similarity, -1)}, column_names=key_names)

# %% [markdown]
r"""
The padding scores 0, and still gets weight, because $e^0 = 1$. We want blocked keys to get exactly
nothing, and the open keys to share all of the weight:

$$w_j = \begin{cases} \dfrac{e^{s_j}}{\sum_{i \text{ open}} e^{s_i}} & \text{if } j \text{ is open} \\[2ex] 0 & \text{if } j \text{ is blocked} \end{cases}$$

![Four scores, of which the last two are blocked. The two open ones share all of the weight.](figures/masked_weights.png)

One case needs care. If **every** key in a row is blocked, the sum is empty and the formula divides by
zero. A single NaN soon spreads to every parameter of a model. Such a row must give zeros, and finite gradients.

### Exercise `masked_softmax` (15 minutes)

Ours is three lines. Scores can be as large as $\pm 10^4$, and $e^{89}$ already overflows a float32.

<details><summary>Hint 1: the idea</summary>

Let torch's softmax do the work, as it copes with large scores. Which score would make it give a weight of 0?

</details>
<details><summary>Hint 2: the tools</summary>

`masked_fill` returns a copy with a value written wherever a mask is True, and it broadcasts the
mask. `torch.finfo` tells you the most negative number that a dtype can hold.

</details>
<details><summary>Hint 3: nearly there</summary>

Fill before the softmax. A fully blocked row then comes out even, or NaN if you used `-inf`. The same
mask can clear that up afterwards.

</details>
"""


# %% nbgrader={"grade_id": "masked_softmax", "solution": true}
def masked_softmax(scores: Tensor, mask: Tensor) -> Tensor:
    """A softmax over the last axis in which blocked entries get a weight of 0.

    scores:  (..., L)
    mask:    bool, broadcasts to the shape of scores
    returns: (..., L). Each row sums to 1, or is all 0 if it is fully blocked
    """
    ### BEGIN SOLUTION
    lowest = torch.finfo(scores.dtype).min
    weights = scores.masked_fill(mask, lowest).softmax(dim=-1)
    return weights.masked_fill(mask, 0.0)
    ### END SOLUTION


# %%
if attnlab.ready("masked_softmax"):
    real_keys = torch.tensor([5, 3, 1, 0])
    show_grids(
        {"weights": masked_softmax(similarity.repeat(4, 1), padding_mask(real_keys, 5))},
        row_names=[f"{count} open" for count in real_keys.tolist()],
        column_names=key_names,
    )

# %% [markdown]
r"""
## 2. Scaled dot-product attention

Each key comes with a **value**, and the look-up returns the weighted average of the values. A score is
the dot product of a query and a key, both of size $d$.

There is a catch. A dot product is a sum of $d$ terms, so scores spread more widely as $d$ grows. See
what that does to the weights of random queries over 8 random keys.
"""

# %%
if attnlab.ready():
    torch.manual_seed(0)
    spread = {}
    for d in (2, 32, 512):
        products = (torch.randn(5, 1, d) * torch.randn(8, d)).sum(-1)
        spread[f"d = {d}: scores' std is {products.std():.1f}"] = F.softmax(products, -1)
    show_grids(spread, rows="query", columns="key")

# %% [markdown]
r"""
At $d = 512$ one key takes nearly everything, before any training. The scores' standard deviation grows
as $\sqrt{d}$, so we divide by that. With one query, key or value in each row of $Q$, $K$ and $V$:

$$W = \operatorname{softmax}\!\left(\frac{Q K^\top}{\sqrt{d}}\right), \qquad \text{output} = W V$$

![Queries and keys give scores. The mask and softmax turn them into weights, which average the values.](figures/attention_flow.png)

The softmax runs over the keys, so each query's weights sum to 1.

### Exercise `attention` (15 minutes)

Ours is three lines. There are `Lq` queries and `Lk` keys, and a value has `dv` numbers. The `...` stands
for any number of leading axes, such as the batch, or for none. `mask` may be `None`. You may assume that
no query has all its keys blocked.

<details><summary>Hint 1: the idea</summary>

Follow the figure from left to right, and write down the shape after each step.

</details>
<details><summary>Hint 2: the tools</summary>

`@` multiplies the last two axes and leaves the leading ones alone. `.T` reverses *all* axes, so use
`transpose` with negative axis numbers. Count $d$ from the end of the shape, too.

</details>
<details><summary>Hint 3: nearly there</summary>

The scores are `(..., Lq, Lk)`. With a mask, your `masked_softmax` turns them into weights. Without
one, a plain softmax over the same axis does.

</details>
"""


# %% nbgrader={"grade_id": "attention", "solution": true}
def attention(q: Tensor, k: Tensor, v: Tensor, mask: Tensor | None = None) -> tuple[Tensor, Tensor]:
    """Scaled dot-product attention.

    q:       (..., Lq, d)
    k:       (..., Lk, d)
    v:       (..., Lk, dv)
    mask:    bool, broadcasts to (..., Lq, Lk)
    returns: output (..., Lq, dv), and weights (..., Lq, Lk)
    """
    ### BEGIN SOLUTION
    scores = q @ k.transpose(-2, -1) / math.sqrt(q.shape[-1])
    weights = scores.softmax(dim=-1) if mask is None else masked_softmax(scores, mask)
    return weights @ v, weights
    ### END SOLUTION


# %% [markdown]
r"""
That is already enough to recognise digits, with no training. The queries are the pixels of unseen
digits, the keys are the pixels of known ones, and each value is a known digit's label as a one-hot
vector. The output is then a vote among the most similar digits.
"""

# %%
if attnlab.ready("attention"):
    known, known_labels = load_digits("train", 5000)
    unseen, unseen_labels = load_digits("test", 1000)
    votes, looked_at = attention(
        q=40 * F.normalize(unseen.flatten(1)),  # longer vectors give sharper weights
        k=40 * F.normalize(known.flatten(1)),
        v=F.one_hot(known_labels).float(),
    )
    print(f"{(votes.argmax(-1) == unseen_labels).float().mean():.1%} of 1,000 digits are right.")
    best = looked_at[4].topk(5)
    titles = ["query", *(f"weight {weight:.2f}" for weight in best.values)]
    show_lines([unseen[4], *known[best.indices]], titles, columns=6)

# %% [markdown]
r"""
## 3. Heads

One set of weights can look for only one thing. The query above found digits that look alike as a
whole. It could not also ask which have a similar top, and which a similar bottom.

So we cut each vector of $C$ channels into $h$ **heads** of $d = C / h$ channels, and let each head
attend on its own. Head $n$ gets the $n$-th run of $d$ neighbouring channels, at every position:

$$\text{heads}[b, n, i, c] = x[b,\, i,\, n d + c]$$

![Three positions with six channels each become two heads, each with three positions of three channels.](figures/heads.png)

The head axis goes in front of the positions. Your `attention` then treats it as one more batch axis.

### Exercise `split_heads` (5 minutes)

Ours is two lines.

<details><summary>Hint 1: the idea</summary>

There are two steps: cut the last axis in two, then change the order of the axes.

</details>
<details><summary>Hint 2: nearly there</summary>

`reshape` never reorders numbers: it only regroups them. Use it to reach `(B, L, h, d)`, and move
axes with `transpose`.

</details>
"""


# %% nbgrader={"grade_id": "split_heads", "solution": true}
def split_heads(x: Tensor, num_heads: int) -> Tensor:
    """(B, L, C) to (B, h, L, d), where h is num_heads and d = C / h."""
    ### BEGIN SOLUTION
    batch, length, channels = x.shape
    return x.reshape(batch, length, num_heads, channels // num_heads).transpose(1, 2)
    ### END SOLUTION


# %% [markdown]
r"""
Take three digits as a sequence, with each one's 1,024 pixels as its channels. Each of four heads should
get one horizontal band of **all three** digits.
"""

# %%
sequence = torch.stack([line_of(digit).flatten() for digit in "258"])[None]  # (1, 3, 1024)

if attnlab.ready("split_heads"):
    bands = [torch.cat([*head.reshape(3, 1, 8, 32)], -1) for head in split_heads(sequence, 4)[0]]
    show_lines(bands, [f"head {n}" for n in range(4)])

# %% [markdown]
r"""
### Exercise `merge_heads` (5 minutes)

After attention, the heads are set side by side again. This undoes `split_heads` exactly. Ours is two lines.

<details><summary>Hint 1: the idea</summary>

Undo the two steps of `split_heads`, the last one first.

</details>
<details><summary>Hint 2: if view complains</summary>

After a `transpose` the numbers are no longer in order in memory, and `view` refuses to copy them.
`reshape` copies when it has to.

</details>
"""


# %% nbgrader={"grade_id": "merge_heads", "solution": true}
def merge_heads(x: Tensor) -> Tensor:
    """(B, h, L, d) to (B, L, C), where C = h * d."""
    ### BEGIN SOLUTION
    batch, num_heads, length, size = x.shape
    return x.transpose(1, 2).reshape(batch, length, num_heads * size)
    ### END SOLUTION


# %%
if attnlab.ready("split_heads", "merge_heads"):
    restored = merge_heads(split_heads(sequence, 4))
    show_lines(restored.reshape(3, 1, 32, 32), ["whole again", "", ""], columns=3)

# %% [markdown]
r"""
## 4. Multi-head attention

Bands of pixels are a poor thing to compare. A model should learn what each head looks for, so the
queries, keys and values first go through a `Linear` layer each. A last `Linear` layer mixes what the
heads found:

$$\text{head}_n = \operatorname{attention}(Q_n, K_n, V_n), \qquad \text{output} = \operatorname{out\_proj}(\text{head}_1, \dots, \text{head}_h \text{ side by side})$$

Here $Q_n$ is head $n$ of the projected queries, and so on.

![Query, key and value are each projected and split. Attention runs for each head, and the heads are merged and projected.](figures/multi_head.png)

There are two masks, and either can be `None`. A key is blocked if either mask blocks it. Again, you
may assume that each query keeps a key.

| mask | shape | says | is the same for |
|---|---|---|---|
| `key_padding_mask` | `(B, Lk)` | which keys of each line are padding | every head and query |
| `attn_mask` | `(Lq, Lk)` | which keys each query may not see | every line and head |

### Exercise `multi_head_attention` (25 minutes)

Write `forward`, and keep `__init__` as it is: the check loads its own parameters into those layers.
Ours is nine lines, of which four deal with the masks.

<details><summary>Hint 1: the idea</summary>

Leave the masks for last. Project, split, attend, merge and project, using your three functions. The
check will tell you when that much is right.

</details>
<details><summary>Hint 2: the masks' shapes</summary>

The scores are `(B, h, Lq, Lk)`, and broadcasting lines shapes up from the right. `attn_mask` fits as
it is. Where does `key_padding_mask` need axes of size 1?

</details>
<details><summary>Hint 3: nearly there</summary>

There are four cases: no mask, one, the other, or both. Join two masks with `|`, not `|=`, which would
write into the caller's tensor.

</details>
"""


# %% nbgrader={"grade_id": "multi_head_attention", "solution": true}
class MultiHeadAttention(nn.Module):
    def __init__(self, dim: int, num_heads: int, bias: bool = True) -> None:
        super().__init__()
        self.num_heads = num_heads
        self.q_proj = nn.Linear(dim, dim, bias=bias)
        self.k_proj = nn.Linear(dim, dim, bias=bias)
        self.v_proj = nn.Linear(dim, dim, bias=bias)
        self.out_proj = nn.Linear(dim, dim, bias=bias)

    def forward(
        self,
        query: Tensor,
        key: Tensor,
        value: Tensor,
        key_padding_mask: Tensor | None = None,
        attn_mask: Tensor | None = None,
    ) -> tuple[Tensor, Tensor]:
        """
        query:            (B, Lq, dim)
        key, value:       (B, Lk, dim)
        key_padding_mask: bool (B, Lk)
        attn_mask:        bool (Lq, Lk)
        returns:          output (B, Lq, dim), and each head's weights (B, h, Lq, Lk)
        """
        ### BEGIN SOLUTION
        q = split_heads(self.q_proj(query), self.num_heads)
        k = split_heads(self.k_proj(key), self.num_heads)
        v = split_heads(self.v_proj(value), self.num_heads)
        mask = attn_mask
        if key_padding_mask is not None:
            padding = key_padding_mask[:, None, None, :]
            mask = padding if attn_mask is None else padding | attn_mask
        heads, weights = attention(q, k, v, mask)
        return self.out_proj(merge_heads(heads)), weights
        ### END SOLUTION


# %% [markdown]
r"""
## 5. Beside torch's own

`nn.MultiheadAttention` keeps the three input projections stacked in one matrix. Give it your module's
parameters, and the two should differ only by rounding, around $10^{-7}$.
"""

# %%
if attnlab.ready("multi_head_attention"):
    torch.manual_seed(0)
    yours = MultiHeadAttention(dim=64, num_heads=4)
    torchs = nn.MultiheadAttention(64, 4, batch_first=True)
    projections = [yours.q_proj, yours.k_proj, yours.v_proj]
    torchs.load_state_dict(
        {
            "in_proj_weight": torch.cat([layer.weight for layer in projections]),
            "in_proj_bias": torch.cat([layer.bias for layer in projections]),
            "out_proj.weight": yours.out_proj.weight,
            "out_proj.bias": yours.out_proj.bias,
        }
    )

    # Two sequences of six digits, each shrunk to 64 numbers. The second has only four real ones.
    x = 4 * F.avg_pool2d(load_digits("test", 12)[0], 4).reshape(2, 6, 64).requires_grad_()
    masks = {"key_padding_mask": padding_mask(torch.tensor([6, 4]), 6), "attn_mask": causal_mask(6)}
    your_output, your_weights = yours(x, x, x, **masks)
    torch_output, torch_weights = torchs(x, x, x, **masks, average_attn_weights=False)
    (your_gradient,) = torch.autograd.grad(your_output.square().mean(), x)
    (torch_gradient,) = torch.autograd.grad(torch_output.square().mean(), x)

    print(f"largest difference in outputs:   {(your_output - torch_output).abs().max():.1e}")
    print(f"largest difference in weights:   {(your_weights - torch_weights).abs().max():.1e}")
    print(f"largest difference in gradients: {(your_gradient - torch_gradient).abs().max():.1e}")
    show_grids(
        {"yours: line 1, head 0": your_weights[1, 0], "torch's": torch_weights[1, 0]},
        rows="query",
        columns="key",
    )

# %% [markdown] nbgrader={"grade_id": "question_why_scale", "locked": true}
r"""
## Written questions (15 minutes)

### Question 1 (2 points)

Suppose that the entries of a query and a key are independent, with mean 0 and variance 1. Show that
their dot product has variance $d$. Then explain why training would start slowly, for a large $d$, without the
division by $\sqrt{d}$.

=== BEGIN MARK SCHEME ===

**Marking guide**

- 1 point: each product has variance 1, and the variances of $d$ independent terms add up.
- 1 point: large scores saturate the softmax, where its gradient is close to zero. "The numbers get
  too big", with no link to gradients, does not earn this point.

=== END MARK SCHEME ===
"""

# %% [markdown] nbgrader={"grade_id": "why_scale", "grade": true, "solution": true, "points": 2}
r"""
Each of the $d$ products has mean 0 and variance 1, and they are independent, so their sum has variance
$d$. For a large $d$ the scores lie far apart and the softmax is nearly one-hot. Small changes of the
scores then hardly move the weights, so almost no gradient reaches the query and key projections.
"""

# %% [markdown] nbgrader={"grade_id": "question_mask_after_softmax", "locked": true}
r"""
### Question 2 (2 points)

Someone applies a causal mask by taking a plain softmax, and then setting the blocked weights to zero.
The blocked values no longer reach the output. Can a later token still affect an earlier position's
output? Say how, and describe a small experiment that would show it.

=== BEGIN MARK SCHEME ===

**Marking guide**

- 1 point: yes, as later keys are still in the softmax's denominator, and rescale the open weights.
- 1 point: a test that changes only a later token and compares earlier outputs, or that takes the
  gradient of an earlier output with respect to a later input.

=== END MARK SCHEME ===
"""

# %% [markdown] nbgrader={"grade_id": "mask_after_softmax", "grade": true, "solution": true, "points": 2}
r"""
Yes. The later keys' scores are still part of the softmax's denominator, so they decide how much
weight is left for the open keys. To show it, run the layer twice on sequences that differ only in
their last token. With a correct mask the earlier outputs are identical, and here they are not.
"""

# %% [markdown]
r"""
## Where you are

Your attention has one blind spot: it has no idea in what order its inputs came. Lab 03 fixes that.
"""

# %%
if attnlab.ready():
    attnlab.progress("02_attention")
