"""Heat-bath Glauber dynamics on colour counts."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from calibration.chains.heat_bath import (
    LAW,
    STRAY,
    Floats,
    Rule,
    Table,
    batch,
    leak,
    look_up,
    one_by_one,
    top,
)
from calibration.chains.potts import SpinChain
from calibration.chains.protocol import Observables, Window
from calibration.chains.starts import Counts
from calibration.equilibrium.limit import CONVENTIONS
from calibration.random_graphs.compilation import lean_jit
from calibration.random_graphs.streams import Stream, new_stream

SHORTEST_BATCH = 60  # updates for each colour; shorter batches are slower than tables
MOST_LEAK = 0.2  # the share of updates outside the floors above which a table does not pay
MOST_CELLS = 2**16  # of a table; with many colours, most cells then straddle two


class Tuning(NamedTuple):
    """These set the speed, and have no effect on the law."""

    reach: float  # or 0 for plain updates
    cells: int  # of the table, or 0 for multinomial batches
    ticks_per_call: int


class GlauberChain(SpinChain):
    """Give a random vertex a colour from its conditional law. A step is a sweep of n such ticks.

    >>> chain, rng = GlauberChain(3, 10**9, 0.0, "exponential"), np.random.default_rng(1)
    >>> counts, *_ = chain.advance(chain.start(1.0, rng), np.array([10**9]), (0, 2e9), rng)
    >>> (counts / 10**9).round(2)  # after one sweep a share 1/e has not been updated
    array([0.58, 0.21, 0.21])
    """

    has_edges = False
    conventions = CONVENTIONS

    @property
    def ticks_per_step(self) -> int:
        return self.n

    @property
    def ticks_per_call(self) -> int:
        return self.tuning.ticks_per_call

    @property
    def observables(self) -> Observables:
        return {"order_parameter": (0, int), "colour_counts": (slice(1, 1 + self.q), int)}

    @cached_property
    def rule(self) -> Rule:
        return Rule(self.n, self.coupling, self.convention == "self-counting")

    @property
    def counts_itself(self) -> bool:
        return self.rule.counts_itself

    @cached_property
    def tuning(self) -> Tuning:
        q, scale = self.q, self.n / leak.py_func(self.q, self.rule)
        length = (2 * scale / STRAY) ** (2 / 3)  # about two updates in it fall outside the floors
        if length * (1 + 2 * q**2 / MOST_CELLS) >= SHORTEST_BATCH * q:
            return Tuning(STRAY * math.sqrt(length), 0, math.ceil(3e5 * math.sqrt(scale) / q))
        reach = math.ceil(math.cbrt(max(40 / q, 2) * scale))
        if reach > MOST_LEAK * scale and self.coupling < 1:
            return Tuning(0, 0, 2 * 10**7 // q)
        cells = min(1 << (32 * q * reach).bit_length() - 1, MOST_CELLS)
        return Tuning(reach, cells, 2 * 10**7 // q)

    def advance(
        self, state: Counts, stops: NDArray[np.int64], window: Window, rng: np.random.Generator
    ) -> tuple[Counts, int, NDArray[np.float64]]:
        counts, rows = state.copy(), np.empty((len(stops), 1 + self.q))
        reach, cells, _ = self.tuning
        scratch = np.empty((3, self.q)), np.empty((2, cells), np.int16), np.empty_like(counts)
        plan = *self.rule, float(reach), stops, *window
        return counts, advance(counts, rows, *scratch, *plan, new_stream(rng)), rows


@lean_jit
def advance(
    counts: Counts,
    rows: Floats,
    floors: Floats,
    table: Table,
    first: Counts,
    n: int,
    coupling: float,
    counts_itself: bool,
    reach: float,
    stops: NDArray[np.int64],
    low: float,
    high: float,
    stream: Stream,
) -> int:
    rule, ticks, order = Rule(n, coupling, counts_itself), 0, top(counts)
    for i in range(len(stops)):
        while ticks < stops[i] and low < order < high:
            # With a reach of this much, only the last update can leave the window.
            limit = stops[i] - ticks
            room = min(order - low, high - order, limit)
            if reach == 0:
                ticks += one_by_one(counts, floors[LAW], rule, math.ceil(room), stream)
            elif table.size == 0:
                ticks += batch(counts, floors, rule, reach, room, limit, stream)
            else:
                near = math.ceil(min(reach, room))
                ticks += look_up(counts, floors, table, first, rule, near, limit, stream)
            order = top(counts)
        rows[i, 0] = order
        for k in range(len(counts)):
            rows[i, 1 + k] = counts[k]
    return ticks
