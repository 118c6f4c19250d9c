"""The Swendsen–Wang chain, seen on component sizes or on colour counts."""

import numpy as np

from calibration.chains.clusters import colour, percolate
from calibration.chains.heat_bath import top
from calibration.chains.potts import COMPONENT_OBSERVABLES, GraphChain, SpinChain
from calibration.chains.protocol import Floats, Observables, Ticks, Window
from calibration.chains.starts import Counts
from calibration.random_graphs.compilation import jit
from calibration.random_graphs.histograms import Histogram, largest, summary
from calibration.random_graphs.streams import Stream

NOT_YET = -1  # in the records at time 0 of what only a step produces


def observables_of(chain: GraphChain | SpinChain) -> Observables:
    return {
        **COMPONENT_OBSERVABLES,
        "with_giant": (6, int),
        "colour_counts": (slice(7, 7 + chain.q), int),
        "energy": (chain.energy, float),
    }


class SwendsenWangChain(GraphChain):
    """Colour each component at random, then redraw the edges within each colour.

    >>> chain, rng = SwendsenWangChain(3, 10**9, 4.0, "linear"), np.random.default_rng(1)
    >>> round(chain.order_parameter(chain.step(chain.start("monochrome", rng), rng)) / 10**9, 3)
    0.98
    """

    def __post_init__(self) -> None:
        super().__post_init__()
        self.observables = observables_of(self)

    @staticmethod
    def run_at(
        q: int, state: Histogram, stops: Ticks, p: Floats, window: Window, stream: Stream
    ) -> tuple[Histogram, int, Floats]:
        rows, unknown = np.full((len(stops), 7 + q), float(NOT_YET)), np.full(q, NOT_YET)
        state, _, ticks = advance(state, unknown, rows, False, p, stops, *window, stream)
        return state, ticks, rows


class SwendsenWangSpinChain(SpinChain):
    """The same two moves in the other order, so that the state is the colour counts.

    >>> chain, rng = SwendsenWangSpinChain(3, 10**9, 4.0, "linear"), np.random.default_rng(1)
    >>> round(chain.order_parameter(chain.step(chain.start("monochrome", rng), rng)) / 10**9, 3)
    0.987
    """

    def __post_init__(self) -> None:
        super().__post_init__()
        self.observables = observables_of(self)

    def run(
        self, state: Counts, stops: Ticks, strengths: Floats, window: Window, stream: Stream
    ) -> tuple[Counts, int, Floats]:
        rows, unknown = (
            np.full((len(stops), 7 + self.q), float(NOT_YET)),
            np.empty((0, 2), np.int64),
        )
        _, state, ticks = advance(unknown, state, rows, True, strengths, stops, *window, stream)
        return state, ticks, rows


@jit
def advance(
    histogram: Histogram,
    counts: Counts,
    rows: Floats,
    spins: bool,
    p: Floats,
    stops: Ticks,
    low: float,
    high: float,
    stream: Stream,
) -> tuple[Histogram, Counts, int]:
    q = len(counts)
    ticks, giant, order = 0, 0, top(counts) if spins else largest(histogram)
    for i in range(len(stops)):
        while ticks < stops[i] and low < order < high:
            if not spins:
                counts, giant = colour(histogram, q, stream)
            histogram = percolate(counts, p[i], stream)
            if spins:
                counts, giant = colour(histogram, q, stream)
            ticks, order = ticks + 1, top(counts) if spins else largest(histogram)
        rows[i, 0] = order
        if len(histogram) > 0:
            rows[i, 1], rows[i, 2], rows[i, 3], rows[i, 4], rows[i, 5] = summary(histogram)
        if ticks > 0:
            rows[i, 6] = counts[giant]
        for k in range(q):
            rows[i, 7 + k] = counts[k]
    return histogram, counts, ticks
