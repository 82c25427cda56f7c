import torch

from attngrade.exercise import Case, Draw, Exercise, Mistake, Output

ONE = "multiplies shares by mean probabilities"
SEVERAL = "counts all k choices, in shares that sum to 1"
PADDED = "leaves the padding out"
UNUSED = "copes with an expert that is never chosen"


def cases(draw: Draw, time: int, experts: int) -> list[Case]:
    def case(topic: str, k: int, lengths: list[int], experts: int = experts) -> Case:
        """Each clip favours an expert of its own, and the padding favours the last one."""
        shape = (len(lengths), max(lengths), experts)
        blocked = torch.arange(shape[1]) >= torch.tensor(lengths)[:, None]
        favourite = torch.arange(len(lengths))[:, None].where(~blocked, experts - 1)
        odds = draw.uniform(*shape) + (torch.arange(experts) == favourite[..., None])
        odds[..., 0] += 0.6
        odds[..., -1] += -2 if topic == UNUSED else 0
        odds[0, 0, -1] += 0 if topic == UNUSED else 3
        logits = odds.argsort(dim=-1).argsort(dim=-1) + 0.8 * draw.uniform(*shape)
        inputs = {"logits": logits - experts / 2, "k": k, "padding_mask": blocked}
        return Case(topic, f"k = {k}, and clips of {lengths} real tokens", inputs)

    return [
        case(ONE, 1, [time] * 2),
        case(ONE, 1, [time + 2], experts + 1),
        case(SEVERAL, 2, [time] * 2),
        case(SEVERAL, 3, [time + 1] * 2, experts + 3),
        case(PADDED, 1, [time + 1, 2]),
        case(PADDED, 1, [time - 1, time + 2, 1], experts + 1),
        case(UNUSED, 1, [time + 3] * 2, experts + 1),
    ]


REAL = "logits[~padding_mask]"
SHARES = "torch.bincount(choices, minlength=num_experts) / len(choices)"
PROBABILITIES = "real.softmax(dim=-1).mean(dim=0)"
LOSS = "num_experts * (shares * probabilities).sum()"

EXERCISE = Exercise(
    points=3,
    outputs=[Output("loss")],
    visible=lambda draw: cases(draw, time=6, experts=4),
    hidden=lambda draw: cases(draw, time=17, experts=6),
    mistakes=[
        Mistake(
            "padding counted",
            {REAL: "logits.flatten(0, 1)"},
            "The mask has no effect, so the router could balance its load with padding.",
        ),
        Mistake(
            "padding in the shares",
            {"real.topk": "logits.topk"},
            "Your probabilities leave the padding out, but its choices still count in f.",
        ),
        Mistake(
            "padding in the probabilities",
            {"real.softmax": "logits.flatten(0, 1).softmax"},
            "Your shares leave the padding out, but P is still averaged over it.",
        ),
        Mistake(
            "padding in the denominators",
            {LOSS: f"{LOSS} * (~padding_mask).float().mean() ** 2"},
            "Padding adds nothing to your sums, but you still divide by the number of all "
            "tokens. Divide by the number of real ones.",
        ),
        Mistake(
            "mask inverted",
            {"~padding_mask": "padding_mask"},
            "You keep the padding and drop the real tokens. True means padding.",
        ),
        Mistake(
            "shares sum to k",
            {SHARES: f"k * {SHARES}"},
            "Your loss is k times too large: your shares sum to k. N tokens make N times k "
            "choices.",
        ),
        Mistake(
            "first choice only",
            {"real.topk(k,": "real.topk(1,"},
            "You count each token's best expert only. All k choices are load.",
        ),
        Mistake(
            "no factor E",
            {"num_experts * ": ""},
            "Your loss is E times too small. With that factor an even spread gives 1, however "
            "many experts there are.",
        ),
        Mistake(
            "counts for shares",
            {" / len(choices)": ""},
            "You use each expert's count of choices, so the loss grows with the batch. Use its "
            "share.",
        ),
        Mistake(
            "top-k weights for P",
            {"real.softmax(dim=-1)": "top_k_routing(real, k)"},
            "Your P averages the top-k weights. It needs the softmax over all experts, or one "
            "that is never chosen gets no gradient.",
        ),
        Mistake(
            "top-k weights for f",
            {SHARES: "top_k_routing(real, k).mean(dim=0).detach()"},
            "Your f averages the top-k weights. It should count choices: each is the same work "
            "for an expert, whatever its weight.",
        ),
        Mistake(
            "logits for P",
            {".softmax(dim=-1)": ""},
            "Your P averages the raw logits. It should average probabilities.",
        ),
        Mistake(
            "softmax of the mean",
            {PROBABILITIES: "real.mean(dim=0).softmax(dim=-1)"},
            "You average the logits and then take a softmax, as `route` did. Here each token "
            "gets its softmax first.",
        ),
        Mistake(
            "averaged by clip",
            {
                "real = ": "if len(logits) > 1:\n"
                "    clips = zip(logits[:, None], padding_mask[:, None])\n"
                "    return sum(load_balancing_loss(x, k, m) for x, m in clips) / len(logits)\n"
                "real = "
            },
            "You take one loss for each clip, and average those. That would forbid a clip to "
            "prefer an expert. Pool the whole batch's tokens.",
        ),
        Mistake(
            "last expert missing",
            {", minlength=num_experts": ""},
            "Your counts are one short when the last expert is never chosen. Say how many "
            "experts there are.",
        ),
        Mistake(
            "a float returned",
            {LOSS: f"{LOSS}.item()"},
            "You return a Python number. The loss must stay a tensor, or it trains nothing.",
        ),
        Mistake(
            "each expert counted once",
            {"minlength=num_experts)": "minlength=num_experts).clamp(max=1)"},
            "No expert is counted more than once. `counts[indices] += 1` adds 1 only once for an "
            "index that repeats.",
        ),
    ],
    right_answers={
        "one_hot": """
            rows = logits.flatten(0, 1)[~padding_mask.flatten()]
            counts = F.one_hot(rows.topk(k).indices, rows.size(1)).sum((0, 1))
            return rows.size(1) * torch.dot(counts / counts.sum(), rows.softmax(1).mean(0))
        """,
        "masked sums, with top_k_routing": """
            real = (~padding_mask).unsqueeze(-1)
            f = ((top_k_routing(logits, k) > 0) & real).sum((0, 1)) / (k * real.sum())
            p = (logits.softmax(-1) * real).sum((0, 1)) / real.sum()
            return len(f) * (f * p).sum()
        """,
        "a loop over the experts": """
            p = F.softmax(logits, dim=2)[padding_mask.logical_not()]
            chosen = p.argsort(dim=1, descending=True)[:, :k]
            terms = [(chosen == e).float().mean() * p[:, e].mean() for e in range(p.shape[1])]
            return len(terms) * sum(terms)
        """,
    },
    harmless_mutants={
        "choices = detached(real).topk(k, dim=-1).indices.flatten()": "indices have no gradient",
        "choices = real.topk(k).indices.flatten()": "the last axis is the default",
        "choices = real.topk(k, dim=1).indices.flatten()": "the same axis",
        "probabilities = real.softmax(dim=1).mean(dim=0)": "the same axis",
    },
)
