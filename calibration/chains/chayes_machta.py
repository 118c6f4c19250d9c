"""The Chayes–Machta chain on the histogram of component sizes."""

import numpy as np

from calibration.chains.clusters import chayes_machta_step
from calibration.chains.potts import COMPONENT_OBSERVABLES, GraphChain
from calibration.chains.protocol import Floats, Ticks, Window
from calibration.random_graphs.compilation import jit
from calibration.random_graphs.histograms import Histogram, largest, summary
from calibration.random_graphs.streams import Stream


class ChayesMachtaChain(GraphChain):
    """Activate each component with probability 1/q, and redraw the edges among the active vertices.

    >>> chain, rng = ChayesMachtaChain(2.5, 10**9, 3.0, "linear"), np.random.default_rng(1)
    >>> sizes, counts = chain.step(chain.start(1.5, rng), rng).T
    >>> int(sizes @ counts)
    1000000000
    """

    has_colours = False

    def __post_init__(self) -> None:
        super().__post_init__()
        self.observables = {
            **COMPONENT_OBSERVABLES,
            "with_giant": (6, int),
            "giant_activated": (7, bool),
            "energy": (self.energy, float),
        }

    @staticmethod
    def run_at(
        q: float, state: Histogram, stops: Ticks, p: Floats, window: Window, stream: Stream
    ) -> tuple[Histogram, int, Floats]:
        rows = np.empty((len(stops), 8))
        state, ticks = advance(state, rows, 1 / q, p, stops, *window, stream)
        return state, ticks, rows


@jit
def advance(
    histogram: Histogram,
    rows: Floats,
    probability: float,
    p: Floats,
    stops: Ticks,
    low: float,
    high: float,
    stream: Stream,
) -> tuple[Histogram, int]:
    ticks, active, giant = 0, 0, False
    for i in range(len(stops)):
        while ticks < stops[i] and low < largest(histogram) < high:
            histogram, active, giant = chayes_machta_step(histogram, probability, p[i], stream)
            ticks += 1
        rows[i, 1], rows[i, 2], rows[i, 3], rows[i, 4], rows[i, 5] = summary(histogram)
        rows[i, 0], rows[i, 6], rows[i, 7] = rows[i, 1], active, giant
    return histogram, ticks
