import torch

from attngrade.exercise import Case, Draw, Exercise, Mistake, Output

BASIC = "blocks what lies past each length"
WIDER = "fills max_len columns when every sequence is shorter"
EDGES = "handles a single sequence, no padding, and lengths 0 and 1"


def case(topic: str, lengths: list[int], max_len: int) -> Case:
    label = f"lengths {lengths} in {max_len} columns"
    return Case(topic, label, {"lengths": torch.tensor(lengths), "max_len": max_len})


def visible(draw: Draw) -> list[Case]:
    return [
        case(BASIC, [2, 4], 4),
        case(BASIC, [5, 2, 3], 5),
        case(WIDER, [3, 1], 5),
        case(WIDER, [2, 5, 4], 7),
        case(EDGES, [8], 8),
        case(EDGES, [4, 4, 4], 4),
        case(EDGES, [1, 0, 6], 6),
    ]


def hidden(draw: Draw) -> list[Case]:
    return [
        case(BASIC, [*(1 + draw.integers(10, 5)).tolist(), 11], 11),
        case(BASIC, [3, 300, 257, 128], 300),
        case(WIDER, (1 + draw.integers(9, 7)).tolist(), 13),
        case(EDGES, [1], 1),
        case(EDGES, [9, 9], 9),
        case(EDGES, [0, 3, 1, 2, 0], 3),
    ]


EXERCISE = Exercise(
    points=1,
    outputs=[Output("mask", ("sequence", "position"))],
    visible=visible,
    hidden=hidden,
    mistakes=[
        Mistake(
            "inverted",
            {">=": "<"},
            "Your mask is True on the real tokens. In this course, as in "
            "`nn.MultiheadAttention`, True means blocked.",
        ),
        Mistake(
            "first pad left open",
            {">=": ">"},
            "Your mask leaves one padded position open in each row. Positions count from 0, so "
            "which is the first padded one in a sequence of length 2?",
        ),
        Mistake(
            "last token blocked",
            {"lengths[:, None]": "lengths[:, None] - 1"},
            "Your mask also blocks the last real token of each row. A sequence of length 2 "
            "should keep positions 0 and 1.",
        ),
        Mistake(
            "max_len ignored",
            {"arange(max_len,": "arange(int(lengths.max()),"},
            "Your mask stops at the longest sequence. It should have `max_len` columns, even "
            "when no sequence is that long.",
        ),
        Mistake(
            "transposed",
            {"positions >= lengths[:, None]": "positions[:, None] >= lengths"},
            "Your mask has a row for each position and a column for each sequence. "
            "The batch comes first.",
        ),
        Mistake(
            "additive",
            {"return ": "return torch.where(", "None]": "None], -math.inf, 0.0)"},
            "Your mask holds 0 and -inf, the kind that is added to scores. Ours hold True and "
            "False.",
        ),
        Mistake(
            "floats for booleans",
            {"positions >= lengths[:, None]": "(positions >= lengths[:, None]).float()"},
            "Your mask holds the floats 0 and 1. torch would add those to the scores and block "
            "nothing, so a mask must be boolean.",
        ),
        Mistake(
            "nothing masked",
            {"positions >= lengths[:, None]": "positions >= lengths[:, None] + max_len"},
            "Your mask blocks nothing at all. If you fill it in after making it, check that the "
            "change is kept: `masked_fill` returns a new tensor.",
        ),
    ],
    right_answers={
        "a loop over lengths": """
            mask = torch.zeros(len(lengths), max_len, dtype=torch.bool, device=lengths.device)
            for i, n in enumerate(lengths):
                mask[i, n:] = True
            return mask
        """,
        "lists": """
            rows = [[i >= n for i in range(max_len)] for n in lengths.tolist()]
            return torch.tensor(rows, device=lengths.device)
        """,
        "moved afterwards": """
            return ~(torch.arange(max_len).to(lengths.device).unsqueeze(0) < lengths.unsqueeze(1))
        """,
        "one-hot and cumsum": """
            return F.one_hot(lengths, max_len + 1).cumsum(1)[:, :max_len].bool()
        """,
    },
)
