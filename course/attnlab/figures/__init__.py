"""The figures that the lessons draw."""

from attnlab.figures.grids import show_grids
from attnlab.figures.lines import show_lines, show_reading
from attnlab.figures.speech import play, show_spectrograms, show_speech
from attnlab.figures.training import LossCurve

__all__ = [
    "LossCurve",
    "play",
    "show_grids",
    "show_lines",
    "show_reading",
    "show_spectrograms",
    "show_speech",
]
