"""The giant component of G(n, λ/n).

Formulas are written in z = λα, in which nothing cancels as λ → 1.
"""

from typing import NamedTuple

from surrogate.backend import Real, namespace
from surrogate.checks import real_array

NEWTON_STEPS = 4  # from the first guess below, enough for every λ


class Giant(NamedTuple):
    """The giant has about N(fraction·n, variance·n) vertices. All three are 0 for λ ≤ 1."""

    fraction: Real  # α
    slope: Real  # α′
    variance: Real  # σ²


def gap(z: Real) -> Real:
    """g = 1 − λ(1 − α) = 1 − z/(eᶻ − 1): how far the graph outside the giant is from critical."""
    xp = namespace(z)
    small = z < 0.2
    s, large = xp.where(small, z, 0.0) ** 2, xp.where(small, 1.0, z)
    series = z / 2 - s / 12 * (1 - s / 60 * (1 - s / 42 * (1 - s / 40 * (1 - s * 5 / 198))))
    return xp.where(small, series, 1 + large * xp.exp(-large) / xp.expm1(-large))


def gap_slope(z: Real, g: Real) -> Real:
    """dg/dz at z > 0, given g = gap(z)."""
    return (1 - g) * (z - g) / z


def giant_at(z: Real) -> Giant:
    """The giant whose λα is z > 0."""
    xp = namespace(z)
    alpha, g = -xp.expm1(-z), gap(z)
    slope = alpha * xp.exp(-z) / g
    return Giant(alpha, slope, slope / g)


def giant(lam: Real) -> Giant:
    """α, α′ and σ² of G(n, λ/n).

    >>> f"{giant(2.0).fraction:.6f}"
    '0.796812'
    """
    lam = real_array("lam", lam, 0)
    xp = namespace(lam)
    subcritical = lam <= 1
    excess = xp.where(subcritical, 1.0, lam - 1)
    z = excess + excess / (1 + excess)
    for _ in range(NEWTON_STEPS):  # on z − g(z) = λ − 1
        g = gap(z)
        z = z - (z - g - excess) / (1 - gap_slope(z, g))
    return Giant(*(xp.where(subcritical, 0.0, value)[()] for value in giant_at(z)))
