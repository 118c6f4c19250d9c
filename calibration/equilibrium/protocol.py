"""What the experiments need of the equilibrium of a chain, at one n and β."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from surrogate.checks import require

LARGEST_ERROR = 1e-6  # of a sample, in total variation
NEGLIGIBLE_WEIGHT = 1e-9  # a lighter phase is not sampled


@dataclass(frozen=True)
class Law:
    """Ascending values of the order parameter, with their exact probabilities at equilibrium.

    `given(values, rng)` draws, for each of those values, a state that has it.
    """

    values: NDArray
    log_probability: NDArray
    given: Callable[[NDArray, np.random.Generator], Sequence[Any] | NDArray]

    @cached_property
    def probability(self) -> NDArray:
        return np.exp(self.log_probability)

    @cached_property
    def log_total(self) -> float:
        """The log-probability that the order parameter has one of these values."""
        return float(np.logaddexp.reduce(self.log_probability))

    @cached_property
    def _cumulative(self) -> NDArray:
        sums = np.exp(self.log_probability - self.log_total).cumsum()
        return sums / sums[-1]

    def between(self, low: float, high: float) -> Law:
        """The part with low ≤ order parameter ≤ high."""
        kept = (self.values >= low) & (self.values <= high)
        return Law(self.values[kept], self.log_probability[kept], self.given)

    def split(self, first_ordered: float | None) -> list[Law]:
        """The parts below and from this value, or the whole if there is none."""
        if first_ordered is None:
            return [self]
        below = np.nextafter(first_ordered, -np.inf)
        return [self.between(-np.inf, below), self.between(first_ordered, np.inf)]

    def quantiles(self, levels: NDArray) -> NDArray:
        """Of the order parameter, given that it has one of these values."""
        return self.values[np.searchsorted(self._cumulative, levels)]

    def samples(self, count: int, rng: np.random.Generator) -> Sequence[Any] | NDArray:
        """Independent exact states, given that the order parameter has one of these values."""
        return self.given(self.quantiles(rng.random(count)), rng)

    def sample(self, rng: np.random.Generator) -> Any:
        return self.samples(1, rng)[0]


class PhaseWeight(NamedTuple):
    """log((1 − ξₙ)/ξₙ), with an estimate of its error unless it is exact."""

    log_odds: float
    error: float | None = None
    method: str = "exact"

    @property
    def xi(self) -> float:
        return float(expit(-self.log_odds))

    @property
    def xi_error(self) -> float | None:
        if self.error is None:
            return None
        lighter = -abs(self.log_odds)
        return float(expit(lighter + self.error) - expit(lighter))


class Cells(NamedTuple):
    """Intervals of the order parameter. Cell i holds the values in (edges[i − 1], edges[i]]."""

    edges: NDArray
    probabilities: NDArray
    source: str  # "exact", or "limit" for the Gaussian law of large n


class Sampler(NamedTuple):
    """`draw(count, rng)` gives independent states, each within about `error` of equilibrium."""

    draw: Callable[[int, np.random.Generator], Sequence[Any] | NDArray]
    method: str = "exact"
    error: float = 0.0  # in total variation


def mixture(weight: PhaseWeight, sampler_of: Callable[[bool], Sampler]) -> Sampler:
    """Toss a coin for the phase, and draw from `sampler_of(ordered)`."""
    chances = {False: weight.xi, True: float(expit(weight.log_odds))}
    samplers = {side: sampler_of(side) for side in chances if chances[side] > NEGLIGIBLE_WEIGHT}
    error = weight.xi_error or 0.0
    for side, chance in chances.items():
        error += chance * (samplers[side].error if side in samplers else 1)
    ordered = chances[True] if len(samplers) == 2 else float(True in samplers)
    method = " and ".join(dict.fromkeys(sampler.method for sampler in samplers.values()))
    return Sampler(partial(_draw_mixture, ordered, samplers), method, error)


def _draw_mixture(
    ordered: float, samplers: dict[bool, Sampler], count: int, rng: np.random.Generator
) -> list[Any]:
    sides = (rng.random(count) < ordered).tolist()
    states = {side: iter(samplers[side].draw(sides.count(side), rng)) for side in set(sides)}
    return [next(states[side]) for side in sides]


class Equilibrium(ABC):
    """The measure that a chain samples. A dynamics offers it as `equilibrium(q, n, beta)`."""

    model: str  # the name that results give it

    @property
    @abstractmethod
    def exact(self) -> bool:
        """Whether n is within reach of `law` and `band`. If not, they raise a ValueError."""

    @property
    @abstractmethod
    def first_ordered(self) -> float | None:
        """The least order parameter that is not below the saddle, or None if there is no saddle."""

    @property
    @abstractmethod
    def law(self) -> Law:
        """The exact law. Values below 1e-20 of the likeliest of their phase may be left out."""

    @abstractmethod
    def band(self, low: float, high: float) -> Law:
        """The part of the exact law from `low` to `high` inclusive, however unlikely it is."""

    @abstractmethod
    def asymptotic_weight(self) -> PhaseWeight:
        """The weight of the phases by Laplace's method. Without a saddle it raises a ValueError."""

    @abstractmethod
    def asymptotic_cells(self, levels: NDArray) -> Cells:
        """`cells` past the exact law, or a ValueError if the phases are not yet Gaussian."""

    def asymptotic_sampler(self, ordered: bool | None) -> Sampler:
        """`sampler` past the exact law, or a ValueError that says why there is none."""
        raise ValueError(f"{self.model} has no samples past the sizes of its exact law")

    def sampler(self, ordered: bool | None = None) -> Sampler:
        """Of the whole measure, or of the given side of the saddle."""
        if self.exact:
            return Sampler((self.law if ordered is None else self.phase_laws()[ordered]).samples)
        sampler = self.asymptotic_sampler(ordered)
        require(
            sampler.error < LARGEST_ERROR,
            "this n is past the exact law, and the phases are not yet Gaussian at this beta: "
            f"samples would be off by about {sampler.error:.1g} in total variation",
        )
        return sampler

    def phase_weight(self, tolerance: float = 0.0) -> PhaseWeight:
        """The weight of the two sides of the saddle. Without a saddle it raises a ValueError.

        It is exact where it can be, unless Laplace's method gives the log-odds within `tolerance`.
        """
        if tolerance or not self.exact or self.first_ordered is None:
            weight = self.asymptotic_weight()
            if not self.exact or (weight.error or 0) <= tolerance:
                return weight
        disordered, ordered = self.phase_laws()
        return PhaseWeight(ordered.log_total - disordered.log_total)

    def phase_laws(self) -> list[Law]:
        """The exact law on each side of the saddle, or all of it if there is no saddle."""
        return self.law.split(self.first_ordered)

    def cells(self, levels: NDArray) -> Cells:
        """Cut each phase at its own quantiles `levels`, of which the first is its lower end."""
        if not self.exact:
            return self.asymptotic_cells(levels)
        cuts = []
        for phase in self.phase_laws():
            if len(phase.values):
                low, *others = phase.quantiles(levels)
                cuts += [low - 1, *others]
        edges = np.unique(cuts)
        cell_of_value = np.searchsorted(edges, self.law.values)
        masses = np.bincount(cell_of_value, self.law.probability, len(edges) + 1)
        return Cells(edges, masses, "exact")
