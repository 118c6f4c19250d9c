"""Heat-bath Glauber dynamics on colour counts, by the quickest of three exact methods."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from calibration.chains.heat_bath import STRAY, Rule, Table, batch, leak, look_up, top
from calibration.chains.lanes import STRONGEST, in_lanes
from calibration.chains.potts import SpinChain
from calibration.chains.protocol import Floats, Ticks, Window
from calibration.chains.starts import Counts
from calibration.equilibrium.limit import CONVENTIONS
from calibration.random_graphs.compilation import lean_jit
from calibration.random_graphs.streams import Stream, new_stream
from calibration.random_graphs.vectors import WIDTH

# Where one method overtakes another, as measured.
SHORTEST_BATCH = 60  # updates for each colour; shorter batches are slower than tables
LONG_BATCH = 700  # updates; longer batches are quicker than full vectors too
LASTING_TABLE = 1.5e7  # of q²·scale, above which a table beats vectors: they visit every colour
MOST_LEAK = 0.2  # the share of updates outside the floors above which a table does not pay
MOST_CELLS = 2**16  # of a table; with many colours, most cells then straddle two
SIDE_BY_SIDE = 4 * WIDTH  # runs; the processor then has work while one update waits for the last


class Tuning(NamedTuple):
    """These set the speed, and have no effect on the law."""

    lanes_from: float  # this many runs or more are updated side by side, in vectors
    reach: float  # of the floors, for fewer runs
    cells: int  # of their table, or 0 for multinomial batches
    ticks_per_call: int


def tuning_for(q: int, rule: Rule) -> Tuning:
    scale = rule.n / leak.py_func(q, rule)  # the reach at which the floors would vanish
    length = (2 * scale / STRAY) ** (2 / 3)  # about two updates in it fall outside the floors
    vectors_pay = rule.coupling < STRONGEST and length < LONG_BATCH and q**2 * scale < LASTING_TABLE
    lanes_from = WIDTH if vectors_pay else math.inf
    if length * (1 + 2 * q**2 / MOST_CELLS) >= SHORTEST_BATCH * q:
        return Tuning(
            lanes_from, STRAY * math.sqrt(length), 0, math.ceil(3e5 * math.sqrt(scale) / q)
        )
    reach = math.ceil(math.cbrt(max(40 / q, 2) * scale))
    if reach > MOST_LEAK * scale and rule.coupling < STRONGEST:
        lanes_from = 1
    cells = min(1 << (32 * q * reach).bit_length() - 1, MOST_CELLS)
    return Tuning(lanes_from, reach, cells, 2 * 10**7 // q)


class GlauberChain(SpinChain):
    """Give a random vertex a colour from its conditional law. A step is a sweep of n such ticks.

    >>> chain, rng = GlauberChain(3, 10**9, 0.0, "exponential"), np.random.default_rng(1)
    >>> counts, *_ = chain.advance(np.array([10**9, 0, 0]), np.array([10**9]), (0, 2e9), rng)
    >>> (counts / 10**9).round(2)  # after one sweep a share 1/e has not been updated
    array([0.58, 0.21, 0.21])
    """

    has_edges = False
    conventions = CONVENTIONS

    def __post_init__(self) -> None:
        super().__post_init__()
        self.counts_itself = self.convention == "self-counting"
        self.tuning = tuning_for(self.q, Rule(self.n, self.coupling, self.counts_itself))
        self.ticks_per_step, self.ticks_per_call = self.n, self.tuning.ticks_per_call
        self.side_by_side = SIDE_BY_SIDE if self.tuning.lanes_from <= SIDE_BY_SIDE else 1
        self.observables = {
            "order_parameter": (0, int),
            "colour_counts": (slice(1, 1 + self.q), int),
            "energy": (self.energy, float),
        }

    def strengths(self, betas: Floats | None, stops: Ticks) -> Floats:
        """The couplings J."""
        if betas is None:
            return np.full(len(stops), self.coupling)
        return -np.log1p(-betas / self.n) if self.convention == "linear" else betas / self.n

    def advance_all(
        self,
        states: Sequence[Any],
        stops: Ticks,
        window: Window,
        rng: np.random.Generator,
        betas: Floats | None = None,
    ) -> tuple[list[Any], Ticks, Floats]:
        if len(states) < self.tuning.lanes_from:
            return super().advance_all(states, stops, window, rng, betas)
        plan = stops, self.strengths(betas, stops), self.counts_itself, window, new_stream(rng)
        counts, ticks, rows = in_lanes(np.array(states), *plan)
        return list(counts), ticks, rows

    def run(
        self, state: Counts, stops: Ticks, strengths: Floats, window: Window, stream: Stream
    ) -> tuple[Counts, int, Floats]:
        lanes_from, reach, cells, _ = self.tuning
        if lanes_from == 1:
            plan = stops, strengths, self.counts_itself, window, stream
            (counts,), (ticks,), (rows,) = in_lanes(state[None], *plan)
            return counts, int(ticks), rows
        counts, rows = state.copy(), np.empty((len(stops), 1 + self.q))
        scratch = np.empty((3, self.q)), np.empty((2, cells), np.int16), np.empty_like(counts)
        rules = self.n, strengths, self.counts_itself, float(reach)
        return counts, advance(counts, rows, *scratch, *rules, stops, *window, stream), rows


@lean_jit
def advance(
    counts: Counts,
    rows: Floats,
    floors: Floats,
    table: Table,
    first: Counts,
    n: int,
    couplings: Floats,
    counts_itself: bool,
    reach: float,
    stops: Ticks,
    low: float,
    high: float,
    stream: Stream,
) -> int:
    ticks, order = 0, top(counts)
    for i in range(len(stops)):
        rule = Rule(n, couplings[i], counts_itself)
        while ticks < stops[i] and low < order < high:
            # With a reach of this much, only the last update can leave the window.
            limit = stops[i] - ticks
            room = min(order - low, high - order, limit)
            if table.size == 0:
                ticks += batch(counts, floors, rule, reach, room, limit, stream)
            else:
                near = math.ceil(min(reach, room))
                ticks += look_up(counts, floors, table, first, rule, near, limit, stream)
            order = top(counts)
        rows[i, 0] = order
        for k in range(len(counts)):
            rows[i, 1 + k] = counts[k]
    return ticks
