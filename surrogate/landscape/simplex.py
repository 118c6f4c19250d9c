"""Glauber dynamics on the whole simplex of colour shares, [BGZ] section 4.4. Time is in sweeps."""

import math
from typing import NamedTuple

import numpy as np

from surrogate.backend import Real, namespace
from surrogate.checks import real_array, real_number, require, whole_number
from surrogate.landscape.stability import fixed_points

MOST_COLOURS = 1000
LONGEST_FLOW = 1e5


class SimplexPoint(NamedTuple):
    """A fixed point with `leaders` equal largest shares, and equal smaller ones."""

    shares: np.ndarray
    leaders: int
    copies: int  # under permutations of the colours
    rates: np.ndarray  # the drift's q − 1 eigenvalues along the simplex, largest first
    stability: str  # "stable", "unstable" or "semistable"


def simplex_drift(shares: Real, beta: Real) -> Real:
    """d_β(s) = softmax(βs) − s, along the last axis.

    >>> simplex_drift([0.5, 0.5, 0.0], 4.0).round(4)
    array([-0.0317, -0.0317,  0.0634])
    """
    return _drift(_checked(shares), real_array("beta", beta, 0))


def simplex_free_energy(shares: Real, beta: Real) -> Real:
    """Ψ(s), the log-weight per vertex, which the flow climbs.

    >>> f"{simplex_free_energy([0.6, 0.2, 0.2], 2.8):.6f}"
    '1.566271'
    """
    shares, beta = _checked(shares), real_array("beta", beta, 0)
    xp = namespace(shares, beta)
    return xp.sum(shares * (beta / 2 * shares - xp.log(xp.where(shares == 0, 1.0, shares))), -1)


def simplex_flow(shares: Real, beta: float, times: Real) -> np.ndarray:
    """The solution of ds/dt = d_β(s) from one start or many, with the times as its first axis.

    >>> simplex_flow([0.34, 0.33, 0.33], 4.0, [5, 50]).round(3)
    array([[0.373, 0.314, 0.314],
           [0.954, 0.023, 0.023]])
    """
    from scipy.integrate import solve_ivp

    shares, beta = _checked(shares), real_number("beta", beta, 0)
    times = real_array("times", times, 0, LONGEST_FLOW)
    grid, places = np.unique(times, return_inverse=True)
    solution = solve_ivp(
        lambda _, s: _drift(s.reshape(shares.shape), beta).ravel(),
        (0, max(grid[-1], 1e-9)),
        shares.ravel(),
        "DOP853",
        t_eval=grid,
        rtol=1e-11,
        atol=1e-14,
    )
    return np.clip(solution.y.T[places], 0, 1).reshape(*times.shape, *shares.shape)


def simplex_fixed_points(q: int, beta: float) -> tuple[SimplexPoint, ...]:
    """Every fixed point up to permutation, with its stability: Lemma 4.18 of [BGZ], at any β.

    >>> for point in simplex_fixed_points(3, 4.0):
    ...     print(point.shares.round(3), point.copies, point.stability)
    [0.333 0.333 0.333] 1 unstable
    [0.954 0.023 0.023] 3 stable
    [0.437 0.437 0.126] 3 unstable
    """
    q, beta = whole_number("q", q, 2, MOST_COLOURS), real_number("beta", beta, 0)
    uniform = fixed_points(q, beta)[0]
    rates = np.full(q - 1, uniform.glauber_slope)
    points = [SimplexPoint(np.full(q, 1 / q), q, 1, rates, uniform.stability)]
    for k in range(1, q):
        # Together, k equal leaders move as one colour of q/k does at β/k.
        if not (found := fixed_points(q / k, beta / k)[1:]):
            break  # more leaders need a higher β still
        for point in found:
            high, low = point.m / k, point.m / k * math.exp(-beta / k * point.theta)
            across = np.repeat([beta * high - 1, beta * low - 1], [k - 1, q - k - 1])
            rates = np.sort(np.append(across, point.glauber_slope))[::-1]
            stability = "unstable" if np.any(across > 0) else point.stability
            shares = np.repeat([high, low], [k, q - k])
            points.append(SimplexPoint(shares, k, math.comb(q, k), rates, stability))
    return tuple(points)


def uniform_escape_times(q: int, beta: float, n: float, share: float) -> np.ndarray:
    """Equally likely times for a colour to reach `share` from uniform spins, at β > β_s.

    Noise acts only while the drift is linear, with rate r = β/q − 1. So a run follows the flow from
    1/q + W/√n, where W is Gaussian with variance (1 + 1/r)/q across the simplex. This needs
    r·n^(1/3) to be large. The times are those of a fixed low-discrepancy set of W.

    >>> f"{uniform_escape_times(3, 4.0, 1e6, 0.8).mean():.0f}"
    '18'
    """
    from scipy.special import ndtri
    from scipy.stats.qmc import Sobol

    q, n = whole_number("q", q, 2, MOST_COLOURS), real_number("n", n, 1, 1e14)
    beta = real_number("beta", beta, q * (1 + n ** (-1 / 3)))
    share = real_number("share", share, 1 / q, fixed_points(q, beta)[-1].m - 1e-9, strict=True)
    noise = ndtri(Sobol(q, rng=0).random(1024 if q <= 16 else 128))
    noise -= noise.mean(axis=1, keepdims=True)
    shares = np.maximum(1 / q + noise * math.sqrt(beta / (beta - q) / q / n), 0)
    shares /= shares.sum(axis=1, keepdims=True)
    times, grid = np.zeros(len(shares)), np.linspace(0, max(10, q / (beta - q)), 101)
    waiting = np.flatnonzero(shares.max(axis=1) < share)
    while len(waiting):
        path = simplex_flow(shares[waiting], beta, grid)
        short = share - path.max(axis=2)
        # The part of each interval that is spent below the share, by linear interpolation.
        below = np.maximum(short[:-1], 0) / (np.maximum(short[:-1], 1e-300) - short[1:].clip(max=0))
        times[waiting] += grid[1] * below.sum(axis=0)
        shares[waiting], waiting = path[-1], waiting[short[-1] > 0]
    return np.sort(times)


def _drift(shares: Real, beta: Real) -> Real:
    xp = namespace(shares, beta)
    odds = xp.exp(beta * (shares - shares.max(axis=-1, keepdims=True)))
    return odds / odds.sum(axis=-1, keepdims=True) - shares


def _checked(shares: Real) -> Real:
    shares = real_array("shares", shares, 0, 1)
    require(shares.ndim > 0, "shares must have one entry for each colour; got a single number")
    return shares * require((abs(shares.sum(axis=-1) - 1) < 1e-9).all(), "shares must sum to 1")
