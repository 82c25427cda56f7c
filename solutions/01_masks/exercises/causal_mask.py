from attngrade.exercise import Case, Draw, Exercise, Mistake, Output


def cases(*lengths: int) -> list[Case]:
    return [Case("blocks later positions only", f"length {n}", {"length": n}) for n in lengths]


def visible(draw: Draw) -> list[Case]:
    return cases(3, 4, 7)


def hidden(draw: Draw) -> list[Case]:
    return cases(1, 2, 9 + int(draw.integers(20, 1)), 130)


COMPARISON = "positions[None, :] > positions[:, None]"

EXERCISE = Exercise(
    points=1,
    outputs=[Output("mask", ("looks", "looked at"))],
    takes_device=True,
    visible=visible,
    hidden=hidden,
    mistakes=[
        Mistake(
            "diagonal blocked",
            {" > ": " >= "},
            "Your mask also stops each position from seeing itself. "
            "What would be left for position 0 to look at?",
        ),
        Mistake(
            "inverted",
            {" > ": " <= "},
            "Your mask is True where a position may look. True means blocked.",
        ),
        Mistake(
            "past blocked",
            {" > ": " < "},
            "Your mask blocks the past and leaves the future open. "
            "The row is the position that looks, and the column is what it looks at.",
        ),
        Mistake(
            "next token visible",
            {"positions[:, None]": "positions[:, None] + 1"},
            "Your mask lets each position see the next one, which is the very token that it must "
            "predict.",
        ),
        Mistake(
            "additive",
            {COMPARISON: f"torch.where({COMPARISON}, -math.inf, 0.0)"},
            "Your mask holds 0 and -inf, the kind that is added to scores. Ours hold True and "
            "False.",
        ),
        Mistake(
            "floats for booleans",
            {COMPARISON: f"({COMPARISON}).float()"},
            "Your mask holds the floats 0 and 1. torch would add those to the scores and block "
            "nothing, so a mask must be boolean.",
        ),
        Mistake(
            "device ignored",
            {", device=device": ""},
            "Your mask is on the CPU even when `device` names a GPU. Pass that argument on.",
        ),
    ],
    right_answers={
        "triu": """
            return torch.ones(length, length, dtype=torch.bool, device=device).triu(diagonal=1)
        """,
        "tril, negated and moved": """
            return (torch.tril(torch.ones(length, length)) == 0).to(device)
        """,
        "one padding mask for each row": """
            return padding_mask(torch.arange(1, length + 1, device=device), length)
        """,
    },
)
