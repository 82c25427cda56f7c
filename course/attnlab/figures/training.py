"""A loss curve that grows while a model trains."""

import time
import uuid

from matplotlib.figure import Figure

from attnlab.figures.drawing import new_figure, show

_SECONDS_BETWEEN_DRAWINGS = 3  # a drawing takes about a tenth of a second from training


class LossCurve:
    """Call `add` with each step's loss. The figure redraws itself in place."""

    def __init__(self, steps: int) -> None:
        self.steps = steps
        self.losses: list[float] = []
        self._display_id = uuid.uuid4().hex
        self._started = self._drawn = time.monotonic()

    def add(self, loss: float) -> None:
        self.losses.append(loss)
        done, now = len(self.losses), time.monotonic()
        if done in (1, self.steps) or now - self._drawn > _SECONDS_BETWEEN_DRAWINGS:
            recent = self.losses[-max(1, self.steps // 50) :]
            title = (
                f"step {done} of {self.steps}, {now - self._started:.0f} s, "
                f"loss {sum(recent) / len(recent):.3f}"
            )
            show(
                lambda: self._draw(title),
                title,
                alt=f"The training loss, from {self.losses[0]:.3f} at step 1. Now {title}",
                display_id=self._display_id,
                update=done > 1,
            )
            self._drawn = now

    def _draw(self, title: str) -> Figure:
        figure = new_figure(6, 2.8)
        plot = figure.subplots()
        plot.plot(range(1, len(self.losses) + 1), self.losses, color="#0072b2", linewidth=0.6)
        plot.set(xlim=(0, self.steps), yscale="log", xlabel="step", ylabel="loss", title=title)
        plot.grid(alpha=0.3)
        return figure
