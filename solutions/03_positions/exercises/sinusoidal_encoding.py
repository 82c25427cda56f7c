import torch
from torch import Tensor

from attngrade.exercise import Case, Draw, Exercise, Mistake, Output

COUNTING = "encodes positions 0, 1, 2 and so on"
ANY_VALUE = "encodes the positions given, in any order and up to 1,000"
ANY_SHAPE = "takes positions of any shape"


def case(topic: str, label: str, positions: Tensor, dim: int) -> Case:
    return Case(topic, f"{label}, with dim {dim}", {"positions": positions, "dim": dim})


def cases(draw: Draw, length: int, dim: int) -> list[Case]:
    return [
        case(COUNTING, f"positions 0 to {length - 1}", torch.arange(length), dim),
        case(COUNTING, f"positions 0 to {2 * length}", torch.arange(2 * length + 1), dim + 4),
        case(COUNTING, "a single clock", torch.arange(length * dim), 2),
        case(ANY_VALUE, "positions that start at 7", 7 + torch.arange(length), dim + 2),
        case(ANY_VALUE, "positions in no order", draw.integers(1001, length + 2), dim + 2),
        case(ANY_VALUE, "the single position 1,000", torch.tensor([1000]), 8 * dim),
        case(ANY_SHAPE, "a batch of sequences", draw.integers(30, 2, length), dim),
        case(ANY_SHAPE, "three axes", draw.integers(30, 2, 1, length + 1), dim),
        case(ANY_SHAPE, "no axes at all", torch.tensor(length), 8 * dim),
    ]


INTERLEAVED = "torch.stack([angles.sin(), angles.cos()], dim=-1).flatten(-2)"

EXERCISE = Exercise(
    points=3,
    outputs=[Output("encoding", ("position", "channel"))],
    visible=lambda draw: cases(draw, length=4, dim=6),
    hidden=lambda draw: cases(draw, length=11, dim=16),
    mistakes=[
        Mistake(
            "halves for interleaving",
            {INTERLEAVED: "torch.cat([angles.sin(), angles.cos()], dim=-1)"},
            "You have all the sines first, and then all the cosines. They should alternate, so "
            "that each clock fills two neighbouring channels.",
        ),
        Mistake(
            "cosine first",
            {"angles.sin(), angles.cos()": "angles.cos(), angles.sin()"},
            "Your even channels hold the cosines, and your odd ones the sines. "
            "Position 0 should read 0, 1, 0, 1.",
        ),
        Mistake(
            "exponent halved",
            {"-2 * k": "-k"},
            "Your speeds match the exponent -k/dim, so they fall too slowly. "
            "The last clock's exponent should be close to -1.",
        ),
        Mistake(
            "exponent doubled",
            {"-2 * k": "-4 * k"},
            "Your speeds match the exponent -4k/dim. If your index already counts 0, 2, 4, "
            "then it is 2k, and needs no doubling.",
        ),
        Mistake(
            "exponent's sign",
            # In float64, as these angles are so large that a CPU's last bit would show.
            {"-2 * k": "2 * k.cpu().double()", "* speeds": "* speeds.float().to(k.device)"},
            "Your clocks get faster along the channels, and they should get slower. "
            "Look at the exponent's sign, and at whether you multiply or divide.",
        ),
        Mistake(
            "integer division",
            {"(-2 * k / dim)": "(-(2 * k // dim)).float()"},
            "All your clocks turn at the same speed. Does an integer division round the exponent "
            "to 0?",
        ),
        Mistake(
            "base 1,000",
            {"10000": "1000"},
            "Your speeds match a base of 1,000. Count the zeros in the formula.",
        ),
        Mistake(
            "cosine has its own speed",
            {"angles.cos()": "(angles * 10000 ** (-1 / dim)).cos()"},
            "Your sines are right, but each cosine turns a little slower. Channels 2k and 2k+1 "
            "are one clock, and share the speed w_k.",
        ),
        Mistake(
            "positions counted, not read",
            {
                "angles = positions": "counted = torch.arange(positions.numel()).to(k.device)\n"
                "angles = counted.view(positions.shape)"
            },
            "You encode 0, 1, 2 and so on, whatever `positions` holds. Use its values, "
            "and not only its length.",
        ),
        Mistake(
            "one axis assumed",
            {"positions[..., None]": "positions[:, None]"},
            "It works for one axis of positions, and fails for other shapes. "
            "The new axis for the clocks must go last, however many there are.",
        ),
    ],
    right_answers={
        "exp and log, with slices": """
            steps = torch.arange(0, dim, 2, dtype=torch.float32, device=positions.device)
            angles = positions.unsqueeze(-1).float() * torch.exp(steps * -math.log(1e4) / dim)
            encoding = torch.zeros(*positions.shape, dim, device=positions.device)
            encoding[..., 0::2] = torch.sin(angles)
            encoding[..., 1::2] = torch.cos(angles)
            return encoding
        """,
        "a loop over channels, dividing": """
            waves = [torch.sin, torch.cos]
            channels = [waves[c % 2](positions / 10000 ** (c // 2 * 2 / dim)) for c in range(dim)]
            return torch.stack(channels, -1)
        """,
        "Python's math, in double precision": """
            rows = [
                [math.sin(p / 1e4 ** ((c - c % 2) / dim) + c % 2 * math.pi / 2) for c in range(dim)]
                for p in positions.flatten().tolist()
            ]
            return torch.tensor(rows).reshape(*positions.shape, dim).to(positions.device)
        """,
    },
    harmless_mutants={
        "k = torch.arange(dim / 2, device=positions.device)": "dim is even",
        "return torch.stack([angles.sin(), angles.cos_()], dim=-1).flatten(-2)": (
            "the angles are not used again"
        ),
    },
)
