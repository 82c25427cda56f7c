"""Matrices as heat maps."""

from torch import Tensor

from attnlab.figures.drawing import show
from attnlab.figures.heatmaps import Axis, Panel, heatmaps


def show_grids(
    grids: dict[str, Tensor],
    rows: str = "",
    columns: str = "",
    row_names: list[str] | None = None,
    column_names: list[str] | None = None,
) -> None:
    """Titled matrices side by side. `rows` and `columns` say what their axes are."""
    if odd := [title for title, matrix in grids.items() if matrix.dim() != 2]:
        raise ValueError(f"{odd[0]!r} has shape {tuple(grids[odd[0]].shape)}, and is no matrix.")
    panels = [Panel(title, matrix) for title, matrix in grids.items()]
    show(
        lambda: heatmaps(panels, Axis(rows, row_names), Axis(columns, column_names)),
        f"Heat maps of {rows or 'rows'} by {columns or 'columns'}: {'; '.join(grids)}",
    )
