"""The exact heat-bath chain of any mean-field energy, on colour counts."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from calibration.chains.heat_bath import STRAY, Rule, leak
from calibration.chains.protocol import Chain, Floats, Ticks, Window
from calibration.chains.starts import Counts, is_name, is_number
from calibration.dynamics.mean_field.compiler.routines import Routine
from calibration.dynamics.mean_field.loops import Replicas, in_batches, in_lanes
from calibration.dynamics.mean_field.measure import Measure
from calibration.dynamics.mean_field.product_starts import Starts
from calibration.dynamics.mean_field.update import UpdateRule, update_rule
from calibration.equilibrium.wells import ROUNDING_SAFE_N
from calibration.random_graphs.streams import new_stream
from calibration.random_graphs.vectors import WIDTH, aligned
from surrogate.checks import require

SIDE_BY_SIDE = 8 * WIDTH  # runs; the processor then has work while one update waits for the last
WORK_PER_CALL = 5e6  # updates of each run times colours: a fraction of a second in all
FRESH_FOR = 512  # updates between two seatings of the runs
LARGEST_DRIFT = 100.0  # of a rescaled log-weight in that time, far from overflow
# Batches of this many updates cost as much as plain updates in full lanes, as measured.
LONG_BATCH = {"pair": 750, "any": 320}


class MeanFieldChain(Chain):
    """A tick gives a random vertex a colour from its law given the others. A step is n ticks."""

    follows_schedules = True

    def __init__(self, measure: Measure, starts: Starts, n: int, beta: float) -> None:
        self.measure, self.starts, self.n, self.beta = measure, starts, n, beta
        self.colours, self.ticks_per_step = len(measure.spins), n
        self.bytes_per_state = 1000 + 8 * self.colours
        self.observables = {
            "order_parameter": (0, int if measure.order.is_whole else float),
            "colour_counts": (slice(1, 1 + self.colours), int),
            "energy": (self.energy, float),
        }
        self._laws: dict[Any, NDArray] = {}
        self._tables: dict[Routine, Floats] = {}

        # About two updates in a batch of this length fall outside its floors.
        self.coupling = float(self._couplings(np.array([beta]))[0])
        scale = n / leak.py_func(self.colours, Rule(n, self.coupling, False))
        self.batch_length = (2 * scale / STRAY) ** (2 / 3)
        self.side_by_side = 1 if self._batches_pay(SIDE_BY_SIDE) else SIDE_BY_SIDE
        speed = max(self.batch_length / LONG_BATCH["any"], 1)  # relative to full lanes
        self.ticks_per_call = math.ceil(WORK_PER_CALL * speed / self.colours)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.measure, self.starts, self.n, self.beta)

    @cached_property
    def rule(self) -> UpdateRule:
        return update_rule(self.measure.energy, self.measure.order)

    def start(self, value: Any, rng: np.random.Generator) -> Counts:
        """Counts are taken as they are. Any other start is followed by a random symmetry."""
        if not (is_name(value) or is_number(value)):
            return self.starts.law(value, self.n)
        key = value if isinstance(value, str | float) else np.asarray(value).item()
        if (law := self._laws.get(key)) is None:
            law = self.starts.law(value, self.n)
            self._laws = {key: law}  # the runs of an experiment mostly share their start
        counts = law if law.dtype.kind == "i" else rng.multinomial(self.n, law)
        return self.measure.symmetry.shuffled(counts, rng)

    def step(self, state: Counts, rng: np.random.Generator) -> Counts:
        return self.advance(state, np.array([1]), (-math.inf, math.inf), rng)[0]

    def order_parameter(self, state: Counts) -> float:
        return float(self.measure.order(state))

    def spins(self, state: Counts, rng: np.random.Generator) -> NDArray:
        """The colours, from 0, since two of them may have the same spin."""
        return np.repeat(np.arange(self.colours, dtype=np.int16), state)

    def energy(self, rows: Floats, betas: Floats | None) -> Floats:
        """−n·∂U/∂β, which is the Hamiltonian when U is proportional to β."""
        beta = self.beta if betas is None else betas
        return -self.n * self.measure.energy.beta_slopes(rows[..., 1:] / self.n, beta)

    def advance(
        self, state: Counts, stops: Ticks, window: Window, rng: np.random.Generator
    ) -> tuple[Counts, int, Floats]:
        states, ticks, rows = self.advance_all([state], stops, window, rng)
        return states[0], int(ticks[0]), rows[0]

    def advance_all(
        self,
        states: Sequence[Counts],
        stops: Ticks,
        window: Window,
        rng: np.random.Generator,
        betas: Floats | None = None,
    ) -> tuple[list[Counts], Ticks, Floats]:
        counts, stops = np.array(states, np.int64), np.array(stops, np.int64)
        rows = np.empty((len(counts), len(stops), 1 + self.colours))
        orders = np.ascontiguousarray(self.measure.order(counts))
        runs = Replicas(counts, np.zeros(len(counts)), orders, rows, *map(float, window))
        couplings = np.full(len(stops), self.coupling) if betas is None else self._couplings(betas)
        if self._batches_pay(len(counts)) and np.isfinite(couplings).all():
            self._in_batches(runs, stops, betas, couplings, rng)
        else:
            self._in_lanes(runs, stops, betas, couplings, rng)
        require(
            not np.isnan(runs.clocks).any(),
            lambda: (
                "log_weight is NaN or infinite at a state that the chain reached, on the way to "
                f"the counts {counts[np.isnan(runs.clocks)][0]}. It must be defined where a share "
                "is 0 too: for x·log x, use jax.scipy.special.xlogy"
            ),
        )
        return list(counts), runs.clocks.astype(np.int64), rows

    def _batches_pay(self, runs: int) -> bool:
        """Plain updates on few runs leave the lanes empty, and the processor waiting."""
        full = LONG_BATCH["pair" if self.rule.is_pair_interaction else "any"]
        return self.batch_length > full * min(runs / (1.5 * WIDTH), 1)

    def _in_batches(
        self,
        runs: Replicas,
        stops: Ticks,
        betas: Floats | None,
        couplings: Floats,
        rng: np.random.Generator,
    ) -> None:
        rule, calm = self.rule, STRAY * math.sqrt(self.batch_length)
        find_weights = rule.routine(rule.find_weights, 1, self._by_gradient)
        scratch = np.empty(len(rule.rows)), np.empty((3, self.colours)), new_stream(rng)
        plan = self._bound(find_weights, stops, betas), couplings, calm, rule.order.sensitivity
        in_batches(runs, stops, *plan, *scratch)

    def _in_lanes(
        self,
        runs: Replicas,
        stops: Ticks,
        betas: Floats | None,
        couplings: Floats,
        rng: np.random.Generator,
    ) -> None:
        rule, strongest = self.rule, couplings.max()
        if rule.is_pair_interaction and strongest < LARGEST_DRIFT:
            update = self._bound(rule.routine(rule.update_pair, WIDTH), stops, betas)
            find_weights = self._bound(rule.routine(rule.find_weights, WIDTH, True), stops, betas)
            fresh_for = int(LARGEST_DRIFT / max(strongest, LARGEST_DRIFT / FRESH_FOR))
        else:
            update = self._bound(rule.routine(rule.update, WIDTH, self._by_gradient), stops, betas)
            find_weights, fresh_for = (0, update[1]), FRESH_FOR
        count = len(runs.counts)
        tiles = aligned(math.ceil(count / WIDTH) * len(rule.rows)).reshape(
            -1, len(rule.rows), WIDTH
        )
        seeds = rng.integers(2**64, size=(4, WIDTH), dtype=np.uint64)
        in_lanes(
            runs, stops, update, find_weights, fresh_for, tiles, np.empty(count, np.int64), seeds
        )

    @property
    def _by_gradient(self) -> bool:
        smooth = math.isfinite(self.coupling)
        return self.rule.is_pair_interaction or (smooth and self.n > ROUNDING_SAFE_N)

    def _couplings(self, betas: Floats) -> Floats:
        return self.rule.couplings(self.rule.values(self.measure.energy, self.n, betas))

    def _bound(self, routine: Routine, stops: Ticks, betas: Floats | None) -> tuple[int, Floats]:
        """A routine's address, and its settings for each stop."""

        def settings(betas: Floats) -> Floats:
            return routine.settings(
                self.rule.values(self.measure.energy, self.n, betas), len(betas)
            )

        if betas is not None:
            return routine.address, settings(betas)
        if routine not in self._tables:
            self._tables[routine] = settings(np.array([self.beta]))
        return routine.address, self._tables[routine].repeat(len(stops), axis=0)
