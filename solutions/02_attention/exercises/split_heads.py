from attngrade.exercise import Case, Draw, Exercise, Mistake, Output, counted


def cases(draw: Draw, *shapes: tuple[int, int, int, int]) -> list[Case]:
    return [
        Case(
            "gives each head its own channels at every position",
            f"{counted(heads, 'head')} of size {size}",
            {"x": draw.normal(batch, length, heads * size), "num_heads": heads},
        )
        for batch, heads, length, size in shapes
    ]


GROUPED = "batch, length, num_heads, channels // num_heads"

EXERCISE = Exercise(
    points=1,
    outputs=[Output("heads", ("line", "head", "position", "channel"))],
    visible=lambda draw: cases(draw, (1, 2, 3, 4), (2, 3, 5, 4), (3, 1, 4, 5), (5, 4, 1, 3)),
    hidden=lambda draw: cases(draw, (3, 5, 7, 2), (2, 8, 6, 1), (1, 1, 1, 6), (4, 2, 9, 16)),
    mistakes=[
        Mistake(
            "no transpose",
            {f"{GROUPED}).transpose(1, 2)": "batch, num_heads, length, channels // num_heads)"},
            "You reshape straight to (B, h, L, d). The shape is right, but a reshape keeps the "
            "numbers in their order, so head 0 gets all of the first positions' channels. "
            "Which shape can you reach without reordering anything?",
        ),
        Mistake(
            "heads left behind positions",
            {".transpose(1, 2)": ""},
            "You have cut the channels correctly, and stopped at (B, L, h, d). "
            "The head axis must come before the positions.",
        ),
        Mistake(
            "channels dealt in turn",
            {
                GROUPED: "batch, length, channels // num_heads, num_heads",
                ".transpose(1, 2)": ".permute(0, 3, 1, 2)",
            },
            "Your heads take channels in turn, like cards: head 0 gets 0, h, 2h and so on. "
            "Each should get a run of neighbours. Which of h and d comes first when you cut C?",
        ),
        Mistake(
            "heads before the batch",
            {".transpose(1, 2)": ".permute(2, 0, 1, 3)"},
            "Your result is (h, B, L, d). The batch stays first.",
        ),
        Mistake(
            "last two axes swapped",
            {".transpose(1, 2)": ".transpose(2, 3)"},
            "Your result is (B, L, d, h): you swapped the wrong two axes. They count from 0.",
        ),
    ],
    right_answers={
        "chunk and stack": "return torch.stack(x.chunk(num_heads, dim=-1), dim=1)",
        "unflatten and permute": "return x.unflatten(2, (num_heads, -1)).permute(0, 2, 1, 3)",
        "a loop over heads": """
            d = x.size(2) // num_heads
            heads = x.new_empty(x.size(0), num_heads, x.size(1), d)
            for n in range(num_heads):
                heads[:, n] = x[:, :, list(range(n * d, n * d + d))]
            return heads
        """,
    },
    harmless_mutants={
        "return x.reshape(batch, length, num_heads, channels // num_heads).transpose(2, 1)": (
            "the same two axes"
        ),
        "return x.reshape(batch, length, num_heads, channels // num_heads).transpose_(1, 2)": (
            "it changes a new view, not x"
        ),
        "return x.view(batch, length, num_heads, channels // num_heads).transpose(1, 2)": (
            "cutting one axis in two never needs a copy"
        ),
    },
)
