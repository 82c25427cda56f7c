import torch

from attngrade.exercise import Case, Draw, Exercise, Mistake, Output
from attnlab.tokens import END, PAD, START

ONE_LAYER = "decodes with one layer"
PADDED = "hides the memory's padding"
LAYERS = "runs through several layers"


def cases(draw: Draw, batch: int, length: int, cells: int, dim: int) -> list[Case]:
    def case(
        topic: str,
        label: str,
        layers: int,
        lines: int = batch,
        size: int = length,
        pad: bool = False,
    ) -> Case:
        tokens = draw.integers(10, lines, size)
        tokens[:, 0] = START
        if pad:
            tokens[0, -2:] = torch.tensor([END, PAD])
        inputs = {
            "tokens": tokens,
            "memory": draw.normal(lines, cells, dim),
            "memory_padding": draw.mask(lines, cells) & pad,
        }
        setup = {"dim": dim, "num_layers": layers}
        # A pad's own logits depend on whether pads are masked, and either way is right.
        return Case(topic, label, inputs, setup=setup, unspecified=tokens == PAD)

    return [
        case(ONE_LAYER, "no padding", 1),
        case(ONE_LAYER, "as many lines as tokens", 1, lines=length),
        case(ONE_LAYER, "the start token alone", 1, lines=2 * batch + 1, size=1),
        case(PADDED, "padded tokens and memory", 1, pad=True),
        case(PADDED, "as many tokens as cells, with padding", 1, size=cells, pad=True),
        case(LAYERS, "two layers", 2),
        case(LAYERS, "three layers, with padding", 3, pad=True),
    ]


POSITIONS = "sinusoidal_encoding(positions, reader.dim)"
PADDING = "memory_key_padding_mask=memory_padding"

EXERCISE = Exercise(
    points=4,
    outputs=[
        Output("logits", ("line", "position", "token")),
        Output("weights", ("line", "position", "cell")),
    ],
    pictured="weights",
    needs=["decoder_layer"],
    visible=lambda draw: cases(draw, batch=2, length=4, cells=5, dim=6),
    hidden=lambda draw: cases(draw, batch=3, length=8, cells=11, dim=16),
    mistakes=[
        Mistake(
            "no positions",
            {f" + {POSITIONS}": ""},
            "Your tokens get no positions, so the decoder cannot tell how far along the line it "
            "is.",
        ),
        Mistake(
            "token ids as positions",
            {"(positions, reader": "(tokens, reader"},
            "You encode each token's id as if it were its position. Positions count 0, 1, 2 "
            "along the line, whatever is written there.",
        ),
        Mistake(
            "positions along the batch",
            {"arange(length, device=tokens.device)": "arange(len(tokens)).to(tokens)[:, None]"},
            "Your positions count the lines of the batch, so all tokens of a line share one. "
            "Which axis of `tokens` is the length?",
        ),
        Mistake(
            "positions from 1",
            {"arange(length,": "arange(1, length + 1,"},
            "Your positions start at 1. The start token is at position 0.",
        ),
        Mistake(
            "embeddings scaled",
            {"embedding(tokens)": "embedding(tokens) * math.sqrt(reader.dim)"},
            "You multiply the embeddings by sqrt(dim), as the first transformer did. "
            "Ours start at the same size as the positions, and are not scaled.",
        ),
        Mistake(
            "no causal mask",
            {"tgt_mask=future, ": ""},
            "Your tokens can see later ones. In training the reader would copy its targets, and "
            "never learn to read.",
        ),
        Mistake(
            "causal mask transposed",
            {"tgt_mask=future": "tgt_mask=future.T"},
            "Your tokens see the future and not the past. Is the causal mask transposed?",
        ),
        Mistake(
            "memory padding ignored",
            {f", {PADDING}": ""},
            "`memory_padding` has no effect, so tokens attend to the image's padding.",
        ),
        Mistake(
            "memory padding inverted",
            {"=memory_padding": "=~memory_padding"},
            "Your tokens attend only to the memory's padding. `memory_padding` is already True "
            "where it blocks.",
        ),
        Mistake(
            "memory padding passed as memory_mask",
            {PADDING: "memory_mask=memory_padding"},
            "`memory_padding` arrives as the layer's `memory_mask`, which has a row for each "
            "token. Which of the layer's masks has a row for each line? Pass it by name.",
        ),
        Mistake(
            "first layer only",
            {"reader.layers": "reader.layers[:1]"},
            "You run the first layer only. A reader can have several.",
        ),
        Mistake(
            "layers not chained",
            {"x, weights = layer": "y, weights = layer", "predict(x)": "predict(y)"},
            "Each of your layers gets the embeddings, so only the last one counts. "
            "Each should get the output of the one before.",
        ),
        Mistake(
            "no prediction",
            {"reader.predict(x)": "x"},
            "You return the last layer's vectors. One more part of the reader turns them into "
            "logits.",
        ),
        Mistake(
            "probabilities for logits",
            {"reader.predict(x)": "reader.predict(x).softmax(dim=-1)"},
            "You return probabilities. The loss applies its own softmax, so return the raw logits.",
        ),
        Mistake(
            "last position only",
            {"reader.predict(x)": "reader.predict(x[:, -1])"},
            "You return the last position's logits only. Training needs those of every position.",
        ),
    ],
    right_answers={
        "pad tokens masked too": """
            B, L = tokens.shape
            positions = torch.arange(L).to(tokens.device).expand(B, L)
            x = reader.embedding(tokens)
            x += sinusoidal_encoding(positions, x.size(-1))
            for layer in reader.layers:
                future = causal_mask(L).to(x.device)
                x, weights = layer(x, memory, future, None, tokens == PAD, memory_padding)
            return reader.predict(x), weights
        """,
        "torch's additive mask": """
            L = tokens.size(1)
            future = nn.Transformer.generate_square_subsequent_mask(L, device=memory.device)
            places = sinusoidal_encoding(torch.arange(L), memory.size(2)).to(memory)
            results = [(reader.embedding.weight[tokens] + places[None], None)]
            for i in range(len(reader.layers)):
                results.append(
                    reader.layers[i](results[-1][0], memory, future < 0, None, None, memory_padding)
                )
            return reader.predict(results[-1][0]), results[-1][1]
        """,
    },
)
