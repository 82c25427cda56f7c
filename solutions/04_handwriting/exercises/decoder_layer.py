import torch
from torch import Tensor

from attngrade.exercise import Case, Draw, Exercise, Mistake, Output

PLAIN = "computes the three steps, with no masks"
TOKEN_MASKS = "applies the masks over the tokens"
MEMORY_MASKS = "applies the masks over the memory"
ALL_MASKS = "applies all four masks together"


def cases(draw: Draw, batch: int, tokens: int, cells: int, dim: int, heads: int) -> list[Case]:
    def case(
        topic: str,
        label: str,
        shape: tuple[int, int, int] = (batch, tokens, cells),
        scale: float = 1,
        **masks: Tensor,
    ) -> Case:
        inputs = {
            "tgt": scale * draw.normal(shape[0], shape[1], dim),
            "memory": scale * draw.normal(shape[0], shape[2], dim),
        }
        return Case(
            topic, label, inputs, masks, {"dim": dim, "num_heads": heads, "ff_dim": dim + 3}
        )

    def scattered(rows: int, keys: int) -> Tensor:
        """Key 0 stays open, so that each query keeps a key under two masks."""
        return torch.cat([torch.zeros(rows, 1).bool(), draw.mask(rows, keys - 1)], dim=1)

    causal = torch.ones(tokens, tokens).triu(1).bool()
    square = (batch, tokens, tokens)
    return [
        case(PLAIN, f"{tokens} tokens and {cells} cells of memory"),
        case(PLAIN, "as many tokens as cells, and large inputs", square, scale=3),
        case(PLAIN, "a single token, and tiny inputs", (2 * batch, 1, 2 * cells), scale=1e-3),
        case(TOKEN_MASKS, "a causal mask", tgt_mask=causal),
        case(TOKEN_MASKS, "a tgt_mask that is not causal", tgt_mask=draw.mask(tokens, tokens)),
        case(TOKEN_MASKS, "padded tokens", tgt_key_padding_mask=draw.mask(batch, tokens)),
        case(MEMORY_MASKS, "padded memory", memory_key_padding_mask=draw.mask(batch, cells)),
        case(MEMORY_MASKS, "a memory mask for each token", memory_mask=draw.mask(tokens, cells)),
        case(
            ALL_MASKS,
            "all four masks, with as many tokens as cells",
            square,
            tgt_mask=causal,
            memory_mask=scattered(tokens, tokens),
            tgt_key_padding_mask=torch.arange(tokens) >= tokens - 1 - torch.arange(batch)[:, None],
            memory_key_padding_mask=scattered(batch, tokens),
        ),
    ]


STEP_1 = "x = self.norm1(tgt + recalled)"
STEP_2 = "x = self.norm2(x + seen)"
SELF_MASKS = "attn_mask=tgt_mask, key_padding_mask=tgt_key_padding_mask"
CROSS_MASKS = "attn_mask=memory_mask, key_padding_mask=memory_key_padding_mask"

EXERCISE = Exercise(
    points=4,
    outputs=[
        Output("output", ("line", "token", "channel")),
        Output("weights", ("line", "token", "cell")),
    ],
    pictured="weights",
    visible=lambda draw: cases(draw, batch=2, tokens=4, cells=5, dim=6, heads=3),
    hidden=lambda draw: cases(draw, batch=3, tokens=7, cells=9, dim=20, heads=4),
    mistakes=[
        Mistake(
            "pre-norm",
            {
                "tgt, tgt, tgt": "*[self.norm1(tgt)] * 3",
                STEP_1: "x = tgt + recalled",
                "x, memory, memory": "self.norm2(x), memory, memory",
                STEP_2: "x = x + seen",
                "self.norm3(x + ": "(x + ",
                "self.linear1(x)": "self.linear1(self.norm3(x))",
            },
            "Your layer normalises each step's input, which is pre-norm. Many models do, but this "
            "one is post-norm: the norm comes after the sum.",
        ),
        Mistake(
            "norm before the sum",
            {
                STEP_1: "x = tgt + self.norm1(recalled)",
                STEP_2: "x = x + self.norm2(seen)",
                "self.norm3(x + ": "x + self.norm3(",
            },
            "You normalise each step's result and then add its input. Add first, and normalise "
            "the sum.",
        ),
        Mistake(
            "cross-attention first",
            {
                "recalled, _ = self.self_attn": "recalled, weights = self.cross_attn",
                f"tgt, tgt, tgt, {SELF_MASKS}": f"tgt, memory, memory, {CROSS_MASKS}",
                "seen, weights = self.cross_attn": "seen, _ = self.self_attn",
                f"x, memory, memory, {CROSS_MASKS}": f"x, x, x, {SELF_MASKS}",
            },
            "Your layer looks at the image first, and at the other tokens second. A token must "
            "know what came before it to know where to look.",
        ),
        Mistake(
            "no residuals",
            {"tgt + recalled": "recalled", "x + seen": "seen", "x + self.linear2": "self.linear2"},
            "Each of your steps replaces its input. It should be added to that input before the "
            "norm.",
        ),
        Mistake(
            "no residual around the feed-forward",
            {"x + self.linear2": "self.linear2"},
            "Both attentions are right, but the feed-forward's result is not added to its input.",
        ),
        Mistake(
            "second residual from tgt",
            {"x + seen": "tgt + seen"},
            "You add the cross-attention's result to the layer's original `tgt`, and lose step 1. "
            "Each step adds to its own input.",
        ),
        Mistake(
            "every residual from tgt",
            {"x + seen": "tgt + seen", "x + self.linear2": "tgt + self.linear2"},
            "All three of your sums start from the layer's original `tgt`. "
            "Each step adds to its own input, which is the result of the step before.",
        ),
        Mistake(
            "queries from tgt",
            {"x, memory, memory": "tgt, memory, memory"},
            "Your cross-attention takes its queries from the original `tgt`, so they know nothing "
            "of what self-attention found.",
        ),
        Mistake(
            "self_attn used twice",
            {"self.cross_attn": "self.self_attn"},
            "You look at the memory with `self_attn`. The two attentions have separate weights.",
        ),
        Mistake(
            "one norm for all",
            {"self.norm2": "self.norm1", "self.norm3": "self.norm1"},
            "You use `norm1` for all three steps. Each norm learns its own gain and bias.",
        ),
        Mistake(
            "last norm dropped",
            {"self.norm3(": "("},
            "Everything is right up to the last sum, which is never normalised.",
        ),
        Mistake(
            "no ReLU",
            {"F.relu": ""},
            "Your feed-forward has nothing between its two linear layers, so they act as one.",
        ),
        Mistake(
            "GELU",
            {"F.relu": "F.gelu"},
            "Your feed-forward uses GELU. This layer uses ReLU.",
        ),
        Mistake(
            "masks ignored",
            {SELF_MASKS: "", CROSS_MASKS: ""},
            "Everything but the masks is right. None of the four has any effect yet.",
        ),
        Mistake(
            "tgt_mask ignored",
            {"attn_mask=tgt_mask, ": ""},
            "`tgt_mask` has no effect, so tokens can see the future.",
        ),
        Mistake(
            "memory_mask ignored",
            {"attn_mask=memory_mask, ": ""},
            "`memory_mask` has no effect. It says which cells each token may not look at.",
        ),
        Mistake(
            "token padding ignored",
            {", key_padding_mask=tgt_key_padding_mask": ""},
            "`tgt_key_padding_mask` has no effect. Which attention has the tokens as its keys?",
        ),
        Mistake(
            "memory padding ignored",
            {", key_padding_mask=memory_key_padding_mask": ""},
            "`memory_key_padding_mask` has no effect, so tokens attend to the image's padding.",
        ),
        Mistake(
            "causal mask on the memory",
            {"attn_mask=memory_mask": "attn_mask=tgt_mask"},
            "Your cross-attention gets `tgt_mask`. Its keys are cells of the image, which have no "
            "future to hide, and it has a mask of its own.",
        ),
        Mistake(
            "token padding on the memory",
            {"=memory_key_padding_mask": "=tgt_key_padding_mask"},
            "Your cross-attention gets the tokens' padding mask. A padding mask describes the "
            "keys, and here those are the memory.",
        ),
        Mistake(
            "self-attention weights returned",
            {"recalled, _": "recalled, weights", "seen, weights": "seen, _"},
            "Your output is right, but you return the self-attention's weights. "
            "We want to see where the layer looks in the image.",
        ),
        Mistake(
            "weights detached",
            {"return x, weights": "return x, weights.detach()"},
            "You return the weights detached. torch's own keep their gradient, so that a loss can "
            "be put on them too.",
        ),
        Mistake(
            "pair not unpacked",
            {"recalled, _ =": "recalled ="},
            "`nn.MultiheadAttention` returns a pair, (output, weights), and you add the whole "
            "pair.",
        ),
    ],
    right_answers={
        "positional masks, and a loop": """
            x = tgt
            for attend, norm, padding, mask in [
                (self.self_attn, self.norm1, tgt_key_padding_mask, tgt_mask),
                (self.cross_attn, self.norm2, memory_key_padding_mask, memory_mask),
            ]:
                source = x if attend is self.self_attn else memory
                found, weights = attend(x, source, source, padding, True, mask)
                x = norm(found + x)
            return self.norm3(self.linear2(self.linear1(x).clamp(min=0)) + x), weights
        """,
        "fused self-attention, heads averaged by hand": """
            masks = dict(attn_mask=tgt_mask, key_padding_mask=tgt_key_padding_mask)
            tgt = self.norm1(self.self_attn(tgt, tgt, tgt, need_weights=False, **masks)[0] + tgt)
            found, per_head = self.cross_attn(
                query=tgt, key=memory, value=memory, average_attn_weights=False,
                attn_mask=memory_mask, key_padding_mask=memory_key_padding_mask,
            )
            tgt = self.norm2(tgt + found)
            network = nn.Sequential(self.linear1, nn.ReLU(), self.linear2)
            return self.norm3(tgt + network(tgt)), per_head.mean(1)
        """,
    },
    harmless_mutants={
        "x = self.norm3(x + self.linear2(F.relu_(self.linear1(x))))": "it overwrites a temporary",
    },
)
