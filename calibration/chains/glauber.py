"""Heat-bath Glauber dynamics on colour counts."""

import math
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from calibration.chains.heat_bath import Rule, batch, look_up
from calibration.chains.potts import SpinChain
from calibration.chains.protocol import Observables, Window
from calibration.chains.starts import Counts
from calibration.equilibrium.limit import CONVENTIONS
from calibration.random_graphs.compilation import jit
from calibration.random_graphs.streams import Stream, new_stream

SHORTEST_BATCH = 30  # updates for each colour; shorter batches are slower than tables


class GlauberChain(SpinChain):
    """Give a random vertex a colour from its conditional law. A step is a sweep of n such ticks.

    >>> chain, rng = GlauberChain(3, 10**9, 0.0, "exponential"), np.random.default_rng(1)
    >>> counts, *_ = chain.advance(chain.start(1.0, rng), np.array([10**9]), (0, 2e9), rng)
    >>> (counts / 10**9).round(2)  # after one sweep a share 1/e has not been updated
    array([0.58, 0.21, 0.21])
    """

    conventions = CONVENTIONS

    @property
    def ticks_per_step(self) -> int:
        return self.n

    @cached_property
    def ticks_per_call(self) -> int:  # type: ignore[override]
        return max(10**6 * self.batch_length, 2 * 10**7) // self.q

    @property
    def observables(self) -> Observables:
        return {"order_parameter": (0, int), "colour_counts": (slice(1, 1 + self.q), int)}

    @property
    def counts_itself(self) -> bool:
        return self.convention == "self-counting"

    @cached_property
    def batch_length(self) -> int:
        """That at which about one update in a batch falls outside the floors."""
        return math.ceil(math.sqrt(self.n / (self.q + 2 * self.n * self.coupling)))

    def advance(
        self, state: Counts, stops: NDArray[np.int64], window: Window, rng: np.random.Generator
    ) -> tuple[Counts, int, NDArray[np.float64]]:
        batched = self.batch_length >= SHORTEST_BATCH * self.q
        reach = (
            self.batch_length if batched else math.ceil(np.cbrt(40 / self.q * self.batch_length**2))
        )
        rule = (self.n, self.coupling, self.counts_itself)
        return advance(state.copy(), *rule, batched, reach, stops, *window, new_stream(rng))


@jit
def advance(
    counts: Counts,
    n: int,
    coupling: float,
    counts_itself: bool,
    batched: bool,
    best_reach: int,
    stops: NDArray[np.int64],
    low: float,
    high: float,
    stream: Stream,
) -> tuple[Counts, int, NDArray[np.float64]]:
    rule, floors = Rule(n, coupling, counts_itself), np.empty((3, len(counts)))
    rows = np.empty((len(stops), 1 + len(counts)))
    ticks, order = 0, counts.max()
    for i in range(len(stops)):
        while ticks < stops[i] and low < order < high:
            # Within this reach only the last update can leave the window.
            reach = math.ceil(min(best_reach, stops[i] - ticks, order - low, high - order))
            if batched:
                ticks += batch(counts, floors, rule, reach, stream)
            else:
                ticks += look_up(counts, floors, rule, reach, stops[i] - ticks, stream)
            order = counts.max()
        rows[i, 0] = order
        for k in range(len(counts)):
            rows[i, 1 + k] = counts[k]
    return counts, ticks, rows
