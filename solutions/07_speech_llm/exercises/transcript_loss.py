import torch

from attngrade.exercise import Case, Draw, Exercise, Mistake, Output
from attnlab.tokens import IGNORE

SHIFTED = "scores each labelled token from the position before it"
UNEVEN = "takes one mean over all the labelled tokens"
LARGE = "copes with large logits"


def cases(draw: Draw, length: int, dim: int, vocabulary: int) -> list[Case]:
    def case(topic: str, *spans: tuple[int, int], scale: float = 2) -> Case:
        """Each span is a row's first labelled position, and the one after its last."""
        size = max(end for _, end in spans) + (topic == UNEVEN)
        labels = torch.full((len(spans), size), IGNORE)
        for row, (start, end) in zip(labels, spans, strict=True):
            row[start:end] = draw.uniform(vocabulary - 1).argsort()[: end - start] + 1
        labels[0, spans[0][1] - 1] = 0  # a real token, which some take for padding
        inputs = {"hidden": scale * draw.normal(*labels.shape, dim), "labels": labels}
        label = f"{'large logits, and ' * (scale > 10)}{[b - a for a, b in spans]} labelled tokens"
        return Case(topic, label, inputs, setup={"vocabulary": vocabulary, "dim": dim})

    return [
        case(SHIFTED, (length - 3, length), (length - 3, length)),
        case(SHIFTED, (1, length + 1)),
        case(UNEVEN, (2, length), (length - 2, length - 1)),
        case(UNEVEN, (length, length + 2), (1, length - 1), (3, 4)),
        case(UNEVEN, (0, length - 2), (0, 2)),
        case(LARGE, (2, length + 2), (1, length + 1), scale=200),
    ]


LOSS = "F.cross_entropy(logits, targets[scored])"
LOGITS = "head(hidden[:, :-1][scored])"
EACH = 'F.cross_entropy(head(hidden[:, :-1]).transpose(1, 2), targets, reduction="none")'

EXERCISE = Exercise(
    points=3,
    outputs=[Output("loss")],
    visible=lambda draw: cases(draw, length=6, dim=4, vocabulary=9),
    hidden=lambda draw: cases(draw, length=11, dim=7, vocabulary=23),
    mistakes=[
        Mistake(
            "not shifted",
            {"labels[:, 1:]": "labels", "hidden[:, :-1]": "hidden"},
            "You score each position against its own label, a token that the LLM has just been "
            "given. Position i must predict label i + 1.",
        ),
        Mistake(
            "shifted backwards",
            {"labels[:, 1:]": "labels[:, :-1]", "hidden[:, :-1]": "hidden[:, 1:]"},
            "You score each position against the label before it. It must predict the next.",
        ),
        Mistake(
            "shifted twice",
            {"labels[:, 1:]": "labels[:, 2:]", "hidden[:, :-1]": "hidden[:, :-2]"},
            "You score each position against the label two places on. Shift by one.",
        ),
        Mistake(
            "first token lost",
            {"targets != IGNORE": "(targets != IGNORE) & (labels[:, :-1] != IGNORE)"},
            "Each transcript's first token is not scored, and that is the word itself. It is "
            "predicted from the prompt's last position, which has no label. Shift, then select.",
        ),
        Mistake(
            "selected, then shifted",
            {
                LOGITS: "head(hidden[labels != IGNORE])[:-1]",
                "targets[scored]": "labels[labels != IGNORE][1:]",
            },
            "You select the labelled positions and then shift, so one clip's end predicts the "
            "next clip's word. Shift within each row first.",
        ),
        Mistake(
            "token 0 ignored",
            {"!= IGNORE": "> 0"},
            "You leave out the token with id 0. It is a real one: only `IGNORE` is left out.",
        ),
        Mistake(
            "divided by all positions",
            {LOSS: f"{EACH}.mean()"},
            "Unlabelled positions add nothing to your sum, but you still divide by them, so a "
            "longer clip lowers the loss.",
        ),
        Mistake(
            "averaged by clip",
            {LOSS: f"({EACH}.sum(dim=1) / scored.sum(dim=1)).mean()"},
            "You average each clip and then the clips. Take one mean over all labelled tokens.",
        ),
        Mistake(
            "summed",
            {"targets[scored])": 'targets[scored], reduction="sum")'},
            "Your loss is the sum over the labelled tokens. It should be their mean.",
        ),
        Mistake(
            "softmax applied twice",
            {"(logits,": "(logits.softmax(dim=-1),"},
            "You pass probabilities to `cross_entropy`, which takes logits.",
        ),
        Mistake(
            "head skipped",
            {LOGITS: "hidden[:, :-1][scored]"},
            "You pass the hidden vectors to the loss. They are not logits until they have gone "
            "through `head`.",
        ),
        Mistake(
            "head under no_grad",
            {LOGITS: "torch.no_grad()(head)(hidden[:, :-1][scored])"},
            "No gradient reaches `hidden`. The head is frozen, but the gradient must still pass "
            "through it, so it cannot run under `no_grad`.",
        ),
    ],
    right_answers={
        "all the logits": """
            logits = head(hidden)[:, :-1].reshape(-1, head(hidden).size(-1))
            return nn.CrossEntropyLoss()(logits, labels[:, 1:].reshape(-1))
        """,
        "by indices": """
            rows, places = torch.where(labels[:, 1:] >= 0)
            log_p = head(hidden[rows, places]).log_softmax(-1)
            return -log_p.gather(1, labels[rows, places + 1, None]).mean()
        """,
        "labels padded at the end": """
            following = F.pad(labels[:, 1:], (0, 1), value=IGNORE)
            return F.cross_entropy(head(hidden).mT, following, ignore_index=IGNORE)
        """,
    },
    harmless_mutants={
        "scored = targets > IGNORE": "no id is below it",
    },
)
