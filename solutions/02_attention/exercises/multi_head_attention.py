import torch
from torch import Tensor

from attngrade.exercise import Case, Draw, Exercise, Mistake, Output, counted

ONE_HEAD = "attends with one head"
HEADS = "attends with several heads"
PADDING = "hides padded keys"
ATTN_MASK = "applies attn_mask"
ALL_MASKS = "applies either mask, or both, in every head"


def cases(draw: Draw, batch: int, queries: int, keys: int, heads: int, size: int) -> list[Case]:
    def case(
        topic: str,
        num_heads: int,
        extra: str = "no mask",
        shape: tuple[int, int, int] = (batch, queries, keys),
        bias: bool = True,
        scale: float = 1,
        **masks: Tensor,
    ) -> Case:
        dim = num_heads * size
        inputs = {
            "query": scale * draw.normal(shape[0], shape[1], dim),
            "key": draw.normal(shape[0], shape[2], dim),
            "value": scale * draw.normal(shape[0], shape[2], dim),
        }
        label = f"{counted(num_heads, 'head')} of size {size}, {extra}"
        return Case(topic, label, inputs, masks, {"dim": dim, "num_heads": num_heads, "bias": bias})

    square = (batch, keys, keys)
    padding = torch.arange(keys) >= keys - 1 - torch.arange(batch)[:, None]
    no_padding = torch.zeros(batch, keys).bool()
    causal = torch.ones(keys, keys).triu(1).bool()
    scattered = draw.mask(queries, keys)
    scattered[:, 0] = False  # so that each query keeps a key under both masks
    return [
        case(ONE_HEAD, 1),
        case(ONE_HEAD, 1, "no biases, and tiny inputs", bias=False, scale=1e-3),
        case(HEADS, heads),
        case(HEADS, 2, "large inputs", scale=6),
        case(HEADS, heads, "one line with one query", (1, 1, keys)),
        case(HEADS, heads, "a single key", (batch, queries, 1)),
        case(PADDING, 1, "padded keys", key_padding_mask=padding),
        case(PADDING, 1, "as many queries as keys", square, key_padding_mask=padding),
        case(PADDING, 1, "nothing padded", key_padding_mask=no_padding),
        case(ATTN_MASK, 1, "a mask for each query", attn_mask=draw.mask(queries, keys)),
        case(ATTN_MASK, 1, "a causal mask", square, attn_mask=causal),
        case(ALL_MASKS, heads, "padded keys", square, key_padding_mask=draw.mask(batch, keys)),
        case(ALL_MASKS, heads, "a mask for each query", square, attn_mask=draw.mask(keys, keys)),
        case(ALL_MASKS, heads, "both masks", key_padding_mask=padding, attn_mask=scattered),
        case(
            ALL_MASKS, 2, "causal, and padded", square, key_padding_mask=padding, attn_mask=causal
        ),
    ]


ATTEND = "attention(q, k, v, mask)"
PER_LINE = "key_padding_mask[:, None, None, :]"
JOINED = "padding if attn_mask is None else padding | attn_mask"
SPLIT_FLAT = "def split_heads(x, h):\n    return x.reshape(len(x), h, x.shape[1], -1)\nq = "

EXERCISE = Exercise(
    points=5,
    outputs=[
        Output("output", ("line", "query", "channel")),
        Output("weights", ("line", "head", "query", "key")),
    ],
    pictured="weights",
    needs=["attention", "split_heads", "merge_heads"],
    from_scratch=True,
    visible=lambda draw: cases(draw, batch=2, queries=5, keys=6, heads=3, size=4),
    hidden=lambda draw: cases(draw, batch=3, queries=9, keys=7, heads=4, size=5),
    mistakes=[
        Mistake(
            "scaled by the model's width",
            {ATTEND: "attention(q / math.sqrt(self.num_heads), k, v, mask)"},
            "Your weights match scores divided by the root of `dim`, the model's width. Each head "
            "compares vectors of its own size. Which size belongs under the root?",
        ),
        Mistake(
            "scaled twice",
            {ATTEND: "attention(q / math.sqrt(q.shape[-1]), k, v, mask)"},
            "Your weights match scores divided by sqrt(d) twice. `attention` already does it once.",
        ),
        Mistake(
            "not scaled",
            {ATTEND: "attention(q * math.sqrt(q.shape[-1]), k, v, mask)"},
            "Your weights match scores that are not scaled at all. `attention` would do it for "
            "you.",
        ),
        Mistake(
            "split with no transpose",
            {"q = ": SPLIT_FLAT},
            "Your heads are cut with a reshape alone, which mixes up positions. "
            "You wrote `split_heads` for this.",
        ),
        Mistake(
            "merged with no transpose",
            {"merge_heads(heads)": "heads.reshape(query.shape)"},
            "Your weights are right, but the heads are joined with a reshape alone, which mixes "
            "up positions. You wrote `merge_heads` for this.",
        ),
        Mistake(
            "output projection dropped",
            {"self.out_proj(merge_heads(heads))": "merge_heads(heads)"},
            "Your output is the merged heads as they are. One of the four layers is never used.",
        ),
        Mistake(
            "input projections dropped",
            {
                "self.q_proj(query)": "query",
                "self.k_proj(key)": "key",
                "self.v_proj(value)": "value",
            },
            "You attend with the raw query, key and value. Each has a layer to go through first.",
        ),
        Mistake(
            "value projection dropped",
            {"self.v_proj(value)": "value"},
            "Your weights are right, but they average the raw values. Values are projected, too.",
        ),
        Mistake(
            "query and key projections swapped",
            {"self.q_proj(query)": "self.k_proj(query)", "self.k_proj(key)": "self.q_proj(key)"},
            "Your queries go through `k_proj`, and your keys through `q_proj`.",
        ),
        Mistake(
            "one projection for all",
            {"self.k_proj(": "self.q_proj(", "self.v_proj(": "self.q_proj("},
            "Your queries, keys and values all go through `q_proj`. Each has a layer of its own.",
        ),
        Mistake(
            "values made from the keys",
            {"self.v_proj(value)": "self.v_proj(key)"},
            "Your values are computed from `key`. The two are often the same tensor, but not "
            "always.",
        ),
        Mistake(
            "keys made from the values",
            {"self.k_proj(key)": "self.k_proj(value)"},
            "Your keys are computed from `value`. The two are often the same tensor, but not "
            "always.",
        ),
        Mistake(
            "masks ignored",
            {ATTEND: "attention(q, k, v)"},
            "Everything but the masks is right. Neither mask has any effect yet.",
        ),
        Mistake(
            "padding ignored",
            {ATTEND: "attention(q, k, v, attn_mask)"},
            "`key_padding_mask` has no effect, so padded keys still get weight.",
        ),
        Mistake(
            "attn_mask ignored",
            {"mask = attn_mask": "mask = None", JOINED: "padding"},
            "`attn_mask` has no effect, so queries see keys that it blocks.",
        ),
        Mistake(
            "padding replaces attn_mask",
            {JOINED: "padding"},
            "Each mask works alone, but when both are given you use only `key_padding_mask`.",
        ),
        Mistake(
            "attn_mask replaces padding",
            {"else padding | attn_mask": "else attn_mask"},
            "Each mask works alone, but when both are given you use only `attn_mask`.",
        ),
        Mistake(
            "masks joined with and",
            {"padding | attn_mask": "padding & attn_mask"},
            "With both masks, you block a key only if both block it. One should be enough.",
        ),
        Mistake(
            "padding inverted",
            {PER_LINE: f"~{PER_LINE}"},
            "Your queries attend to the padded keys only. True means blocked.",
        ),
        Mistake(
            "query rows masked",
            {PER_LINE: "key_padding_mask[:, None, :, None]"},
            "Your padding mask lies along the queries, and blocks whole rows. In (B, h, Lq, Lk), "
            "which axis holds the keys?",
        ),
        Mistake(
            "padding mask not reshaped",
            {PER_LINE: "key_padding_mask"},
            "Your padding mask is still (B, Lk). Broadcasting lines shapes up from the right, so "
            "its B meets the scores' Lq. It needs axes of size 1.",
        ),
        Mistake(
            "padding mask one axis short",
            {PER_LINE: "key_padding_mask[:, None, :]"},
            "Your padding mask has three axes and the scores have four, so its B meets their "
            "heads. Line it up with (B, h, Lq, Lk).",
        ),
        Mistake(
            "repeat for repeat_interleave",
            {PER_LINE: "key_padding_mask.repeat(self.num_heads, 1).view(*k.shape[:2], 1, -1)"},
            "Some heads get another line's padding. With heads folded into the batch, the order is "
            "all of line 0's heads, then line 1's. Compare `repeat` with `repeat_interleave`.",
        ),
        Mistake(
            "weights averaged",
            {"heads)), weights": "heads)), weights.mean(dim=1)"},
            "You average the weights over the heads, as torch does by default. "
            "Here each head's weights are returned.",
        ),
        Mistake(
            "weights detached",
            {"heads)), weights": "heads)), weights.detach()"},
            "You return the weights detached. torch's own keep their gradient, so that a loss can "
            "be put on them too.",
        ),
    ],
    right_answers={
        "a loop over heads": """
            d = query.shape[-1] // self.num_heads
            q, k, v = self.q_proj(query), self.k_proj(key), self.v_proj(value)
            mask = torch.zeros(len(q), q.size(1), k.size(1), dtype=torch.bool, device=q.device)
            if attn_mask is not None:
                mask |= attn_mask
            if key_padding_mask is not None:
                mask |= key_padding_mask.unsqueeze(1)
            parts = [
                attention(q[..., n : n + d], k[..., n : n + d], v[..., n : n + d], mask)
                for n in range(0, q.size(2), d)
            ]
            output = self.out_proj(torch.cat([part[0] for part in parts], -1))
            return output, torch.stack([part[1] for part in parts], 1)
        """,
        "heads folded into the batch": """
            B, h = query.size(0), self.num_heads
            fold = lambda x: x.view(B, x.size(1), h, -1).transpose(1, 2).flatten(0, 1)
            q, k, v = fold(self.q_proj(query)), fold(self.k_proj(key)), fold(self.v_proj(value))
            scores = torch.bmm(q, k.transpose(1, 2)) / q.size(-1) ** 0.5
            if attn_mask is not None:
                scores.masked_fill_(attn_mask, float("-inf"))
            if key_padding_mask is not None:
                scores.masked_fill_(key_padding_mask.repeat_interleave(h, 0)[:, None], -1e9)
            weights = scores.softmax(2)
            heads = torch.bmm(weights, v).unflatten(0, (B, h))
            return self.out_proj(merge_heads(heads)), weights.unflatten(0, (B, h))
        """,
        "a loop over the batch": """
            outputs, all_weights = [], []
            for b in range(len(query)):
                q, k, v = (
                    F.linear(x[b], layer.weight, layer.bias).view(x.size(1), self.num_heads, -1)
                    for x, layer in [(query, self.q_proj), (key, self.k_proj), (value, self.v_proj)]
                )
                scores = torch.einsum("qhd,khd->hqk", q, k) / math.sqrt(q.size(-1))
                if key_padding_mask is not None:
                    scores[:, :, key_padding_mask[b]] = -torch.inf
                if attn_mask is not None:
                    scores[:, attn_mask] = -torch.inf
                all_weights.append(scores.softmax(-1))
                outputs.append(torch.einsum("hqk,khd->qhd", all_weights[-1], v).flatten(1))
            return self.out_proj(torch.stack(outputs)), torch.stack(all_weights)
        """,
    },
    harmless_mutants={
        "mask = padding if attn_mask is None else padding | mask": "mask is still attn_mask",
        "mask = padding if mask is None else padding | attn_mask": "mask is still attn_mask",
    },
)
