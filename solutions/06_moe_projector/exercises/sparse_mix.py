import torch
from torch import Tensor

from attngrade.exercise import Case, Draw, Exercise, Mistake, Output

ONE = "runs each token through its one expert"
SEVERAL = "adds up a token's several experts"
UNEVEN = "copes with idle experts, and with any number for a token"


def cases(draw: Draw, batch: int, time: int, dim: int, experts: int) -> list[Case]:
    def case(topic: str, label: str, weights: Tensor) -> Case:
        inputs = {"x": draw.normal(*weights.shape[:2], dim), "weights": weights}
        return Case(topic, label, inputs, setup={"dim": dim, "num_experts": weights.shape[2]})

    def top(k: int | Tensor, *shape: int) -> Tensor:
        ranks = draw.uniform(*shape, experts).argsort(dim=-1)
        return (ranks < k) * (0.2 + draw.uniform(*shape, experts))

    idle = torch.cat([torch.zeros(batch, time, 1), top(2, batch, time)], dim=-1)
    tiny = top(2, batch, time + 1) * 1e-7
    return [
        case(ONE, "one expert for each token", top(1, batch, time)),
        case(ONE, "one clip, and one expert for each token", top(1, 1, time + 3)),
        case(SEVERAL, "two experts for each token", top(2, batch, time)),
        case(SEVERAL, "three experts for a single token of each clip", top(3, time + 3, 1)),
        case(UNEVEN, "expert 0 has no token", idle),
        case(UNEVEN, "weights near 1e-7", tiny),
        case(UNEVEN, "0 to 3 experts a token", top(torch.arange(time)[:, None] % 4, batch, time)),
    ]


OWN = "weights[:, :, e] > 0"
WEIGHT = "weights[own][:, e, None]"
ADDED = f"mixed[own] += {WEIGHT} * expert(x[own])"

EXERCISE = Exercise(
    points=3,
    outputs=[Output("mixed", ("clip", "token", "channel"))],
    visible=lambda draw: cases(draw, batch=2, time=6, dim=5, experts=4),
    hidden=lambda draw: cases(draw, batch=3, time=17, dim=10, experts=6),
    mistakes=[
        Mistake(
            "dense",
            {"expert(x[own])": "expert(x)[own]"},
            "Each expert is given every token, so no work is saved. Select before you call it, "
            "and leave out the tokens whose weight is exactly 0.",
        ),
        Mistake(
            "overwritten",
            {"+=": "="},
            "It is right with one expert for each token. With several, each overwrites the one "
            "before, where it should add.",
        ),
        Mistake(
            "weights dropped",
            {f"{WEIGHT} * ": ""},
            "You run the right experts on the right tokens, but leave out their weights.",
        ),
        Mistake(
            "weights on the inputs",
            {f"{WEIGHT} * expert(x[own])": f"expert({WEIGHT} * x[own])"},
            "You weight what goes into each expert. Weight what comes out, as in the dense "
            "mixture.",
        ),
        Mistake(
            "best expert only",
            {OWN: f"({OWN}) & (weights.argmax(dim=-1) == e)"},
            "Each token goes to its best expert alone. It belongs to every expert whose weight "
            "is above 0.",
        ),
        Mistake(
            "two experts at most",
            {OWN: f"({OWN}) & (weights.topk(2).indices == e).any(dim=-1)"},
            "You use two experts for each token at most. Let the weights say which tokens are an "
            "expert's own.",
        ),
        Mistake(
            "small weights dropped",
            {"> 0": "> 1e-6"},
            "You skip tokens whose weight is small but not 0. Only an exact 0 means not chosen.",
        ),
        Mistake(
            "added to a copy",
            {ADDED: f"mixed[own].add_({WEIGHT} * expert(x[own]))"},
            "Your result is still all zeros. Indexing with a mask makes a copy, and `index_add` "
            "returns a new tensor, so what you added was thrown away.",
        ),
        Mistake(
            "started from x",
            {"torch.zeros_like(x)": "x.clone()"},
            "Your sum starts from `x`. It should start from 0.",
        ),
        Mistake(
            "stops at an idle expert",
            {ADDED: f"if not own.any():\n        break\n    {ADDED}"},
            "You stop at the first expert that has no token. The later ones may still have some.",
        ),
        Mistake(
            "renormalised",
            {"return mixed": "return mixed / weights.sum(dim=-1, keepdim=True).clamp(min=1e-12)"},
            "You scale each token's weights to sum to 1. Use them as they come.",
        ),
        Mistake(
            "weights detached",
            {WEIGHT: f"{WEIGHT}.detach()"},
            "No gradient reaches the weights, so the router could not learn. `.item()` and "
            "`.tolist()` cut the path too.",
        ),
    ],
    right_answers={
        "index_add on flat tokens": """
            flat, gates = x.reshape(-1, x.size(-1)), weights.reshape(-1, len(experts))
            total = flat.new_zeros(flat.shape)
            for i, expert in enumerate(experts):
                (rows,) = torch.where(gates[:, i] != 0)
                if len(rows):
                    total.index_add_(0, rows, expert(flat[rows]) * gates[rows, i].unsqueeze(1))
            return total.view_as(x)
        """,
        "one token at a time": """
            total = torch.zeros_like(x)
            for b, t, e in weights.nonzero().tolist():
                total[b, t] = total[b, t] + weights[b, t, e] * experts[e](x[b, t])
            return total
        """,
        "outputs scattered, then weighted": """
            outputs = x.new_zeros(*weights.shape, x.shape[-1])
            for e in range(len(experts)):
                b, t = weights[..., e].nonzero(as_tuple=True)
                outputs[b, t, e] = experts[e](x[b, t])
            return (outputs * weights[..., None]).sum(2)
        """,
    },
    harmless_mutants={
        "mixed = torch.zeros_like(detached(x))": "only the shape is used",
        "mixed[own] += weights[own][:, None, e] * expert(x[own])": "the same axes",
        "own = detached(weights)[:, :, e] > 0": "a comparison has no gradient",
        "own = weights[:, :, e] != 0": "no weight is negative",
    },
)
