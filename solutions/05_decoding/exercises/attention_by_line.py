from attngrade.exercise import Case, Draw, Exercise, Mistake, Output, counted

ROWS = "adds up each row of the grid"
LINES = "puts neighbouring rows together"


def case(draw: Draw, batch: int, steps: int, lines: int, rows: int, width: int) -> Case:
    inputs = {
        "weights": (2 * draw.normal(batch, steps, lines * rows * width)).softmax(dim=-1),
        "grid_height": lines * rows,
        "rows_per_line": rows,
    }
    label = f"{counted(lines, 'line')} of {counted(rows, 'row')}, in a grid {width} wide"
    # Dividing the shares by their sum, which is 1, changes the gradients only.
    return Case(ROWS if rows == 1 else LINES, label, inputs, gradients=False)


def visible(draw: Draw) -> list[Case]:
    return [
        case(draw, batch=1, steps=4, lines=2, rows=1, width=3),
        case(draw, batch=2, steps=4, lines=3, rows=2, width=5),
        case(draw, batch=4, steps=1, lines=2, rows=3, width=5),
    ]


def hidden(draw: Draw) -> list[Case]:
    return [
        case(draw, batch=3, steps=7, lines=5, rows=1, width=9),
        case(draw, batch=2, steps=9, lines=4, rows=3, width=7),
        case(draw, batch=1, steps=1, lines=1, rows=2, width=6),
        case(draw, batch=5, steps=3, lines=6, rows=4, width=1),
    ]


SUM = "(num_lines, -1)).sum(dim=-1)"

EXERCISE = Exercise(
    points=2,
    outputs=[Output("shares", ("page", "step", "line"))],
    visible=visible,
    hidden=hidden,
    mistakes=[
        Mistake(
            "axes the wrong way round",
            {SUM: "(-1, num_lines)).sum(dim=-2)"},
            "You deal the cells out to the lines in turn, like cards. The grid was flattened row "
            "by row, so each line's cells come in one run.",
        ),
        Mistake(
            "rows dealt in turn",
            {SUM: "(rows_per_line, num_lines, -1)).sum(dim=(-3, -1))"},
            "Your rows are right, but you put rows together that lie far apart. A line of text "
            "covers neighbouring rows.",
        ),
        Mistake(
            "a share for each row",
            {" // rows_per_line": ""},
            "You return a share for each row of the grid. A line of text can cover several.",
        ),
        Mistake(
            "first row of each line",
            {SUM: "(grid_height, -1)).sum(dim=-1)[..., ::rows_per_line]"},
            "You take only the first row of each line, and lose the weight on its other rows.",
        ),
        Mistake(
            "summed over the lines",
            {"dim=-1": "dim=-2"},
            "You add the lines up, and keep the cells within a line. It is the other way round.",
        ),
        Mistake(
            "a mean",
            {"sum(": "mean("},
            "You average each line's weights, so a step's shares no longer add up to 1.",
        ),
        Mistake(
            "the largest weight",
            {"sum(": "amax("},
            "You take each line's largest weight. Its share is all of its weights together.",
        ),
        Mistake(
            "two rows assumed",
            {"// rows_per_line": "// 2"},
            "You always put two rows together. Use the `rows_per_line` that you are given.",
        ),
        Mistake(
            "a second softmax",
            {"sum(dim=-1)": "sum(dim=-1).softmax(dim=-1)"},
            "You apply a softmax to the shares, which flattens them. They add up to 1 already.",
        ),
    ],
    right_answers={
        "the grid first, then the lines": """
            B, L, cells = weights.shape
            rows = weights.reshape(B, L, grid_height, cells // grid_height).sum(3)
            return rows.view(B, L, -1, rows_per_line).sum(3)
        """,
        "a loop over the lines": """
            run = weights.size(2) // grid_height * rows_per_line
            return torch.stack([part.sum(2) for part in weights.split(run, dim=2)], dim=2)
        """,
    },
)
