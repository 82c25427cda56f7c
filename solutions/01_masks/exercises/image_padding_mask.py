import torch

from attngrade.exercise import Case, Draw, Exercise, Mistake, Output

EXACT = "blocks the padding when the factor divides each width"
PARTIAL = "keeps a column that is partly real"
FACTORS = "works for any factor and grid"


def case(
    draw: Draw, topic: str, grid: tuple[int, int, int], widths: list[int], factor: int
) -> Case:
    features = draw.normal(len(widths), *grid)
    inputs = {"features": features, "widths": torch.tensor(widths), "factor": factor}
    return Case(topic, f"widths {widths} with a factor of {factor}", inputs)


def visible(draw: Draw) -> list[Case]:
    return [
        case(draw, EXACT, (1, 3, 4), [32, 64], 16),
        case(draw, EXACT, (4, 2, 6), [96, 16, 48], 16),
        case(draw, PARTIAL, (1, 3, 5), [33, 72], 16),
        case(draw, PARTIAL, (5, 2, 4), [1, 47, 20], 16),
        case(draw, FACTORS, (4, 2, 6), [15, 3, 9], 3),
        case(draw, FACTORS, (3, 1, 7), [7, 2], 1),
        case(draw, FACTORS, (3, 4, 5), [10], 2),
    ]


def hidden(draw: Draw) -> list[Case]:
    return [
        case(draw, EXACT, (6, 2, 10), (16 + 16 * draw.integers(8, 5)).tolist(), 16),
        case(draw, PARTIAL, (3, 4, 9), (1 + 16 * draw.integers(8, 6)).tolist(), 16),
        case(draw, PARTIAL, (2, 5, 8), [15, 127, 88], 16),
        case(draw, FACTORS, (2, 3, 11), [7, 77, 35, 14], 7),
        case(draw, FACTORS, (1, 1, 1), [32], 32),
        case(draw, FACTORS, (5, 3, 12), [12, 1, 6, 11], 1),
    ]


ROUNDED_UP = "(widths + factor - 1) // factor"

EXERCISE = Exercise(
    points=2,
    outputs=[Output("mask", ("line", "row", "column"))],
    needs=["padding_mask"],
    visible=visible,
    hidden=hidden,
    mistakes=[
        Mistake(
            "rounded down",
            {ROUNDED_UP: "widths // factor"},
            "You round the number of real columns down, so a column that is partly real is "
            "blocked, and the end of the last digit is lost.",
        ),
        Mistake(
            "always one more",
            {ROUNDED_UP: "widths // factor + 1"},
            "When the factor divides a width exactly, you keep one column too many. "
            "32 pixels with a factor of 16 are 2 columns, and 33 are 3.",
        ),
        Mistake(
            "rounded to nearest",
            {ROUNDED_UP: "(widths / factor).round().long()"},
            "You round to the nearest column. One real pixel is enough to make a column real.",
        ),
        Mistake(
            "widths left in pixels",
            {ROUNDED_UP: "widths"},
            "You compare columns of features with widths in pixels. Convert one into the other.",
        ),
        Mistake(
            "factor fixed at 16",
            {ROUNDED_UP: "(widths + 15) // 16"},
            "Your mask is the one for a factor of 16, whatever `factor` is.",
        ),
        Mistake(
            "inverted",
            {"return padding_mask": "return ~padding_mask"},
            "Your mask is True on the real columns. True means blocked.",
        ),
        Mistake(
            "one row only",
            {".repeat(1, height, 1)": ""},
            "Your mask has one row for each line. Lab 03 flattens it together with the features, "
            "so it needs all H rows.",
        ),
        Mistake(
            "rows masked",
            {"width)[:, None, :].repeat(1, height, 1)": "height)[:, :, None].repeat(1, 1, width)"},
            "Your mask blocks rows at the bottom. The padding is columns on the right.",
        ),
    ],
    right_answers={
        "each column's first pixel": """
            B, C, H, W = features.shape
            first_pixel = torch.arange(W, device=features.device) * factor
            return (first_pixel.view(1, 1, W) >= widths.view(B, 1, 1)).expand(B, H, W)
        """,
        "a loop with math.ceil": """
            mask = torch.ones_like(features[:, 0], dtype=torch.bool)
            for i, width in enumerate(widths):
                mask[i, :, : math.ceil(width / factor)] = False
            return mask
        """,
    },
)
