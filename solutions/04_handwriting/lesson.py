# %% [markdown]
r"""
# Lab 04: read a line

Now the pieces become a model. It takes an image of a handwritten line, and writes out the digits one
at a time. Nobody tells it where one digit ends and the next begins: it learns where to look. The design
is a small version of the Document Attention Network (DAN). An **encoder** looks at the image, and a
**decoder** writes. The decoder is a **transformer**: a stack of layers built around attention.

**Goals.** By the end you can:

- write a transformer decoder layer, and the decoder around it;
- train it with teacher forcing, and read with greedy decoding;
- measure it honestly, on writers that it has never seen;
- see where it looks, and study where it fails.

**Time.** About 95 minutes for six exercises and two written questions, plus the reading. Training takes about a minute on
two cores.

![The encoder turns the image into a sequence of features. The decoder reads them, with the tokens so far, and predicts the next token.](figures/architecture.png)

`earlier.py`, beside this notebook, holds our answers to labs 01 to 03.
"""

# %%
import math
from collections.abc import Callable
from typing import Any

import cv2
import numpy as np
import torch
import torch.nn.functional as F
from rapidfuzz.distance import Levenshtein
from torch import Tensor, nn

import attnlab
from attnlab.devices import best_device
from attnlab.digits import line_of, random_lines, training_batches
from attnlab.figures import LossCurve, show_grids, show_lines, show_reading
from attnlab.tokens import END, PAD, START, TOKEN_NAMES, VOCAB_SIZE, to_text, to_tokens
from attnlab.widgets import explore_drawing, explore_reading, weights_by_head
from earlier import (
    causal_mask,
    downsampling_factor,
    flatten_features,
    image_padding_mask,
    pad_lines,
    padding_mask,
    sinusoidal_encoding,
)

attnlab.set_up()

# %% [markdown]
r"""
## 1. The encoder

The encoder is given: read it, and find your work from labs 01 and 03 in it. Four of its six convolutions
have a stride of 2, so each digit becomes 2 by 2 feature vectors. The flattened result is called the **memory**.

One detail is easy to miss. A convolution at the end of a line reaches past that end. If the line is alone,
it finds zeros there. In a batch it would find the features of blank padding, which BatchNorm shifts away from
zero. So we zero the padding after every layer. In `eval()` mode, a line's real cells are then the same in
any batch. (During training, BatchNorm still uses the statistics of the whole batch.)
"""


# %%
def conv_block(inputs: int, outputs: int, kernel: int, stride: int) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, stride, padding=kernel // 2, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )


class Encoder(nn.Module):
    def __init__(self, dim: int) -> None:
        super().__init__()
        self.blocks = nn.Sequential(
            conv_block(1, 16, kernel=5, stride=2),
            conv_block(16, 32, kernel=3, stride=2),
            conv_block(32, 32, kernel=3, stride=1),
            conv_block(32, 64, kernel=3, stride=2),
            conv_block(64, 64, kernel=3, stride=1),
            conv_block(64, dim, kernel=3, stride=2),
        )

    def forward(self, batch: Tensor, widths: Tensor) -> tuple[Tensor, Tensor]:
        """(B, 1, H, W) and (B,) to the memory (B, Li, dim) and its padding mask (B, Li)."""
        features = batch.to(memory_format=torch.channels_last)  # the same, in a faster layout
        factor = 1
        for block in self.blocks:
            features = block(features)
            factor *= downsampling_factor(block)
            blocked = image_padding_mask(features, widths, factor)
            features = features * (~blocked[:, None]).float()
        return flatten_features(features, blocked)


if attnlab.ready():
    images, texts = random_lines("train", 3, seed=4)
    memory, memory_padding = Encoder(dim=64)(*pad_lines(images))
    show_lines(images, texts, columns=3)
    print("The memory has shape", tuple(memory.shape))
    print("Real cells in each line:", (~memory_padding).sum(dim=1).tolist())

# %% [markdown]
r"""
## 2. The decoder layer

To write the next digit, the decoder must know how far it has got, and what the image shows there.
A decoder layer does this in three steps:

1. **Self-attention** looks at the tokens written so far.
2. **Cross-attention** looks at the image. Its queries come from the tokens, and its keys and values from the memory.
3. A **feed-forward** network works on what each position has gathered.

Each step's result is added to that step's input, and the sum is normalised: `nn.LayerNorm` brings each
position's vector to mean 0 and variance 1, then applies a learned gain and bias. As the norm comes after the
sum, this is called **post-norm**.

![A decoder layer: self-attention, cross-attention and a feed-forward network, each followed by add and norm.](figures/decoder_layer.png)

$$x_1 = \operatorname{norm}_1\big(\text{tgt} + \operatorname{SelfAttention}(\text{tgt})\big)$$

$$x_2 = \operatorname{norm}_2\big(x_1 + \operatorname{CrossAttention}(x_1, \text{memory})\big)$$

$$\text{output} = \operatorname{norm}_3\big(x_2 + \operatorname{linear}_2(\operatorname{ReLU}(\operatorname{linear}_1(x_2)))\big)$$

### Exercise `decoder_layer` (20 minutes)

You have shown that your attention equals torch's, so we now use `nn.MultiheadAttention`. You call it
as you did your own, and it returns `(output, weights)`, with the weights already averaged over the heads.
The names of the arguments are torch's: `tgt` is the target, that is, the tokens. There are `Lt` tokens, and
`Li` cells of the image. `tgt_mask` says which tokens each token may not see, and `memory_mask` which cells.

Ours is six statements. The result equals `nn.TransformerDecoderLayer` without dropout.

<details><summary>Hint 1: the idea</summary>

Write the three formulas in order, with no masks, and run the check. Add the masks after that.

</details>
<details><summary>Hint 2: which mask goes where</summary>

A mask belongs to the attention whose *keys* it describes. Each attention takes two: pass them by
name, as `attn_mask=` and `key_padding_mask=`.

</details>
<details><summary>Hint 3: nearly there</summary>

Self-attention takes the same tensor three times. Cross-attention takes the result of step 1 once and
the memory twice. Keep the weights of the second call.

</details>
"""


# %% nbgrader={"grade_id": "decoder_layer", "solution": true}
class DecoderLayer(nn.Module):
    def __init__(self, dim: int, num_heads: int, ff_dim: int) -> None:
        super().__init__()
        self.self_attn = nn.MultiheadAttention(dim, num_heads, batch_first=True)
        self.cross_attn = nn.MultiheadAttention(dim, num_heads, batch_first=True)
        self.linear1 = nn.Linear(dim, ff_dim)
        self.linear2 = nn.Linear(ff_dim, dim)
        self.norm1 = nn.LayerNorm(dim)
        self.norm2 = nn.LayerNorm(dim)
        self.norm3 = nn.LayerNorm(dim)

    def forward(
        self,
        tgt: Tensor,
        memory: Tensor,
        tgt_mask: Tensor | None = None,
        memory_mask: Tensor | None = None,
        tgt_key_padding_mask: Tensor | None = None,
        memory_key_padding_mask: Tensor | None = None,
    ) -> tuple[Tensor, Tensor]:
        """
        tgt:                     (B, Lt, dim)
        memory:                  (B, Li, dim)
        tgt_mask:                bool (Lt, Lt)
        memory_mask:             bool (Lt, Li)
        tgt_key_padding_mask:    bool (B, Lt)
        memory_key_padding_mask: bool (B, Li)
        returns: output (B, Lt, dim), and the cross-attention's weights (B, Lt, Li)
        """
        ### BEGIN SOLUTION
        recalled, _ = self.self_attn(
            tgt, tgt, tgt, attn_mask=tgt_mask, key_padding_mask=tgt_key_padding_mask
        )
        x = self.norm1(tgt + recalled)
        seen, weights = self.cross_attn(
            x, memory, memory, attn_mask=memory_mask, key_padding_mask=memory_key_padding_mask
        )
        x = self.norm2(x + seen)
        x = self.norm3(x + self.linear2(F.relu(self.linear1(x))))
        return x, weights
        ### END SOLUTION


# %% [markdown]
r"""
An untrained layer looks everywhere about equally, except at the padding. Here are its weights for a
line of two digits, in a batch that is three digits wide. The padding comes at the end of both rows of the grid.
"""

# %%
if attnlab.ready("decoder_layer"):
    torch.manual_seed(0)
    memory, memory_padding = Encoder(dim=64)(*pad_lines([line_of("31"), line_of("415")]))
    untrained = DecoderLayer(dim=64, num_heads=4, ff_dim=128)
    weights = untrained(torch.randn(2, 3, 64), memory, memory_key_padding_mask=memory_padding)[1]
    show_grids({"cross-attention weights": weights[0]}, rows="token", columns="cell of the memory")

# %% [markdown]
r"""
## 3. The whole decoder

The layer works on vectors, but our tokens are whole numbers, and we want a score for each token of the
vocabulary. Those scores are called **logits**. An `nn.Embedding` holds one learned vector for each token.
The `Reader` below owns all the parts.
"""


# %%
class Reader(nn.Module):
    def __init__(self, dim: int = 64, num_heads: int = 4, num_layers: int = 1) -> None:
        super().__init__()
        self.dim = dim
        self.encoder = Encoder(dim)
        self.embedding = nn.Embedding(VOCAB_SIZE, dim)
        self.layers = nn.ModuleList(
            DecoderLayer(dim, num_heads, ff_dim=2 * dim) for _ in range(num_layers)
        )
        self.predict = nn.Linear(dim, VOCAB_SIZE)

    def forward(self, batch: Tensor, widths: Tensor, tokens: Tensor) -> tuple[Tensor, Tensor]:
        return reader_decode(self, tokens, *self.encoder(batch, widths))


# %% [markdown]
r"""
You write the path from tokens to logits. For the token $t_i$ at position $i$:

$$x_i = \operatorname{embedding}(t_i) + \text{PE}(i), \qquad \text{logits} = \operatorname{predict}\big(\operatorname{layer}_n(\dots \operatorname{layer}_1(x))\big)$$

Every layer gets the same memory. No position may see a later token, or the memory's padding. The pad
tokens need no mask of their own: they come last, so the causal mask already hides them from every real token.

### Exercise `reader_decode` (15 minutes)

Ours is seven statements. Our reader has one layer, but the check tries more.

<details><summary>Hint 1: the idea</summary>

Embed, add positions, build one mask, loop over the layers, and predict. `sinusoidal_encoding` and
`causal_mask` are already imported.

</details>
<details><summary>Hint 2: the positions</summary>

Positions count along the line from 0, whatever the tokens are. They and the mask are new tensors,
so both need the tokens' device.

</details>
<details><summary>Hint 3: nearly there</summary>

Each layer takes the output of the one before. Of its four masks you need two, so pass them by name.
Their shapes, in the layer's docstring, tell you which two.

</details>
"""


# %% nbgrader={"grade_id": "reader_decode", "solution": true}
def reader_decode(
    reader: Any, tokens: Tensor, memory: Tensor, memory_padding: Tensor
) -> tuple[Tensor, Tensor]:
    """At each position, score every token that could come next.

    reader:         a Reader, or any model with its dim, embedding, layers and predict
    tokens:         long (B, L)
    memory:         (B, Li, dim), with its positions already added
    memory_padding: bool (B, Li)
    returns:        logits (B, L, VOCAB_SIZE), and the last layer's weights (B, L, Li)
    """
    ### BEGIN SOLUTION
    length = tokens.shape[1]
    positions = torch.arange(length, device=tokens.device)
    x = reader.embedding(tokens) + sinusoidal_encoding(positions, reader.dim)
    future = causal_mask(length, tokens.device)
    for layer in reader.layers:
        x, weights = layer(x, memory, tgt_mask=future, memory_key_padding_mask=memory_padding)
    return reader.predict(x), weights
    ### END SOLUTION


# %% [markdown]
r"""
Does the mask hold? Change the third digit of a text from 4 to 9. The logits before that position must not move.
"""

# %%
if attnlab.ready("decoder_layer", "reader_decode"):
    torch.manual_seed(0)
    logits = Reader()(*pad_lines([line_of("3141")] * 2), to_tokens(["3141", "3191"]))[0]
    show_grids(
        {"change in the logits": (logits[0] - logits[1]).abs()},
        rows="input token",
        columns="token scored",
        row_names=["<start>", "3", "1", "4 or 9", "1", "<end>"],
    )

# %% [markdown]
r"""
## 4. Teacher forcing

An untrained reader writes nonsense, and could learn little from reading its own nonsense. So in training we
feed it the true tokens, and ask each position for the **next** one. This is **teacher forcing**, and it trains all
positions in one pass.

![The logits at each position are compared with the token one place to the right. Pad targets are left out.](figures/shifted_targets.png)

The loss is the cross-entropy, averaged over all $N$ targets in the batch that are not padding:

$$\text{loss} = -\frac{1}{N} \sum_{b,\, i \;:\; t_{b,i+1} \ne \text{pad}} \log \operatorname{softmax}(\text{logits}_{b,i})_{\,t_{b,i+1}}$$

The end token is a target like any other: that is how the reader learns to stop.

### Exercise `teacher_forcing_loss` (10 minutes)

Ours is three lines.

<details><summary>Hint 1: the idea</summary>

One position has logits but no next token, and one token is never a target. Slice both away, and the rest line up.

</details>
<details><summary>Hint 2: the tools</summary>

`F.cross_entropy` takes raw logits `(N, V)` and targets `(N,)`, so join the batch and position axes first.
Look up its `ignore_index`.

</details>
"""


# %% nbgrader={"grade_id": "teacher_forcing_loss", "solution": true}
def teacher_forcing_loss(logits: Tensor, tokens: Tensor, pad_id: int) -> Tensor:
    """The mean cross-entropy of predicting each next token.

    logits:  (B, L, V), what the reader gave for all of `tokens`
    tokens:  long (B, L), not yet shifted
    returns: a tensor with no axes
    """
    ### BEGIN SOLUTION
    predictions = logits[:, :-1].flatten(0, 1)
    targets = tokens[:, 1:].flatten()
    return F.cross_entropy(predictions, targets, ignore_index=pad_id)
    ### END SOLUTION


# %% [markdown]
r"""
A loss is hard to judge by eye, so we also count how many of the predictions are right:

$$\text{accuracy} = \frac{\text{real targets whose token has the highest logit}}{\text{real targets}}$$

### Exercise `token_accuracy` (5 minutes)

Ours is three lines. Here the caller has already lined the targets up with the logits.

<details><summary>Hint 1: the idea</summary>

Make two boolean tables of shape `(B, L)`: where the target is real, and where the prediction equals it.

</details>
<details><summary>Hint 2: nearly there</summary>

Padding must be left out of both counts. Count over the whole batch, so that every token weighs the same.
`.item()` turns a tensor into a Python number.

</details>
"""


# %% nbgrader={"grade_id": "token_accuracy", "solution": true}
def token_accuracy(logits: Tensor, targets: Tensor, pad_id: int) -> float:
    """The share of all real targets in the batch that are predicted correctly.

    logits:  (B, L, V)
    targets: long (B, L), of which at least one is not `pad_id`
    """
    ### BEGIN SOLUTION
    real = targets != pad_id
    correct = logits.argmax(dim=-1) == targets
    return correct[real].float().mean().item()
    ### END SOLUTION


# %% [markdown]
r"""
Before any long training, **overfit a small set**. A working model learns eight lines by heart in a
second or two. If it cannot, there is a bug, and more data will not help. The loss should start near
$\ln 13 = 2.56$, which is a blind guess among 13 tokens.
"""

# %%
TO_TRAIN = ("decoder_layer", "reader_decode", "teacher_forcing_loss")

if attnlab.ready(*TO_TRAIN, "token_accuracy"):
    torch.manual_seed(0)
    parrot = Reader()
    optimizer = torch.optim.AdamW(parrot.parameters(), lr=3e-3)
    images, texts = random_lines("train", 8)
    tokens = to_tokens(texts)
    for step in range(41):
        logits = parrot(*pad_lines(images), tokens)[0]
        loss = teacher_forcing_loss(logits, tokens, PAD)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        if step % 10 == 0:
            accuracy = token_accuracy(logits[:, :-1], tokens[:, 1:], PAD)
            print(f"step {step:2}: loss {loss.item():.2f}, token accuracy {accuracy:.0%}")

# %% [markdown]
r"""
## 5. Reading

A new line comes with no true tokens to feed in. The reader must start from the start token, and run on
its own output. **Greedy decoding** takes the best-scoring token at every step:

$$t_{i+1} = \operatorname*{argmax}_v \; \text{logits}(t_0, \dots, t_i)_{i,\, v}$$

![Three lines are decoded together. They end at different steps, and whatever follows a line's end token is dropped.](figures/greedy_steps.png)

The lines of a batch end at different steps. A line that has ended stays in the batch, but whatever it writes
after its end token is dropped. A poor model may never end a line, so there is also a limit on the steps.

### Exercise `greedy_decode` (20 minutes)

Ours is ten lines. `decode` stands for the reader, already looking at a batch of images. Each step is one
call of it, with all the lines and all their tokens so far.

<details><summary>Hint 1: the idea</summary>

Keep a `(B, L)` tensor of tokens, which gains a column at each step. Which position's logits predict
the token that does not exist yet?

</details>
<details><summary>Hint 2: stopping</summary>

Keep one flag for each line, which says whether it has *ever* written the end token. Leave the loop when all are set.

</details>
<details><summary>Hint 3: nearly there</summary>

Tidy up after the loop, in plain Python. `tolist` gives a list for each line, and `list.index` finds
its first end token, if it has one. The start token is not part of the result either.

</details>
"""


# %% nbgrader={"grade_id": "greedy_decode", "solution": true}
def greedy_decode(
    decode: Callable[[Tensor], Tensor], start: Tensor, end_id: int, max_steps: int
) -> list[list[int]]:
    """Write all lines together. Stop as soon as every line has ended, or after `max_steps` steps.

    decode:  takes tokens, long (B, L), and returns logits (B, L, V)
    start:   long (B, 1), the start token of each line
    returns: what each line wrote before its first end token, without the start token.
             A line that never ends keeps all `max_steps` tokens
    """
    ### BEGIN SOLUTION
    tokens = start
    ended = torch.zeros(len(start), dtype=torch.bool, device=start.device)
    for _ in range(max_steps):
        best = decode(tokens)[:, -1].argmax(dim=-1)
        tokens = torch.cat([tokens, best[:, None]], dim=1)
        ended = ended | (best == end_id)
        if ended.all():
            break
    lines = tokens[:, 1:].tolist()
    return [line[: line.index(end_id)] if end_id in line else line for line in lines]
    ### END SOLUTION


# %% [markdown]
r"""
`read` encodes the images once, and hands your loop a `decode` that remembers them. The model that learned
eight lines by heart can now recite them. Of new lines it knows nothing.
"""


# %%
@torch.no_grad()
def read(reader: Reader, images: list[Tensor], max_steps: int = 12) -> list[list[int]]:
    reader.eval()
    device = reader.predict.weight.device
    batch, widths = pad_lines(images)
    memory, memory_padding = reader.encoder(batch.to(device), widths.to(device))

    def decode(tokens: Tensor) -> Tensor:
        return reader_decode(reader, tokens, memory, memory_padding)[0]

    return greedy_decode(decode, torch.full((len(images), 1), START, device=device), END, max_steps)


if attnlab.ready(*TO_TRAIN, "token_accuracy", "greedy_decode"):
    images = random_lines("train", 8)[0][:3] + random_lines("test", 3)[0]
    kinds = ["seen"] * 3 + ["new"] * 3
    readings = read(parrot, images)
    titles = [f"{kind}: reads {to_text(line)}" for kind, line in zip(kinds, readings, strict=True)]
    show_lines(images, titles, columns=3)

# %% [markdown]
r"""
## 6. Train

The training digits are the harder half of MNIST's. Each step makes new lines from them, most of them five digits long. Each digit is
distorted a little, so the same image never comes twice. The learning rate rises and then falls to zero.

Watch the curve. While the reader has not found where to look, it can only guess the digits, and the loss
stays high. Then it drops.
"""


# %%
def train_reader(
    device: torch.device, on_step: Callable[[float], None], steps: int, seed: int = 0
) -> Reader:
    torch.manual_seed(seed)
    reader = Reader().to(device)
    optimizer = torch.optim.AdamW(reader.parameters(), weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimizer, 5e-3, steps, pct_start=0.3, anneal_strategy="linear", cycle_momentum=False
    )
    batches = training_batches(batch_size=40, seed=seed)
    for _ in range(steps):
        images, texts = next(batches)
        batch, widths = pad_lines(images)
        tokens = to_tokens(texts).to(device)
        logits, _ = reader(batch.to(device), widths.to(device), tokens)
        loss = teacher_forcing_loss(logits, tokens, PAD)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        schedule.step()
        on_step(loss.item())
    return reader.eval()


STEPS = 1500

if attnlab.ready(*TO_TRAIN):
    print("Training on:", best_device())
    reader = train_reader(best_device(), LossCurve(STEPS).add, STEPS).cpu()

# %% [markdown]
r"""
## 7. Score unseen writers

MNIST's test digits were written by other people than its training digits. We let the reader run freely on
lines made from them, and measure the **character error rate** (CER). That is the number of insertions,
deletions and substitutions needed to correct its readings, divided by the number of true digits.

Expect less than 1%. We also check the promise of labs 01 and 03: padding must not change a reading.
"""

# %%
if attnlab.ready(*TO_TRAIN, "greedy_decode"):
    test_images, test_texts = random_lines("test", 3000)
    readings = read(reader, test_images)
    truths = [[int(digit) for digit in text] for text in test_texts]
    edits = sum(map(Levenshtein.distance, readings, truths))
    cer = edits / sum(map(len, truths))
    print(f"Character error rate: {cer:.2%}, from {edits} edits in {len(truths)} lines")

    changed = sum(read(reader, [test_images[i]]) != [readings[i]] for i in range(200))
    print(f"Of 200 lines, {changed} are read differently alone than in the padded batch.")

# %% [markdown]
r"""
## 8. Where it looks

At each step the cross-attention gives one weight to each cell of the memory. To draw those over the
image, we undo the flattening, and stretch the small grid to the image's size.

![A row of weights is folded back into a grid, then stretched smoothly to the size of the image.](figures/overlay_steps.png)

$$\text{overlay} = \frac{R}{\max R}, \qquad R = \text{the grid, resized bilinearly to } (h \cdot \text{factor},\; w \cdot \text{factor})$$

### Exercise `attention_overlay` (10 minutes)

Ours is four lines, and uses `cv2.resize` from OpenCV. The weights come straight from the model, so they may
be on a GPU and may have `requires_grad=True`. This once, no gradient has to flow back.

<details><summary>Hint 1: the idea</summary>

Fold the weights into a grid, turn that into a NumPy array, resize it, and only then divide by the largest value.

</details>
<details><summary>Hint 2: the tools</summary>

`.numpy()` refuses a tensor that needs gradients, or that is on a GPU: one method call deals with each.
OpenCV gives sizes as (width, height), the other way round from a shape.

</details>
"""


# %% nbgrader={"grade_id": "attention_overlay", "solution": true}
def attention_overlay(weights: Tensor, grid_height: int, factor: int) -> np.ndarray:
    """One step's weights as a picture of the image's size.

    weights: (h * w,), flattened row by row, where h is `grid_height`
    returns: float array (h * factor, w * factor), resized bilinearly, with a largest value of 1
    """
    ### BEGIN SOLUTION
    grid = weights.detach().cpu().reshape(grid_height, -1).numpy()
    size = (grid.shape[1] * factor, grid.shape[0] * factor)
    resized = cv2.resize(grid, size, interpolation=cv2.INTER_LINEAR)
    return resized / resized.max()
    ### END SOLUTION


# %%
if attnlab.ready(*TO_TRAIN, "greedy_decode", "attention_overlay"):
    image = line_of("27183")  # try a number of your own
    (written,) = read(reader, [image])
    weights = reader(*pad_lines([image]), torch.tensor([[START, *written]]))[1][0]
    factor = downsampling_factor(reader.encoder)
    overlays = [attention_overlay(step, image.shape[1] // factor, factor) for step in weights]
    show_reading(image, overlays, [TOKEN_NAMES[token] for token in [*written, END]])

# %% [markdown]
r"""
Those weights are the mean of four heads. Step through a reading, and look at the heads one by one. Do they
all look at the same part of a digit? Where do they look when the line is over? Each picture is scaled to its own
top weight, so compare the numbers too.
"""

# %%
if attnlab.ready(*TO_TRAIN, "greedy_decode", "attention_overlay"):
    image = line_of("40965")
    (written,) = read(reader, [image])
    with weights_by_head(reader.layers[-1].cross_attn) as calls:
        reader(*pad_lines([image]), torch.tensor([[START, *written]]))
    factor = downsampling_factor(reader.encoder)
    explore_reading(
        image,
        [TOKEN_NAMES[token] for token in [*written, END]],
        weights=calls[0][0],  # of the one call, and its one line: (heads, steps, Li)
        overlay=lambda step: attention_overlay(step, image.shape[1] // factor, factor),
    )

# %% [markdown]
r"""
## 9. Study the errors

One number does not say what to improve. Look at the lines that it got wrong: could you have read them?
Then see which digits it takes for which.
"""

# %%
if attnlab.ready(*TO_TRAIN, "greedy_decode"):
    wrong = [i for i, truth in enumerate(truths) if readings[i] != truth]
    miscounted = [i for i in wrong if len(readings[i]) != len(truths[i])]
    print(f"{len(wrong)} lines are wrong. In {len(miscounted)} of them, the length is wrong.")
    titles = [f"{test_texts[i]} read as {to_text(readings[i])}" for i in wrong[:12]]
    show_lines([test_images[i] for i in wrong[:12]], titles, columns=3)

    confusions = torch.zeros(VOCAB_SIZE, VOCAB_SIZE)
    for i in set(wrong) - set(miscounted):
        for true_digit, read_digit in zip(truths[i], readings[i], strict=True):
            confusions[true_digit, read_digit] += true_digit != read_digit
    show_grids({"errors": confusions[:10, :10]}, rows="true digit", columns="read as")

# %% [markdown]
r"""
Can it read *your* handwriting? Draw in the boxes below. Each digit is scaled and centred as MNIST's were,
since the reader has seen no other kind. Try a 1 with a foot, a 7 with a bar, and then a letter. Can it ever say
that it does not know?
"""

# %%
if attnlab.ready(*TO_TRAIN, "greedy_decode"):
    explore_drawing(read, reader)

# %% [markdown]
r"""
Finally, ask for something that it was never taught. No training line had more than five digits.
"""

# %%
if attnlab.ready(*TO_TRAIN, "greedy_decode"):
    texts = ["31415", "314159", "31415926"]
    images = [line_of(text) for text in texts]
    show_lines(images, [f"reads {to_text(line)}" for line in read(reader, images)])

# %% [markdown] nbgrader={"grade_id": "question_accuracy_and_cer", "locked": true}
r"""
## Written questions (15 minutes)

### Question 1 (2 points)

Token accuracy under teacher forcing can make a reader look better than its character error rate does.
Give two reasons: one about what the reader is fed, and one about what is counted.

=== BEGIN MARK SCHEME ===

**Marking guide**

- 1 point: teacher forcing feeds the true earlier tokens, so an error cannot spread. Running freely, the
  reader builds on its own errors.
- 1 point: accuracy counts the easy end tokens, or counts a too early or missed end token as one error
  when it costs several edits.

=== END MARK SCHEME ===
"""

# %% [markdown] nbgrader={"grade_id": "accuracy_and_cer", "grade": true, "solution": true, "points": 2}
r"""
Under teacher forcing the reader always gets the true earlier tokens, so each step starts afresh. Running
freely it gets its own, and one error can cause more. Accuracy also counts the end tokens, which are a
quarter of all targets and nearly always right, while the error rate is over digits only.
"""

# %% [markdown] nbgrader={"grade_id": "question_longer_lines", "locked": true}
r"""
### Question 2 (2 points)

Describe what your reader did with the lines of six and eight digits. `read` allows 12 steps, which is
enough for both, so why does it fail? Propose one change, and say how you would test it.

=== BEGIN MARK SCHEME ===

**Marking guide**

- 1 point: links what was seen (stopping early, skipping or repeating) to positions or lengths that never
  occurred in training. For example, position 5 was always followed by the end token.
- 1 point: a change that addresses this, such as longer training lines or relative positions, with a test on
  held-out lines of the longer lengths. "Train for longer" does not earn this point.

=== END MARK SCHEME ===
"""

# %% [markdown] nbgrader={"grade_id": "longer_lines", "grade": true, "solution": true, "points": 2}
r"""
It gets the first few digits and then stops, or loses its place. In training the fifth digit was always
followed by the end token, and columns past the tenth never occurred, so it had no reason to learn a general
rule. I would train on lines of up to ten digits, then report the error rate for each length on test writers,
including lengths past ten.
"""

# %% [markdown]
r"""
## Where you are

You have built a transformer that reads real handwriting, from its masks up. In lab 06, its decoder learns to listen.
"""

# %%
if attnlab.ready():
    attnlab.progress("04_handwriting")
