"""The interactive figures. Each leaves a still picture for wherever widgets cannot run."""

from attnlab.widgets.beam_tree import explore_beam
from attnlab.widgets.drawing_pad import explore_drawing
from attnlab.widgets.masks import explore_masks
from attnlab.widgets.positions import explore_places, explore_positions
from attnlab.widgets.reading import explore_reading, weights_by_head
from attnlab.widgets.routing import explore_routing

__all__ = [
    "explore_beam",
    "explore_drawing",
    "explore_masks",
    "explore_places",
    "explore_positions",
    "explore_reading",
    "explore_routing",
    "weights_by_head",
]
