"""What the three dynamics of the Potts model share: its thresholds, phases and weights."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, ClassVar

import numpy as np

import surrogate
from calibration.dynamics.origin import SMALL_N, START_DRAWS, Origin, ShareLaw
from calibration.dynamics.profile import Point, Profile
from calibration.dynamics.protocol import OwnChain, Phases
from calibration.equilibrium.limit import laplace_log_weight, limit_log_odds, phase_variance
from surrogate.backend import Real, namespace
from surrogate.checks import choice, real_number
from surrogate.landscape import drifts
from surrogate.landscape.branch import Thresholds, critical_beta
from surrogate.landscape.stability import FixedPoint
from surrogate.misprints import AsPrinted, misprints

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from calibration.equilibrium.protocol import Equilibrium

LOG_ODDS_TOLERANCE = 1e-5  # it would take over 10¹⁰ runs to see this in a split
VANISHING = 100.0  # a difference of the barriers that leaves one phase under 10⁻⁴⁰ of the weight


@dataclass(frozen=True, kw_only=True)
class PottsDynamics(OwnChain, ABC):
    """The order parameter is the largest component from a "graph", or colour count from "spins"."""

    name: ClassVar[str]
    time_unit: ClassVar[str] = "steps"
    conventions: ClassVar[tuple[str, ...]] = ("linear", "exponential")
    starts: ClassVar[tuple[str, ...]] = ("graph",)
    theorems: ClassVar[tuple[str, str]] = ("1.1", "1.3")  # on product and on equilibrium starts
    slow_above_beta_s: ClassVar[bool] = False  # from the worst start

    convention: str = "linear"
    start_from: str = "graph"
    as_printed: AsPrinted = False

    def __post_init__(self) -> None:
        vars(self).update(
            convention=choice(f"convention for {self.name}", self.convention, self.conventions),
            start_from=choice(f"start_from for {self.name}", self.start_from, self.starts),
            as_printed=misprints(self.as_printed),
        )

    @property
    def model(self) -> str:
        """The measure whose order parameter the chain reports."""
        return "random-cluster" if self.start_from == "graph" else "potts"

    def critical_beta(self, q: Real) -> Real:
        return critical_beta(q)

    def thresholds(self, q: Real) -> Thresholds:
        return surrogate.thresholds(q)

    def phases(self, q: float, beta: float) -> Phases:
        point, heights = surrogate.saddle(q, beta), surrogate.barriers(q, beta)
        barriers = float(heights.disordered), float(heights.ordered)
        low, *_, high = surrogate.fixed_points(q, beta)
        if self.start_from == "graph":
            start, saddle = float(point.lambda_star), float(point.theta_star)
            return Phases(start, low.theta, saddle, high.theta, barriers)
        return Phases(float(point.m_star), low.m, float(point.m_star), high.m, barriers)

    def limit_log_odds(self, q: Real, beta_offset: Real = 0.0) -> Real:
        return limit_log_odds(q, self.convention, beta_offset, self.as_printed)

    def ordered_log_odds(self, q: float, beta: float, n: int) -> float:
        """An exact sum can take seconds, which a vanishing weight is not worth."""
        disordered, ordered = surrogate.barriers(q, beta)
        vanishing = n > SMALL_N and n * abs(ordered - disordered) > VANISHING
        tolerance = math.inf if vanishing else LOG_ODDS_TOLERANCE
        return self.equilibrium(q, n, beta).phase_weight(tolerance).log_odds

    def equilibrium(self, q: float, n: int, beta: float) -> Equilibrium:
        from calibration.equilibrium.potts import PottsEquilibrium

        return PottsEquilibrium(self.model, q, n, beta, self.convention)

    def profile(self, q: float, beta: float) -> Profile:
        points = tuple(self._point(point, q, beta) for point in surrogate.fixed_points(q, beta))
        energy: Callable[..., NDArray]
        if self.start_from == "graph":  # its free energy has no limit at β = 0
            lowest, energy, beta = 0.0, drifts.cluster_free_energy, max(beta, np.finfo(float).eps)
        else:
            lowest, energy = 1 / q, drifts.free_energy
        drift = partial(self._drift, q=q, beta=beta)
        return Profile(
            (lowest, 1.0), drift, partial(energy, q=q, beta=beta), points, self._move_probability(q)
        )

    def start_law(self, q: float, n: int, start: float) -> ShareLaw:
        from calibration.equilibrium.potts import PottsEquilibrium

        if self.start_from == "spins":
            m = real_number("start (m₀)", start, math.floor(1000 / q) / 1000, 1)  # 0.333 is 1/3
            if n > SMALL_N:
                return ShareLaw.gaussian(max(m, 1 / q), m * (1 - m), n)
            chances = [m] + [(1 - m) / (round(q) - 1)] * (round(q) - 1)
            counts = np.random.default_rng(0).multinomial(n, chances, START_DRAWS)
            return ShareLaw.of_draws(counts.max(axis=1), n)
        degree = real_number("start (λ₀)", start, 0, n)
        graph = PottsEquilibrium("random-cluster", 1.0, n, degree, "linear")  # this is G(n, λ₀/n)
        if n <= SMALL_N and 0 < degree < n:
            return ShareLaw.of(graph.law.values, graph.law.probability, n)
        alpha, _, variance = surrogate.giant(degree)
        return ShareLaw.gaussian(float(alpha), float(variance), n)

    def theorem_case(self, q: float, beta: float, coexisting: bool, origin: Origin) -> str:
        """Where [BGZ] treats this start. Within O(1/n) of β_c the phases are `coexisting`."""
        beta_u, beta_c, beta_s = self.thresholds(q)
        if beta <= beta_u:
            return "beta is not above beta_u"
        if beta >= beta_s and not self.slow_above_beta_s:
            return "beta is not below beta_s"
        case = 2 if coexisting else 1 if beta < beta_c else 3 if beta <= beta_s else 4
        return f"[BGZ] Theorem {self.theorems[origin.start is None]}, case {case}"

    @abstractmethod
    def _drift(self, share: NDArray, q: float, beta: float) -> NDArray:
        """As in a `Profile`."""

    @abstractmethod
    def _move_probability(self, q: float) -> float | None:
        """As in a `Profile`."""

    def _rate(self, point: FixedPoint, q: float) -> float:
        """A move multiplies a small displacement by the slope of the map F."""
        if not point.map_slope:  # one move lands on a stable point, or far from an unstable one
            return math.inf if point.map_slope is None else -math.inf
        return (self._move_probability(q) or 1.0) * math.log(point.map_slope)

    def _point(self, point: FixedPoint, q: float, beta: float) -> Point:
        theta = point.theta
        if self.start_from == "spins":
            share = start = point.m
        elif theta == 0:
            share, start = 0.0, beta / q
        else:  # G(n, start/n) has this giant
            share, start = theta, beta - math.log1p((q - 1) * theta) / theta
        return Point(
            point.name,
            share,
            point.stability,
            self._rate(point, q),
            phase_variance(point, q, beta, self.model),
            laplace_log_weight(point, q, beta, self.convention),
            start,
        )


def lower_barrier(q: Real, beta: Real) -> Real:
    heights = surrogate.barriers(q, beta)
    return namespace(heights).minimum(*heights)
