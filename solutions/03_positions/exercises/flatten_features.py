from attngrade.exercise import Case, Draw, Exercise, Mistake, Output, counted


def cases(draw: Draw, *shapes: tuple[int, int, int, int]) -> list[Case]:
    return [
        Case(
            "adds each cell's position, and flattens row by row",
            f"a grid of {counted(height, 'row')} and {counted(width, 'column')}",
            {
                "features": draw.normal(batch, channels, height, width),
                "mask": draw.mask(batch, height * width).reshape(batch, height, width),
            },
        )
        for batch, channels, height, width in shapes
    ]


POSITIONS = "encoding_2d(height, width, channels, features.device)"
NUMBERED = "sinusoidal_encoding(torch.arange(height * width, device=features.device), channels)"

EXERCISE = Exercise(
    points=2,
    outputs=[Output("sequence", ("line", "cell", "channel")), Output("mask", ("line", "cell"))],
    needs=["encoding_2d"],
    visible=lambda draw: cases(
        draw, (1, 4, 2, 3), (2, 8, 3, 5), (3, 8, 1, 4), (2, 12, 4, 1), (3, 16, 1, 1)
    ),
    hidden=lambda draw: cases(draw, (3, 16, 2, 10), (5, 12, 7, 4), (2, 4, 1, 1), (1, 8, 6, 6)),
    mistakes=[
        Mistake(
            "no positions",
            {f" + {POSITIONS}": ""},
            "You flatten correctly, but the positions are never added.",
        ),
        Mistake(
            "1D positions",
            {POSITIONS: f"{NUMBERED}.view(height, width, channels)"},
            "You add 1D positions that number the flattened cells, and those change with the "
            "batch's padding. Use the encoding of each cell's row and column.",
        ),
        Mistake(
            "channels moved by a reshape",
            {"features.permute(0, 2, 3, 1)": "features.reshape(-1, height, width, channels)"},
            "You reach the right shape with a reshape, which keeps the numbers in their order. "
            "Each vector then holds neighbouring cells of one channel. The axis must really move.",
        ),
        Mistake(
            "positions moved by a reshape",
            {POSITIONS: f"{POSITIONS}.reshape(channels, height, width).permute(1, 2, 0)"},
            "Your features are in the right places, but the encoding was reshaped to (C, H, W), "
            "which scrambles it. Its channel axis must really move.",
        ),
        Mistake(
            "column by column",
            {"grid.flatten(1, 2)": "grid.transpose(1, 2).flatten(1, 2)"},
            "Your sequence runs down each column in turn. Go row by row.",
        ),
        Mistake(
            "channels left first",
            {"grid.flatten(1, 2)": "grid.flatten(1, 2).transpose(1, 2)"},
            "Your sequence is (B, C, H * W). Attention expects the channels last.",
        ),
        Mistake(
            "mask column by column",
            {"mask.flatten(1)": "mask.transpose(1, 2).flatten(1)"},
            "Your features go row by row, but your mask goes column by column, so it blocks the "
            "wrong cells.",
        ),
        Mistake(
            "mask not flattened",
            {"mask.flatten(1)": "mask"},
            "Your sequence is right, but the mask is still a grid. It needs one entry for each "
            "cell.",
        ),
        Mistake(
            "features overwritten",
            {"grid = grid + ": "grid += "},
            "You add the positions into the caller's features. A permuted or flattened tensor is "
            "often a view of the same memory, so `+=` reaches the original.",
        ),
    ],
    right_answers={
        "flattened first": """
            B, C, H, W = features.shape
            positions = encoding_2d(H, W, C).to(features).view(H * W, C)
            return features.view(B, C, -1).transpose(1, 2) + positions, mask.view(B, H * W)
        """,
        "added with the channels first": """
            positions = encoding_2d(*features.shape[2:], features.size(1), device=features.device)
            placed = features + positions.movedim(-1, 0)
            return placed.flatten(2).mT, mask.reshape(len(mask), -1)
        """,
    },
)
