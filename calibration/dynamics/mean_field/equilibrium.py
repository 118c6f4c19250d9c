"""The equilibrium of a `MeanField`: exact as far as its sum allows, and from its phases beyond."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from numpy.typing import NDArray
from scipy.special import logsumexp, softmax

from calibration.dynamics.expansion import LOW_BARRIER
from calibration.dynamics.mean_field.laplace import first_correction, log_prefactor
from calibration.dynamics.mean_field.measure import Measure
from calibration.dynamics.mean_field.search.phase_diagram import PhaseDiagram
from calibration.dynamics.mean_field.search.places import Place
from calibration.dynamics.mean_field.sums import count_sum, within_reach
from calibration.equilibrium.protocol import Cells, Equilibrium, Law, PhaseWeight, Sampler
from calibration.equilibrium.wells import NEGLIGIBLE, Gain, Well, count_sampler, energy_gain
from surrogate.checks import require

MOST_WELLS = 1000  # the sampler's cost grows with their number
CLOSE_TO_CRITICAL = 1e-6  # in widths of beta_range; the trapezoid rule is then good to rounding
GAUSSIAN_DRAWS = 2**17


@dataclass
class MeanFieldEquilibrium(Equilibrium):
    """`diagram` is None for a model that has no first-order transition."""

    model: str
    measure: Measure
    diagram: PhaseDiagram | None
    maxima: Sequence[Place]
    n: int
    beta: float

    @cached_property
    def exact(self) -> bool:
        return within_reach(self.measure.symmetry, self.n)

    @cached_property
    def first_ordered(self) -> float | None:
        if self.diagram is None or not self.diagram.has_saddle(self.beta):
            return None
        saddle = self.n * float(self.measure.order(self.diagram.crossing(self.beta).saddle.shares))
        saddle -= 1e-13 * abs(saddle)  # it can be a whole number
        return math.ceil(saddle) if self.measure.order.is_whole else saddle

    @property
    def law(self) -> Law:
        require(
            self.exact,
            f"at n = {self.n:g}, {self.model} has too many colour counts for the sum that gives "
            "its exact law",
        )
        table = count_sum(self.measure, self.n, self.beta)
        return Law(
            table.values, table.log_probability, partial(_given, self.measure, self.n, self.beta)
        )

    def band(self, low: float, high: float) -> Law:
        return self.law.between(low, high)

    def asymptotic_weight(self) -> PhaseWeight:
        """Each maximum counts on its side of the saddle."""
        require(self.diagram is not None, f"{self.model} has no first-order transition")
        assert self.diagram is not None
        barrier = self.n * min(self.diagram.crossing(self.beta).barriers)
        corrections = np.array([first_correction(self.measure, m) for m in self.maxima]) / self.n
        # The series is of no use once its terms stop falling.
        logs = self._log_weights + np.clip(corrections, -1, 1)
        sides = np.array([logsumexp(logs[self._is_ordered == side]) for side in (False, True)])
        chances = np.exp(logs - sides[1 * self._is_ordered])  # of each maximum within its side
        # The next term is of the order of the square of this one, or of the barrier's inverse.
        error = 4 * chances @ corrections**2 + (2 * barrier) ** -2 + math.exp(-barrier)
        log_odds = float(sides[1] - sides[0])
        return PhaseWeight(log_odds, float(error) + 1e-9 + 1e-12 * abs(log_odds), "laplace")

    def asymptotic_cells(self, levels: NDArray) -> Cells:
        """From draws, since a symmetry of a phase folds the Gaussian law of its order parameter."""
        if self.first_ordered is None:
            weights, draws = [1.0], [self._gaussian_orders(None)]
        else:
            xi = self.asymptotic_weight().xi
            weights, draws = [xi, 1 - xi], [self._gaussian_orders(side) for side in (False, True)]
        cuts = [np.quantile(orders, levels) - (np.arange(len(levels)) == 0) for orders in draws]
        edges = np.unique(np.concatenate(cuts))
        counts = [np.bincount(edges.searchsorted(d), minlength=len(edges) + 1) for d in draws]
        return Cells(edges, np.dot(weights, counts) / GAUSSIAN_DRAWS, "limit")

    def asymptotic_sampler(self, ordered: bool | None) -> Sampler:
        symmetry, energy = self.measure.symmetry, self.measure.energy
        kept = self._on_side(ordered)
        kept &= self._log_weights > self._log_weights[kept].max() - 2 * NEGLIGIBLE
        phases = list(itertools.compress(self.maxima, kept))
        require(
            sum(symmetry.copies(phase.logits) for phase in phases) <= MOST_WELLS,
            f"past its exact law, {self.model} has too many symmetric phases to be sampled",
        )
        wells = [
            Well(copy.shares, copy.hessian, height)
            for phase, height in zip(phases, self._heights[kept], strict=True)
            for copy in map(phase.permuted, symmetry.orbit(phase.logits))
        ]
        values, gradients = (partial(f, beta=self.beta) for f in (energy.values, energy.gradients))
        gain: Gain = partial(energy_gain, values, gradients, self.n)
        if ordered is not None and self.first_ordered is not None:
            gain = partial(_gain_on_side, gain, self.measure, self.first_ordered, ordered)
        return count_sampler(self.n, wells, gain)

    @cached_property
    def _is_ordered(self) -> NDArray[np.bool_]:
        orders = self.n * self.measure.order(np.array([m.shares for m in self.maxima]))
        return orders >= (math.inf if self.first_ordered is None else self.first_ordered)

    def _on_side(self, ordered: bool | None) -> NDArray[np.bool_]:
        whole = ordered is None or self.first_ordered is None
        return whole | (self._is_ordered == ordered)

    @cached_property
    def _heights(self) -> NDArray:
        """n·Ψ, less that of the first maximum."""
        heights = np.array([m.height - self.maxima[0].height for m in self.maxima])
        if (diagram := self.diagram) is not None and diagram.has_saddle(self.beta):
            change = self.beta - diagram.beta_c
            if abs(change) < CLOSE_TO_CRITICAL * diagram.width:
                # n would magnify the rounding of Ψ, so integrate its slope from β_c instead.
                pairs = self.maxima[:2], diagram.section(diagram.beta_c).maxima[:2]
                heights[1] = change * np.mean([b.energy_slope - a.energy_slope for a, b in pairs])
        return self.n * heights

    @cached_property
    def _log_weights(self) -> NDArray:
        return self._heights + [log_prefactor(self.measure, m) for m in self.maxima]

    def _gaussian_orders(self, ordered: bool | None) -> NDArray:
        rng, kept = np.random.default_rng(0), np.flatnonzero(self._on_side(ordered))
        sizes, orders = rng.multinomial(GAUSSIAN_DRAWS, softmax(self._log_weights[kept])), []
        for index, size in zip(kept[sizes > 0], sizes[sizes > 0], strict=True):
            phase = self.maxima[index]
            require(
                abs(first_correction(self.measure, phase)) < self.n / LOW_BARRIER**2,
                f"n = {self.n:g} is past the exact law, and the phases are not yet Gaussian",
            )
            rates, modes = phase.modes()
            noise = rng.standard_normal((size, len(rates))) * np.sqrt(self.n / -rates)
            orders.append(self.measure.order(self.n * phase.shares + noise @ modes.T))
        return np.concatenate(orders)


def _given(
    measure: Measure, n: int, beta: float, values: NDArray, rng: np.random.Generator
) -> NDArray:
    """A law carries this, and not the table, which is too large to send to a worker."""
    return count_sum(measure, n, beta).given(values, rng)


def _gain_on_side(
    gain: Gain, measure: Measure, first_ordered: float, ordered: bool, counts: NDArray, well: Well
) -> NDArray:
    on_side = (measure.order(counts) >= first_ordered) == ordered
    return np.where(on_side, gain(counts, well), -np.inf)
