from attngrade.exercise import Case, Draw, Exercise, Mistake, Output, counted

FIRST = "starts a cache"
ONE = "adds one token to a cache"
SEVERAL = "adds several tokens to a cache"


def case(draw: Draw, topic: str, batch: int, heads: int, size: int, past: int, new: int) -> Case:
    inputs = {
        "x": draw.normal(batch, new, heads * size),
        "past": [draw.normal(batch, heads, past, size) for _ in range(2)] if past else None,
    }
    label = f"{counted(new, 'new token')} after {past or 'none'}, with {counted(heads, 'head')}"
    return Case(topic, label, inputs, setup={"dim": heads * size, "num_heads": heads})


def visible(draw: Draw) -> list[Case]:
    return [
        case(draw, FIRST, batch=1, heads=2, size=3, past=0, new=4),
        case(draw, ONE, batch=2, heads=3, size=4, past=5, new=1),
        case(draw, SEVERAL, batch=1, heads=2, size=4, past=5, new=3),
        case(draw, SEVERAL, batch=2, heads=2, size=2, past=2, new=2),
    ]


def hidden(draw: Draw) -> list[Case]:
    return [
        case(draw, FIRST, batch=3, heads=4, size=5, past=0, new=7),
        case(draw, FIRST, batch=5, heads=1, size=6, past=0, new=1),
        case(draw, ONE, batch=4, heads=2, size=7, past=70, new=1),
        case(draw, SEVERAL, batch=3, heads=5, size=4, past=1, new=6),
    ]


MASK = "causal_mask(keys.shape[2], x.device)[-x.shape[1] :]"
KEYS, VALUES = "[past[0], keys]", "[past[1], values]"
RETURNED = "(keys, values)"

EXERCISE = Exercise(
    points=4,
    outputs=[
        Output("output", ("line", "new token", "channel")),
        Output("cache", ("keys or values", "line", "head", "token", "channel")),
    ],
    visible=visible,
    hidden=hidden,
    mistakes=[
        Mistake(
            "past ignored",
            {"past is not None": "False"},
            "`past` has no effect, so the new tokens see only each other.",
        ),
        Mistake(
            "a past assumed",
            {"past is not None": "True"},
            "It fails at the first call, when `past` is None and there is nothing to join.",
        ),
        Mistake(
            "square mask",
            {MASK: "causal_mask(x.shape[1], x.device)"},
            "Your mask is square, with a column for each new token only. The keys now include the "
            "cached ones. (For a single new token it happens to broadcast.)",
        ),
        Mistake(
            "mask of the whole sequence",
            {"[-x.shape[1] :]": ""},
            "Your mask has a row for every token, past or new. Only the new ones have queries.",
        ),
        Mistake(
            "top rows of the mask",
            {"[-x.shape[1] :]": "[: x.shape[1]]"},
            "Your mask treats the first new token as position 0, so it sees only the oldest key. "
            "torch's `is_causal=True` does the same. The new tokens are the last rows.",
        ),
        Mistake(
            "no mask",
            {", future)": ")"},
            "Your new tokens can see later new ones. One token needs no mask, but several do.",
        ),
        Mistake(
            "mask only at the first call",
            {", future)": ", future if past is None else None)"},
            "You drop the mask once there is a cache. That is right for one new token, but when "
            "there are several, the first can see the others.",
        ),
        Mistake(
            "own key blocked",
            {MASK: "(~causal_mask(keys.shape[2], x.device).T)[-x.shape[1] :]"},
            "Your mask hides each token's own key from it. Position Lp + i is the last that new "
            "token i sees, not the first that it does not.",
        ),
        Mistake(
            "mask inverted",
            {", future)": ", ~future)"},
            "Your tokens see only the future. Here True means blocked.",
        ),
        Mistake(
            "new tokens in front",
            {KEYS: "[keys, past[0]]", VALUES: "[values, past[1]]"},
            "You put the new keys and values in front of the cached ones. The mask, and the next "
            "call, expect them in the order of the text.",
        ),
        Mistake(
            "pair read backwards",
            {KEYS: "[past[1], keys]", VALUES: "[past[0], values]"},
            "You take the cached values for keys, and the keys for values. The keys come first.",
        ),
        Mistake(
            "cached keys used as values",
            {VALUES: "[past[0], values]"},
            "You put the cached keys in front of the new values too. The cached values are never "
            "used.",
        ),
        Mistake(
            "joined along the heads",
            {f"{KEYS}, dim=2": f"{KEYS}, dim=1", f"{VALUES}, dim=2": f"{VALUES}, dim=1"},
            "You join along axis 1. That held the tokens before the heads were split, and now "
            "holds the heads.",
        ),
        Mistake(
            "cache projected again",
            {
                "past[0]": "split_heads(attn.k_proj(merge_heads(past[0])), attn.num_heads)",
                "past[1]": "split_heads(attn.v_proj(merge_heads(past[1])), attn.num_heads)",
            },
            "You send the cached keys and values through their projections again. They were "
            "projected when they were new, and that is the work that a cache saves.",
        ),
        Mistake(
            "no output projection",
            {"attn.out_proj(merge_heads(heads))": "merge_heads(heads)"},
            "You return the merged heads as they are. One of the four projections is missing.",
        ),
        Mistake(
            "heads merged by a reshape",
            {"merge_heads(heads)": "heads.reshape(x.shape)"},
            "You merge the heads by a reshape alone, which mixes up the tokens when there are "
            "several. `merge_heads` does it right.",
        ),
        Mistake(
            "only the last token's output",
            {"merge_heads(heads)": "merge_heads(heads)[:, -1:]"},
            "You return the last token's output only. The next layer needs every new token's.",
        ),
        Mistake(
            "only the new keys returned",
            {RETURNED: "(keys[:, :, -x.shape[1] :], values[:, :, -x.shape[1] :])"},
            "Your output is right, but the cache that you return holds only the new tokens, so "
            "the next call would forget all before them.",
        ),
        Mistake(
            "old cache returned",
            {RETURNED: "past or (keys, values)"},
            "Your output is right, but you return the old cache, without the new tokens.",
        ),
        Mistake(
            "pair returned backwards",
            {RETURNED: "(values, keys)"},
            "Your output is right, but you return (values, keys). The next call expects the keys "
            "first.",
        ),
        Mistake(
            "cache with merged heads",
            {RETURNED: "(merge_heads(keys), merge_heads(values))"},
            "Your output is right, but the heads of the cache that you return are merged. The next "
            "call expects them split, as they are in `past`.",
        ),
        Mistake(
            "weights returned",
            {"heads, _": "heads, weights", RETURNED: "weights"},
            "Your output is right, but you return the attention's weights with it. This time the "
            "second result is the cache.",
        ),
        Mistake(
            "three results",
            {RETURNED: "keys, values"},
            "You return three things. The keys and values go together, as one pair.",
        ),
        Mistake(
            "cache detached",
            {RETURNED: "(keys.detach(), values.detach())"},
            "You detach the cache that you return. Leave it to the caller to turn gradients off.",
        ),
    ],
    right_answers={
        "an empty past, and a mask from positions": """
            B, L, C = x.shape
            q, k, v = (
                project(x).view(B, L, attn.num_heads, -1).transpose(1, 2)
                for project in (attn.q_proj, attn.k_proj, attn.v_proj)
            )
            old_k, old_v = past or (k[:, :, :0], v[:, :, :0])
            k, v = torch.cat((old_k, k), -2), torch.cat((old_v, v), -2)
            at = torch.arange(k.size(-2)).to(x.device)
            scores = torch.einsum("bhqd,bhkd->bhqk", q, k) / math.sqrt(q.size(-1))
            weights = scores.masked_fill(at > at[old_k.size(-2) :, None], -math.inf).softmax(-1)
            return attn.out_proj((weights @ v).transpose(1, 2).reshape(B, L, C)), (k, v)
        """,
        "one token at a time, with no mask": """
            outputs = []
            for token in x.split(1, dim=1):
                new = [split_heads(f(token), attn.num_heads) for f in (attn.k_proj, attn.v_proj)]
                past = new if past is None else [torch.cat(p, dim=2) for p in zip(past, new)]
                q = split_heads(attn.q_proj(token), attn.num_heads)
                outputs.append(merge_heads(attention(q, *past)[0]))
            return attn.out_proj(torch.cat(outputs, dim=1)), tuple(past)
        """,
        "torch's fused attention, with a shifted triangle": """
            projections = attn.q_proj, attn.k_proj, attn.v_proj
            q, k, v = [split_heads(f(x), attn.num_heads) for f in projections]
            before = 0
            if past:
                before = past[0].shape[2]
                k, v = torch.cat([past[0], k], 2), torch.cat([past[1], v], 2)
            allowed = x.new_ones(q.shape[2], k.shape[2]).tril(before).bool()
            heads = F.scaled_dot_product_attention(q, k, v, allowed)
            return attn.out_proj(merge_heads(heads)), (k, v)
        """,
    },
    harmless_mutants={
        "future = causal_mask(values.shape[2], x.device)[-x.shape[1]:]": "one value for each key",
    },
)
