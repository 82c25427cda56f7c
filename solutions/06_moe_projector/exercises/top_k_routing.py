from attngrade.exercise import Case, Draw, Exercise, Mistake, Output

PLAIN = "shares the weight among the top k"
ANY_K = "takes any k, and any number of axes"
EXTREME = "copes with negative and large logits"


def cases(draw: Draw, batch: int, time: int, experts: int) -> list[Case]:
    def case(topic: str, k: int, *shape: int, near: float = 0, gap: float = 0.7) -> Case:
        ranks = draw.uniform(*shape, experts).argsort(dim=-1)
        logits = near + gap * (ranks - experts / 2 + 0.8 * draw.uniform(*shape, experts))
        return Case(topic, f"k = {k}, with logits near {near:g}", {"logits": logits, "k": k})

    return [
        case(PLAIN, 2, batch, time),
        case(PLAIN, 2, batch + 1, time, gap=0.2),
        case(ANY_K, 1, time),
        case(ANY_K, 3, 1, batch, time),
        case(ANY_K, experts),
        case(EXTREME, 2, batch, time + 1, near=-200),
        case(EXTREME, 2, batch, time + 2, near=200),
    ]


BEST = "best.softmax(dim=-1)"
RESULT = f"torch.zeros_like(logits).scatter(-1, chosen, {BEST})"

EXERCISE = Exercise(
    points=2,
    outputs=[Output("weights", ("token", "expert"))],
    visible=lambda draw: cases(draw, batch=2, time=4, experts=5),
    hidden=lambda draw: cases(draw, batch=3, time=11, experts=8),
    mistakes=[
        Mistake(
            "not renormalised",
            {BEST: "logits.softmax(dim=-1).gather(-1, chosen)"},
            "You take a softmax over all the experts and then keep the top k, so your weights "
            "sum to less than 1.",
        ),
        Mistake(
            "raw logits",
            {BEST: "best"},
            "You keep the right experts, but their weights are the raw logits.",
        ),
        Mistake(
            "softmax twice",
            {"logits.topk": "logits.softmax(dim=-1).topk"},
            "You pick the top k probabilities, and take a softmax of those again, which flattens "
            "them. A softmax takes logits.",
        ),
        Mistake(
            "zeros before the softmax",
            {RESULT: "torch.zeros_like(logits).scatter(-1, chosen, best).softmax(dim=-1)"},
            "You set the other logits to 0 before the softmax. But exp(0) is 1, so those experts "
            "still get weight.",
        ),
        Mistake(
            "logits divided by their sum",
            {BEST: "best / best.abs().sum(dim=-1, keepdim=True)"},
            "You divide the top logits by their total. Logits can be negative, so it takes a "
            "softmax.",
        ),
        Mistake(
            "not put back",
            {RESULT: BEST},
            "You return the k weights alone, best first. Each must stand in its own expert's "
            "place, among E.",
        ),
        Mistake(
            "equal weights",
            {BEST: "1 / k"},
            "You give the chosen experts equal weights. The router would get no gradient.",
        ),
        Mistake(
            "softmax over tokens",
            {BEST: "best.softmax(dim=max(best.dim() - 2, 0))"},
            "Your softmax runs over the tokens. Each token's weights must sum to 1.",
        ),
        Mistake(
            "lowest chosen",
            {"k, dim=-1": "k, dim=-1, largest=False"},
            "You keep the k lowest logits. `sort` and `argsort` start from the smallest.",
        ),
        Mistake(
            "k fixed",
            {"topk(k,": "topk(2,"},
            "You always keep two experts. Use the `k` that you are given.",
        ),
        Mistake(
            "others keep their logits",
            {"torch.zeros_like(logits)": "logits"},
            "The chosen experts' weights are right, but the others still hold their logits.",
        ),
    ],
    right_answers={
        "a threshold": """
            lowest = logits.sort(dim=-1, descending=True).values[..., k - 1 : k]
            return logits.masked_fill(logits < lowest, -math.inf).softmax(-1)
        """,
        "renormalised probabilities": """
            kept = F.one_hot(logits.topk(k).indices, logits.size(-1)).sum(-2)
            weights = logits.softmax(-1) * kept
            return weights / weights.sum(-1, keepdim=True)
        """,
        "ranks": """
            ranks = (-logits).argsort(-1).argsort(-1)
            return torch.where(ranks < k, logits, -1e9).softmax(-1)
        """,
    },
    harmless_mutants={
        "best, chosen = logits.topk(k)": "the last axis is the default",
        "return torch.zeros_like(detached(logits)).scatter(-1, chosen, best.softmax(dim=-1))": (
            "only the shape is used"
        ),
    },
)
