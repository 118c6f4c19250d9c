"""The surrogate at β_u: passage through the bottleneck where the ordered phase is about to appear.

At β = β_u + b/n^(2/3), the largest colour's share is a + X, and for X of order n^(−1/3)

    dX = (tilt·b/n^(2/3) − curvature·X²) dt + √(variance/n) dB.

In units of width·n^(−1/3) and duration·n^(1/3) this is dY = (δ − Y²) ds + dW, for every q.
"""

import math
from typing import NamedTuple

import numpy as np

import surrogate
from surrogate.backend import Real
from surrogate.checks import choice, real_array, real_number
from surrogate.landscape.branch import thresholds
from surrogate.landscape.drifts import glauber_variance, sw_variance
from surrogate.landscape.saddle_point import supported_q
from surrogate.landscape.stability import fixed_points

VARIANCES = {
    "sw": sw_variance,
    "cm": lambda m, q, beta: sw_variance(m, q, beta) / q,  # the same move, once in q steps
    "glauber": glauber_variance,
}


class Bottleneck(NamedTuple):
    q: float
    point: float  # a, where the map touches the diagonal
    curvature: float  # −F″(a)/2
    variance: float  # v
    tilt: float  # ∂F/∂β
    beta_offset: float  # b

    @property
    def width(self) -> float:
        return (self.variance / self.curvature) ** (1 / 3)

    @property
    def duration(self) -> float:
        return 1 / (self.curvature * self.width)

    @property
    def delta(self) -> float:
        """δ, the place in the scaling window. A positive one makes a barrier of 8δ^(3/2)/3."""
        return self.tilt * self.beta_offset / (self.curvature * self.width**2)

    @property
    def process(self) -> "surrogate.Diffusion":
        """Y, for the general solvers and samplers."""
        return surrogate.Diffusion(_drift, 1.0, args=(self.delta,))

    @property
    def time_constant(self) -> float:
        """The mean passage time over n^(1/3); at β_u, Γ(1/3)²·(3·variance·curvature²/2)^(−1/3).

        It is infinite where it passes the largest float.
        """
        with np.errstate(over="ignore"):
            return self.duration * float(np.exp(log_crossing_time(self.delta)))

    def holds_at(self, n: float) -> bool:
        """Whether the bottleneck is narrow beside its distance from the disordered phase."""
        reach = self.width * math.sqrt(max(abs(self.delta), 1)) / _cube_root(n)
        return 2 * reach < self.point - 1 / self.q

    def passage_law(self, times: Real, n: float) -> tuple[Real, Real]:
        """The distribution function and the density of the passage time at these times, to 1e-6.

        >>> f"{bottleneck(3).passage_law(1000, n=1e6)[0]:.4f}"
        '0.4899'
        """
        unit = self.duration * _cube_root(n)
        scaled = real_array("times", times, 0) / unit
        law = surrogate.exit_time_distribution(
            self.process, math.inf, (-math.inf, math.inf), scaled, tolerance=1e-6
        )
        return law.left, law.left_density / unit

    def potential(self, shares: Real, n: float) -> Real:
        """G of [GŠV] section 11, as the mean time from each largest share down to 1/q.

        It is 0 at 1/q, rises to about time_constant·n^(1/3), and falls by 1 a step on average.
        """
        scale = _cube_root(n) / self.width
        start = (real_array("shares", shares, 1 / self.q, 1) - self.point) * scale
        window = ((1 / self.q - self.point) * scale, math.inf)
        return self.duration * _cube_root(n) * surrogate.mean_exit_time(self.process, start, window)


def bottleneck(q: float, dynamics: str = "sw", *, beta_offset: float = 0.0) -> Bottleneck:
    """The surrogate of "sw", "cm" or "glauber" at β_u + beta_offset/n^(2/3).

    >>> f"{bottleneck(3).time_constant:.6f}"
    '12.133246'
    >>> f"{bottleneck(3, beta_offset=2).time_constant:.2f}"
    '22.77'
    """
    q = float(supported_q(real_number("q", q)))
    beta = float(thresholds(q).beta_u)
    a = fixed_points(q, beta)[-1].m
    variance = float(VARIANCES[choice("dynamics", dynamics, VARIANCES)](a, q, beta))
    # Each chain is reversible, so near a its drift is Ψ₁′ times half its variance.
    curvature = variance / 4 * (1 / (1 - a) ** 2 - 1 / a**2)
    tilt = variance / 2 * (q * a - 1) / (q - 1)
    return Bottleneck(q, a, curvature, variance, tilt, real_number("beta_offset", beta_offset))


def log_crossing_time(delta: float) -> float:
    """The log of Y's mean time from +∞ to −∞, which is 2^(1/3)π²(Ai² + Bi²) at 2^(2/3)δ."""
    from scipy.special import airy

    if delta < -1e4:  # noise changes the time by under 1e-12, and Ai oscillates too fast
        return _log_leading_term(delta)
    if delta > 41:  # Bi² overflows; the next term of its series is 5/(36·barrier)
        return _log_leading_term(delta) + 5 / (96 * delta**1.5)
    ai, _, bi, _ = map(float, airy(2 ** (2 / 3) * delta))
    return math.log(2 ** (1 / 3) * math.pi**2 * (ai * ai + bi * bi))


def log_noise_factor(delta: float) -> float:
    """`log_crossing_time` less its leading term as |δ| → ∞."""
    return log_crossing_time(delta) - _log_leading_term(delta)


def _log_leading_term(delta: float) -> float:
    """The time without noise for δ < 0, and Kramers' for δ > 0."""
    return math.log(math.pi / math.sqrt(abs(delta))) + 8 / 3 * max(delta, 0) ** 1.5


def _drift(y: Real, delta: Real) -> Real:
    return delta - y**2


def _cube_root(n: float) -> float:
    return real_number("n", n, 1) ** (1 / 3)
