"""Closed forms and plain reference solvers, which share no code with the package."""

import mpmath as mp
import numpy as np
from scipy import stats


def brownian_probability(drift, sigma, x, low, high):
    k = -2 * mp.mpf(drift) / sigma**2
    return mp.expm1(k * (mp.mpf(x) - low)) / mp.expm1(k * (mp.mpf(high) - low))


def brownian_moments(drift, sigma, x, low, high):
    """The mean and variance, by differentiating the Laplace transform."""

    def log_transform(s):
        root = mp.sqrt(drift**2 + 2 * s * sigma**2) / sigma**2
        right = mp.exp(drift * (high - x) / sigma**2) * mp.sinh(root * (x - low))
        left = mp.exp(drift * (low - x) / sigma**2) * mp.sinh(root * (high - x))
        return mp.log((left + right) / mp.sinh(root * (high - low)))

    with mp.workdps(40):
        drift, sigma, x, low, high = map(mp.mpf, (drift, sigma, x, low, high))
        return float(-mp.diff(log_transform, 0)), float(mp.diff(log_transform, 0, 2))


def linear_exits(rate, sigma, x, low, high):
    """P(right) and the mean time of dZ = rate·Z dt + sigma dB, by hypergeometric functions."""
    with mp.workdps(300):
        k, x, low, high = mp.mpf(rate) / mp.mpf(sigma) ** 2, *map(mp.mpf, (x, low, high))

        def scale(y):
            return y * mp.hyp1f1(0.5, 1.5, -k * y**2)

        def time(y):
            return -(y**2) / mp.mpf(sigma) ** 2 * mp.hyp2f2(1, 1, 1.5, 2, -k * y**2)

        p = (scale(x) - scale(low)) / (scale(high) - scale(low))
        return float(p), float(time(x) - (1 - p) * time(low) - p * time(high))


def wiener_density(t, drift, sigma, x, low, high):
    """The density of the exit time at `low`, by the series of images."""
    gaps = (x - low + 2 * (high - low) * np.arange(-60, 61))[:, None] / sigma
    free = np.sum(gaps * np.exp(-(gaps**2) / (2 * t)), axis=0) / np.sqrt(2 * np.pi * t**3)
    return free * np.exp(-drift * (x - low) / sigma**2 - (drift / sigma) ** 2 * t / 2)


def lattice_exits(mean, variance, p, x, low, high, cells, steps):
    """P(left at t) and P(right at t), with the chain rounded to the middles of equal cells."""
    edges = np.linspace(low, high, cells + 1)
    states = np.r_[(edges[1:] + edges[:-1]) / 2, x]
    mass, out = np.r_[np.zeros(cells), 1.0], [np.zeros(2)]
    for t in range(steps):
        deviation = np.sqrt(variance(states, t) + 0 * states)
        below = p * mass @ stats.norm.cdf((edges - mean(states)[:, None]) / deviation[:, None])
        out.append([below[0], p * mass.sum() - below[-1]])
        mass = (1 - p) * mass + np.r_[np.diff(below), 0]
    return np.array(out)


def stepped_probability(edges, drifts, sigmas, x):
    """P(right) where the drift and the volatility are constant between `edges`."""

    def scale(y):
        total, slope = mp.mpf(0), mp.mpf(1)
        for low, high, drift, sigma in zip(edges, edges[1:], drifts, sigmas, strict=False):
            k, width = -2 * mp.mpf(drift) / sigma**2, max(min(y, high) - mp.mpf(low), 0)
            total += slope * (mp.expm1(k * width) / k if k else width)
            slope *= mp.exp(k * width)
        return total

    return float(scale(x) / scale(edges[-1]))


def log_wiener_density(t, drift, x):
    """Of the exit at 0 from (0, 1) with volatility 1: by images early, and by sines late."""
    with mp.workdps(40):
        t, x = mp.mpf(t), mp.mpf(x)
        if t < 1:
            terms = ((x + 2 * k) * mp.exp(-((x + 2 * k) ** 2) / 2 / t) for k in range(-9, 10))
            free = mp.fsum(terms) / mp.sqrt(2 * mp.pi * t**3)
        else:
            ks = [k * mp.pi for k in range(1, 9)]
            free = mp.fsum(k * mp.exp(-(k**2) * t / 2) * mp.sin(k * x) for k in ks)
        return float(mp.log(free) - drift * x - drift**2 * t / 2)


def log_linear_exit_density(t, rate, x, end):
    """Of the exit at `end` from (−end, end), for dZ = rate·Z dt + dB, in 120 digits."""
    with mp.workdps(120):

        def transform(s):
            a = -s / (2 * rate)
            even, odd = (
                [
                    y**odd * mp.hyp1f1(a + odd / 2, 0.5 + odd, -rate * mp.mpf(y) ** 2)
                    for y in (x, end)
                ]
                for odd in (0, 1)
            )
            return (even[0] / even[1] + odd[0] / odd[1]) / 2

        return float(mp.log(mp.invertlaplace(transform, t, method="talbot", degree=130)))
