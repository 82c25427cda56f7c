import torch

from attngrade.exercise import Case, Draw, Exercise, Mistake, Output
from attnlab.tokens import END, PAD, START

SHIFTED = "scores each position against the next token"
PADDED = "averages over the real targets only"
LARGE = "copes with large logits"
ANY_PAD = "takes any pad_id and vocabulary"


def case(
    draw: Draw, topic: str, lengths: list[int], pad_id: int = PAD, vocab: int = 13, scale: float = 2
) -> Case:
    """`lengths` count the start and end tokens."""
    length = max(lengths)
    tokens = 1 + draw.integers(min(vocab - 1, 9), len(lengths), length)
    if vocab > END:
        tokens[:, 0] = START
        tokens[torch.arange(len(lengths)), torch.tensor(lengths) - 1] = END
    if pad_id != 0 and length > 2:
        tokens[lengths.index(length), 1] = 0  # a real token, which some take for padding
    tokens[torch.arange(length) >= torch.tensor(lengths)[:, None]] = pad_id
    logits = scale * draw.normal(len(lengths), length, vocab)
    if scale > 10:  # one prediction so sure and right that its loss is exactly 0
        logits[0, 0, tokens[0, 1]] = 1000
    label = f"{'large logits, and ' * (scale > 10)}lines of {lengths} tokens"
    return Case(topic, label, {"logits": logits, "tokens": tokens, "pad_id": pad_id})


def cases(draw: Draw, length: int) -> list[Case]:
    return [
        case(draw, SHIFTED, [length] * 2),
        case(draw, SHIFTED, [2] * 3 * length),
        case(draw, LARGE, [3 * length], scale=100),
        case(draw, PADDED, [length + 1, 3]),
        case(draw, PADDED, [2, length + 2, length - 1]),
        case(draw, ANY_PAD, [length + 1, 2, 3], pad_id=0, vocab=7),
        case(draw, ANY_PAD, [3, 2 * length, length], pad_id=15, vocab=17),
    ]


LOSS = "F.cross_entropy(predictions, targets, ignore_index=pad_id)"
EACH = 'F.cross_entropy(predictions, targets, ignore_index=pad_id, reduction="none")'

EXERCISE = Exercise(
    points=3,
    outputs=[Output("loss")],
    visible=lambda draw: cases(draw, length=4),
    hidden=lambda draw: cases(draw, length=7),
    mistakes=[
        Mistake(
            "targets not shifted",
            {"[:, :-1]": "", "[:, 1:]": ""},
            "You score each position against the token that it was just given, so the reader "
            "would only learn to copy. Position i must predict token i + 1.",
        ),
        Mistake(
            "both cut at the front",
            {"[:, :-1]": "[:, 1:]"},
            "You drop the first position of the logits and of the tokens, so nothing is shifted. "
            "Which position's logits have no next token?",
        ),
        Mistake(
            "both cut at the back",
            {"[:, 1:]": "[:, :-1]"},
            "You drop the last position of the logits and of the tokens, so nothing is shifted. "
            "Which token is never a target?",
        ),
        Mistake(
            "shifted backwards",
            {"logits[:, :-1]": "logits[:, 1:]", "tokens[:, 1:]": "tokens[:, :-1]"},
            "You score each position against the previous token. It must predict the next.",
        ),
        Mistake(
            "padding counted",
            {", ignore_index=pad_id": ""},
            "Your loss includes the pad targets, so it changes with the batch's padding.",
        ),
        Mistake(
            "padding in the denominator",
            {LOSS: f"{EACH}.mean()"},
            "Pad targets add nothing to your sum, but you still divide by their number too.",
        ),
        Mistake(
            "averaged by line",
            {
                LOSS: f"({EACH}.view(len(tokens), -1).sum(1)"
                " / (tokens[:, 1:] != pad_id).sum(1)).mean()"
            },
            "You average each line and then the lines, so a short line's tokens weigh more. "
            "Take one mean over all the real targets.",
        ),
        Mistake(
            "summed",
            {"=pad_id": '=pad_id, reduction="sum"'},
            "Your loss is the sum over the real targets. It should be their mean.",
        ),
        Mistake(
            "softmax applied twice",
            {"(predictions,": "(predictions.softmax(dim=-1),"},
            "You pass probabilities to `cross_entropy`, which applies a softmax of its own.",
        ),
        Mistake(
            "pad_id fixed",
            {"=pad_id": "=PAD"},
            "You always ignore our `PAD` token. Use the `pad_id` that you are given.",
        ),
        Mistake(
            "a float returned",
            {LOSS: f"{LOSS}.item()"},
            "You return a Python number. Training calls `backward` on the loss, so it must stay a "
            "tensor.",
        ),
        Mistake(
            "log of a softmax",
            {"cross_entropy(predictions,": "nll_loss(predictions.softmax(dim=-1).log(),"},
            "It is right for small logits. With large ones the softmax rounds to 0, whose log is "
            "infinite. torch has functions that do both steps in one.",
        ),
        Mistake(
            "start tokens counted",
            {LOSS: f"{EACH}.sum() / (tokens != pad_id).sum()"},
            "Your sum is right, but you divide by all real tokens. The start tokens are not "
            "targets.",
        ),
        Mistake(
            "classes on the wrong axis",
            {".flatten(0, 1)": "", ".flatten()": ""},
            "`cross_entropy` looks for the classes on axis 1, where you have the positions. Give "
            "it one row of logits for each target.",
        ),
    ],
    right_answers={
        "classes on axis 1": """
            loss = nn.CrossEntropyLoss(ignore_index=pad_id)
            return loss(logits[:, :-1].transpose(1, 2), tokens[:, 1:])
        """,
        "gather and a mask": """
            real = tokens[:, 1:] != pad_id
            picked = logits.log_softmax(-1)[:, :-1].gather(2, tokens[:, 1:, None]).squeeze(2)
            return -(picked * real).sum() / real.sum()
        """,
        "a loop": """
            terms = [
                logits[b, i].logsumexp(0) - logits[b, i, token]
                for b, line in enumerate(tokens.tolist())
                for i, token in enumerate(line[1:])
                if token != pad_id
            ]
            return sum(terms) / len(terms)
        """,
    },
)
