from attngrade.exercise import Case, Draw, Exercise, Mistake, Output, counted

FIRST = "decodes with no cache yet"
CONTINUES = "continues from a cache"
PADDED = "hides the memory's padding"
LAYERS = "keeps a cache for each layer"
VOCABULARY = 9  # as in probes.py


def case(draw: Draw, topic: str, sizes: tuple[int, ...], past: int, new: int, layers: int) -> Case:
    batch, heads, size, cells = sizes
    cache = [[draw.normal(batch, heads, past, size) for _ in range(2)] for _ in range(layers)]
    inputs = {
        "tokens": draw.integers(VOCABULARY, batch, new),
        "memory": draw.normal(batch, cells, heads * size),
        "memory_padding": draw.mask(batch, cells) & (topic == PADDED),
        "cache": cache if past else None,
    }
    label = f"{counted(new, 'new token')} after {past or 'none'}, in {counted(layers, 'layer')}"
    setup = {"dim": heads * size, "num_heads": heads, "num_layers": layers}
    return Case(topic, label, inputs, setup=setup)


def visible(draw: Draw) -> list[Case]:
    sizes = (2, 3, 4, 7)
    return [
        case(draw, FIRST, sizes, past=0, new=5, layers=1),
        case(draw, CONTINUES, sizes, past=5, new=2, layers=1),
        case(draw, PADDED, sizes, past=1, new=1, layers=1),
        case(draw, LAYERS, sizes, past=6, new=1, layers=2),
        case(draw, LAYERS, sizes, past=0, new=1, layers=3),
    ]


def hidden(draw: Draw) -> list[Case]:
    sizes = (4, 2, 6, 9)
    return [
        case(draw, FIRST, sizes, past=0, new=3, layers=1),
        case(draw, CONTINUES, sizes, past=70, new=1, layers=1),
        case(draw, PADDED, sizes, past=0, new=5, layers=1),
        case(draw, LAYERS, sizes, past=1, new=5, layers=3),
    ]


OFFSET = "cache[0][0].shape[2]"
PADDING = "key_padding_mask=memory_padding"

EXERCISE = Exercise(
    points=4,
    outputs=[
        Output("logits", ("line", "new position", "token")),
        Output("cache", ("layer", "keys or values", "line", "head", "token", "channel")),
    ],
    needs=["cached_attention"],
    visible=visible,
    hidden=hidden,
    mistakes=[
        Mistake(
            "no offset",
            {"offset + ": ""},
            "Your positions start again from 0 at each call, so every new token takes itself for "
            "the first of its text. How many came before it?",
        ),
        Mistake(
            "offset from the number of layers",
            {OFFSET: "len(cache)"},
            "Your positions start at `len(cache)`, which is the number of layers. The number of "
            "past tokens is in the shape of a cached tensor.",
        ),
        Mistake(
            "offset from the heads",
            {OFFSET: "cache[0][0].shape[1]"},
            "Your positions start at the number of heads. Which axis of (B, h, Lp, d) counts the "
            "past tokens?",
        ),
        Mistake(
            "offset from the head size",
            {OFFSET: "cache[0][0].shape[-1]"},
            "Your positions start at the size of a head. Which axis of (B, h, Lp, d) counts the "
            "past tokens?",
        ),
        Mistake(
            "offset one too large",
            {OFFSET: f"{OFFSET} + 1"},
            "Your positions skip one. Lp past tokens have taken the positions 0 to Lp - 1.",
        ),
        Mistake(
            "offset one too small",
            {OFFSET: f"{OFFSET} - 1"},
            "Your first new token has the same position as the last cached one.",
        ),
        Mistake(
            "one position for all",
            {"arange(tokens.shape[1]": "arange(1"},
            "All your new tokens share one position. There can be several, and they count on.",
        ),
        Mistake(
            "no positions",
            {" + sinusoidal_encoding(places, reader.dim)": ""},
            "Your tokens get no positions. The cache does not supply them.",
        ),
        Mistake(
            "cache not used",
            {"x, past)": "x, None)"},
            "The cache never reaches the self-attention, so the new tokens see only each other.",
        ),
        Mistake(
            "first layer's cache for all",
            {"cache[i]": "cache[0]"},
            "Every layer reads the first layer's keys and values. Each has a pair of its own.",
        ),
        Mistake(
            "pair handed to the next layer",
            {"None if cache is None else cache[i]": "grown[-1] if grown else cache and cache[0]"},
            "You hand the pair that one layer returns to the next layer. It is for the same "
            "layer, at the next call.",
        ),
        Mistake(
            "a cache assumed",
            {"None if cache is None else cache[i]": "cache[i]"},
            "It fails at the first call, when `cache` is None and no layer has a past.",
        ),
        Mistake(
            "first layer only",
            {"reader.layers": "reader.layers[:1]"},
            "You run the first layer only. This reader has several.",
        ),
        Mistake(
            "layer's forward called too",
            {
                "x = layer.norm1(x + recalled)": (
                    "x, _ = layer(layer.norm1(x + recalled), memory, "
                    "memory_key_padding_mask=memory_padding)\n    continue"
                )
            },
            "After the cached self-attention you call the whole layer, which attends to the "
            "tokens a second time. Take its other two steps yourself.",
        ),
        Mistake(
            "no residual around self-attention",
            {"x + recalled": "recalled"},
            "The self-attention's output replaces its input. Add the two, as the layer does.",
        ),
        Mistake(
            "first norm dropped",
            {"layer.norm1(x + recalled)": "x + recalled"},
            "The sum after self-attention is never normalised. Each of the three steps has a norm.",
        ),
        Mistake(
            "queries from the layer's input",
            {"x = layer.norm1(": "given, x = x, layer.norm1(", "(x, memory,": "(given, memory,"},
            "Your cross-attention takes its queries from the layer's input, so they know nothing "
            "of what self-attention found.",
        ),
        Mistake(
            "second residual from the layer's input",
            {"x = layer.norm1(": "given, x = x, layer.norm1(", "x + seen": "given + seen"},
            "You add the cross-attention's result to the layer's input, and lose the first step. "
            "Each step adds to its own input.",
        ),
        Mistake(
            "memory padding ignored",
            {f", {PADDING}": ""},
            "`memory_padding` has no effect, so tokens attend to the image's padding.",
        ),
        Mistake(
            "the layer's name for the mask",
            {PADDING: f"memory_{PADDING}"},
            "`memory_key_padding_mask` is the layer's name for that mask. You now call the "
            "attention itself, which has a shorter one.",
        ),
        Mistake(
            "padding as the attention mask",
            {PADDING: "attn_mask=memory_padding"},
            "`attn_mask` has a row for each query, and `memory_padding` has one for each page. "
            "The attention has another argument for padded keys.",
        ),
        Mistake(
            "one norm used twice",
            {"norm2": "norm1"},
            "You use `norm1` after the cross-attention too. Each of the three steps has its own.",
        ),
        Mistake(
            "no ReLU",
            {"F.relu": ""},
            "Your feed-forward has nothing between its two linear layers.",
        ),
        Mistake(
            "no feed-forward",
            {"x = layer.norm3(x + layer.linear2(F.relu(layer.linear1(x))))": "pass"},
            "Your layers stop after the cross-attention. There is a third step.",
        ),
        Mistake(
            "last position only",
            {"reader.predict(x)": "reader.predict(x[:, -1:])"},
            "You return the last position's logits only. Return those of every new token.",
        ),
        Mistake(
            "old cache returned",
            {"predict(x), grown": "predict(x), cache or grown"},
            "Your logits are right, but you return the old cache, so it never grows.",
        ),
        Mistake(
            "last layer's pair only",
            {"predict(x), grown": "predict(x), [pair]"},
            "Your logits are right, but the cache that you return has the last layer's pair only. "
            "Collect one for each layer, inside the loop.",
        ),
        Mistake(
            "pairs taken apart",
            {"append": "extend"},
            "Your logits are right, but your cache is a flat list of keys and values. It should "
            "hold one pair for each layer.",
        ),
        Mistake(
            "gradients turned off",
            {
                "predict(x)": "predict(x).detach()",
                ", grown": ", [(k.detach(), v.detach()) for k, v in grown]",
            },
            "You turn the gradients off, as `@torch.no_grad()` would. Leave that to the caller.",
        ),
        Mistake(
            "cache overwritten",
            {
                "grown = []": "grown = cache or [None] * len(reader.layers)",
                "grown.append(pair)": "grown[i] = pair",
            },
            "You write the new pairs into the caller's own list. Return a new one, so that a "
            "search can continue from the old cache in several ways.",
        ),
    ],
    right_answers={
        "a list of Nones, and a slice of all positions": """
            pasts = list(cache) if cache else [None for _ in reader.layers]
            total = tokens.size(1) + (pasts[-1][1].size(-2) if cache else 0)
            table = sinusoidal_encoding(torch.arange(total), memory.size(-1)).to(memory)
            h = reader.embedding(tokens) + table[None, -tokens.size(1) :]
            for n in range(len(pasts)):
                layer = reader.layers[n]
                out, pasts[n] = cached_attention(attn=layer.self_attn, x=h, past=pasts[n])
                h = layer.norm1(out + h)
                h = layer.norm2(layer.cross_attn(h, memory, memory, memory_padding, False)[0] + h)
                h = layer.norm3(layer.linear2(layer.linear1(h).relu()) + h)
            return reader.predict(h), pasts
        """,
        "one token at a time, by recursion": """
            if tokens.shape[1] > 1:
                head, cache = cached_decode(reader, tokens[:, :-1], memory, memory_padding, cache)
                tail, cache = cached_decode(reader, tokens[:, -1:], memory, memory_padding, cache)
                return torch.cat([head, tail], dim=1), cache
            at = torch.full_like(tokens, cache[0][0].shape[-2] if cache else 0)
            x, pairs = reader.embedding(tokens) + sinusoidal_encoding(at, reader.dim), []
            for layer, past in zip(reader.layers, cache or [None] * len(reader.layers)):
                y, (keys, values) = cached_attention(layer.self_attn, x, past)
                pairs += [(keys, values)]
                x = layer.norm1(x + y)
                y, _ = layer.cross_attn(x, memory, memory, key_padding_mask=memory_padding)
                x = layer.norm2(x + y)
                x = layer.norm3(x + nn.Sequential(layer.linear1, nn.ReLU(), layer.linear2)(x))
            return reader.predict(x), pairs
        """,
    },
    harmless_mutants={
        "offset = 0 if cache is None else cache[-1][0].shape[2]": "all layers have the same past",
        "offset = 0 if cache is None else cache[0][-1].shape[2]": "one value for each key",
        "offset = 0 if cache is None else cache[0][1].shape[2]": "one value for each key",
        "x = layer.norm3(x + layer.linear2(F.relu_(layer.linear1(x))))": "that is a temporary",
    },
)
