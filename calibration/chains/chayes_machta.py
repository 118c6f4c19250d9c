"""The Chayes–Machta chain on the histogram of component sizes."""

import numpy as np
from numpy.typing import NDArray

from calibration.chains.clusters import activate
from calibration.chains.potts import COMPONENT_OBSERVABLES, GraphChain
from calibration.chains.protocol import Observables, Window
from calibration.random_graphs.compilation import jit
from calibration.random_graphs.histograms import Histogram, largest, merged, summary
from calibration.random_graphs.sampler import component_sizes
from calibration.random_graphs.streams import Stream, new_stream


class ChayesMachtaChain(GraphChain):
    """Activate each component with probability 1/q, and redraw the edges among the active vertices.

    >>> chain, rng = ChayesMachtaChain(2.5, 10**9, 3.0, "linear"), np.random.default_rng(1)
    >>> sizes, counts = chain.step(chain.start(1.5, rng), rng).T
    >>> int(sizes @ counts)
    1000000000
    """

    has_colours = False

    @property
    def observables(self) -> Observables:
        return {**COMPONENT_OBSERVABLES, "giant_activated": (6, bool)}

    def advance(
        self, state: Histogram, stops: NDArray[np.int64], window: Window, rng: np.random.Generator
    ) -> tuple[Histogram, int, NDArray[np.float64]]:
        return advance(state, 1 / self.q, self.p, stops, *window, new_stream(rng))


@jit
def advance(
    histogram: Histogram,
    probability: float,
    p: float,
    stops: NDArray[np.int64],
    low: float,
    high: float,
    stream: Stream,
) -> tuple[Histogram, int, NDArray[np.float64]]:
    rows = np.empty((len(stops), 7))
    ticks, giant = 0, False
    for i in range(len(stops)):
        while ticks < stops[i] and low < largest(histogram) < high:
            inactive, active, giant = activate(histogram, probability, stream)
            histogram = merged(inactive, component_sizes(active, p, stream))
            ticks += 1
        rows[i, 1], rows[i, 2], rows[i, 3], rows[i, 4], rows[i, 5] = summary(histogram)
        rows[i, 0], rows[i, 6] = rows[i, 1], giant
    return histogram, ticks, rows
