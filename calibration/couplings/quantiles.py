"""The quantile coupling of Chayes–Machta and Swendsen–Wang.

The true chain runs untouched. A step has two random quantities, the vertices that join the giant
in its activation and the size of the new giant. Each becomes a standard normal under its
conditional law, and the two are mixed in the proportions in which they move the order parameter.
"""

from abc import abstractmethod
from collections.abc import Callable
from typing import NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

import surrogate
from calibration.chains.clusters import chayes_machta_step, colour, percolate
from calibration.chains.potts import PottsChain
from calibration.chains.protocol import Window
from calibration.chains.starts import Counts, product_counts
from calibration.couplings.good_set import GoodSetConditions
from calibration.couplings.normal_scores import normal_scores, product_start_score
from calibration.couplings.protocol import (
    MOST_STEPS,
    ChainCoupling,
    Grid,
    Noise,
    gap_between_minorities,
)
from calibration.progress import checkpoint
from calibration.random_graphs.histograms import Histogram, largest
from calibration.random_graphs.laws import ActivationLaw, GiantLaw
from calibration.random_graphs.streams import Stream, new_stream
from surrogate.checks import whole_number
from surrogate.processes import LinearChain, Process

MOST_UNCOUPLED = 0.05  # with more, their errors would reach the 90% quantile that is reported


class Percolation(NamedTuple):
    """A draw of G(vertices, p), and the size of its giant."""

    vertices: int
    p: float
    giant: int


class Move(NamedTuple):
    """The two random quantities of a step in which the giant is active."""

    components: Histogram  # those that were activated or coloured, the giant among them
    with_giant: int  # the vertices activated, or given the giant's colour
    percolation: Percolation


class QuantileCoupling(ChainCoupling):
    """`process` is the chain's own linear surrogate."""

    rate_status = "by analogy with Theorem 3.19"
    usual_sizes = tuple(10**power for power in range(5, 11))

    def __init__(self, chain: PottsChain, process: Process) -> None:
        self.chain, self.process = chain, cast(LinearChain, process)
        self.point = surrogate.saddle(chain.q, chain.beta)

    @property
    @abstractmethod
    def giant_variance(self) -> float:
        """The part of a move's variance that comes from the new giant."""

    @abstractmethod
    def _start(
        self, start: float, rng: np.random.Generator
    ) -> tuple[NDArray, list[float], list[Percolation]]:
        """The first state, and either its score or the percolation that will give one."""

    @abstractmethod
    def _step(self, state: NDArray, stream: Stream) -> tuple[NDArray, Move | None]:
        """The chain's step, with what it drew if it moved."""

    def grid(self, horizon: float) -> Grid:
        return Grid(1.0, whole_number("steps", horizon, 1, MOST_STEPS))

    def objection(self, coupled: NDArray, durations: NDArray) -> str | None:
        if np.mean(~coupled) > MOST_UNCOUPLED:
            return "the graphs had no clear giant; take a larger n or shorter runs"
        return None

    def noise(self, grid: Grid, window: Window, start: float, rng: np.random.Generator) -> Noise:
        (state, scores, percolations), stream = self._start(start, rng), new_stream(rng)
        path, activations = [self.chain.order_parameter(state)], []
        moved: list[bool] = []
        while len(moved) < grid.steps and window[0] < path[-1] < window[1]:
            checkpoint(len(moved) / grid.steps)
            state, move = self._step(state, stream)
            path.append(self.chain.order_parameter(state))
            moved.append(move is not None)
            if move is not None:
                joined = move.with_giant - largest(move.components)
                activations.append(self._activation_law(move.components).cdf([joined - 1, joined]))
                percolations.append(move.percolation)

        giant_scores, coupled = _giant_scores(percolations, rng)
        first, *giants = np.append(scores, giant_scores)
        activation = normal_scores(np.reshape(activations, (-1, 2)).T, rng)
        moves, normals = np.flatnonzero(moved), rng.standard_normal(len(moved))
        share = self.giant_variance / self.process.variance_at(0.0, moves)
        normals[moves] = np.sqrt(share) * giants + np.sqrt(1 - share) * activation
        # The coin of a lazy chain, spread into a uniform so that any other laziness can share it.
        chance, spread = self.process.move_probability, rng.random(len(moved))
        uniforms = np.where(moved, chance * spread, chance + (1 - chance) * spread)
        return Noise(np.array(path), np.append(first, normals), uniforms, coupled)

    def _activation_law(self, components: Histogram) -> ActivationLaw:
        """Of the number of vertices that are activated beside the giant."""
        sizes, counts = components.T.copy()
        counts[-1] -= 1
        return ActivationLaw(sizes, counts, 1 / self.chain.q)


class GraphCoupling(QuantileCoupling):
    """For a chain whose state is the components, and whose order parameter is the giant."""

    @property
    def giant_variance(self) -> float:
        return self.point.h2

    def _start(
        self, start: float, rng: np.random.Generator
    ) -> tuple[Histogram, list[float], list[Percolation]]:
        n, components = self.chain.n, self.chain.start(start, rng)
        return components, [], [Percolation(n, start / n, largest(components))]

    def good_set(self) -> GoodSetConditions:
        return GoodSetConditions(self.chain.n, self.point, self.process.decay)

    def first_move_laws(
        self, start: float, rng: np.random.Generator
    ) -> tuple[ActivationLaw, GiantLaw]:
        components = self.chain.start(start, rng)
        activation = self._activation_law(components)
        return activation, GiantLaw(largest(components) + round(activation.mean), self.chain.p)


class ChayesMachtaCoupling(GraphCoupling):
    rate_status = "Theorem 3.19"

    def __init__(self, chain: PottsChain) -> None:
        super().__init__(chain, surrogate.chayes_machta(chain.q, chain.beta))

    def _step(self, components: Histogram, stream: Stream) -> tuple[Histogram, Move | None]:
        p = self.chain.p
        after, active, moved = chayes_machta_step(components, 1 / self.chain.q, p, stream)
        move = Move(components, active, Percolation(active, p, largest(after)))
        return after, move if moved else None


class SwendsenWangCoupling(GraphCoupling):
    def __init__(self, chain: PottsChain) -> None:
        super().__init__(chain, surrogate.swendsen_wang(chain.q, chain.beta))

    def _step(self, components: Histogram, stream: Stream) -> tuple[Histogram, Move]:
        counts, chosen = colour(components, self.chain.q, stream)
        after = percolate(counts, self.chain.p, stream)
        percolation = Percolation(counts[chosen], self.chain.p, largest(after))
        return after, Move(components, counts[chosen], percolation)


class SwendsenWangSpinCoupling(QuantileCoupling):
    """The state is the colour counts, and the order parameter the largest of them."""

    def __init__(self, chain: PottsChain) -> None:
        super().__init__(chain, surrogate.swendsen_wang(chain.q, chain.beta, start_from="spins"))

    @property
    def giant_variance(self) -> float:
        """A vertex that the giant loses still takes its colour with probability 1/q."""
        return (1 - 1 / self.chain.q) ** 2 * self.point.h2

    def _start(
        self, start: float, rng: np.random.Generator
    ) -> tuple[Counts, list[float], list[Percolation]]:
        counts = product_counts(start, self.chain.q, self.chain.n, rng)  # colour 0 is favoured
        return counts, [product_start_score(counts, start, rng)], []

    def _step(self, counts: Counts, stream: Stream) -> tuple[Counts, Move]:
        components = percolate(counts, self.chain.p, stream)
        after, chosen = colour(components, self.chain.q, stream)
        percolation = Percolation(counts.max(), self.chain.p, largest(components))
        return after, Move(components, after[chosen], percolation)

    def minority_gap(self) -> Callable[[NDArray], NDArray]:
        return gap_between_minorities


def _giant_scores(
    percolations: list[Percolation], rng: np.random.Generator
) -> tuple[NDArray, bool]:
    """The giants' scores, and whether all of them had a law to go by.

    Where the law has a clear giant, that is the largest component of the whole graph too. The
    others get fresh normals. That choice does not depend on the draw, so all stay Gaussian.
    """
    if not percolations:
        return np.empty(0), True
    m, p, giants = np.transpose(percolations)
    law = GiantLaw(m, p)
    with np.errstate(all="ignore"):  # where there is no giant
        scores = normal_scores(law.cdf([giants - 1, giants]), rng)
    return np.where(law.has_giant, scores, rng.standard_normal(len(m))), bool(law.has_giant.all())
