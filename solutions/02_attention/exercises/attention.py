import torch
from torch import Tensor

from attngrade.exercise import Case, Draw, Exercise, Mistake, Output

PLAIN = "attends without a mask"
LEADING = "takes any number of leading axes"
MASKED = "gives blocked keys no weight"
BROADCAST = "takes a mask that broadcasts"
EXTREME = "copes with large and tiny inputs, and with a single query or key"


def cases(
    draw: Draw, batch: int, heads: int, queries: int, keys: int, d: int, dv: int
) -> list[Case]:
    def case(
        topic: str,
        label: str,
        leading: tuple[int, ...] = (),
        mask: Tensor | None = None,
        lengths: tuple[int, int] = (queries, keys),
        offset: float = 0,
        scale: float = 1,
    ) -> Case:
        q, k = draw.normal(*leading, lengths[0], d), draw.normal(*leading, lengths[1], d)
        v = draw.normal(*leading, lengths[1], dv)
        if offset:  # moves all scores together, so that their softmax is still uneven
            q[..., 0], k[..., 0] = abs(offset), offset
        inputs = {"q": scale * q, "k": k, "v": scale * v}
        return Case(topic, label, inputs, {} if mask is None else {"mask": mask})

    causal = torch.ones(keys, keys).triu(1).bool()
    last_blocked = torch.arange(keys) == keys - 1
    blocked_winner = case(MASKED, "a blocked key with a huge score", (batch,), last_blocked)
    blocked_winner.inputs["q"][..., 0], blocked_winner.inputs["k"][..., -1, 0] = 1, 2000
    zero_key = case(MASKED, "an open key of all zeros", (batch,), last_blocked)
    zero_key.inputs["k"][..., 0, :] = 0
    return [
        case(PLAIN, f"{queries} queries and {keys} keys of size {d}"),
        case(PLAIN, f"{keys} queries and {keys} keys of size {d}", lengths=(keys, keys)),
        case(LEADING, f"a batch of {batch}", (batch,)),
        case(LEADING, f"a batch of {batch} with {heads} heads", (batch, heads)),
        case(MASKED, "a mask with a row for each query", mask=draw.mask(queries, keys)),
        case(BROADCAST, "a causal mask", (batch,), causal, (keys, keys)),
        case(BROADCAST, "one mask for each line", (batch, heads), draw.mask(batch, 1, 1, keys)),
        case(MASKED, "a mask that blocks nothing", (batch,), torch.zeros(queries, keys).bool()),
        case(MASKED, "very negative scores", (batch,), draw.mask(queries, keys), offset=-19),
        blocked_winner,
        zero_key,
        case(EXTREME, "large scores", (batch,), offset=18),
        case(EXTREME, "very negative scores", (batch,), offset=-19),
        case(EXTREME, "tiny queries and values", (batch,), scale=1e-4),
        case(EXTREME, "a single query", (heads, batch), lengths=(1, keys)),
        case(EXTREME, "a single key", (heads, batch), lengths=(queries, 1)),
    ]


SCALE = "math.sqrt(q.shape[-1])"
MASKING = "masked_softmax(scores, mask)"
WEIGHTS = f"scores.softmax(dim=-1) if mask is None else {MASKING}"

EXERCISE = Exercise(
    points=3,
    outputs=[Output("output", ("query", "channel")), Output("weights", ("query", "key"))],
    pictured="weights",
    needs=["masked_softmax"],
    from_scratch=True,
    visible=lambda draw: cases(draw, batch=2, heads=7, queries=3, keys=4, d=5, dv=6),
    hidden=lambda draw: cases(draw, batch=3, heads=2, queries=9, keys=7, d=12, dv=5),
    mistakes=[
        Mistake(
            "not scaled",
            {f" / {SCALE}": ""},
            "Your weights match scores that are not scaled at all, so they are too sharp. "
            "How does the spread of a dot product grow with the vectors' size?",
        ),
        Mistake(
            "divided by d",
            {SCALE: "q.shape[-1]"},
            "Your weights match scores divided by d, so they are too flat. d is the scores' "
            "variance. What is their standard deviation?",
        ),
        Mistake(
            "multiplied by the root",
            {f"/ {SCALE}": f"* {SCALE}"},
            "Your weights match scores multiplied by sqrt(d). The scale is there to shrink them.",
        ),
        Mistake(
            "scaled by the values' size",
            {SCALE: "math.sqrt(v.shape[-1])"},
            "Your weights match scores divided by sqrt(dv), the size of the values. "
            "Which vectors go into the dot product?",
        ),
        Mistake(
            "scaled by the number of keys",
            {SCALE: "math.sqrt(k.shape[-2])"},
            "Your weights match scores divided by the root of the number of keys. "
            "It is the size of each key that belongs under the root.",
        ),
        Mistake(
            "size counted from the front",
            {SCALE: "math.sqrt(q.shape[1])"},
            "Your scale is right only when there are no leading axes. With a batch in front, "
            "axis 1 is no longer d. Count axes from the end.",
        ),
        Mistake(
            "scaled after the softmax",
            {f" / {SCALE}": "", "return weights": f"weights = weights / {SCALE}\nreturn weights"},
            "You divide by sqrt(d) after the softmax, so your rows no longer sum to 1. "
            "It is the scores that need scaling.",
        ),
        Mistake(
            "softmax over queries",
            {"scores.softmax(dim=-1)": "scores.softmax(dim=-2)"},
            "Your softmax runs over the queries, so that each column sums to 1. "
            "Each query should share its weight among the keys.",
        ),
        Mistake(
            "no softmax without a mask",
            {"scores.softmax(dim=-1)": "scores"},
            "When `mask` is None, your weights are the raw scores. That case needs a softmax, too.",
        ),
        Mistake(
            "mask ignored",
            {WEIGHTS: "scores.softmax(dim=-1)"},
            "The mask has no effect on your weights. Is it passed on, and is the result kept?",
        ),
        Mistake(
            "mask inverted",
            {MASKING: "masked_softmax(scores, ~mask)"},
            "Your queries attend to the blocked keys only. True means blocked.",
        ),
        Mistake(
            "masked after the softmax",
            {MASKING: "scores.softmax(dim=-1).masked_fill(mask, 0.0)"},
            "You zero the blocked weights after the softmax, so the rest sum to less than 1. "
            "You already have a function that does this properly.",
        ),
        Mistake(
            "None not handled",
            {WEIGHTS: MASKING},
            "It works with a mask, and fails when `mask` is None. That case needs its own branch.",
        ),
        Mistake(
            "all axes reversed",
            {"k.transpose(-2, -1)": "k.T"},
            "It works on plain matrices, and fails with leading axes. `.T` reverses all axes, "
            "and only the last two should change places.",
        ),
        Mistake(
            "keys averaged",
            {"weights @ v": "weights @ k"},
            "Your output is an average of the keys. Keys decide where to look. What is fetched?",
        ),
        Mistake(
            "results swapped",
            {"weights @ v, weights": "weights, weights @ v"},
            "You return the weights first. The order is (output, weights).",
        ),
        Mistake(
            "scores returned",
            {"v, weights": "v, scores"},
            "Your output is right, but the second result is the scores from before the softmax.",
        ),
        Mistake(
            "weights detached",
            {"v, weights": "v, weights.detach()"},
            "You return the weights detached. torch's own keep their gradient, so that a loss can "
            "be put on them too.",
        ),
        Mistake(
            "renormalised after the softmax",
            {MASKING: "F.normalize(scores.softmax(dim=-1) * ~mask, p=1, dim=-1, eps=0)"},
            "You mask after the softmax and then rescale. If a blocked key has a far higher "
            "score, the open ones have already rounded to 0. Mask the scores.",
        ),
        Mistake(
            "mask used as a condition",
            {"if mask is None": "if not mask"},
            "You ask whether the mask itself is true, and a tensor of many values cannot say. Ask "
            "whether it `is None`.",
        ),
    ],
    right_answers={
        "einsum, scaling q": """
            scores = torch.einsum("...qd,...kd->...qk", q * q.size(-1) ** -0.5, k)
            if mask is not None:
                scores = scores.masked_fill(mask, -1e9)
            weights = F.softmax(scores, dim=-1)
            return torch.einsum("...qk,...kv->...qv", weights, v), weights
        """,
        "an empty mask for None": """
            # Like F.scaled_dot_product_attention, but by hand.
            scores = torch.matmul(q, k.mT)
            scores /= torch.sqrt(torch.tensor(float(k.shape[-1])))
            if mask is None:
                mask = torch.zeros_like(scores, dtype=torch.bool)
            weights = masked_softmax(scores, mask)
            return weights.matmul(v), weights
        """,
        "broadcast sums": """
            scores = (q.unsqueeze(-2) * k.unsqueeze(-3)).sum(-1) / q.shape[-1] ** 0.5
            if mask is not None:
                scores = torch.where(mask, -torch.inf, scores)
            weights = scores.log_softmax(-1).exp()
            return (weights[..., None] * v[..., None, :, :]).sum(-2), weights
        """,
    },
    harmless_mutants={
        "scores = q @ k.transpose(-1, -2) / math.sqrt(q.shape[-1])": "the same two axes",
        "scores = q @ k.transpose(-2, -1) / math.sqrt(k.shape[-1])": "q and k share their size",
    },
)
