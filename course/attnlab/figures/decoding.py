"""Pages beside their readings, and the time that each step of decoding takes."""

from collections.abc import Mapping, Sequence
from itertools import cycle

from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from torch import Tensor

from attnlab.digits import DIGIT_SIZE
from attnlab.figures.drawing import as_array, new_figure, show

_INCHES_PER_PIXEL = 0.011
_TEXT_WIDTH = 110  # in the page's pixels
_LINE_STYLES = [("#d55e00", "--"), ("#0072b2", "-")]


def show_pages(pages: Sequence[Tensor], readings: Sequence[str], columns: int = 2) -> None:
    """Images (1, H, W) to one scale, each with the lines of its reading on its right."""
    texts = [reading.split("\n") for reading in readings]

    def draw() -> Figure:
        height = max(*(page.shape[1] for page in pages), DIGIT_SIZE * max(map(len, texts)))
        width = max(page.shape[2] for page in pages) + _TEXT_WIDTH
        rows = -(-len(pages) // columns)
        figure = new_figure(
            columns * width * _INCHES_PER_PIXEL, rows * (height * _INCHES_PER_PIXEL + 0.15)
        )
        plots = list(figure.subplots(rows, columns, squeeze=False).flat)
        for plot in plots:
            plot.set_axis_off()
        for plot, page, lines in zip(plots[: len(pages)], pages, texts, strict=True):
            _, bottom, right = page.shape
            plot.imshow(as_array(page[0]), "gray_r", vmin=0, vmax=1, extent=(0, right, bottom, 0))
            plot.add_patch(Rectangle((0, 0), right, bottom, fill=False, ec="0.4", clip_on=False))
            for number, line in enumerate(lines):
                middle = DIGIT_SIZE * (number + 0.5)
                plot.text(right + 8, middle, line, va="center", family="monospace", clip_on=True)
            plot.set(xlim=(0, width), ylim=(height, 0), anchor="NW")
        return figure

    if pages:
        show(draw, f"Handwritten pages, read as: {'; '.join(' / '.join(t) for t in texts)}")


def show_step_times(seconds: Mapping[str, Sequence[float]]) -> None:
    """One curve for each way of decoding."""

    def draw() -> Figure:
        figure = new_figure(6, 2.8)
        plot = figure.subplots()
        for (name, times), (colour, style) in zip(seconds.items(), cycle(_LINE_STYLES)):
            steps = range(1, len(times) + 1)
            plot.plot(steps, [1000 * time for time in times], style, color=colour, label=name)
        plot.set(xlabel="step", ylabel="milliseconds for this step", xlim=0, ylim=0)
        plot.grid(alpha=0.3)
        plot.legend(loc="upper left")
        return figure

    summaries = [
        f"{name}, from {1000 * times[0]:.1f} to {1000 * times[-1]:.1f} ms"
        for name, times in seconds.items()
    ]
    show(draw, f"The time of each step, from the first to the last: {'; '.join(summaries)}")
