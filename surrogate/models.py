"""The surrogates of Chayes–Machta, Swendsen–Wang and Glauber near the saddle.

Each describes Z = (order parameter − its value at the saddle)/√n. Without `n` it is the linear
process of the limit; with `n`, the nonlinear form that keeps the full drift.
"""

from typing import TypeAlias

from surrogate.backend import Real, namespace
from surrogate.checks import choice, real_array
from surrogate.landscape import drifts
from surrogate.landscape.giant_component import giant
from surrogate.landscape.saddle_point import Saddle, saddle
from surrogate.misprints import AsPrinted, misprints
from surrogate.processes import Diffusion, GaussianChain, LinearChain, LinearDiffusion, StartLaw

Chain: TypeAlias = LinearChain | GaussianChain


def chayes_machta(
    q: Real, beta: Real = None, n: Real = None, *, as_printed: AsPrinted = False
) -> Chain:
    """The lazy Gaussian chain that follows the giant under CM, started from G(n, λ₀/n).

    >>> z = chayes_machta(3)
    >>> f"{z.growth:.4f} {z.move_probability:.4f} {z.variance_at(0.0, 0):.4f}"
    '1.0863 0.3333 4.5587'
    """
    point = saddle(q, beta)
    return _giant_chain(point, n, as_printed, 1 - 1 / point.q, 1 / point.q)


def swendsen_wang(
    q: Real,
    beta: Real = None,
    n: Real = None,
    *,
    start_from: str = "graph",
    as_printed: AsPrinted = False,
) -> Chain:
    """The Gaussian chain of SW: of the giant from a "graph", of the largest colour from "spins".

    >>> f"{swendsen_wang(3, start_from='spins').variance:.4f}"
    '1.1332'
    """
    point = saddle(q, beta)
    if choice("start_from", start_from, ("graph", "spins")) == "graph":
        return _giant_chain(point, n, as_printed, decay=0.0, move_probability=1.0)
    misprints(as_printed)  # checked, though h₁ has no part in this chain
    start = _product_start(point)
    if n is None:
        variance = drifts.sw_variance(point.m_star, point.q, point.beta)
        return LinearChain(point.rho, variance, start_law=start)
    return GaussianChain(_spin_mean, _spin_variance, args=(point, _root(n)), start_law=start)


def glauber(q: Real, beta: Real = None, n: Real = None) -> LinearDiffusion | Diffusion:
    """The SDE of the dominant colour under Glauber dynamics, with time in sweeps.

    >>> z = glauber(3)
    >>> f"{z.rate:.4f} {z.volatility:.4f}"
    '0.0397 0.7071'
    """
    point = saddle(q, beta)
    start = _product_start(point)
    if n is None:
        volatility = drifts.glauber_variance(point.m_star, point.q, point.beta) ** 0.5
        return LinearDiffusion(point.kappa, volatility, start_law=start)
    return Diffusion(_glauber_drift, _glauber_volatility, args=(point, _root(n)), start_law=start)


def _giant_chain(
    point: Saddle, n: Real, as_printed: AsPrinted, decay: Real, move_probability: Real
) -> Chain:
    start = StartLaw(point.start_slope, point.start_variance)
    # (39) has α + dα′/β where the chain rule gives α + dα′.
    slope_weight = 1 / point.beta if "h1" in misprints(as_printed) else 1.0
    if n is not None:
        args = (point, _root(n), decay, slope_weight)
        return GaussianChain(_giant_mean, _giant_variance, move_probability, args, start_law=start)
    h1, h2 = _giant_noise(point.theta_star, point, slope_weight)
    variance, excess = h1**2 * point.s_inf + h2, h1**2 * (point.s_0 - point.s_inf)
    return LinearChain(point.rho, variance, excess, decay, move_probability, start_law=start)


def _giant_noise(theta: Real, point: Saddle, slope_weight: Real) -> tuple[Real, Real]:
    """h₁ and h₂ at the share θ."""
    k = drifts.activated_share(theta, point.q)
    alpha, slope, variance = giant(point.beta * k)
    return alpha + slope_weight * point.beta * k * slope, k * variance


def _giant_mean(z: Real, point: Saddle, root_n: Real, *_: Real) -> Real:
    theta = _share(point.theta_star, z, root_n)
    return root_n * (theta - point.theta_star + drifts.cm_drift(theta, point.q, point.beta))


def _giant_variance(
    z: Real, t: Real, point: Saddle, root_n: Real, decay: Real, slope_weight: Real
) -> Real:
    h1, h2 = _giant_noise(_share(point.theta_star, z, root_n), point, slope_weight)
    return h1**2 * (point.s_inf + (point.s_0 - point.s_inf) * decay**t) + h2


def _spin_mean(z: Real, point: Saddle, root_n: Real) -> Real:
    m = _share(point.m_star, z, root_n)
    return root_n * (drifts.sw_map(m, point.q, point.beta) - point.m_star)


def _spin_variance(z: Real, t: Real, point: Saddle, root_n: Real) -> Real:
    return drifts.sw_variance(_share(point.m_star, z, root_n), point.q, point.beta)


def _glauber_drift(z: Real, point: Saddle, root_n: Real) -> Real:
    return root_n * drifts.glauber_drift(_share(point.m_star, z, root_n), point.q, point.beta)


def _glauber_volatility(z: Real, point: Saddle, root_n: Real) -> Real:
    return drifts.glauber_variance(_share(point.m_star, z, root_n), point.q, point.beta) ** 0.5


def _product_start(point: Saddle) -> StartLaw:
    return StartLaw(1.0, point.m_star * (1 - point.m_star))


def _share(at_saddle: Real, z: Real, root_n: Real) -> Real:
    """The share that Z stands for. Gaussian noise can overshoot [0, 1]; it then acts as the end."""
    return namespace(at_saddle, z, root_n).clip(at_saddle + z / root_n, 0.0, 1.0)


def _root(n: Real) -> Real:
    return real_array("n", n, 1) ** 0.5
