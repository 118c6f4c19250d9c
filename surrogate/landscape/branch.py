"""The curve of fixed points, and the three thresholds on it.

In z = βθ, every fixed point with θ > 0 lies on the convex curve β = z + q − q·g(z). It leaves β_s
at z = 0, falls (saddles) to β_u, and rises again (ordered phases).
"""

from typing import NamedTuple

from surrogate.backend import Real, namespace, reused
from surrogate.bisection import bisect
from surrogate.checks import real_array
from surrogate.landscape.giant_component import gap, gap_slope

LARGEST_Q = 1e6  # β_u loses about one digit for each digit of q
CLEARLY_ABOVE_2 = 2 + 1e-8  # closer than this, the thresholds differ from q by less than rounding


class Thresholds(NamedTuple):
    beta_u: Real  # the ordered phase appears
    beta_c: Real  # the two phases have equal free energy
    beta_s: Real  # the disordered phase loses its stability


def thresholds(q: Real) -> Thresholds:
    """β_u, β_c and β_s for real q from 1 to 10⁶. Up to q = 2 all three equal q.

    >>> [f"{beta:.6f}" for beta in thresholds(3)]
    ['2.745644', '2.772589', '3.000000']
    """
    q = real_array("q", q, 1, LARGEST_Q)
    return Thresholds(q + height(turning_point(q), q), critical_beta(q), q)


def critical_beta(q: Real) -> Real:
    q = real_array("q", q, 1, LARGEST_Q)
    xp = namespace(q)
    continuous = q <= CLEARLY_ABOVE_2
    excess = xp.where(continuous, 1.0, q - 2)
    return xp.where(continuous, q, 2 * (1 + 1 / excess) * xp.log1p(excess))[()]


def height(z: Real, q: Real) -> Real:
    """β − β_s on the curve, with all its digits when q is near 2."""
    return z - q * gap(z)


def theta_at(z: Real, q: Real) -> Real:
    xp = namespace(z, q)
    return -xp.expm1(-z) / (1 + (q - 1) * xp.exp(-z))


@reused
def turning_point(q: Real) -> Real:
    """The z at which the curve is lowest."""
    xp = namespace(q)
    continuous = q <= CLEARLY_ABOVE_2
    q = xp.where(continuous, 3.0, q)
    saddle = xp.log1p(q - 2)  # at β_c the saddle is here, and the ordered phase twice as far
    z = bisect(lambda z: q * gap_slope(z, gap(z)) - 1, (saddle, 2 * saddle))
    return xp.where(continuous, 0.0, z)[()]


def saddle_root(q: Real, beta: Real, turn: Real) -> Real:
    """The z of the saddle, for β in (β_u, β_s)."""
    return _root(q, beta, 0.0, turn)


def ordered_root(q: Real, beta: Real, turn: Real) -> Real:
    """The z of the ordered phase, for β > β_u."""
    return _root(q, beta, turn, beta + 1)


@reused
def _root(q: Real, beta: Real, low: Real, high: Real) -> Real:
    xp = namespace(q, beta)
    # Near q = 2 the last digit of β matters, so the float β_c stands for the exact one.
    beta_c = critical_beta(q)
    from_critical = beta - beta_c + height(xp.log1p(xp.maximum(q - 2, 0.0)), q)
    target = xp.where(beta == beta_c, from_critical, beta - q)
    return bisect(lambda z: height(z, q) - target, (low, high))
