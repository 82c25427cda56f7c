import torch
from torch import Tensor

from attngrade.exercise import Case, Draw, Exercise, Mistake, Output

COUNTING = "turns each pair at positions 0, 1, 2 and so on"
ANY_VALUE = "uses the positions given"
LEADING = "takes any number of leading axes"


def cases(draw: Draw, batch: int, heads: int, length: int, d: int) -> list[Case]:
    def case(topic: str, label: str, positions: Tensor, *leading: int, scale: float = 1) -> Case:
        x = scale * draw.normal(*leading, len(positions), d)
        return Case(topic, label, {"x": x, "positions": positions})

    counted = torch.arange(length)
    return [
        case(COUNTING, f"positions 0 to {length - 1}", counted),
        case(COUNTING, "tiny vectors", torch.arange(length + 3), scale=1e-4),
        case(COUNTING, "large vectors", torch.arange(length + 4), scale=1e3),
        case(ANY_VALUE, "positions that start at 5", counted + 5),
        case(ANY_VALUE, "positions in no order", draw.integers(1001, length + 1)),
        case(ANY_VALUE, "one token, at position 1,000", torch.tensor([1000]), 3 * batch),
        case(LEADING, f"a batch of {batch}", counted, batch),
        case(LEADING, f"a batch of {batch} with {heads} heads", counted, batch, heads),
        case(LEADING, "as many lines as positions", counted, length),
        case(LEADING, "as many lines as positions, with heads", counted, length, heads),
    ]


PAIRS = "x[..., 0::2], x[..., 1::2]"
TURNED = "[even * cos - odd * sin, even * sin + odd * cos]"
INTERLEAVED = "torch.stack(turned, dim=-1).flatten(-2)"

EXERCISE = Exercise(
    points=3,
    outputs=[Output("turned", ("position", "channel"))],
    needs=["sinusoidal_encoding"],
    visible=lambda draw: cases(draw, batch=2, heads=5, length=4, d=6),
    hidden=lambda draw: cases(draw, batch=3, heads=2, length=7, d=16),
    mistakes=[
        Mistake(
            "clockwise",
            {TURNED: "[even * cos + odd * sin, odd * cos - even * sin]"},
            "You turn each pair clockwise. A quarter turn should take (1, 0) to (0, 1). "
            "Which sine has the minus sign?",
        ),
        Mistake(
            "no minus sign",
            {"cos - odd": "cos + odd"},
            "Both of your sines are added, which stretches the pair and does not turn it. "
            "One of them needs a minus sign.",
        ),
        Mistake(
            "sine and cosine swapped",
            {"sin, cos =": "cos, sin ="},
            "Your sines and cosines have changed places. Position 0 should leave a vector as it "
            "is. Which channels of the encoding hold the sines?",
        ),
        Mistake(
            "halves paired",
            {PAIRS: "x.chunk(2, dim=-1)", INTERLEAVED: "torch.cat(turned, dim=-1)"},
            "You pair channel k with channel k + d/2, as some libraries do. "
            "Here the pairs are neighbours: (0, 1), (2, 3) and so on.",
        ),
        Mistake(
            "not interleaved again",
            {INTERLEAVED: "torch.cat(turned, dim=-1)"},
            "Your pairs are turned correctly, but you return all the even channels and then all "
            "the odd ones. Put each back where it came from.",
        ),
        Mistake(
            "no offset",
            {"(positions, ": "(torch.arange(x.shape[-2], device=x.device), "},
            "You turn by positions 0, 1, 2 and so on, whatever `positions` holds. "
            "A token that comes alone would always be at 0.",
        ),
        Mistake(
            "indexed along the batch",
            {
                "even, odd =": "shape = (len(sin), *[1] * (x.dim() - 2), -1)\n"
                "sin, cos = sin.reshape(shape), cos.reshape(shape)\neven, odd ="
            },
            "Your angles change along the first axis of `x`, which is the batch. "
            "The positions are the second axis from the end.",
        ),
        Mistake(
            "speeds from the number of pairs",
            {"x.shape[-1])": "x.shape[-1] * 2)[:, : x.shape[-1]]"},
            "Your speeds match the exponent -k/d, so they fall too slowly. Pair k uses -2k/d.",
        ),
        Mistake(
            "new value reused",
            {"even * sin + odd": "(even * cos - odd * sin) * sin + odd"},
            "Your odd channels are computed from even channels that were already turned. "
            "Both new values come from the old pair.",
        ),
        Mistake(
            "added, not turned",
            {INTERLEAVED: "x + encoding"},
            "You add the sinusoidal encoding to `x`. Rotary positions add nothing: they turn each "
            "pair.",
        ),
    ],
    right_answers={
        "complex numbers": """
            d = x.size(-1)
            angles = torch.outer(positions.float(), 1e4 ** (-torch.arange(0, d, 2).to(x) / d))
            pairs = torch.view_as_complex(x.unflatten(-1, (-1, 2)).contiguous())
            turns = torch.polar(torch.ones_like(angles), angles)
            return torch.view_as_real(pairs * turns).flatten(-2)
        """,
        "a matrix for each pair": """
            sin, cos = sinusoidal_encoding(positions, x.size(-1)).unflatten(1, (-1, 2)).unbind(2)
            turns = torch.stack([cos, -sin, sin, cos], -1).unflatten(-1, (2, 2))
            return (turns @ x.unflatten(-1, (-1, 2, 1))).reshape(x.shape)
        """,
        "a loop over pairs": """
            out = torch.empty_like(x)
            for c in range(0, x.size(-1), 2):
                angle = positions * 10000 ** (-c / x.size(-1))
                out[..., c] = x[..., c] * angle.cos() - x[..., c + 1] * angle.sin()
                out[..., c + 1] = x[..., c] * angle.sin() + x[..., c + 1] * angle.cos()
            return out
        """,
    },
)
