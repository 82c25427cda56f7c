import torch
from torch import Tensor

from attngrade.exercise import TOLERANCE, Case, Draw, Exercise, Mistake, Output

BASIC = "shares the weight among the open entries"
BROADCAST = "takes any number of axes, and a mask that broadcasts"
EXTREME = "copes with very large scores"
BLOCKED = "gives zeros for a fully blocked row"


def case(topic: str, label: str, scores: Tensor, mask: Tensor) -> Case:
    # float32 steps by 1e-3 near 1e4, which a right answer by way of logsumexp shows.
    tolerance = 5e-3 if topic == EXTREME else TOLERANCE
    return Case(topic, label, {"scores": scores, "mask": mask}, tolerance=tolerance)


def cases(draw: Draw, batch: int, rows: int, keys: int) -> list[Case]:
    def scores(*shape: int) -> Tensor:
        return 1.5 * draw.normal(*shape)

    half = draw.mask(rows, keys)
    dead_row = draw.mask(rows, keys)
    dead_row[1] = True
    dead_line = draw.mask(batch, 1, keys)
    dead_line[0] = True
    ties = torch.zeros(rows + 1, keys)
    ties[0] = scores(keys)
    return [
        case(BASIC, "some entries of each row blocked", scores(rows, keys), draw.mask(rows, keys)),
        case(BASIC, "scores of exactly 0", ties, draw.mask(rows + 1, keys)),
        case(BASIC, "nothing blocked", scores(rows + 2, keys), torch.zeros(rows + 2, keys).bool()),
        case(
            BROADCAST,
            "one mask for each line",
            scores(batch, rows, keys),
            draw.mask(batch, 1, keys),
        ),
        case(BROADCAST, "one mask for all lines", scores(batch, 1, rows, keys), half),
        case(BROADCAST, "a single row", scores(4 * keys), draw.mask(4 * keys)),
        case(EXTREME, "scores near 9,990", scores(rows, keys) + 9990, half),
        case(EXTREME, "scores down to -10,000", 2 * draw.uniform(rows, keys) - 10000, half),
        case(
            EXTREME,
            "open scores near -9,990, and blocked ones near 9,990",
            scores(rows, keys) + torch.where(half, 9990, -9990),
            half,
        ),
        case(BLOCKED, "row 1 fully blocked", scores(rows, keys), dead_row),
        case(BLOCKED, "line 0 fully blocked", scores(batch, rows, keys), dead_line),
        case(BLOCKED, "rows of one entry", scores(4 * keys, 1), draw.mask(4 * keys)[:, None]),
    ]


FILLED = "scores.masked_fill(mask, lowest)"
CLEARED = "weights.masked_fill(mask, 0.0)"

EXERCISE = Exercise(
    points=3,
    outputs=[Output("weights", ("row", "entry"))],
    from_scratch=True,
    visible=lambda draw: cases(draw, batch=3, rows=2, keys=5),
    hidden=lambda draw: cases(draw, batch=4, rows=6, keys=9),
    mistakes=[
        Mistake(
            "inverted",
            {"(mask, lowest)": "(~mask, lowest)", "(mask, 0.0)": "(~mask, 0.0)"},
            "All of your weight goes to the blocked entries. True means blocked.",
        ),
        Mistake(
            "nothing masked",
            {FILLED: "scores", CLEARED: "weights"},
            "Your weights are a plain softmax, as if there were no mask. If you call "
            "`masked_fill`, remember that it returns a new tensor and leaves the old one alone.",
        ),
        Mistake(
            "masked after the softmax",
            {FILLED: "scores"},
            "Your blocked weights are 0, but the rest sum to less than 1: the blocked entries "
            "still took their share in the softmax. They must drop out before it.",
        ),
        Mistake(
            "blocked scores set to zero",
            {"(mask, lowest)": "(mask, 0.0)", CLEARED: "weights"},
            "You give blocked entries a score of 0, but exp(0) is 1, so they still get weight. "
            "Which scores does exp take to 0?",
        ),
        Mistake(
            "blocked scores and weights set to zero",
            {"(mask, lowest)": "(mask, 0.0)"},
            "Your rows sum to less than 1. Blocked entries enter your softmax with a score of 0, "
            "and exp(0) is 1, so they take a share that you then throw away.",
        ),
        Mistake(
            "mask added",
            {FILLED: "(scores + mask)", CLEARED: "weights"},
            "You add the mask to the scores, but it is boolean: True adds 1, and blocked entries "
            "gain weight.",
        ),
        Mistake(
            "zero times infinity",
            {FILLED: "(scores + mask * -math.inf)"},
            "Your open entries are NaN. That happens when a mask is multiplied by infinity, "
            "because 0 * inf is NaN. Choose between two values, and do not multiply.",
        ),
        Mistake(
            "blocked row is NaN",
            {"(mask, lowest)": "(mask, -math.inf)", CLEARED: "weights"},
            "Only a fully blocked row is wrong: it is NaN, as its softmax is 0/0. "
            "What can you do after the softmax to make that row zeros?",
        ),
        Mistake(
            "blocked row is even",
            {CLEARED: "weights"},
            "Only a fully blocked row is wrong. All its scores are equally low, so the softmax "
            "shares the weight evenly. What can you do after the softmax to make that row zeros?",
        ),
        Mistake(
            "softmax over rows",
            {"dim=-1": "dim=max(0, scores.dim() - 2)"},
            "Your softmax runs down the columns. It is each row, the last axis, that sums to 1.",
        ),
        Mistake(
            "exp overflows",
            {
                ".softmax(dim=-1)": ".exp()",
                CLEARED: "(weights / weights.sum(-1, keepdim=True)).masked_fill(mask, 0.0)",
            },
            "Ordinary scores work, but large ones give NaN, as exp overflows or underflows. "
            "A softmax is the same if you subtract one number from a whole row. Which would help?",
        ),
        Mistake(
            "scores overwritten",
            {FILLED: "scores.masked_fill_(mask, lowest)"},
            "You write the mask into the caller's scores. Work on a copy, or use a method that "
            "returns one.",
        ),
        Mistake(
            "NaN hidden from the forward pass only",
            {
                FILLED: "(scores + torch.where(mask, -math.inf, 0.0))",
                CLEARED: "weights.nan_to_num()",
            },
            "A fully blocked row looks right, but its gradient is NaN. Adding -inf lets that NaN "
            "flow back into the scores. Replacing the blocked scores would stop it.",
        ),
        Mistake(
            "fill value too small",
            {"(mask, lowest)": "(mask, -1e4)"},
            "It fails only when the open scores are very negative, as your blocked ones then "
            "still compete with them. They must be lower than any score could be.",
        ),
    ],
    right_answers={
        "-inf, then where": """
            weights = torch.softmax(torch.where(mask, float("-inf"), scores), -1)
            return torch.where(mask, torch.zeros_like(weights), weights)
        """,
        "-1e9, then multiplied": """
            return F.softmax(scores.masked_fill(mask, -1e9), dim=-1) * (~mask).float()
        """,
        "by hand": """
            open_scores = scores.masked_fill(mask, -1e30)
            powers = (open_scores - open_scores.amax(-1, keepdim=True).detach()).exp() * ~mask
            return powers / powers.sum(-1, keepdim=True).clamp_min(1e-12)
        """,
        "logsumexp": """
            scores = scores.masked_fill(mask, -1e9)
            return (scores - scores.logsumexp(-1, keepdim=True)).exp().masked_fill(mask, 0)
        """,
        "indexing a copy": """
            scores = scores.clone()
            scores[mask.expand_as(scores)] = -torch.inf
            return torch.nan_to_num(scores.softmax(-1), nan=0.0)
        """,
    },
)
