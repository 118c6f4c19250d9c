"""Heat-bath Glauber dynamics for the Potts model."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

import surrogate
from calibration.dynamics.expansion import Expansion
from calibration.dynamics.heat_bath import SaddleTerms, heat_bath_expansion
from calibration.dynamics.origin import Memory, Origin
from calibration.dynamics.passage_scales import PassageScales, glauber_scales
from calibration.dynamics.potts import PottsDynamics, lower_barrier
from calibration.equilibrium.limit import CONVENTIONS
from surrogate.backend import Real, namespace

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from calibration.chains.glauber import GlauberChain
    from calibration.control_variates.protocol import ControlVariates
    from calibration.couplings.protocol import ChainCoupling
    from calibration.dynamics.profile import Point
    from calibration.operators.operator import Operator
    from surrogate.landscape.stability import FixedPoint
    from surrogate.processes import Process


@dataclass(frozen=True, kw_only=True)
class Glauber(PottsDynamics):
    """Give a random vertex a colour from its law given the others. A sweep is n such updates."""

    name = "glauber"
    time_unit = "sweeps"
    conventions = CONVENTIONS
    starts = ("spins",)
    theorems = ("1.2", "1.4")
    slow_above_beta_s = True

    convention: str = "exponential"
    start_from: str = "spins"

    def surrogate(self, q: Real, beta: Real, n: Real = None) -> Process:
        return surrogate.glauber(q, beta, n)

    def chain(self, q: float, n: int, beta: float) -> GlauberChain:
        from calibration.chains.glauber import GlauberChain

        return GlauberChain(q, n, beta, self.convention)

    def split_expansion(self, q: Real, beta: Real) -> Expansion:
        """In two coordinates: the dominant share m, and one of the differences between the others.

        The q − 2 differences are alike, and enter only through their summed variance.
        """
        point = surrogate.saddle(q, beta)
        q, beta, m = point.q, point.beta, point.m_star
        xp = namespace(q, beta)
        other, spread, skew = (1 - m) / (q - 1), m * (1 - m), 1 - 2 * m
        steepness = beta * q / (q - 1)  # of the log-odds that an update gives the dominant colour

        # Leaving the vertex out of its own count lowers the drift; p = β/n raises β by β²/2n.
        left_out = -beta * spread * (m - other)
        bias = {"self-counting": 0.0, "exponential": 1.0, "linear": 1 - beta / 2}[self.convention]

        def diagonal(along: Real, across: Real) -> Real:
            return xp.stack([along, across], axis=-1)[..., None] * np.eye(2)

        along = np.array([1.0, 0.0])
        terms = SaddleTerms(
            rate=point.kappa,
            jacobian=diagonal(point.kappa, beta * other - 1),
            direction=along,
            gauge=along,
            drift_hessian=diagonal(steepness**2 * spread * skew, -(beta**2) * spread / (q - 1)),
            drift_bias=bias * left_out,
            noise=diagonal(2 * spread, 2 * (q - 2) * other),
            noise_gradient=xp.asarray(skew * (2 + point.kappa))[..., None] * along,
            covariance=diagonal(spread, (q - 2) * other),
            start_variance_slope=skew,
            start_third=spread * skew,
        )
        return heat_bath_expansion(terms, lower_barrier(q, beta))

    def passage_scales(self, q: float, beta: float) -> PassageScales:
        return glauber_scales(q, beta)

    def operator(self, q: float, n: int, beta: float) -> Operator:
        from calibration.operators.potts import GlauberOperator

        return GlauberOperator(q, n, beta, self.convention)

    def coupling(self, q: float, n: int, beta: float) -> ChainCoupling:
        from calibration.couplings.time_change import GlauberCoupling

        return GlauberCoupling(self.chain(q, n, beta))

    def control_variates(self, q: float, n: int, beta: float) -> ControlVariates:
        from calibration.control_variates.glauber import glauber_variates

        return glauber_variates(self.chain(q, n, beta))

    def memory(self, q: float, n: int, beta: float, origin: Origin, phase: Point) -> Memory:
        """The spread of all the colour counts, of which the largest shows only a part.

        In the disordered phase it has q − 1 directions, each with the variance 1/(q − β).
        """
        if phase.name == "ordered":
            return Memory(0.0, 0.0, 0.0)
        # A phase that is about to vanish is still as stiff as its critical window.
        first, stiffness = (max(1 - b / q, n ** (-1 / 3)) for b in (origin.beta or 0, beta))
        excess = stiffness / first - 1 if origin.law.median < 1 / q + n ** (-1 / 3) else 0.0
        return Memory(abs(excess) * math.sqrt((q - 1) / 2), on_arrival=0.0, rate=2 * stiffness)

    def _drift(self, share: NDArray, q: float, beta: float) -> NDArray:
        return surrogate.glauber_drift(share, q, beta)

    def _move_probability(self, q: float) -> None:
        return None

    def _rate(self, point: FixedPoint, q: float) -> float:
        return point.glauber_slope
