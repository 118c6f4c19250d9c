"""The first three cumulants of the giant component, and the moments of the small ones."""

from typing import NamedTuple

from calibration.dynamics.expansion import Start
from surrogate.backend import Real
from surrogate.landscape.giant_component import gap, gap_slope, giant_at


class GiantCumulants(NamedTuple):
    """Of the giant among N vertices of mean degree λ.

    Its size has the mean N·fraction + bias, the variance N·variance and the third cumulant N·third.
    Slopes and the curvature are derivatives in λ.
    """

    degree: Real  # λ
    fraction: Real  # α
    slope: Real
    curvature: Real
    bias: Real
    variance: Real  # σ²
    variance_slope: Real
    third: Real
    gap: Real  # g = 1 − λ(1 − α): a vertex outside the giant has a component of mean size 1/g
    gap_slope: Real

    @property
    def as_start(self) -> Start:
        """The giant of G(n, λ₀/n), with λ₀ = λ + c/√n."""
        return Start(
            self.slope, self.curvature, self.bias, self.variance, self.variance_slope, self.third
        )

    @property
    def squares(self) -> Real:
        """The sum of the other components' squared sizes, over N."""
        return (1 - self.fraction) / self.gap

    @property
    def squares_slope(self) -> Real:
        return -(self.slope + self.squares * self.gap_slope) / self.gap

    @property
    def cubes(self) -> Real:
        """The sum of their cubed sizes, over N."""
        return self.squares / self.gap**2


def giant_cumulants(z: Real, convention: str) -> GiantCumulants:
    """For the graph whose λα is z. The edge probability is λ/N in the "linear" convention.

    The giant's share x has a local law ∝ exp(N·S(x) + A(x)), whose mode is α. Here
    S = −x ln x − (1 − x) ln(1 − x) + x ln(1 − e^(−λx)) − λx(1 − x), and
    A = ln g(λx) − ½ ln x(1 − x).
    """
    alpha, slope, variance = giant_at(z)
    lam, g = z / alpha, gap(z)
    g_z = gap_slope(z, g)
    g_zz = ((1 - g) * (1 - g_z) - g_z * (z - g + 1)) / z
    g_lam = g_z * alpha / g  # since dz/dλ = α/g
    curvature = slope * (1 - 2 * alpha - g_lam) / g

    s_xxx = (g - z * g_z) / alpha**2 - 1 / (1 - alpha) ** 2 - lam**2 * g_zz
    a_x = lam * g_z / g - (1 - 2 * alpha) / (2 * alpha * (1 - alpha))
    bias = variance * a_x + variance**2 * s_xxx / 2
    if convention == "linear":  # λ/N is 1 − exp(−λ′/N) for λ′ = λ + λ²/2N
        bias = bias + lam**2 / 2 * slope
    return GiantCumulants(
        degree=lam,
        fraction=alpha,
        slope=slope,
        curvature=curvature,
        bias=bias,
        variance=variance,
        variance_slope=(curvature - variance * g_lam) / g,
        third=variance**3 * s_xxx,
        gap=g,
        gap_slope=g_lam,
    )


def percolation_grain(beta: Real) -> Real:
    """The `grain` of a chain that percolates, whose edge probability β/n is not small at small n.

    It matters for q above about 10 and n under a few hundred, where the factor 1/3 was measured.
    """
    return beta**2 / 3


class ActiveGiant(NamedTuple):
    """The cumulants per vertex of the giant G that percolation leaves in a share m of the vertices.

    Here slopes and the curvature are derivatives in m.
    """

    slope: Real  # G′, which is h₁
    curvature: Real
    bias: Real
    variance: Real  # h₂
    variance_slope: Real
    third: Real


def active_giant(giant: GiantCumulants, share: Real) -> ActiveGiant:
    """`giant` is that of the graph on this share of the vertices."""
    lam = giant.degree
    return ActiveGiant(
        slope=giant.fraction + lam * giant.slope,
        curvature=lam / share * (2 * giant.slope + lam * giant.curvature),
        bias=giant.bias,
        variance=share * giant.variance,
        variance_slope=giant.variance + lam * giant.variance_slope,
        third=share * giant.third,
    )
