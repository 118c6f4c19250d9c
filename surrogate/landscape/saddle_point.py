"""The saddle between the phases: where it is, how the chains move near it, and how high it is."""

from functools import cache
from typing import NamedTuple

import numpy as np

from surrogate.backend import Real, namespace, reused
from surrogate.checks import first_failing, real_array, require
from surrogate.landscape import branch
from surrogate.landscape.drifts import activated_share, activation_variance
from surrogate.landscape.giant_component import gap, giant_at

SUPPORTED_Q = (2.001, 1000.0)


class Saddle(NamedTuple):
    """The constants of the saddle; docs/mathematics.md defines each."""

    q: Real
    beta: Real
    theta_star: Real  # the giant's share
    m_star: Real  # the largest colour's share
    lambda_star: Real  # the λ whose giant has share θ*
    start_slope: Real  # α′(λ*)
    start_variance: Real  # σ²(λ*)
    rho: Real  # growth per move of CM and SW
    h1: Real
    h2: Real
    s_0: Real  # activation variance at time 0
    s_inf: Real  # and in the long run
    kappa: Real  # growth rate per sweep of Glauber


class Barriers(NamedTuple):
    """ΔΨ₁ from each phase to the saddle. Leaving a phase takes a time of about exp(n·ΔΨ₁)."""

    disordered: Real
    ordered: Real


def saddle(q: Real, beta: Real = None) -> Saddle:
    """The saddle at β in (β_u, β_s), by default β_c, for real q from 2.001 to 1000.

    >>> point = saddle(3)
    >>> f"{point.theta_star:.6f} {point.lambda_star:.6f} {point.rho:.6f}"
    '0.250000 1.150728 1.086297'
    """
    return _saddle(*_metastable(q, beta))


@reused
def _saddle(q: Real, beta: Real, turn: Real) -> Saddle:
    xp = namespace(q, beta)
    z = branch.saddle_root(q, beta, turn)
    theta, g, activated = branch.theta_at(z, q), gap(z), giant_at(z)
    k = activated_share(theta, q)
    z_start = -xp.log1p(-theta)
    start = giant_at(z_start)
    rho = map_slope(z, q)
    return Saddle(
        q=q,
        beta=beta,
        theta_star=theta,
        m_star=k,
        lambda_star=z_start / theta,
        start_slope=start.slope,
        start_variance=start.variance,
        rho=rho,
        h1=rho / (1 - 1 / q),
        h2=k * activated.variance,
        s_0=activation_variance(theta, q, gap(z_start)),
        s_inf=activation_variance(theta, q, g),
        kappa=glauber_slope(z, q),
    )


def map_slope(z: Real, q: Real) -> Real:
    """1 + f′ = F′ = u(α + dα′) = uα/g at the fixed point z = βθ."""
    return (1 - 1 / q) * giant_at(z).fraction / gap(z)


def glauber_slope(z: Real, q: Real) -> Real:
    """D_β′ at the fixed point z = βθ."""
    theta = branch.theta_at(z, q)
    return (z - gap(z)) * (1 - theta) - theta


def barriers(q: Real, beta: Real = None) -> Barriers:
    """The free energy per vertex that each phase must give up to reach the saddle.

    >>> [f"{barrier:.6f}" for barrier in barriers(3)]
    ['0.001129', '0.001129']
    """
    q, beta, turn = _metastable(q, beta)
    xp = namespace(q, beta)
    z_star, z_r = branch.saddle_root(q, beta, turn), branch.ordered_root(q, beta, turn)
    nodes, weights = _legendre_rule()
    q, beta = q[..., None], beta[..., None]

    def rise(low: Real, high: Real) -> Real:
        """∫ dΨ₁. Subtracting two values of Ψ₁ would leave two digits at q = 2.001."""
        half = (high - low)[..., None] / 2
        z = low[..., None] + half * (1 + nodes)
        theta = branch.theta_at(z, q)
        dtheta_dz = (1 - theta) * activated_share(theta, q)
        slope = (1 - 1 / q) * theta * (beta - q - branch.height(z, q)) * dtheta_dz
        return xp.sum(half * weights * slope, axis=-1)

    saturated = 50.0  # beyond this z, θ is 1 to the last digit
    return Barriers(rise(z_star, 0 * z_star), rise(z_star, xp.minimum(z_r, saturated)))


def supported_q(q: Real) -> Real:
    """q, if the saddle exists and its constants keep their stated accuracy there."""
    q = real_array("q", q)
    low, high = SUPPORTED_Q
    above_2, ok = q > 2, (q >= low) & (q <= high)
    require(above_2, lambda: f"there is a saddle only for q > 2; got {first_failing(above_2, q)}")
    return q * require(
        ok,
        lambda: f"q must be in the supported range [{low}, {high:g}]; got {first_failing(ok, q)}",
    )


def _metastable(q: Real, beta: Real) -> tuple[Real, Real, Real]:
    """q and β, checked, with the turning point of the curve of fixed points."""
    q = supported_q(q)
    beta = branch.critical_beta(q) if beta is None else real_array("beta", beta)
    turn = branch.turning_point(q)
    lowest = branch.height(turn, q)
    ok = (beta > q + lowest) & (beta < q)
    valid = require(
        ok,
        lambda: (
            f"there is a saddle only for beta in (beta_u, beta_s) = "
            f"({first_failing(ok, q + lowest)}, {first_failing(ok, q)}); "
            f"got {first_failing(ok, beta)}"
        ),
    )
    q, beta, turn = namespace(q, beta).broadcast_arrays(q * valid, beta * valid, turn)
    return q[()], beta[()], turn[()]


@cache
def _legendre_rule() -> tuple[np.ndarray, np.ndarray]:
    """On (−1, 1), in panels short enough for θ(z), whose poles are π off the real axis."""
    panels = 6
    nodes, weights = np.polynomial.legendre.leggauss(32)
    centres = np.arange(1 - panels, panels, 2)
    return np.add.outer(centres, nodes).ravel() / panels, np.tile(weights, panels) / panels
