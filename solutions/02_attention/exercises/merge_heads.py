from attngrade.exercise import Case, Draw, Exercise, Mistake, Output, counted


def cases(draw: Draw, *shapes: tuple[int, int, int, int]) -> list[Case]:
    return [
        Case(
            "sets the heads side by side at every position",
            f"{counted(shape[1], 'head')} of size {shape[3]}",
            {"x": draw.normal(*shape)},
        )
        for shape in shapes
    ]


EXERCISE = Exercise(
    points=1,
    outputs=[Output("merged", ("line", "position", "channel"))],
    visible=lambda draw: cases(draw, (1, 2, 3, 4), (2, 3, 5, 4), (3, 1, 4, 5), (5, 4, 1, 3)),
    hidden=lambda draw: cases(draw, (3, 5, 7, 2), (2, 8, 6, 1), (1, 1, 1, 6), (4, 2, 9, 16)),
    mistakes=[
        Mistake(
            "no transpose",
            {".transpose(1, 2)": ""},
            "You reshape straight to (B, L, C). The shape is right, but each position now holds "
            "pieces of other positions. Which two axes must be neighbours before they are joined?",
        ),
        Mistake(
            "channels interleaved",
            {".transpose(1, 2)": ".permute(0, 2, 3, 1)"},
            "Your channels alternate between the heads. All of head 0 should come first, then "
            "all of head 1.",
        ),
        Mistake(
            "heads not joined",
            {".reshape(batch, length, num_heads * size)": ""},
            "You have reached (B, L, h, d), which is the right order. Now join the last two axes.",
        ),
        Mistake(
            "heads averaged",
            {".reshape(batch, length, num_heads * size)": ".mean(dim=2)"},
            "You average the heads, which leaves only d channels. Set them side by side instead.",
        ),
        Mistake(
            "view after transpose",
            {".reshape(": ".view("},
            "`view` cannot join axes that a transpose has moved apart in memory. "
            "Use a method that may copy.",
        ),
    ],
    right_answers={
        "unbind and cat": "return torch.cat(x.unbind(dim=1), dim=-1)",
        "contiguous view": "return x.permute(0, 2, 1, 3).contiguous().view(len(x), x.size(2), -1)",
        "einsum": 'return torch.einsum("bhld->blhd", x).flatten(2)',
    },
    harmless_mutants={
        "return x.transpose(2, 1).reshape(batch, length, num_heads * size)": "the same two axes",
    },
)
