"""Swendsen–Wang dynamics."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

import surrogate
from calibration.dynamics.expansion import Expansion, Move, Start, chain_expansion
from calibration.dynamics.giant import (
    ActiveGiant,
    GiantCumulants,
    active_giant,
    giant_cumulants,
    percolation_grain,
)
from calibration.dynamics.origin import Memory, Origin
from calibration.dynamics.passage_scales import PassageScales, cluster_scales
from calibration.dynamics.potts import PottsDynamics, lower_barrier
from surrogate.backend import Real, namespace

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from calibration.chains.potts import PottsChain
    from calibration.control_variates.protocol import ControlVariates
    from calibration.couplings.protocol import ChainCoupling
    from calibration.dynamics.profile import Point
    from calibration.operators.operator import Operator
    from surrogate.landscape.saddle_point import Saddle
    from surrogate.processes import Process


@dataclass(frozen=True, kw_only=True)
class SwendsenWang(PottsDynamics):
    """Colour each component, and redraw the edges in each colour; from a "graph" or "spins"."""

    name = "sw"
    starts = ("graph", "spins")

    def surrogate(self, q: Real, beta: Real, n: Real = None) -> Process:
        return surrogate.swendsen_wang(
            q, beta, n, start_from=self.start_from, as_printed=self.as_printed
        )

    def chain(self, q: float, n: int, beta: float) -> PottsChain:
        from calibration.chains.swendsen_wang import SwendsenWangChain, SwendsenWangSpinChain

        kind = SwendsenWangChain if self.start_from == "graph" else SwendsenWangSpinChain
        return kind(q, n, beta, self.convention)

    def split_expansion(self, q: Real, beta: Real) -> Expansion:
        """To this order, the dominant colour's share is a Markov chain from either start."""
        point = surrogate.saddle(q, beta)
        start = _coloured_graph(point) if self.start_from == "graph" else _spins(point.m_star)
        expansion = chain_expansion(start, _move(point, self.convention), lower_barrier(q, beta))
        return expansion._replace(grain=percolation_grain(beta))

    def passage_scales(self, q: float, beta: float) -> PassageScales:
        return cluster_scales(q, beta, self.start_from)

    def operator(self, q: float, n: int, beta: float) -> Operator:
        from calibration.operators.potts import SwendsenWangOperator

        return SwendsenWangOperator(q, n, beta, self.convention)

    def coupling(self, q: float, n: int, beta: float) -> ChainCoupling:
        from calibration.couplings.quantiles import SwendsenWangCoupling, SwendsenWangSpinCoupling

        kind = SwendsenWangCoupling if self.start_from == "graph" else SwendsenWangSpinCoupling
        return kind(self.chain(q, n, beta))

    def control_variates(self, q: float, n: int, beta: float) -> ControlVariates:
        from calibration.control_variates.cluster import GraphVariates, SpinVariates

        kind = GraphVariates if self.start_from == "graph" else SpinVariates
        return kind(self.chain(q, n, beta))

    def memory(self, q: float, n: int, beta: float, origin: Origin, phase: Point) -> Memory:
        """The spread of the colour counts, which the last step's component sizes decide.

        Without a giant, those sizes are off by a share that is small unless they are near critical.
        """
        if phase.name == "ordered":
            return Memory(0.0, 0.0, 0.0)
        shrinking = 2 + n * max(1 - beta / q, 0) ** 3
        return Memory(at_start=shrinking, on_arrival=1.0, rate=math.log(shrinking))

    def _drift(self, share: NDArray, q: float, beta: float) -> NDArray:
        if self.start_from == "graph":
            return surrogate.cm_drift(share, q, beta)
        return surrogate.sw_map(share, q, beta) - share

    def _move_probability(self, q: float) -> float:
        return 1.0


def _spins(m: Real) -> Start:
    """A binomial count."""
    return Start(1.0, 0.0, 0.0, m * (1 - m), 1 - 2 * m, m * (1 - m) * (1 - 2 * m))


def _coloured_graph(point: Saddle) -> Start:
    """The count of the giant's colour, once G(n, λ₀/n) has been coloured."""
    xp = namespace(point.theta_star)
    giant = giant_cumulants(-xp.log1p(-point.theta_star), "linear")
    return Start(*_coloured(giant, point.q, giant.gap, giant.squares, giant.squares_slope))


def _move(point: Saddle, convention: str) -> Move:
    """At the saddle, the dominant colour's small components are like those of the other colours."""
    whole = giant_cumulants(point.beta * point.theta_star, convention)
    giant, gap = active_giant(whole, point.m_star), whole.gap
    squares = (1 - point.theta_star) / gap
    return Move(*_coloured(giant, point.q, gap, squares, -giant.slope / gap**2))


def _coloured(
    giant: GiantCumulants | ActiveGiant, q: Real, gap: Real, squares: Real, squares_slope: Real
) -> tuple[Real, ...]:
    """The cumulants of the giant's colour count, when each other component joins it by 1/q.

    Those components have the sum of squared sizes n·squares, and of cubed ones n·squares/gap².
    """
    u = 1 - 1 / q
    return (
        u * giant.slope,
        u * giant.curvature,
        u * giant.bias,
        u**2 * giant.variance + u / q * squares,
        u**2 * giant.variance_slope + u / q * squares_slope,
        u**3 * giant.third + u / q * ((1 - 2 / q) * squares - 3 * u * giant.variance) / gap**2,
    )
