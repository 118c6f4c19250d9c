"""The Swendsen–Wang chain, seen on component sizes or on colour counts."""

import numpy as np
from numpy.typing import NDArray

from calibration.chains.clusters import colour, percolate
from calibration.chains.potts import COMPONENT_OBSERVABLES, GraphChain, SpinChain
from calibration.chains.protocol import Observables, Window
from calibration.chains.starts import Counts
from calibration.random_graphs.compilation import jit
from calibration.random_graphs.histograms import Histogram, largest, summary
from calibration.random_graphs.streams import Stream, new_stream

NOT_YET = -1  # in the records at time 0 of what only a step produces


class SwendsenWangChain(GraphChain):
    """Colour each component at random, then redraw the edges within each colour.

    >>> chain, rng = SwendsenWangChain(3, 10**9, 4.0, "linear"), np.random.default_rng(1)
    >>> round(chain.order_parameter(chain.step(chain.start("monochrome", rng), rng)) / 10**9, 3)
    0.98
    """

    @property
    def observables(self) -> Observables:
        return {**COMPONENT_OBSERVABLES, "colour_counts": (slice(6, 6 + self.q), int)}

    def advance(
        self, state: Histogram, stops: NDArray[np.int64], window: Window, rng: np.random.Generator
    ) -> tuple[Histogram, int, NDArray[np.float64]]:
        unknown = np.full(self.q, NOT_YET)
        state, _, ticks, rows = advance(
            state, unknown, False, self.p, stops, *window, new_stream(rng)
        )
        return state, ticks, rows


class SwendsenWangSpinChain(SpinChain):
    """The same two moves in the other order, so that the state is the colour counts.

    >>> chain, rng = SwendsenWangSpinChain(3, 10**9, 4.0, "linear"), np.random.default_rng(1)
    >>> round(chain.order_parameter(chain.step(chain.start("monochrome", rng), rng)) / 10**9, 3)
    0.987
    """

    observables = SwendsenWangChain.observables

    def advance(
        self, state: Counts, stops: NDArray[np.int64], window: Window, rng: np.random.Generator
    ) -> tuple[Counts, int, NDArray[np.float64]]:
        unknown = np.empty((0, 2), np.int64)
        _, state, ticks, rows = advance(
            unknown, state, True, self.p, stops, *window, new_stream(rng)
        )
        return state, ticks, rows


@jit
def advance(
    histogram: Histogram,
    counts: Counts,
    spins: bool,
    p: float,
    stops: NDArray[np.int64],
    low: float,
    high: float,
    stream: Stream,
) -> tuple[Histogram, Counts, int, NDArray[np.float64]]:
    q = len(counts)
    rows = np.full((len(stops), 6 + q), float(NOT_YET))
    ticks, order = 0, counts.max() if spins else largest(histogram)
    for i in range(len(stops)):
        while ticks < stops[i] and low < order < high:
            if not spins:
                counts = colour(histogram, q, stream)[0]
            histogram = percolate(counts, p, stream)
            if spins:
                counts = colour(histogram, q, stream)[0]
            ticks, order = ticks + 1, counts.max() if spins else largest(histogram)
        rows[i, 0] = order
        if len(histogram) > 0:
            rows[i, 1], rows[i, 2], rows[i, 3], rows[i, 4], rows[i, 5] = summary(histogram)
        for k in range(q):
            rows[i, 6 + k] = counts[k]
    return histogram, counts, ticks, rows
