import torch

from attngrade.exercise import Case, Draw, Exercise, Mistake, Output

PLAIN = "joins audio, prompt and transcript"
GAP = "closes the gap after a shorter clip"
UNEVEN = "takes transcripts of any length"
VOCABULARY = 11


def cases(draw: Draw, tokens: int, prompt: int, dim: int) -> list[Case]:
    def case(topic: str, lengths: list[int], words: list[int], spare: int = 0) -> Case:
        transcripts = [1 + draw.integers(VOCABULARY - 1, count) for count in words]
        transcripts[0][-1:] = 0  # a real token, which some take for padding
        audio = draw.normal(len(lengths), max(lengths) + spare, dim)
        audio[-1, 1] = 0  # and so is this
        inputs = {
            "audio": audio,
            "lengths": torch.tensor(lengths),
            "prompt": draw.uniform(VOCABULARY).argsort()[:prompt],
            "transcripts": transcripts,
        }
        label = f"{lengths} real audio tokens, and transcripts of {words} tokens"
        return Case(topic, label, inputs, setup={"vocabulary": VOCABULARY, "dim": dim})

    return [
        case(PLAIN, [tokens] * 2, [3, 3]),
        case(PLAIN, [tokens + 2], [1]),
        case(GAP, [1, tokens + 1, tokens], [2, 2, 2]),
        case(GAP, [tokens, tokens - 1], [3, 3], spare=2),
        case(UNEVEN, [tokens] * 3, [1, 4, 0]),
        case(UNEVEN, [tokens + 1] * 2, [0, 0]),
        case(UNEVEN, [tokens - 1, tokens + 1], [4, 1]),
    ]


ROW = "[clip[:length], embed(prompt), embed(transcript)]"
LABELS = "F.pad(transcript, (length + len(prompt), 0), value=IGNORE)"
MASK = "padding_mask(row_lengths, embeddings.shape[1])"
PADDED_LABELS = "pad_sequence(labels, batch_first=True, padding_value=IGNORE)"

EXERCISE = Exercise(
    points=4,
    outputs=[
        Output("embeddings", ("clip", "position", "channel")),
        Output("mask", ("clip", "position")),
        Output("labels", ("clip", "position")),
    ],
    visible=lambda draw: cases(draw, tokens=4, prompt=2, dim=5),
    hidden=lambda draw: cases(draw, tokens=9, prompt=5, dim=6),
    mistakes=[
        Mistake(
            "audio padding kept",
            {"clip[:length]": "clip"},
            "A shorter clip's padding stays between its audio and the prompt. Take only its real "
            "audio tokens.",
        ),
        Mistake(
            "prompt first",
            {ROW: "[embed(prompt), clip[:length], embed(transcript)]"},
            "You put the prompt before the audio. Some models do, but ours has the audio first.",
        ),
        Mistake(
            "prompt left out",
            {" embed(prompt),": ""},
            "Your rows go straight from the audio to the transcript, with no prompt.",
        ),
        Mistake(
            "transcript left out",
            {", embed(transcript)": ""},
            "The transcript is missing from your embeddings. Teacher forcing feeds it to the LLM.",
        ),
        Mistake(
            "last token left out",
            {"embed(transcript)": "embed(transcript[:-1])"},
            "You leave out each transcript's last token. Keep it: the loss does the shifting.",
        ),
        Mistake(
            "padded on the left",
            {"(rows, batch_first=True": '(rows, batch_first=True, padding_side="left"'},
            "You pad at the start, which moves a shorter row's positions. Pad at the end.",
        ),
        Mistake(
            "positions first",
            {"(rows, batch_first=True": "(rows"},
            "Your embeddings are (L, B, D). `pad_sequence` puts the batch second unless you tell "
            "it otherwise.",
        ),
        Mistake(
            "mask inverted",
            {MASK: f"~{MASK}"},
            "Your mask is True at the real positions, as Hugging Face's is. In this course, True "
            "means blocked.",
        ),
        Mistake(
            "mask from the audio's lengths",
            {"padding_mask(row_lengths": "padding_mask(lengths"},
            "Your mask blocks everything after the audio. The prompt and the transcript are real "
            "too.",
        ),
        Mistake(
            "mask from the labels",
            {MASK: f"{PADDED_LABELS} == IGNORE"},
            "Your mask blocks every position with no label, so the LLM cannot see the audio. Not "
            "scored is one thing, and not visible another.",
        ),
        Mistake(
            "prompt labelled",
            {LABELS: "F.pad(torch.cat([prompt, transcript]), (length, 0), value=IGNORE)"},
            "Your prompt has labels, so the projector would also be trained to make the LLM "
            "predict it. Only the transcript is scored.",
        ),
        Mistake(
            "labels shifted",
            {"len(prompt), 0)": "len(prompt) - 1, 1)"},
            "Your labels stand one place to the left of their tokens. The loss shifts them, so "
            "they would be shifted twice.",
        ),
        Mistake(
            "labels padded with 0",
            {", padding_value=IGNORE": ""},
            "Your labels are 0 in the padding. That is a real token's id, so it would be scored.",
        ),
        Mistake(
            "audio labelled with 0",
            {", value=IGNORE": ""},
            "Your labels are 0 under the audio and the prompt. That is a real token's id: use "
            "`IGNORE`.",
        ),
        Mistake(
            "labels as floats",
            {PADDED_LABELS: f"{PADDED_LABELS}.float()"},
            "Your labels are floats, and token ids must be long. `torch.ones` and `torch.zeros` "
            "make floats by default.",
        ),
        Mistake(
            "audio detached",
            {"clip[:length]": "clip[:length].detach()"},
            "No gradient reaches the audio tokens, and that is the projector's only way to learn.",
        ),
    ],
    right_answers={
        "tables filled in": """
            starts = lengths + len(prompt)
            ends = starts + torch.tensor([len(t) for t in transcripts]).to(starts)
            size = int(ends.max())
            inputs = audio.new_zeros(len(audio), size, embed.embedding_dim)
            labels = torch.full((len(audio), size), -100, device=audio.device)
            for b, words in enumerate(transcripts):
                inputs[b, : lengths[b]] = audio[b, : lengths[b]]
                with torch.no_grad():
                    text = embed.weight[torch.cat([prompt, words])]
                inputs[b, lengths[b] : ends[b]] = text
                labels[b, starts[b] : ends[b]] = words
            return inputs, torch.arange(size, device=audio.device) >= ends[:, None], labels
        """,
        "three padded lists": """
            rows, masks, labels = [], [], []
            for i in range(audio.size(0)):
                ids = torch.cat([prompt, transcripts[i]])
                row = torch.vstack([audio[i, : lengths[i].item()], embed(ids)])
                rows.append(row)
                masks.append(torch.zeros_like(row[:, 0], dtype=torch.bool))
                unscored = ids.new_full((len(row) - len(transcripts[i]),), IGNORE)
                labels.append(torch.cat([unscored, transcripts[i]]))
            fills = zip((rows, masks, labels), (0, True, IGNORE))
            return tuple(pad_sequence(each, True, fill) for each, fill in fills)
        """,
    },
    harmless_mutants={
        "for clip, length, transcript in zip(audio, lengths, transcripts, strict=True):": (
            "a tensor with no axes serves as an int"
        ),
        "for clip, length, transcript in zip(audio, lengths.tolist(), transcripts):": (
            "the three have one length"
        ),
        "for clip, length, transcript in zip(audio, lengths.tolist(), transcripts, strict=0):": (
            "the three have one length"
        ),
        "for clip, length, transcript in zip(audio, lengths.tolist(), transcripts, strict=2):": (
            "the three have one length"
        ),
        "labels, rows = ([], [])": "both are empty",
        "row_lengths = torch.tensor([len(detached(row)) for row in rows], device=audio.device)": (
            "only the shape is used"
        ),
        "row_lengths = torch.tensor([len(row) for row in labels], device=audio.device)": (
            "a row is as long as its labels"
        ),
    },
)
