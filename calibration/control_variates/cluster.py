"""Control variates for Chayes–Machta and Swendsen–Wang, from the random draws of each step.

A step colours (or activates) the components, and percolates within the giant's class. Each draw
changes the sigmoids by an amount whose conditional mean is known, and what is left has mean zero.

The mean after a percolation is that of a sum over all the new components, while a step's row has
only the largest. The second adds next to nothing: docs/calibrate.md bounds it.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

import surrogate
from calibration.chains.potts import PottsChain
from calibration.chains.starts import product_counts
from calibration.control_variates.component_means import mean_over_components
from calibration.control_variates.protocol import ControlVariates
from calibration.control_variates.sigmoids import COUNT, mean_over_sum, sigmoids
from calibration.control_variates.watching import Watched

SMALLEST_COUNTED = 0.25  # of the giant at the saddle; smaller components add nothing to a sum
OWN_TO_START = 3  # sigmoids: the height, the centre and the width


@dataclass
class ClusterVariates(ControlVariates):
    """The two draws of a step."""

    chain: PottsChain

    def __post_init__(self) -> None:
        n, point = self.chain.n, surrogate.saddle(self.chain.q, self.chain.beta)
        self.giant_at_saddle, self.class_at_saddle = n * point.theta_star, n * point.m_star
        # The deviations of all the noise still to come, after a percolation and after a colouring.
        to_come = (point.h1**2 * point.s_inf + point.h2) / (point.rho**2 - 1)
        self.giant_width = math.sqrt(n * to_come)
        self.class_width = math.sqrt(n * (to_come + point.h2)) / point.h1

    def of_component(self, size: NDArray) -> NDArray:
        """The sigmoids of a component's size, lowered so that they vanish for a small one."""
        smallest = SMALLEST_COUNTED * self.giant_at_saddle
        x, lowest = (
            (each - self.giant_at_saddle) / self.giant_width
            for each in (np.maximum(size, smallest), smallest)
        )
        return sigmoids(x) - sigmoids(lowest)

    def percolation(self, vertices: NDArray, p: float, found: NDArray) -> NDArray:
        """`found`, the sum of `of_component` over G(vertices, p), less its mean, if known."""
        mean = mean_over_components(self.of_component, self.giant_width, vertices, p)
        return np.nan_to_num(found - mean)

    def colouring(self, giant: NDArray, r2: NDArray, r3: NDArray, with_giant: NDArray) -> NDArray:
        """The change of the sigmoids to third order, in polynomials that have exactly mean zero."""
        p = 1 / self.chain.q  # that a small component joins the giant
        mean, variance = giant + p * (self.chain.n - giant), p * (1 - p) * r2
        excess, third_cumulant = with_giant - mean, p * (1 - p) * (1 - 2 * p) * r3
        polynomials = (
            excess,
            excess**2 - variance,
            excess**3 - 3 * variance * excess - third_cumulant,
        )
        width = np.sqrt(self.class_width**2 + variance)
        slopes = sigmoids((mean - self.class_at_saddle) / width, COUNT + len(polynomials))
        terms = [
            slopes[:, k : k + COUNT] * (polynomial / (width**k * math.factorial(k)))[:, None]
            for k, polynomial in enumerate(polynomials, 1)
        ]
        return np.sum(terms, axis=0)


class GraphVariates(ClusterVariates):
    """Swendsen–Wang from a graph: each step colours, and then percolates."""

    def moves(self, watched: Watched) -> NDArray | slice:
        """The looks whose next step redraws the giant."""
        return np.s_[:]

    def first_states(self, start: float, runs: int, rng: np.random.Generator) -> Sequence[Any]:
        return [self.chain.start(start, rng) for _ in range(runs)]

    def variates(self, start: float, states: Sequence[Any], watched: Watched) -> NDArray:
        n, moves = self.chain.n, self.moves(watched)
        sizes, counts = np.vstack(states).T
        firsts = np.cumsum([0, *map(len, states[:-1])])
        found = np.add.reduceat(counts[:, None] * self.of_component(sizes), firsts)
        giant, r2, r3 = (watched.at_looks(name)[moves] for name in ("largest", "r2", "r3"))
        with_giant, new_giant = (
            watched.following(name)[moves] for name in ("with_giant", "largest")
        )
        colourings = self.colouring(giant, r2, r3, with_giant)
        percolations = self.percolation(with_giant, self.chain.p, self.of_component(new_giant))
        first = self.percolation(np.array([n]), start / n, found)
        return _columns(first, watched.total(colourings + percolations, moves))


class ChayesMachtaVariates(GraphVariates):
    """The same draws, in the steps that activate the giant."""

    def moves(self, watched: Watched) -> NDArray:
        return watched.following("giant_activated") > 0


class SpinVariates(ClusterVariates):
    """Swendsen–Wang from spins: each step percolates, and then colours."""

    def first_states(self, start: float, runs: int, rng: np.random.Generator) -> Sequence[Any]:
        return [product_counts(start, self.chain.q, self.chain.n, rng) for _ in range(runs)]

    def variates(self, start: float, states: Sequence[Any], watched: Watched) -> NDArray:
        shift, unit = -self.class_at_saddle / self.class_width, 1 / self.class_width
        mean = mean_over_sum(shift, np.array([unit, 0]), np.array([start, 1 - start]), self.chain.n)
        giant, r2, r3, with_giant = map(watched.following, ("largest", "r2", "r3", "with_giant"))
        dominant = watched.at_looks("order_parameter")
        colourings = self.colouring(giant, r2, r3, with_giant)
        percolations = self.percolation(dominant, self.chain.p, self.of_component(giant))
        first = sigmoids(shift + unit * np.array(states)[:, 0]) - mean
        return _columns(first, watched.total(colourings + percolations))


def _columns(of_start: NDArray, of_steps: NDArray) -> NDArray:
    """More noise is to come after the start than after a step, so it gets its own corrections."""
    return np.hstack([of_start + of_steps, of_start[:, :OWN_TO_START]])
