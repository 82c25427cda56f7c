from attngrade.exercise import Case, Draw, Exercise, Mistake, Output, counted

GRID = "encodes each cell's row and column"
EDGES = "handles one row, one column, and the smallest dim"


def case(topic: str, height: int, width: int, dim: int) -> Case:
    label = f"{counted(height, 'row')} and {counted(width, 'column')}, with dim {dim}"
    return Case(topic, label, {"height": height, "width": width, "dim": dim})


def visible(draw: Draw) -> list[Case]:
    return [
        case(GRID, 2, 3, 8),
        case(GRID, 5, 4, 12),
        case(GRID, 3, 3, 16),
        case(EDGES, 1, 7, 8),
        case(EDGES, 6, 1, 12),
        case(EDGES, 3, 5, 4),
    ]


def hidden(draw: Draw) -> list[Case]:
    return [
        case(GRID, 2, 10, 64),
        case(GRID, 9 + int(draw.integers(5, 1)), 7, 20),
        case(EDGES, 1, 300, 24),
        case(EDGES, 1, 1, 8),
        case(EDGES, 8, 2, 4),
    ]


ROWS = "torch.arange(height, device=device), dim)[:, :half]"
COLUMNS = "torch.arange(width, device=device), dim)[:, :half]"
JOINED = "torch.cat([rows, columns], dim=-1)"


def both_tables(ending: str) -> dict[str, str]:
    return {table: table.replace("dim)[:, :half]", ending) for table in (ROWS, COLUMNS)}


EXERCISE = Exercise(
    points=3,
    outputs=[Output("encoding", ("row", "column", "channel"))],
    needs=["sinusoidal_encoding"],
    takes_device=True,
    visible=visible,
    hidden=hidden,
    mistakes=[
        Mistake(
            "speeds from half of dim",
            both_tables("half)"),
            "Your speeds match the exponent -2k/(dim/2). Each half has dim/2 channels, "
            "but its speeds come from the full `dim`.",
        ),
        Mistake(
            "slow clocks kept",
            both_tables("dim)[:, half:]"),
            "You keep the slower half of the clocks, which hardly move on a small grid. "
            "Keep those with k < dim/4.",
        ),
        Mistake(
            "sines only",
            both_tables("dim)[:, ::2]"),
            "You keep every second channel, which leaves only sines. "
            "Keep whole clocks, each a sine and a cosine.",
        ),
        Mistake(
            "slow clocks for the columns",
            {COLUMNS: COLUMNS.replace(":half", "half:")},
            "Your rows are right, but your columns use the slower clocks. "
            "In the second half of the channels, k starts again from 0.",
        ),
        Mistake(
            "columns first",
            {"[rows, columns]": "[columns, rows]"},
            "Your first half of the channels encodes the column. The row comes first.",
        ),
        Mistake(
            "halves for interleaving",
            {JOINED: "torch.cat([t[..., i::2] for t in (rows, columns) for i in (0, 1)], dim=-1)"},
            "Within each half, you have all the sines and then all the cosines. They should "
            "alternate.",
        ),
        Mistake(
            "row and column interleaved",
            {JOINED: "torch.stack([rows, columns], dim=-1).flatten(-2)"},
            "Your channels alternate between the row and the column. Give each one a whole half.",
        ),
        Mistake(
            "row and column added",
            {"half = dim // 2": "half = dim", JOINED: "rows + columns"},
            "You add the row's encoding to the column's, so cells (1, 2) and (2, 1) look alike. "
            "Give each its own channels.",
        ),
        Mistake(
            "channels first",
            {JOINED: f"{JOINED}.permute(2, 0, 1)"},
            "Your result is (dim, H, W), like an image. Here the channels go last.",
        ),
        Mistake(
            "rows and columns transposed",
            {JOINED: f"{JOINED}.transpose(0, 1)"},
            "Your grid is transposed, with an axis of `width` first and then one of `height`.",
        ),
        Mistake(
            "device ignored",
            {"height, device=device": "height", "width, device=device": "width"},
            "Your encoding is on the CPU even when `device` names a GPU. Pass that argument on.",
        ),
    ],
    right_answers={
        "filled by slices": """
            w = 1e4 ** (-torch.arange(0, dim // 2, 2, device=device) / dim)
            y = torch.arange(height, device=device).view(-1, 1, 1) * w
            x = torch.arange(width, device=device).view(1, -1, 1) * w
            out = torch.empty(height, width, dim, device=device)
            out[..., 0 : dim // 2 : 2], out[..., 1 : dim // 2 : 2] = y.sin(), y.cos()
            out[..., dim // 2 :: 2], out[..., dim // 2 + 1 :: 2] = x.sin(), x.cos()
            return out
        """,
        "meshgrid, moved at the end": """
            places = torch.meshgrid(torch.arange(height), torch.arange(width), indexing="ij")
            halves = [sinusoidal_encoding(p, dim).chunk(2, -1)[0] for p in places]
            return torch.cat(halves, 2).to(device)
        """,
    },
)
