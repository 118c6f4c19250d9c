"""Chayes–Machta dynamics for the random-cluster model."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

import surrogate
from calibration.dynamics.expansion import Expansion, Future, Start, cumulants_of_limit
from calibration.dynamics.giant import active_giant, giant_cumulants, percolation_grain
from calibration.dynamics.lazy_sums import LazySums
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
    from surrogate.processes import Process


@dataclass(frozen=True, kw_only=True)
class ChayesMachta(PottsDynamics):
    """Activate each component with probability 1/q, and redraw the edges among those; q is real."""

    name = "cm"

    def surrogate(self, q: Real, beta: Real, n: Real = None) -> Process:
        return surrogate.chayes_machta(q, beta, n, as_printed=self.as_printed)

    def chain(self, q: float, n: int, beta: float) -> PottsChain:
        from calibration.chains.chayes_machta import ChayesMachtaChain

        return ChayesMachtaChain(q, n, beta, self.convention)

    def split_expansion(self, q: Real, beta: Real) -> Expansion:
        return _expansion(q, beta, self.convention)

    def passage_scales(self, q: float, beta: float) -> PassageScales:
        return cluster_scales(q, beta, self.start_from)

    def operator(self, q: float, n: int, beta: float) -> Operator:
        from calibration.operators.potts import ChayesMachtaOperator

        return ChayesMachtaOperator(q, n, beta, self.convention)

    def coupling(self, q: float, n: int, beta: float) -> ChainCoupling:
        from calibration.couplings.quantiles import ChayesMachtaCoupling

        return ChayesMachtaCoupling(self.chain(q, n, beta))

    def control_variates(self, q: float, n: int, beta: float) -> ControlVariates:
        from calibration.control_variates.cluster import ChayesMachtaVariates

        return ChayesMachtaVariates(self.chain(q, n, beta))

    def memory(self, q: float, n: int, beta: float, origin: Origin, phase: Point) -> Memory:
        """The number of edges outside the giant, of which a step redraws a share 1/q."""
        rest = 1 - phase.share
        degree = beta * rest / q
        share = origin.law.median
        first = (1 - share) * (origin.start or (origin.beta or 0) / q)

        def deviations(other: float) -> float:
            """Of a graph with another mean degree. Its edges are Poisson in number."""
            return abs(other - degree) * math.sqrt(n * rest / (2 * max(other, degree) + 1 / n))

        # A giant that dissolves leaves its active set critical, with mean degree 1.
        dissolves = phase.share == 0 and share > n ** (-1 / 3)
        return Memory(
            at_start=math.hypot(deviations(first), 1),  # the short cycles differ in any case
            on_arrival=dissolves * deviations(1.0) / max(beta, 1),
            rate=-math.log1p(-1 / q),
        )

    def _drift(self, share: NDArray, q: float, beta: float) -> NDArray:
        return surrogate.cm_drift(share, q, beta)

    def _move_probability(self, q: float) -> float:
        return 1 / q


def _expansion(q: Real, beta: Real, convention: str) -> Expansion:
    """The giant alone is no Markov chain at this order: its noise depends on the other components.

    Their sum of squared sizes is n·R₂ + √n·y. The means of R₂ and R₃ relax from those of the start
    as the memory s = uᵗ, so a move's cumulants are polynomials in s. The fluctuation y adds the
    term ε·sensitivity·y to the variance of the future.
    """
    point = surrogate.saddle(q, beta)
    q, theta, rho = point.q, point.theta_star, point.rho
    xp, u = namespace(q, theta), 1 - 1 / q
    first = giant_cumulants(-xp.log1p(-theta), "linear")
    settled = giant_cumulants(point.beta * theta, convention)
    giant, g = active_giant(settled, point.m_star), settled.gap
    h1, curvature = giant.slope, giant.curvature

    # The variance and the third cumulant of the share that is activated beside the giant.
    spread = xp.stack([point.s_inf, point.s_0 - point.s_inf])
    late_cubes = (1 - theta) / g**3
    cubes = u / q * xp.stack([late_cubes, first.cubes - late_cubes])

    sums = LazySums(rho, u, 1 / q)
    one, times = sums.one, sums.times

    def constant(value: Real) -> Real:
        return times((value,), one)

    def times_variance(total: Real) -> Real:
        return times(h1**2 * spread, total) + times((giant.variance,), total)

    # The cumulants of a move, and its covariance with y.
    variance = times_variance(one)
    variance_slope = times(2 * u * h1 * curvature * spread, one) + constant(
        u * giant.variance_slope
    )
    bias = constant(giant.bias) + times(curvature / 2 * spread, one)
    third = (
        times(h1**3 * (1 - 2 / q) * cubes + 3 * h1 * giant.variance_slope * spread, one)
        + times(3 * h1**2 * curvature * spread, times(spread, one))
        + constant(giant.third)
    )

    def times_covariance(total: Real) -> Real:
        return times(h1 * (spread / g**2 - cubes), total) - times((g**-2,), times_variance(total))

    # What all the moves add up to, each discounted by the growth before it.
    bend = -(u**2) * curvature / (rho * (rho - 1))
    shift = sums.solve(1 / rho, times((1 / rho,), bias + times((bend / 2,), variance)))
    sensitivity = sums.solve(u / rho**2, constant(h1**2 * u / q / rho**2), u)
    later = sums.later(sensitivity)
    at_move = (
        variance_slope + times((2 * bend * rho,), variance) + times((u * (1 - h1) / g**2,), later)
    )
    slope = sums.solve(1 / rho, times((rho**-2,), at_move), 1.0, times((-1 / (q * g**2),), later))
    at_move = third + 3 * (
        times_variance(times((bend,), variance) + sums.later(slope)) + times_covariance(later)
    )
    third = sums.solve(rho**-3, times((rho**-3,), at_move))

    noise = (giant.variance + h1**2 * spread[0]) / ((rho - 1) * (rho + 1))
    future = Future(
        bend[..., None],
        sums.at_start(shift),
        noise[..., None] + (h1**2 * spread[1])[..., None] * sums.nodes,
        sums.at_start(slope),
        sums.at_start(third),
    )
    # In the start, a higher λ₀ or a larger giant leaves smaller components beside it.
    start, sensitivity = Start(*(x[..., None] for x in first.as_start)), sums.at_start(sensitivity)
    start = start._replace(
        variance_slope=start.variance_slope + sensitivity * first.squares_slope[..., None],
        third=start.third - 3 * sensitivity * (first.variance / first.gap**2)[..., None],
    )
    expansion = Expansion(lower_barrier(q, beta), sums.weights, *cumulants_of_limit(start, future))
    return expansion._replace(grain=percolation_grain(beta))
