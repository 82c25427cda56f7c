# %% [markdown]
r"""
# Lab 07: a frozen LLM that hears

A large language model (LLM) knows text and nothing else. But it never sees letters, only a sequence of vectors, and those
can come from anywhere. So we take the encoder of **Whisper**, a pretrained speech recogniser, which turns sound into frames. We put lab 06's projector between
it and the LLM. Both pretrained models stay **frozen**: only the projector learns.

**Goals.** By the end you can:

- turn a sound wave into the log-mel spectrogram that Whisper expects;
- freeze a model, and still train through it;
- splice sound and text into one sequence, and score only the part that the model should write;
- say what the resulting accuracy does and does not show, and try the model on your own voice.

**Time.** About 80 minutes for four exercises and two written questions, plus the reading. Training takes a little over a minute on
two cores. The first run downloads about 520 MB. The exercises and their checks need no download.

![A wave becomes a spectrogram, frames, and then audio tokens. The LLM reads those and a prompt, and writes the word. Only the projector trains.](figures/pipeline.png)

`earlier.py`, beside this notebook, holds our answers to the labs before this one, including the projector.
"""

# %%
import re
from collections.abc import Callable
from typing import Self

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

import attnlab
from attnlab.deck import Deck
from attnlab.devices import best_device
from attnlab.figures import LossCurve, play, show_grids, show_spectrograms
from attnlab.speech.audio import SAMPLE_RATE, like_the_recordings, read_audio
from attnlab.speech.batches import pad_clips
from attnlab.speech.config import ProjectorConfig
from attnlab.speech.features import cached_features, encode_each
from attnlab.speech.pretrained import Pretrained, pretrained_if_available
from attnlab.speech.recordings import WORDS, Recording, recordings_if_available
from attnlab.speech.spoken_digits import Speech, Split, spoken_digits
from attnlab.tokens import IGNORE
from earlier import MoEAudioProjector, greedy_decode, padding_mask

attnlab.set_up()

# %% [markdown]
r"""
## 1. The recordings and the models

These are the spoken digits of lab 06, now as sound. A **wave** holds the air pressure, 16,000 times a second. If the
recordings cannot be downloaded, this cell says so, and the lab goes on with lab 06's features.
"""

# %%
if attnlab.ready():
    recordings = recordings_if_available()
    examples = [r for r in recordings if r.take == 0 and r.speaker == "jackson"][5:8]
    for recording in examples:
        play(recording.wave, f'"{recording.word}": {len(recording.wave):,} samples')

# %% [markdown]
r"""
Both models come from Hugging Face, a public store of pretrained models, through its library `transformers`. Ours are the
smallest Whisper and a small GPT-2, so that a laptop can run them. They are named here and nowhere else: later, try
`openai/whisper-base` or `openai-community/gpt2`.

`models` holds four things: `whisper`, its `processor`, which prepares its input, the `llm`, and its `tokenizer`. In lab 04 a token was one
character. A **tokenizer** cuts text into common pieces instead, often a whole word with the space before it.
"""

# %%
WHISPER_NAME = "openai/whisper-tiny"
LLM_NAME = "distilbert/distilgpt2"

if attnlab.ready():
    models = pretrained_if_available(WHISPER_NAME, LLM_NAME)
    if models:
        ids = models.tokenizer.encode("Transcribing seven words")
        print({models.tokenizer.decode(token): token for token in ids})

# %% [markdown]
r"""
## 2. From a wave to a spectrogram

Two waves of the same word have hardly a sample in common. What they share is which frequencies are loud, and when. A **log-mel
spectrogram** shows that. Whisper was trained on one exact recipe, and we must follow it:

![A wave is cut into overlapping windows. Each window becomes a column of powers, which filters sum into mel bands. Then come a logarithm, a floor and a rescaling.](figures/log_mel_steps.png)

1. Cut out a piece of 400 samples every 160, fade its ends with a bell-shaped **Hann window**, and measure how much of each frequency
   it holds. This is the short-time Fourier transform (STFT). Each piece gives a column of 201 complex numbers. **Drop the last column.**
2. The **power** is the square of each number's absolute value.
3. Sum the powers into $M$ bands. Each band has a row of 201 weights, its **filter**. The bands follow the *mel* scale: narrow at low frequencies, as in hearing.
4. Take $\log_{10}$, of at least $10^{-10}$.
5. Clamp from below at a **floor**, which is that clip's own maximum minus 8. Then bring the numbers near 0.

$$S = \log_{10} \max\big(\text{filters} \cdot |\text{STFT}|^2,\; 10^{-10}\big), \qquad \text{log-mel} = \frac{\max\big(S,\; \max S - 8\big) + 4}{4}$$

### Exercise `log_mel` (20 minutes)

Ours is six lines. `torch.stft(waves, n_fft=400, hop_length=160, window=..., return_complex=True)` gives `(B, 201, columns)`. Its other
defaults, and those of `torch.hann_window`, are the ones that Whisper uses.

<details><summary>Hint 1: the idea</summary>

One line for each step, and one to make the window, on the waves' device. Print the shapes as you go.

</details>
<details><summary>Hint 2: the tools</summary>

`@` broadcasts a matrix over a batch. `clamp(min=...)` takes a number, or a tensor that broadcasts.

</details>
<details><summary>Hint 3: nearly there</summary>

The floor is one number for each clip, over all its bands and columns. `amax` takes several axes at once, and can keep them.

</details>
"""


# %% nbgrader={"grade_id": "log_mel", "solution": true}
def log_mel(waves: Tensor, filters: Tensor) -> Tensor:
    """Whisper's input features.

    waves:   (B, N), with N at least 400
    filters: (M, 201), each band's weight for each frequency
    returns: (B, M, N // 160)
    """
    ### BEGIN SOLUTION
    window = torch.hann_window(400, device=waves.device)
    spectrum = torch.stft(waves, n_fft=400, hop_length=160, window=window, return_complex=True)
    power = spectrum[:, :, :-1].abs().square()
    logs = (filters @ power).clamp(min=1e-10).log10()
    floor = logs.amax(dim=(1, 2), keepdim=True) - 8
    return (logs.clamp(min=floor) + 4) / 4
    ### END SOLUTION


# %% [markdown]
r"""
First we set yours beside Whisper's own feature extractor, on a rising tone. Then come the words that you heard. Their top
bands are empty: they were recorded at 8,000 samples a second, which keeps nothing above 4 kHz.
"""


# %%
def mel_filters(models: Pretrained) -> Tensor:
    return torch.tensor(models.processor.feature_extractor.mel_filters).float().T


if attnlab.ready("log_mel") and models:
    seconds = torch.arange(SAMPLE_RATE, dtype=torch.float64) / SAMPLE_RATE
    tone = 0.5 * torch.sin(2 * torch.pi * 4000 * seconds**2).float()
    yours = log_mel(tone[None], mel_filters(models))[0]
    theirs = models.processor.feature_extractor(
        tone.numpy(), sampling_rate=SAMPLE_RATE, padding="do_not_pad", return_tensors="pt"
    ).input_features[0]
    show_spectrograms({"yours": yours, "Whisper's": theirs})
    difference = (yours - theirs).abs().max().item()
    print(f"The largest difference is {difference:.1e}.")
    if examples:
        show_spectrograms({r.word: log_mel(r.wave[None], mel_filters(models))[0] for r in examples})

# %% [markdown]
r"""
## 3. Whisper's encoder

The encoder is two convolutions, a table of sinusoidal positions, and layers of self-attention: all things that you have built. It
gives one frame for every 20 ms. Whisper normally pads each clip to 30 seconds, but our words last about half a second. So we
call its parts ourselves, and take only as many positions as we need.

A frozen encoder always gives a recording the same frames. We compute them once, which takes a quarter of a minute, and keep them on disk.
"""


# %%
class ShortWhisper(nn.Module):
    def __init__(self, models: Pretrained) -> None:
        super().__init__()
        self.whisper = models.whisper.get_encoder()
        self.filters = nn.Buffer(mel_filters(models))

    def forward(self, waves: Tensor) -> Tensor:
        """(B, N) to frames (B, N / 320, C)."""
        x = log_mel(waves.to(self.filters.device), self.filters)
        x = F.gelu(self.whisper.conv2(F.gelu(self.whisper.conv1(x)))).transpose(1, 2)
        x = x + self.whisper.embed_positions.weight[: x.shape[1]]
        for layer in self.whisper.layers:
            x = layer(x, attention_mask=None)
        return self.whisper.layer_norm(x)


def whisper_speech(encoder: nn.Module, recordings: list[Recording], split: Split) -> Speech:
    """The frames of a split's recordings, and the digits that they say."""
    chosen = [recording for recording in recordings if recording.split == split]
    clips = cached_features(encoder, [recording.wave for recording in chosen], WHISPER_NAME)
    return clips, [str(recording.digit) for recording in chosen]


if attnlab.ready("log_mel") and models:
    encoder: nn.Module
    if recordings:
        encoder = ShortWhisper(models).to(best_device()).eval()
        training_speech = whisper_speech(encoder, recordings, "train")
        test_speech = whisper_speech(encoder, recordings, "test")
    else:
        print("With no recordings, we use lab 06's features, which need no encoder.")
        encoder = nn.Identity()
        training_speech, test_speech = spoken_digits("train"), spoken_digits("test")
    print(f"{len(training_speech[0])} training clips and {len(test_speech[0])} test clips.")
    print("The first has frames of shape", tuple(training_speech[0][0].shape))

# %% [markdown]
r"""
## 4. Freezing

Freezing a part takes two separate switches, and it is easy to forget one:

- **`requires_grad`**, on each parameter, decides whether that parameter learns. It does not stop gradients on their way to earlier parts.
- **The mode**, on each module, decides whether dropout drops and whether BatchNorm updates its statistics. A part in
  training mode is noisy even if it learns nothing.

![The gradient passes back through the frozen LLM without changing it, and ends in the projector.](figures/frozen_parts.png)

There is a trap as well: `model.train()` sets the mode of *every* part. So our model will call your function again after each
change of mode:

```python
def train(self, mode=True):   # model.eval() calls model.train(False)
    super().train(mode)
    freeze(self)
```

### Exercise `freeze` (10 minutes)

Ours is three lines. The model has a part called `projector`, and any number of others. The projector goes on learning, and keeps
whichever mode it is in. Freeze each of the others, in place.

<details><summary>Hint 1: the idea</summary>

Go through the model's direct parts, skip one, and throw both switches on the rest.

</details>
<details><summary>Hint 2: the tools</summary>

`model.children()` gives the direct parts. A module has a *method* for each switch, which reaches everything inside it.
Assigning to an attribute of the module does not.

</details>
"""


# %% nbgrader={"grade_id": "freeze", "solution": true}
def freeze(model: nn.Module) -> None:
    """Stop every part but `model.projector` from learning, and put it in eval mode."""
    ### BEGIN SOLUTION
    for part in model.children():
        if part is not model.projector:
            part.requires_grad_(False).eval()
    ### END SOLUTION


# %%
if attnlab.ready("freeze"):
    toy = nn.ModuleDict({name: nn.Linear(2, 2) for name in ("encoder", "projector", "llm")})
    freeze(toy.train())
    for name, part in toy.items():
        learns = any(parameter.requires_grad for parameter in part.parameters())
        print(f"{name:<10} learns: {learns!s:<6} in training mode: {part.training}")

# %% [markdown]
r"""
## 5. Sound and text in one sequence

An LLM begins by looking up an embedding for each token. We do that step for it, so that we can put the projector's **audio
tokens** in front. After them comes a short **prompt**, the same for every clip, and then the **transcript** that the LLM should
learn to write.

![Two rows of a batch. Each has its real audio tokens, the prompt and its transcript with no gap, and then padding. Only the transcript has labels.](figures/splicing.png)

$$\text{row}_b = \big[\; \text{audio}_{b,\,0 \,\dots\, \text{lengths}_b - 1} \;;\; \operatorname{embed}(\text{prompt}) \;;\; \operatorname{embed}(\text{transcript}_b) \;;\; \text{zeros} \;\big]$$

The LLM counts positions from the left. If the audio's padding stayed in the middle, a clip's prompt would move with its batch,
as the cells did in lab 03. So close the gap, and pad at the end.

The **labels** say what is scored. Under each transcript token stands its own id, not yet shifted. Everywhere else stands `IGNORE`,
which is -100.

### Exercise `splice_audio` (25 minutes)

Ours is nine lines. The mask follows this course's rule, that True means blocked. Hugging Face's models want the opposite, and
our model will flip it for them.

<details><summary>Hint 1: the idea</summary>

The rows differ in length, so build them one at a time in a loop, with a row of labels for each. Pad them all at the end.

</details>
<details><summary>Hint 2: the tools</summary>

`pad_sequence(rows, batch_first=True, padding_value=...)` pads a list of tensors at the end, and stacks them. `padding_mask` is
imported too.

</details>
<details><summary>Hint 3: nearly there</summary>

A row's labels are one `IGNORE` for each of its real audio tokens and each token of the prompt, and then its transcript. Make the
mask from the rows' lengths: the labels cannot tell padding from audio.

</details>
"""


# %% nbgrader={"grade_id": "splice_audio", "solution": true}
def splice_audio(
    embed: nn.Embedding, audio: Tensor, lengths: Tensor, prompt: Tensor, transcripts: list[Tensor]
) -> tuple[Tensor, Tensor, Tensor]:
    """The LLM's input. L is the length of the longest row.

    embed:       the LLM's table, from token ids (...) to (..., D)
    audio:       (B, S, D), with any finite values in the padding
    lengths:     long (B,), how many audio tokens of each clip are real
    prompt:      long (P,)
    transcripts: B long tensors (N_b,), which may be empty
    returns:     embeddings (B, L, D), with zeros in the padding; the attention mask, bool (B, L),
                 True at padding; and labels, long (B, L)
    """
    ### BEGIN SOLUTION
    rows, labels = [], []
    for clip, length, transcript in zip(audio, lengths.tolist(), transcripts, strict=True):
        rows.append(torch.cat([clip[:length], embed(prompt), embed(transcript)]))
        labels.append(F.pad(transcript, (length + len(prompt), 0), value=IGNORE))
    embeddings = pad_sequence(rows, batch_first=True)
    row_lengths = torch.tensor([len(row) for row in rows], device=audio.device)
    blocked = padding_mask(row_lengths, embeddings.shape[1])
    return embeddings, blocked, pad_sequence(labels, batch_first=True, padding_value=IGNORE)
    ### END SOLUTION


# %% [markdown]
r"""
Here is the figure's batch, with embeddings of one channel. Each audio token is -1, and each text token's embedding is its id.
"""

# %%
if attnlab.ready("splice_audio"):
    embeddings, blocked, labels = splice_audio(
        nn.Embedding.from_pretrained(torch.arange(10.0)[:, None]),
        audio=-torch.ones(2, 4, 1),
        lengths=torch.tensor([4, 2]),
        prompt=torch.tensor([1, 2]),
        transcripts=[torch.tensor([7, 9]), torch.tensor([5, 9])],
    )
    for title, table in {
        "embeddings": embeddings[..., 0],
        "mask": blocked,
        "labels": labels,
    }.items():
        show_grids({title: table}, rows="clip", columns="position")

# %% [markdown]
r"""
## 6. The loss

The LLM's layers give a **hidden** vector $h$ at each position, and its **head**, a linear layer, turns one into logits for the
next token. This is lab 04's teacher forcing again, but only for the $N$ labelled tokens:

$$\text{loss} = -\frac{1}{N} \sum_{b,\, i \;:\; \text{labels}_{b,i+1} \ne \text{IGNORE}} \log \operatorname{softmax}\big(\operatorname{head}(h_{b,i})\big)_{\,\text{labels}_{b,i+1}}$$

![The prompt's last position predicts the word, and the word's position predicts the end token. No other position is scored.](figures/scored_positions.png)

This LLM knows 50,257 tokens, so its head is nearly as much work as all its layers. Most positions have no label to
predict. You can save that work by picking out the hidden vectors that you need **before** the head.

### Exercise `transcript_loss` (10 minutes)

Ours is four lines. The check looks at the loss and its gradients, not at the work.

<details><summary>Hint 1: the idea</summary>

Shift first, as in lab 04, so that each hidden vector stands beside the label that it predicts. Then drop the pairs whose label
is `IGNORE`.

</details>
<details><summary>Hint 2: nearly there</summary>

One bool mask picks from both tensors, and leaves `(N, D)` and `(N,)`. After the head, that is what `F.cross_entropy` takes.

</details>
"""


# %% nbgrader={"grade_id": "transcript_loss", "solution": true}
def transcript_loss(head: nn.Module, hidden: Tensor, labels: Tensor) -> Tensor:
    """The mean cross-entropy of the labelled tokens.

    head:    from (..., D) to logits (..., V)
    hidden:  (B, L, D)
    labels:  long (B, L), not yet shifted. At least one after the first column is not IGNORE
    returns: a tensor with no axes
    """
    ### BEGIN SOLUTION
    targets = labels[:, 1:]
    scored = targets != IGNORE
    logits = head(hidden[:, :-1][scored])
    return F.cross_entropy(logits, targets[scored])
    ### END SOLUTION


# %% [markdown]
r"""
## 7. The whole model

Here your three functions meet the projector. Two details help it to learn quickly. Whisper's channels differ greatly in size, so we
**standardise** each to mean 0 and variance 1. And the projector's final gain starts at the size of the LLM's own embeddings.

We use the LLM in three pieces. `get_input_embeddings()` is its table. `base_model` is its layers, which take our vectors as
`inputs_embeds`. `get_output_embeddings()` is its head.
"""


# %%
class SpeechLLM(nn.Module):
    def __init__(self, encoder: nn.Module, models: Pretrained, clips: list[Tensor]) -> None:
        super().__init__()
        self.encoder, self.llm, self.tokenizer = encoder, models.llm, models.tokenizer
        deviation, mean = torch.std_mean(torch.cat(clips), dim=0)
        self.deviation, self.mean = nn.Buffer(deviation), nn.Buffer(mean)
        self.prompt = nn.Buffer(self.token_ids(" Transcript:"))
        table = self.llm.get_input_embeddings().weight
        config = ProjectorConfig(len(mean), table.shape[1], projector_hidden_dim=256)
        self.projector = MoEAudioProjector(config)
        nn.init.constant_(self.projector.norm.weight, table.std().item())

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        freeze(self)
        return self

    def token_ids(self, text: str) -> Tensor:
        ids = self.tokenizer.encode(text, add_special_tokens=False)
        return torch.tensor(ids, device=self.mean.device)

    def audio_tokens(self, clips: list[Tensor]) -> tuple[Tensor, Tensor]:
        frames, lengths = pad_clips(clips, self.mean.device)
        return self.projector((frames - self.mean) / self.deviation, lengths)

    def forward(self, clips: list[Tensor], texts: list[Tensor]) -> tuple[Tensor, Tensor, Tensor]:
        """Hidden vectors (B, L, D), with `splice_audio`'s mask and labels."""
        audio, lengths = self.audio_tokens(clips)
        embed = self.llm.get_input_embeddings()
        inputs, blocked, labels = splice_audio(embed, audio, lengths, self.prompt, texts)
        output = self.llm.base_model(inputs_embeds=inputs, attention_mask=~blocked, use_cache=False)
        return output.last_hidden_state, blocked, labels


# %% [markdown]
r"""
To transcribe, we hand lab 04's `greedy_decode` a `decode`. Nothing limits the LLM to the ten digits: it chooses among all its
tokens, and must stop by itself. Before any training, it says whatever it would say after noise.
"""


# %%
@torch.no_grad()
def transcribe(model: SpeechLLM, clips: list[Tensor]) -> list[str]:
    if len(clips) > 32:
        return transcribe(model, clips[:32]) + transcribe(model, clips[32:])
    model.eval()

    def decode(tokens: Tensor) -> Tensor:
        hidden, blocked, _ = model(clips, list(tokens[:, 1:]))
        last_real = (~blocked).sum(dim=1) - 1
        logits = model.llm.get_output_embeddings()(hidden[torch.arange(len(clips)), last_real])
        return logits[:, None]  # the only position that `greedy_decode` reads

    # `greedy_decode` needs a start token. We have the prompt, so `decode` drops this one.
    start = model.prompt.new_zeros(len(clips), 1)
    written = greedy_decode(decode, start, model.tokenizer.eos_token_id, max_steps=6)
    return [model.tokenizer.decode(tokens).strip() for tokens in written]


EVERYTHING = ("log_mel", "freeze", "splice_audio", "transcript_loss")

if attnlab.ready(*EVERYTHING) and models:
    torch.manual_seed(0)
    untrained = SpeechLLM(encoder, models, training_speech[0]).to(best_device()).train()
    trainable = {}
    for name, part in untrained.named_children():
        total = sum(p.numel() for p in part.parameters())
        trainable[name] = sum(p.numel() for p in part.parameters() if p.requires_grad)
        print(f"{name:<10} {total:>11,} parameters, of which {trainable[name]:>9,} train")
    print("Untrained, it writes:", transcribe(untrained, test_speech[0][::100]))

# %% [markdown]
r"""
## 8. Train

A transcript is the digit's word and the LLM's end token, such as ` seven<|endoftext|>`. The LLM was never taught to transcribe, and
cannot be now. The projector has to find the vectors that make it say the right word, and then stop.
"""


# %%
def train_projector(
    encoder: nn.Module,
    models: Pretrained,
    speech: Speech,
    device: torch.device,
    on_step: Callable[[float], None],
    steps: int,
    seed: int = 0,
) -> SpeechLLM:
    torch.manual_seed(seed)
    clips, digits = speech
    model = SpeechLLM(encoder, models, clips).to(device).train()
    transcripts = [model.token_ids(f" {word}{model.tokenizer.eos_token}") for word in WORDS]
    optimizer = torch.optim.AdamW(model.projector.parameters(), fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimizer, 5e-4, steps, pct_start=0.1, anneal_strategy="linear", cycle_momentum=False
    )
    deck = Deck(len(clips), torch.Generator().manual_seed(seed))
    for _ in range(steps):
        batch = deck.deal(8).tolist()
        texts = [transcripts[int(digits[i])] for i in batch]
        hidden, _, labels = model([clips[i] for i in batch], texts)
        loss = transcript_loss(model.llm.get_output_embeddings(), hidden, labels)
        optimizer.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(model.projector.parameters(), max_norm=1.0)
        optimizer.step()
        schedule.step()
        on_step(loss.item())
    return model.eval()


STEPS = 300

if attnlab.ready(*EVERYTHING) and models:
    print("Training on:", best_device())
    curve = LossCurve(STEPS)
    model = train_projector(encoder, models, training_speech, best_device(), curve.add, STEPS)

# %% [markdown]
r"""
## 9. Score it

The 300 test clips are other recordings by the same six speakers. A transcript counts only if it is exactly the right word. Expect
more than 95%. Listen to the errors: would you have got them right?
"""

# %%
if attnlab.ready(*EVERYTHING) and models:
    heard = transcribe(model, test_speech[0])
    said = [WORDS[int(digit)] for digit in test_speech[1]]
    wrong = [i for i in range(len(said)) if heard[i] != said[i]]
    accuracy = 1 - len(wrong) / len(said)
    print(f"Accuracy: {accuracy:.1%}, with {len(wrong)} of {len(said)} wrong")

    test_recordings = [recording for recording in recordings if recording.split == "test"]
    for i in wrong[:5]:
        caption = f"{said[i]!r} was heard as {heard[i]!r}"
        if recordings:
            play(test_recordings[i].wave, caption)
        else:
            print(caption)

# %% [markdown]
r"""
Did the projector just learn to give the embedding of the word? For one clip, we find the token in the LLM's table that is
nearest to each audio token. A cosine of 1 would mean the same direction. A random vector sets the bar for chance.
"""

# %%
if attnlab.ready(*EVERYTHING) and models:
    audio = model.audio_tokens([test_speech[0][said.index("seven")]])[0][0].detach()
    table = F.normalize(model.llm.get_input_embeddings().weight)
    cosines, by_chance = (
        F.normalize(audio) @ table.T,
        F.normalize(torch.randn_like(audio)) @ table.T,
    )
    print('The audio tokens of a "seven" are nearest to:')
    for cosine, token in zip(*cosines.max(dim=1), strict=True):
        print(f"{model.tokenizer.decode(token)!r:>20}, cosine {cosine:.2f}")
    print(f"A random vector's best cosine is about {by_chance.amax(dim=1).mean():.2f}.")

# %% [markdown]
r"""
Cosines so far from 1 say no. Audio tokens are not words: they are whatever vectors steer this LLM.

Whisper also has a decoder of its own. Here it is, with no projector and no LLM, on a sample of the test clips. We forgive it capitals,
punctuation, numerals, and words that sound the same. Still, expect many errors. It learned from whole sentences, and gets one clipped word,
at telephone quality, with nothing to tell it that digits are coming.
"""


# %%
def whisper_alone(models: Pretrained, wave: Tensor) -> str:
    wave = F.pad(wave, (SAMPLE_RATE // 4, 0))  # it does better after a moment of silence
    inputs = models.processor(wave.numpy(), sampling_rate=SAMPLE_RATE, return_tensors="pt")
    english = {"language": "en"} if models.whisper.generation_config.is_multilingual else {}
    features = inputs.input_features.to(models.whisper.device)
    tokens = models.whisper.generate(features, max_new_tokens=8, **english)[0]
    return models.processor.decode(tokens, skip_special_tokens=True).strip()


def says(text: str, recording: Recording) -> bool:
    word = re.sub(r"\W", "", text.lower())
    same_sound = {"won": "one", "to": "two", "too": "two", "for": "four", "ate": "eight"}
    return same_sound.get(word, word) in (recording.word, str(recording.digit))


if attnlab.ready(*EVERYTHING) and models and recordings:
    sample = test_recordings[::14]
    written = [whisper_alone(models, recording.wave) for recording in sample]
    ours, alone = sum(map(says, heard[::14], sample)), sum(map(says, written, sample))
    print(f"Of these {len(sample)}, our model gets {ours} right, and Whisper alone {alone}.")
    for text, recording in zip(written, sample, strict=True):
        if not says(text, recording):
            print(f"{recording.word!r} was heard as {text!r}")

# %% [markdown]
r"""
## 10. Your own voice

Record yourself saying **one digit**, in English. Save it as WAV or FLAC, at any sample rate, mono or stereo, and at most 30 seconds
long. Drag it into the file list on the left, and put its name below.

We make your recording as much like the training data as we can: one channel, nothing above 4 kHz, no silence at the ends, and the same
loudness. But the model has heard only six men, and may do worse on a new voice: when we held one of them out of training, it got
86% to 99% of his words right. Try a word that is no digit, too.
"""


# %%
def transcribe_wave(model: SpeechLLM, wave: Tensor) -> str:
    return transcribe(model, encode_each(model.encoder, [wave]))[0]


MY_FILE = ""  # such as "seven.wav"

if attnlab.ready(*EVERYTHING) and models:
    if not recordings:
        print("This model was trained without Whisper, so it cannot take a sound file.")
    elif not MY_FILE:
        print("Put your file's name in MY_FILE, and run this cell again.")
    else:
        wave = like_the_recordings(read_audio(MY_FILE))
        play(wave, f"It hears this, and writes {transcribe_wave(model, wave)!r}.")
        show_spectrograms({"your voice": log_mel(wave[None], mel_filters(models))[0]})

# %% [markdown] nbgrader={"grade_id": "question_frozen_but_costly", "locked": true}
r"""
## Written questions (15 minutes)

### Question 1 (2 points)

The encoder and the LLM are both frozen. We ran the encoder once, under `torch.no_grad()`, and kept its output. Suppose that we
did either of those two things with the LLM during training. What exactly would go wrong in each case?

=== BEGIN MARK SCHEME ===

**Marking guide**

- 1 point: the LLM lies between the projector and the loss, so the gradient must pass through its activations.
  Under `no_grad` the loss would have no graph, and `backward` would raise an error (or: the projector would not learn).
- 1 point: the LLM's input changes at every step, as the projector learns, so its output cannot be kept. The
  encoder comes before anything that trains.

=== END MARK SCHEME ===
"""

# %% [markdown] nbgrader={"grade_id": "frozen_but_costly", "grade": true, "solution": true, "points": 2}
r"""
The loss is computed after the LLM and the projector comes before it, so the projector's gradient has to flow back
through every layer of the LLM. Under no_grad there would be no such path, and backward would raise an error. We cannot keep the LLM's output either, since
its input is the projector's output, which changes with each step. Nothing trainable comes before the encoder.
"""

# %% [markdown] nbgrader={"grade_id": "question_fair_comparison", "locked": true}
r"""
### Question 2 (2 points)

On these test clips our model beats Whisper alone by a wide margin. (If you had no recordings, take that as given.) Give two reasons
why this does not make it the better speech recogniser, and for each, a test that would show it.

=== BEGIN MARK SCHEME ===

**Marking guide**

1 point each for any two of these, or of others as sound. A reason without a test earns half a point.

- The test speakers and microphones are those of training, which Whisper never had. Test: hold a speaker
  out of training, or record new ones.
- Our model only has to choose among ten words, and Whisper among everything. Test: other words or
  sentences, or limit Whisper to the ten.
- Clipped single words at 8 kHz are our model's training data, and unlike Whisper's. Test: ordinary recordings.

=== END MARK SCHEME ===
"""

# %% [markdown] nbgrader={"grade_id": "fair_comparison", "grade": true, "solution": true, "points": 2}
r"""
Our projector was trained on the same six voices that it is tested on, and they are new to Whisper. I would train on five
speakers and test both models on the sixth. Also, ours has learned that only ten words exist, while Whisper may hear "fix" or
"Kevin". I would test on words that are no digits, where ours should fail every time, and let Whisper choose among the ten only.
"""

# %% [markdown]
r"""
## Where you are

You have given a language model a sense that it was never trained for, without changing one of its weights. Large speech and vision
models are joined to LLMs in the same way.
"""

# %%
if attnlab.ready():
    attnlab.progress("07_speech_llm")
