# %% [markdown]
r"""
# Lab 06: a mixture of experts that hears

A language model reads a short sequence of wide vectors. Speech comes as a long sequence of narrower ones, called
**frames**. A **projector** turns the one into the other. Ours follows MOSA, a *mixture of simple adapters*. It
holds several small networks, the **experts**, and a **router** that decides how much each of them counts at each moment.

**Goals.** By the end you can:

- build the projector piece by piece, so that padding never changes its output;
- train it on real speech, and find out by experiment what its router and its experts are worth;
- route each token to a few experts only, and count the work that this saves;
- keep all the experts in use with a load-balancing loss.

**Time.** About 120 minutes for nine exercises and two written questions, plus the reading. You train four models, each in
about half a minute on two cores.

![Frames go two ways. Convolutions make one token of every four frames, and a router gives each token its weights. The experts' outputs are summed by those weights, and normalised.](figures/projector.png)

`earlier.py`, beside this notebook, holds our answers to the labs before this one.
"""

# %%
import copy
import math
from collections.abc import Callable

import torch
import torch.nn.functional as F
from rapidfuzz.distance import Levenshtein
from torch import Tensor, nn
from torch.utils.flop_counter import FlopCounterMode

import attnlab
from attnlab.devices import best_device
from attnlab.figures import LossCurve, show_grids, show_speech
from attnlab.speech.batches import pad_clips
from attnlab.speech.config import ProjectorConfig
from attnlab.speech.spoken_digits import NUM_FEATURES, Speech, random_strings, say, training_strings
from attnlab.tokens import END, PAD, START, VOCAB_SIZE, to_text, to_tokens
from attnlab.widgets import explore_routing
from earlier import (
    DecoderLayer,
    greedy_decode,
    padding_mask,
    reader_decode,
    sinusoidal_encoding,
    teacher_forcing_loss,
)

attnlab.set_up()

# %% [markdown]
r"""
## 1. Speech as frames

Our data are 3,000 recordings of six people saying single digits. Each frame stands for a moment of sound, and
holds 13 standard features, called MFCCs. Feature 0 follows the loudness, and the others describe which pitches are strong.
In a large model, the frames come from a pretrained network instead, the *speech encoder*. We join 1
to 4 recordings into a **clip**, and the task is to write down its digits.

Clips differ in length, so `pad_clips` pads a batch, as you padded lines in lab 01. It returns frames `(B, T, C)`, with the
channels last, and each clip's real length.
"""

# %%
if attnlab.ready():
    show_speech(say("3614"), "3614")
    frames, lengths = pad_clips([torch.cat(say("3614")), torch.cat(say("7"))])
    print("A batch of shape", tuple(frames.shape), "with lengths", lengths.tolist())

# %% [markdown]
r"""
## 2. Two small parts

The experts' outputs can have any size, but the model that reads them wants them all at
one scale. So the projector ends in **RMSNorm**. It divides each vector by the root of its mean square, then applies a
learned gain $g$. Unlike lab 04's LayerNorm, it subtracts no mean and adds no bias.

$$\operatorname{RMSNorm}(x)_c = g_c \, \frac{x_c}{\sqrt{\frac{1}{C} \sum_j x_j^2 + \varepsilon}}$$

### Exercise `rms_norm` (5 minutes)

Ours is two lines, and equals `nn.RMSNorm`. Write the formula out, to see how little there is to it.

<details><summary>Hint 1: the idea</summary>

Each vector is scaled by one number of its own. The mean runs over the channels, and over nothing else.

</details>
<details><summary>Hint 2: the tools</summary>

`keepdim=True` leaves an axis of size 1, so that the result broadcasts against `x`. Look at where $\varepsilon$ stands.

</details>
"""


# %% nbgrader={"grade_id": "rms_norm", "solution": true}
class RMSNorm(nn.Module):
    def __init__(self, dim: int, eps: float = 1e-6) -> None:
        super().__init__()
        self.eps = eps
        self.weight = nn.Parameter(torch.ones(dim))

    def forward(self, x: Tensor) -> Tensor:
        """(..., dim) to (..., dim)."""
        ### BEGIN SOLUTION
        mean_square = x.square().mean(dim=-1, keepdim=True)
        return self.weight * x / torch.sqrt(mean_square + self.eps)
        ### END SOLUTION


# %%
if attnlab.ready("rms_norm"):
    (clip,) = say("6")
    scaled = RMSNorm(NUM_FEATURES)(clip)
    for name, x in (("before", clip), ("after", scaled)):
        print(f"Vector lengths {name}: {x.norm(dim=-1).min():.2f} to {x.norm(dim=-1).max():.2f}")

# %% [markdown]
r"""
An expert is a **simple adapter**: lab 04's feed-forward network, with **dropout** in the middle. In training,
dropout zeroes a random share of its input, so that the network cannot lean on any one unit. In `eval()` mode it does nothing.

$$\operatorname{adapter}(x) = \operatorname{linear}_2\big(\operatorname{dropout}(\operatorname{ReLU}(\operatorname{linear}_1(x)))\big)$$

### Exercise `adapter` (5 minutes)

Ours is two lines. The check tries both modes.

<details><summary>Hint 1: the idea</summary>

Read the formula from the inside out. Unlike in a decoder layer, nothing is added to the result.

</details>
<details><summary>Hint 2: the tools</summary>

The module `self.dropout` knows which mode it is in. The function `F.dropout` does not, unless you tell it.

</details>
"""


# %% nbgrader={"grade_id": "adapter", "solution": true}
class SimpleAdapter(nn.Module):
    def __init__(self, dim: int, hidden_dim: int, dropout: float = 0.1) -> None:
        super().__init__()
        self.linear1 = nn.Linear(dim, hidden_dim)
        self.dropout = nn.Dropout(dropout)
        self.linear2 = nn.Linear(hidden_dim, dim)

    def forward(self, x: Tensor) -> Tensor:
        """(..., dim) to (..., dim)."""
        ### BEGIN SOLUTION
        hidden = F.relu(self.linear1(x))
        return self.linear2(self.dropout(hidden))
        ### END SOLUTION


# %%
if attnlab.ready("adapter"):
    expert, x = SimpleAdapter(NUM_FEATURES, 32), say("6")[0]
    print("Two calls agree in training mode:", torch.equal(expert.train()(x), expert(x)))
    print("Two calls agree in eval mode:    ", torch.equal(expert.eval()(x), expert(x)))

# %% [markdown]
r"""
## 3. Four frames to a token

A digit lasts about 18 frames, and neighbouring frames are much alike. Every vector costs the language model work, so
we make one of every four frames. We call it a **token**, since it will stand where a word's embedding would. Two convolutions along time do that. Each has a kernel of 3 and
a stride of 2, is followed by a ReLU, and halves the length, rounding up:

$$T \;\to\; \lceil T/2 \rceil \;\to\; \lceil T/4 \rceil$$

![A clip of five frames, padded to eight. The last real output of each convolution reads one place past the clip's end.](figures/subsampling.png)

As in lab 04, a kernel reaches past a clip's end. Alone, the clip has zeros there. In a batch it has padding, which
may hold anything: a speech encoder does not leave it at zero, and nor does our first convolution, with its bias. So
set the padding to zero **before each convolution**.

### Exercise `subsampler` (15 minutes)

Ours is six lines. What you return in the padding does not matter, as long as it is finite.

<details><summary>Hint 1: the idea</summary>

Do the same three things twice: zero the padding, convolve and apply ReLU, then work out the new lengths.

</details>
<details><summary>Hint 2: the tools</summary>

`nn.Conv1d` wants `(B, C, T)`, so swap two axes on the way in, and again on the way out. `padding_mask(lengths, T)` from lab 01 is
already imported. Its result lacks an axis for the channels.

</details>
<details><summary>Hint 3: nearly there</summary>

The second mask needs the lengths after the first convolution, and the new size of the time axis. Lengths stay
whole numbers: add something before you use `//`, so that 5 becomes 3 and 4 becomes 2.

</details>
"""


# %% nbgrader={"grade_id": "subsampler", "solution": true}
class Subsampler(nn.Module):
    def __init__(self, in_dim: int, out_dim: int) -> None:
        super().__init__()
        self.conv1 = nn.Conv1d(in_dim, out_dim, kernel_size=3, stride=2, padding=1)
        self.conv2 = nn.Conv1d(out_dim, out_dim, kernel_size=3, stride=2, padding=1)

    def forward(self, frames: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        """
        frames:  (B, T, in_dim), with any finite values in the padding
        lengths: long (B,), how many frames of each clip are real
        returns: tokens (B, ceil(T / 4), out_dim), and how many of them are real, long (B,)
        """
        ### BEGIN SOLUTION
        x = frames.transpose(1, 2)
        for conv in (self.conv1, self.conv2):
            blocked = padding_mask(lengths, x.shape[2])[:, None, :]
            x = F.relu(conv(x.masked_fill(blocked, 0.0)))
            lengths = (lengths + 1) // 2
        return x.transpose(1, 2), lengths
        ### END SOLUTION


# %%
if attnlab.ready("subsampler"):
    frames, lengths = pad_clips([torch.cat(say(text)) for text in ("3614", "9", "25")])
    tokens, token_lengths = Subsampler(NUM_FEATURES, 64)(frames, lengths)
    print("Frames:", tuple(frames.shape), "with lengths", lengths.tolist())
    print("Tokens:", tuple(tokens.shape), "with lengths", token_lengths.tolist())

# %% [markdown]
r"""
## 4. The router

The router is a small network that looks at the frames themselves, before any subsampling. It gives each frame
$E$ logits, one for each expert. But the experts work on tokens. So we average the logits over each **window** of four
frames, and then a softmax turns them into weights:

$$w_s = \operatorname{softmax}\Big(\frac{1}{|W_s|} \sum_{t \in W_s} \text{logits}_t\Big), \qquad W_s = \text{the real frames among } 4s, \dots, 4s + 3$$

![Ten frames, of which six are real, make three windows. They hold four real frames, two, and none.](figures/windows.png)

A clip's last window is often short. If padding went into its average, the clip's last token would depend on the
batch that it came in.

### Exercise `route` (20 minutes)

Ours is seven lines, with no loop. A window with no real frame may get any finite weights. NaN will not do: a
later mask multiplies it by 0, and it stays NaN.

<details><summary>Hint 1: the idea</summary>

A mean is a sum divided by a count. Leave the padding out of both.

</details>
<details><summary>Hint 2: the tools</summary>

Once the time axis is a multiple of `stride`, `reshape` can split it into windows and the frames within them. `F.pad`
lengthens it, and takes its pairs of sizes from the last axis backwards.

</details>
<details><summary>Hint 3: nearly there</summary>

Make a mask of the *real* frames at the padded length, and split it the same way. Its sum over a window is the
count. That can be 0, and `clamp` deals with it.

</details>
"""


# %% nbgrader={"grade_id": "route", "solution": true}
def route(logits: Tensor, lengths: Tensor, stride: int = 4) -> Tensor:
    """Each token's weights over the experts.

    logits:  (B, T, E), with any finite values in the padding
    lengths: long (B,), how many frames of each clip are real
    returns: (B, ceil(T / stride), E)
    """
    ### BEGIN SOLUTION
    batch, time, num_experts = logits.shape
    windows = math.ceil(time / stride)
    padded = F.pad(logits, (0, 0, 0, windows * stride - time))
    real = ~padding_mask(lengths, windows * stride).reshape(batch, windows, stride, 1)
    sums = (padded.reshape(batch, windows, stride, num_experts) * real).sum(dim=2)
    counts = real.sum(dim=2).clamp(min=1)
    return (sums / counts).softmax(dim=-1)
    ### END SOLUTION


# %% [markdown]
r"""
Six real frames prefer expert 0 and then expert 1. The two frames of padding shout for expert 2, and must not be heard.
"""

# %%
if attnlab.ready("route"):
    logits = torch.tensor([[2.0, 0, 0]] * 4 + [[0, 2, 0]] * 2 + [[0, 0, 9]] * 2)
    weights = route(logits[None], torch.tensor([6]))[0]
    grids = {"logits of each frame": logits.T, "weights of each token": weights.T}
    show_grids(grids, rows="expert", columns="time")

# %% [markdown]
r"""
## 5. The mixture

Every expert works on every token, and the token's weights blend the results. This is a **dense** mixture.

$$y_s = \sum_{e} w_{s,e} \; \operatorname{expert}_e(x_s)$$

![One token goes through all four experts. Each result is multiplied by its weight, and the four are added.](figures/dense_mixture.png)

### Exercise `mix_experts` (10 minutes)

Ours is four lines. Use the weights as they come, even if they do not sum to 1.

<details><summary>Hint 1: the idea</summary>

Loop over the experts, not over the tokens. One call of an expert handles the whole batch.

</details>
<details><summary>Hint 2: nearly there</summary>

One expert's weights have shape `(B, T)`, and its output `(B, T, C)`. Give the weights an axis for the channels.

</details>
"""


# %% nbgrader={"grade_id": "mix_experts", "solution": true}
def mix_experts(x: Tensor, weights: Tensor, experts: list[nn.Module] | nn.ModuleList) -> Tensor:
    """The weighted sum of the experts' outputs.

    x:       (B, T, C)
    weights: (B, T, E)
    experts: E modules, each from (..., C) to (..., C)
    returns: (B, T, C)
    """
    ### BEGIN SOLUTION
    mixed = torch.zeros_like(x)
    for e, expert in enumerate(experts):
        mixed = mixed + weights[:, :, e, None] * expert(x)
    return mixed
    ### END SOLUTION


# %% [markdown]
r"""
## 6. The whole projector

Now wire the parts together, as in the figure at the top. `ProjectorConfig` is a plain record of five
settings: `encoder_dim`, `llm_dim`, `num_experts=4`, `projector_hidden_dim=4096` and `projector_dropout=0.1`.

$$\text{output} = \operatorname{norm}\Big(\sum_e w_e \; \operatorname{expert}_e\big(\operatorname{subsampler}(\text{frames})\big)\Big), \qquad w = \operatorname{route}\big(\operatorname{router}(\text{frames})\big)$$

### Exercise `moe_projector` (10 minutes)

Ours is three lines. Use the parts that `__init__` makes, and your own `route` and `mix_experts`.

<details><summary>Hint 1: the idea</summary>

The subsampler and the router both start from the frames. Their results meet in `mix_experts`.

</details>
<details><summary>Hint 2: nearly there</summary>

There are two kinds of lengths, so give them two names. `route` counts frames. Your caller counts tokens.

</details>
"""


# %% nbgrader={"grade_id": "moe_projector", "solution": true}
class MoEAudioProjector(nn.Module):
    def __init__(self, config: ProjectorConfig) -> None:
        super().__init__()
        self.config = config
        self.subsampler = Subsampler(config.encoder_dim, config.llm_dim)
        self.router = nn.Sequential(
            nn.Linear(config.encoder_dim, 512), nn.ReLU(), nn.Linear(512, config.num_experts)
        )
        self.experts = nn.ModuleList(
            SimpleAdapter(config.llm_dim, config.projector_hidden_dim, config.projector_dropout)
            for _ in range(config.num_experts)
        )
        self.norm = RMSNorm(config.llm_dim)
        for layer in self.modules():
            if isinstance(layer, (nn.Linear, nn.Conv1d)) and layer.bias is not None:
                nn.init.normal_(layer.weight, std=0.02)
                nn.init.zeros_(layer.bias)

    def get_aux_loss(self) -> Tensor:
        """What training adds to the loss. A dense mixture asks for nothing."""
        return self.norm.weight.new_zeros(())

    def forward(self, frames: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        """
        frames:  (B, T, encoder_dim), with any finite values in the padding
        lengths: long (B,), how many frames of each clip are real
        returns: output (B, ceil(T / 4), llm_dim), and how many of its tokens are real, long (B,)
        """
        ### BEGIN SOLUTION
        tokens, token_lengths = self.subsampler(frames, lengths)
        weights = route(self.router(frames), lengths)
        return self.norm(mix_experts(tokens, weights, self.experts)), token_lengths
        ### END SOLUTION


# %% [markdown]
r"""
Does a clip give the same tokens alone as in a batch? And how large is this projector at MOSA's size, between a
speech encoder of 1,280 channels and a language model of 3,072? On torch's `meta` device a tensor has a shape and no
memory, so we can build it there and count.
"""


# %%
def count_parameters(module: nn.Module) -> int:
    return sum(parameter.numel() for parameter in module.parameters())


SMALL = ProjectorConfig(encoder_dim=NUM_FEATURES, llm_dim=64, projector_hidden_dim=64)
DENSE = ("rms_norm", "adapter", "subsampler", "route", "mix_experts", "moe_projector")

if attnlab.ready(*DENSE):
    projector = MoEAudioProjector(SMALL).eval()
    clips = [torch.cat(say("7")), torch.cat(say("3614"))]
    alone, together = projector(*pad_clips(clips[:1]))[0][0], projector(*pad_clips(clips))[0][0]
    print("The same in a batch:", torch.allclose(alone, together[: len(alone)], atol=1e-4))

    sizes = {}
    for llm_dim, num_experts in [(3072, 4), (3072, 8), (2048, 4)]:
        with torch.device("meta"):
            full_size = MoEAudioProjector(ProjectorConfig(1280, llm_dim, num_experts))
        sizes[llm_dim, num_experts] = size = count_parameters(full_size)
        share = count_parameters(full_size.experts) / size
        print(f"Width {llm_dim}, {num_experts} experts: {size:,} parameters, {share:.0%} in them")
    print(f"The one that we will train: {count_parameters(projector):,}")

# %% [markdown]
r"""
## 7. Train it

In the next lab, a language model reads the tokens. Here we use lab 04's decoder, with two layers, and with the
projector in place of the image encoder. Each step makes new clips from the training recordings, and distorts them a little.
"""


# %%
class Listener(nn.Module):
    def __init__(self, projector: MoEAudioProjector) -> None:
        super().__init__()
        self.dim = dim = projector.config.llm_dim
        self.projector = projector
        self.embedding = nn.Embedding(VOCAB_SIZE, dim)
        self.layers = nn.ModuleList(DecoderLayer(dim, 4, ff_dim=2 * dim) for _ in range(2))
        self.predict = nn.Linear(dim, VOCAB_SIZE)

    def encode(self, clips: list[Tensor]) -> tuple[Tensor, Tensor]:
        """B clips to the memory (B, S, dim) and its padding mask (B, S)."""
        device = self.predict.weight.device
        memory, lengths = self.projector(*pad_clips(clips, device))
        positions = torch.arange(memory.shape[1], device=device)
        memory = memory + sinusoidal_encoding(positions, self.dim)
        return memory, padding_mask(lengths, memory.shape[1])


def train_listener(
    make_projector: Callable[[], MoEAudioProjector],
    device: torch.device,
    on_step: Callable[[float], None],
    steps: int,
    seed: int = 0,
) -> Listener:
    torch.manual_seed(seed)
    listener = Listener(make_projector()).to(device)
    optimizer = torch.optim.AdamW(listener.parameters(), weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimizer, 5e-3, steps, pct_start=0.2, anneal_strategy="linear", cycle_momentum=False
    )
    batches = training_strings(batch_size=32, seed=seed)
    for _ in range(steps):
        clips, texts = next(batches)
        written = to_tokens(texts).to(device)
        logits, _ = reader_decode(listener, written, *listener.encode(clips))
        loss = teacher_forcing_loss(logits, written, PAD)
        optimizer.zero_grad()
        (loss + listener.projector.get_aux_loss()).backward()
        optimizer.step()
        schedule.step()
        on_step(loss.item())
    return listener.eval()


STEPS = 1000
listeners: dict[str, Listener] = {}


def train_and_keep(name: str, make_projector: Callable[[], MoEAudioProjector]) -> None:
    print(f"Training on {best_device()}: {name}")
    listener = train_listener(make_projector, best_device(), LossCurve(STEPS).add, STEPS)
    listeners[name] = listener.cpu()


if attnlab.ready(*DENSE):
    train_and_keep("four experts", lambda: MoEAudioProjector(SMALL))

# %% [markdown]
r"""
The **digit error rate** is lab 04's character error rate: edits, divided by true digits. The test clips are made
from 300 recordings that training never used. Their speakers are the same six, so this says nothing about a new voice.
Expect less than 5%.
"""


# %%
@torch.no_grad()
def digit_error(listener: Listener, speech: Speech) -> float:
    clips, texts = speech
    memory, memory_padding = listener.encode(clips)

    def decode(written: Tensor) -> Tensor:
        return reader_decode(listener, written, memory, memory_padding)[0]

    start = torch.full((len(clips), 1), START, device=memory.device)
    heard = map(to_text, greedy_decode(decode, start, END, max_steps=8))
    return sum(map(Levenshtein.distance, heard, texts)) / sum(map(len, texts))


if attnlab.ready(*DENSE):
    test_speech = random_strings("test", 1200)
    print(f"Digit error rate: {digit_error(listeners['four experts'], test_speech):.1%}")

# %% [markdown]
r"""
## 8. What did the router learn?

Here are its weights along one clip, under the features. Move along the clip: do they change only between
digits, or within one too? Then comes each expert's **use**, which is its mean weight over
all real tokens: first for each digit said alone, then overall. Does an expert
keep to one digit? Digits that share a sound, such as the hiss in "six" and "seven" or the vowel in "five" and "nine", may share one.
"""


# %%
@torch.no_grad()
def expert_weights(projector: MoEAudioProjector, clips: list[Tensor]) -> Tensor:
    """The router's weights (N, E) for all the real tokens of these clips."""
    frames, lengths = pad_clips(clips)
    weights = route(projector.router(frames), lengths)
    return weights[~padding_mask((lengths + 3) // 4, weights.shape[1])]


if attnlab.ready(*DENSE):
    projector = listeners["four experts"].projector
    text = "3614"  # try digits of your own
    explore_routing(say(text), text, expert_weights(projector, [torch.cat(say(text))]))

    uses = [expert_weights(projector, say(digit * 30)).mean(dim=0) for digit in "0123456789"]
    uses.append(expert_weights(projector, test_speech[0]).mean(dim=0))
    names = [*"0123456789", "all"]
    show_grids({"use": torch.stack(uses, dim=1)}, "expert", "digit", column_names=names)

# %% [markdown]
r"""
A pattern in a picture does not show that the router helps. Two experiments ask that, in different ways:

- **Replace the router by its mean.** Every token gets the same weights, the overall use, and nothing is trained again.
- **Train with one expert.** There is then nothing to route. It also has fewer parameters.

Predict both results before you run the cell.
"""


# %%
@torch.no_grad()
def with_mean_router(listener: Listener, clips: list[Tensor]) -> Listener:
    """A copy whose router ignores its input: the last layer has only a bias left."""
    blind = copy.deepcopy(listener)
    last_weight, last_bias = blind.projector.router[-1].parameters()
    last_weight.zero_()
    last_bias.copy_(expert_weights(listener.projector, clips).mean(dim=0).log())
    return blind


def compare_listeners() -> None:
    for name, listener in listeners.items():
        print(f"{name:<22} digit error rate {digit_error(listener, test_speech):.1%}")


SINGLE = ProjectorConfig(NUM_FEATURES, llm_dim=64, num_experts=1, projector_hidden_dim=64)

if attnlab.ready(*DENSE):
    training_clips = random_strings("train", 1000)[0]
    listeners["mean router"] = with_mean_router(listeners["four experts"], training_clips)
    train_and_keep("one expert", lambda: MoEAudioProjector(SINGLE))
    compare_listeners()

# %% [markdown]
r"""
<details><summary>What we found</summary>

One run is one sample: another seed moves an error rate by about half a point. Over three seeds, we found that the mean
router makes several times as many errors, and that one expert does nearly as well as four. Our data are ten words from six
speakers, and mixtures are meant for far more varied speech, such as many languages. Trust your numbers over the idea's reputation.

</details>

## 9. Only the best few experts

In a dense mixture, twice the experts means twice their work. A **sparse** mixture sends each token to its $k$ best
experts only, so a model can gain parameters at almost no cost in work. Large language models use it for that reason.

![One token goes only through the two experts with the highest logits. Their weights sum to 1, and the other two experts do not run.](figures/sparse_mixture.png)

$$w_e = \begin{cases} \dfrac{\exp(\text{logits}_e)}{\sum_{j \in \text{top } k} \exp(\text{logits}_j)} & \text{if } e \text{ is among the top } k \\[2ex] 0 & \text{otherwise} \end{cases}$$

### Exercise `top_k_routing` (10 minutes)

Ours is two lines. No two logits of a token are equal.

<details><summary>Hint 1: the idea</summary>

Pick first, and take the softmax of what you picked. Then each weight must go back to its own expert's place.

</details>
<details><summary>Hint 2: the tools</summary>

`topk` returns values and their indices. `scatter` is the reverse: it writes values into a tensor at given indices.

</details>
"""


# %% nbgrader={"grade_id": "top_k_routing", "solution": true}
def top_k_routing(logits: Tensor, k: int) -> Tensor:
    """A softmax over each token's k highest logits, and exactly 0 for the others.

    logits:  (..., E)
    returns: (..., E)
    """
    ### BEGIN SOLUTION
    best, chosen = logits.topk(k, dim=-1)
    return torch.zeros_like(logits).scatter(-1, chosen, best.softmax(dim=-1))
    ### END SOLUTION


# %%
if attnlab.ready("top_k_routing"):
    torch.manual_seed(0)
    logits = torch.randn(5, 4)
    grids = {f"k = {k}": top_k_routing(logits, k) for k in (4, 2, 1)}
    show_grids(grids, rows="token", columns="expert")

# %% [markdown]
r"""
With $k = 1$ the one weight is always 1, so the router gets no gradient from it. We will use $k = 2$.

Zero weights save nothing by themselves: `mix_experts` would still run every expert, and multiply by 0. To save the
work, give each expert only its **own** tokens, those whose weight for it is above 0:

$$y_s = \sum_{e \,:\, w_{s,e} > 0} w_{s,e} \; \operatorname{expert}_e(x_s)$$

### Exercise `sparse_mix` (15 minutes)

Ours is five lines. The check counts the tokens that each expert is given, and stops an expert that gets more than its own.

<details><summary>Hint 1: the idea</summary>

Loop over the experts again. Gather one's own tokens, run it on those, and add the weighted results back where they came from.

</details>
<details><summary>Hint 2: the tools</summary>

With a bool mask of shape `(B, T)`, `x[mask]` has shape `(N, C)`. The same indexing works on the left of an assignment. `N` may be 0,
which an expert takes without complaint.

</details>
<details><summary>Hint 3: nearly there</summary>

Gather the weights with the same mask, and give them an axis for the channels. A token has several experts, so the
second must not overwrite what the first wrote.

</details>
"""


# %% nbgrader={"grade_id": "sparse_mix", "solution": true}
def sparse_mix(x: Tensor, weights: Tensor, experts: list[nn.Module] | nn.ModuleList) -> Tensor:
    """The result of `mix_experts`, with each expert run on its own tokens only.

    x:       (B, T, C)
    weights: (B, T, E), none of them negative. Tokens may differ in how many experts they have
    experts: E modules, each from (..., C) to (..., C)
    returns: (B, T, C)
    """
    ### BEGIN SOLUTION
    mixed = torch.zeros_like(x)
    for e, expert in enumerate(experts):
        own = weights[:, :, e] > 0
        mixed[own] += weights[own][:, e, None] * expert(x[own])
    return mixed
    ### END SOLUTION


# %% [markdown]
r"""
torch can count floating-point operations (FLOPs) as they happen. Watch both columns as the experts grow in number.
"""

# %%
if attnlab.ready("adapter", "mix_experts", "top_k_routing", "sparse_mix"):
    x = torch.randn(1, 100, 64)
    work = {}
    print("experts   parameters   FLOPs a token: dense    top 2")
    for num_experts in (2, 4, 8, 16):
        experts = nn.ModuleList(SimpleAdapter(64, 64) for _ in range(num_experts))
        weights = top_k_routing(torch.randn(1, 100, num_experts), k=2)
        for mix in (mix_experts, sparse_mix):
            with FlopCounterMode(display=False) as counter:
                mix(x, weights, experts)
            work[mix, num_experts] = counter.get_total_flops() // 100
        dense, sparse = work[mix_experts, num_experts], work[sparse_mix, num_experts]
        print(f"{num_experts:7} {count_parameters(experts):12,} {dense:22,} {sparse:8,}")

# %% [markdown]
r"""
Fewer FLOPs need not mean less time. At our size, gathering the tokens costs about as much as it saves.

## 10. Keep every expert in use

An expert that is not chosen gets no gradient. It does not improve, so it is not chosen the next time either. A few
experts can end up with all the tokens, and the others' parameters are wasted. A **load-balancing loss** pushes back:

$$L = E \sum_{e} f_e \, P_e$$

- $f_e$ is expert $e$'s share of all top-$k$ choices. With $N$ real tokens there are $Nk$ choices, so the shares sum to 1.
- $P_e$ is its mean probability over those tokens, from a softmax over **all** the experts.

![Three real tokens choose two of four experts each. Counting the choices gives f, and averaging the probabilities gives P. The padding is left out of both.](figures/balancing.png)

With even shares, $L = 1$. If the same $k$ experts take everything, it nears $E/k$. A count has no gradient, so $f$ only
says who is overloaded. The gradient flows through $P$, and lowers the busy experts' logits.

### Exercise `load_balancing_loss` (15 minutes)

Ours is six lines. Inside this function, `padding_mask` is the argument, and hides lab 01's function of that name.

<details><summary>Hint 1: the idea</summary>

Drop the padding first. What is left is a table `(N, E)`, in which it no longer matters which clip a token came from.

</details>
<details><summary>Hint 2: the tools</summary>

`topk` gives the choices, `(N, k)`. `F.one_hot` or `torch.bincount` counts them. Tell either how many experts there
are, since the last one may never be chosen.

</details>
<details><summary>Hint 3: nearly there</summary>

Check your two vectors by their sums: each has `E` entries, and each sums to 1.

</details>
"""


# %% nbgrader={"grade_id": "load_balancing_loss", "solution": true}
def load_balancing_loss(logits: Tensor, k: int, padding_mask: Tensor) -> Tensor:
    """How unevenly the real tokens of the whole batch are spread over the experts.

    logits:       (B, T, E)
    padding_mask: bool (B, T), True at padding. At least one token is real
    returns:      a tensor with no axes
    """
    ### BEGIN SOLUTION
    num_experts = logits.shape[-1]
    real = logits[~padding_mask]
    choices = real.topk(k, dim=-1).indices.flatten()
    shares = torch.bincount(choices, minlength=num_experts) / len(choices)
    probabilities = real.softmax(dim=-1).mean(dim=0)
    return num_experts * (shares * probabilities).sum()
    ### END SOLUTION


# %% [markdown]
r"""
`SparseProjector` has the dense one's parts, and uses your three functions. We train it twice from the same seed,
without the balancing loss and with it. The figure shows each expert's share of the choices, $f$.
"""


# %%
class SparseProjector(MoEAudioProjector):
    def __init__(self, config: ProjectorConfig, k: int, balance: float) -> None:
        super().__init__(config)
        self.k, self.balance = k, balance
        self.aux_loss = torch.zeros(())

    def get_aux_loss(self) -> Tensor:
        """The balancing loss of the last batch."""
        return self.balance * self.aux_loss

    def forward(self, frames: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        x, real_tokens = self.subsampler(frames, lengths)
        blocked = padding_mask(real_tokens, x.shape[1])
        # `route` returns probabilities. Their logs serve as logits, and must stay finite.
        logits = route(self.router(frames), lengths).clamp(min=1e-30).log()
        self.aux_loss = load_balancing_loss(logits, self.k, blocked)
        weights = top_k_routing(logits, self.k) * ~blocked[:, :, None]
        return self.norm(sparse_mix(x, weights, self.experts)), real_tokens


def choice_shares(projector: MoEAudioProjector, clips: list[Tensor]) -> Tensor:
    chosen = top_k_routing(expert_weights(projector, clips).log(), k=2) > 0
    return chosen.sum(dim=0) / chosen.sum()


BALANCE = 0.05

if attnlab.ready(*DENSE, "top_k_routing", "sparse_mix", "load_balancing_loss"):
    train_and_keep("top 2", lambda: SparseProjector(SMALL, k=2, balance=0))
    train_and_keep("top 2, balanced", lambda: SparseProjector(SMALL, k=2, balance=BALANCE))
    compare_listeners()

    names = ["top 2", "top 2, balanced"]
    shares = torch.stack([choice_shares(listeners[n].projector, test_speech[0]) for n in names])
    show_grids({"share of the choices": shares}, "model", "expert", row_names=names)

# %% [markdown]
r"""
Without the loss, two of our three seeds starved an expert, and the third happened to stay even. With it, every share was near a
quarter in all three. The error rates differed
by no more than they do between seeds. So here the loss buys an even load, not accuracy. That matters when each expert runs on a
machine of its own, and all must wait for the busiest.
"""

# %% [markdown] nbgrader={"grade_id": "question_is_routing_needed", "locked": true}
r"""
## Written questions (15 minutes)

### Question 1 (2 points)

Give your error rates for four experts, the mean router and one expert. A friend looks at the first two, and says:
"So this task needs a mixture of experts." What do those two numbers show? Is your third number enough to settle the claim,
and if not, what would be?

=== BEGIN MARK SCHEME ===

**Marking guide**

- 1 point: a worse mean router shows only that this trained model relies on its routing, since its experts
  were trained with it. It does not show that a model trained without routing would be worse.
- Half a point: the claim needs a win over a model *trained* with one expert, and the student reads their own numbers fairly.
- Half a point: one such pair is not enough, because seeds differ, or because the single expert has fewer parameters.

=== END MARK SCHEME ===
"""

# %% [markdown] nbgrader={"grade_id": "is_routing_needed", "grade": true, "solution": true, "points": 2}
r"""
The mean router is clearly worse than four experts, but one expert is about as good. So the first two numbers only
show that this model came to depend on its router: the experts never saw the blend that we forced on them. To support
the claim, four experts would have to beat a single expert that was trained alone and is as large as all four, by more
than the spread between seeds.
"""

# %% [markdown] nbgrader={"grade_id": "question_why_both_factors", "locked": true}
r"""
### Question 2 (2 points)

With four experts and $k = 2$, suppose that every token has the probabilities 0.26, 0.26, 0.24 and 0.24. Work out $f$, and
our loss. Then work out the simpler loss $E \sum_e P_e^2$. Both values are close to 1, yet our loss pushes the router much harder. Why?
Look at each one's derivative with respect to $P_e$.

=== BEGIN MARK SCHEME ===

**Marking guide**

- 1 point: f is 0.5, 0.5, 0, 0, so two experts starve. Our loss is 1.04, and the simpler one 1.0016.
- 1 point: our derivative is E f, or 2, 2, 0, 0, which clearly tells busy experts from idle ones. The simpler one's is 2 E P, or
  2.08, 2.08, 1.92, 1.92, which is almost the same for all, because it never sees the choices.

=== END MARK SCHEME ===
"""

# %% [markdown] nbgrader={"grade_id": "why_both_factors", "grade": true, "solution": true, "points": 2}
r"""
The first two experts win every token, so f is 0.5, 0.5, 0 and 0. That makes our loss 1.04, and the simpler one 1.0016. As
the probabilities sum to 1, only differences between the derivatives move the router. Ours are 2 for the busy experts and 0 for
the idle ones. The simpler loss has 2.08 and 1.92: it sees an almost even P, and not that two experts get nothing.
"""

# %% [markdown]
r"""
## Where you are

You have built a projector, and measured what its parts are worth. In the next lab it feeds a real language model.
"""

# %%
if attnlab.ready():
    attnlab.progress("06_moe_projector")
