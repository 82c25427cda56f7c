from attngrade.exercise import Case, Draw, Exercise, Mistake, Output, counted

PLAIN = "sums the experts' outputs by weight"
ANY_NUMBER = "takes any sizes, and any weights"


def cases(draw: Draw, batch: int, time: int, dim: int) -> list[Case]:
    def case(topic: str, experts: int, *shape: int, total: float = 1) -> Case:
        weights = total * (1.5 * draw.normal(*shape, experts)).softmax(dim=-1)
        inputs = {"x": draw.normal(*shape, dim), "weights": weights}
        label = f"{counted(experts, 'expert')}, with weights that sum to {total:g}"
        return Case(topic, label, inputs, setup={"dim": dim, "num_experts": experts})

    return [
        case(PLAIN, 4, batch, time),
        case(PLAIN, 4, batch + 4, time - 1),
        case(ANY_NUMBER, 2, 1, time + 3),
        case(ANY_NUMBER, 1, batch + 1, time, total=0.5),
        case(ANY_NUMBER, 7, time + 3, 1, total=3),
    ]


WEIGHT = "weights[:, :, e, None]"

EXERCISE = Exercise(
    points=2,
    outputs=[Output("mixed", ("clip", "token", "channel"))],
    visible=lambda draw: cases(draw, batch=2, time=3, dim=5),
    hidden=lambda draw: cases(draw, batch=3, time=9, dim=10),
    mistakes=[
        Mistake(
            "weights ignored",
            {f"{WEIGHT} * ": ""},
            "You add up the experts' outputs with no weights, so the router has no say.",
        ),
        Mistake(
            "plain mean",
            {f"{WEIGHT} * expert(x)": "expert(x) / len(experts)"},
            "You take the plain mean of the experts. Each counts by the token's own weight.",
        ),
        Mistake(
            "weighted, then averaged",
            {"return mixed": "return mixed / len(experts)"},
            "You weight the outputs and then take their mean. The weights already share things "
            "out, so add them.",
        ),
        Mistake(
            "weights on the inputs",
            {f"{WEIGHT} * expert(x)": f"expert({WEIGHT} * x)"},
            "You weight what goes into each expert. An expert is not linear, so weight what "
            "comes out.",
        ),
        Mistake(
            "last expert only",
            {"mixed + ": ""},
            "Each expert overwrites the result of the one before, and only the last is left.",
        ),
        Mistake(
            "softmax again",
            {"for e,": "weights = weights.softmax(dim=-1)\nfor e,"},
            "You take a softmax of the weights. `route` has done that, and a second one flattens "
            "them.",
        ),
        Mistake(
            "renormalised",
            {"return mixed": "return mixed / weights.sum(dim=-1, keepdim=True)"},
            "You scale the weights to sum to 1. Use them as they come.",
        ),
        Mistake(
            "started from x",
            {"torch.zeros_like(x)": "x"},
            "Your sum starts from `x`, which adds a residual connection. It should start from 0.",
        ),
        Mistake(
            "no channel axis",
            {WEIGHT: "weights[:, :, e]"},
            "You multiply weights (B, T) by outputs (B, T, C). Broadcasting lines axes up from "
            "the right, so T meets C.",
        ),
        Mistake(
            "sum started on the CPU",
            {"torch.zeros_like(x)": "torch.zeros(x.shape)"},
            "Your sum starts as a new tensor on the CPU, wherever `x` is.",
        ),
        Mistake(
            "first expert only",
            {"return mixed": "    return mixed"},
            "Only the first expert counts. Is your `return` inside the loop?",
        ),
    ],
    right_answers={
        "einsum": """
            outputs = torch.stack([expert(x) for expert in experts])
            return torch.einsum("ebtc,bte->btc", outputs, weights)
        """,
        "Python's sum": """
            return sum(w[..., None] * f(x) for f, w in zip(experts, weights.unbind(2)))
        """,
        "in place, on flat tokens": """
            flat = x.flatten(0, 1)
            total = flat.new_zeros(flat.shape)
            for i in range(weights.size(-1)):
                total += experts[i](flat) * weights.flatten(0, 1)[:, i : i + 1]
            return total.view(x.shape)
        """,
    },
    harmless_mutants={
        "mixed += weights[:, :, e, None] * expert(x)": "it overwrites a temporary",
        "mixed = mixed + weights[:, :, None, e] * expert(x)": "the same axes",
        "mixed = torch.zeros_like(detached(x))": "only the shape is used",
    },
)
