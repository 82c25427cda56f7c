"""Matrices as heat maps."""

from matplotlib.figure import Figure
from torch import Tensor

from attnlab.figures.drawing import draw_grid, new_figure, show


def show_grids(
    grids: dict[str, Tensor],
    rows: str = "",
    columns: str = "",
    row_names: list[str] | None = None,
    column_names: list[str] | None = None,
) -> None:
    """Titled matrices side by side. `rows` and `columns` say what their axes are."""

    def draw() -> Figure:
        height, width = next(iter(grids.values())).shape
        panel = min(9.0 / len(grids), 1.3 + 0.42 * width, 6.5)
        figure = new_figure(panel * len(grids), min(3.6, 1.1 + 0.3 * height))
        plots = figure.subplots(1, len(grids), squeeze=False)[0]
        for plot, (title, matrix) in zip(plots, grids.items(), strict=True):
            draw_grid(plot, matrix, title, max_numbered=min(12, int(panel / 0.36)))
            plot.set_xlabel(columns)
            if row_names:
                plot.set_yticks(range(len(row_names)), row_names)
            if column_names:
                plot.set_xticks(range(len(column_names)), column_names)
        plots[0].set_ylabel(rows)
        return figure

    show(draw, f"Heat maps of {rows or 'rows'} by {columns or 'columns'}: {'; '.join(grids)}")
