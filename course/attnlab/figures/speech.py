"""Speech: its features over time, a router's weights beside them, and sound to play."""

from collections.abc import Sequence
from itertools import accumulate

import numpy as np
from IPython.display import Audio, display
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from torch import Tensor

from attnlab.figures.drawing import as_array, new_figure, show
from attnlab.speech.audio import SAMPLE_RATE

FRAMES_PER_TOKEN = 4


def show_speech(clips: Sequence[Tensor], text: str) -> None:
    show(lambda: speech_figure(clips, text), f"The features of the spoken digits {text} over time")


def speech_figure(clips: Sequence[Tensor], text: str, weights: Tensor | None = None) -> Figure:
    """Clips (T, C) end to end, one for each digit of `text`, over a router's weights (S, E)."""
    ends = list(accumulate(map(len, clips)))
    figure = new_figure(8, 2.2 if weights is None else 3.8)
    plots = figure.subplots(1 if weights is None else 2, sharex=True, squeeze=False)[:, 0]
    frames = np.concatenate([as_array(clip) for clip in clips])
    _over_time(plots[0], frames, 1, "feature", "value", cmap="PuOr_r", vmin=-3, vmax=3)
    for digit, clip, end in zip(text, clips, ends, strict=True):
        place = plots[0].get_xaxis_transform()
        plots[0].text(end - len(clip) / 2, 1.04, f'"{digit}"', ha="center", transform=place)
    if weights is not None:
        _over_time(plots[1], as_array(weights), FRAMES_PER_TOKEN, "expert", "weight", vmin=0)
        plots[1].set_yticks(range(weights.shape[1]))
    for plot in plots:
        plot.set_xlim(0, ends[-1])
        for end in ends[:-1]:
            plot.axvline(end, color="white", linewidth=3)
            plot.axvline(end, color="black", linewidth=1)
    plots[-1].set_xlabel("frame")
    return figure


def show_spectrograms(spectrograms: dict[str, Tensor]) -> None:
    """Titled log-mel spectrograms (M, T), at 10 ms a frame, on one colour scale."""
    arrays = {title: as_array(values).T for title, values in spectrograms.items()}
    low, high = min(a.min() for a in arrays.values()), max(a.max() for a in arrays.values())

    def draw() -> Figure:
        figure = new_figure(min(9, 1.5 + 2.6 * len(arrays)), 2.6)
        plots = figure.subplots(1, len(arrays), sharey=True, squeeze=False)[0]
        for plot, (title, frames) in zip(plots, arrays.items(), strict=True):
            row_name = "mel band" if plot is plots[0] else ""
            scale_name = "log-mel" if plot is plots[-1] else ""
            _over_time(plot, frames, 0.01, row_name, scale_name, vmin=low, vmax=high)
            plot.set_title(title, fontsize=10, parse_math=False)
            plot.set_xlabel("seconds")
        return figure

    show(draw, f"Log-mel spectrograms: {'; '.join(arrays)}")


def play(wave: Tensor, caption: str) -> None:
    """A player for a wave (N,) at 16 kHz."""
    print(caption)
    display(Audio(as_array(wave), rate=SAMPLE_RATE))


def _over_time(
    plot: Axes,
    frames: np.ndarray,
    frame_width: float,
    row_name: str,
    scale_name: str,
    cmap: str = "cividis",
    vmin: float | None = None,
    vmax: float | None = None,
) -> None:
    extent = (0, len(frames) * frame_width, -0.5, frames.shape[1] - 0.5)
    image = plot.imshow(
        frames.T, cmap, aspect="auto", origin="lower", extent=extent, vmin=vmin, vmax=vmax
    )
    plot.set_ylabel(row_name)
    if scale_name:
        plot.figure.colorbar(image, ax=plot, label=scale_name, pad=0.02)
