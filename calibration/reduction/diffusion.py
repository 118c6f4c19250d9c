"""The order parameter as a reversible diffusion, built from the profile of its dynamics.

It has the chain's drift and free energy Ψ. Reversibility then fixes its noise, since the drift of
such a diffusion is mobility·Ψ′, and its variance is 2·mobility/n. Time counts sweeps, or moves.
"""

import math

import numpy as np
from numpy.typing import NDArray
from scipy.special import exprel

from calibration.dynamics import offers
from calibration.dynamics.expansion import LOW_BARRIER
from calibration.dynamics.origin import SMALL_N
from calibration.dynamics.profile import Profile
from calibration.setting import Setting
from surrogate.birth_death import BirthDeath

CELLS_PER_DEVIATION = 3  # at a fixed point
CELLS_PER_FOLDING = 12  # further out: as many for each factor e in the distance from that point
EVEN_CELLS = 100  # and these over the whole range
BLURRED_BARRIER = 25.0  # at β_c; above it, a phase is over seven deviations from the saddle
ROUNDING = 1e-11  # a smaller relative change of Ψ has too few digits for a slope


def reduced_diffusion(setting: Setting) -> BirthDeath:
    """On cells that are fine where the drift is slow, so that one grid serves any n."""
    profile, n = setting.profile, setting.n
    edges = _edges(profile, n)
    inner, gaps = edges[1:-1], np.diff(edges[1:] + edges[:-1]) / 2
    velocity = _velocity(profile, inner, n)
    mobility = _mobility(profile, inner, velocity)
    diffusion = BirthDeath(edges, mobility / n, n * gaps * velocity / mobility)
    if profile.has_saddle:
        diffusion = _with_true_barriers(diffusion, setting)
    exact_rise = _exact_rise(diffusion, setting)
    exact = np.isfinite(exact_rise)
    diffusion = diffusion._replace(rise=np.where(exact, exact_rise, diffusion.rise))
    return _with_true_weights(diffusion, setting, exact) if profile.has_saddle else diffusion


def noise(profile: Profile, shares: NDArray, n: int) -> NDArray:
    """n times the variance of the share in a sweep or in a move, strictly inside the bounds."""
    flow = 2 * _mobility(profile, shares, _velocity(profile, shares, n))
    return flow * exprel(2 * _log_slope(profile, shares, n))  # a move stretches its own noise


def metastability(setting: Setting) -> float:
    """From 0 without a barrier to 1 from LOW_BARRIER on: how far results for two phases hold."""
    return min(min(setting.barriers) / LOW_BARRIER, 1.0)


def is_blurred(setting: Setting) -> bool:
    """Whether noise gives the phases shapes that Ψ does not tell, and the exact law is at hand."""
    dynamics, q, n = setting.dynamics, setting.q, setting.n
    if not (offers(dynamics, "equilibrium") and setting.equilibrium.exact):
        return False
    barrier = n * max(dynamics.phases(q, float(dynamics.critical_beta(q))).barriers)
    return n <= SMALL_N or barrier <= BLURRED_BARRIER


def _edges(profile: Profile, n: int) -> NDArray:
    low, high = profile.bounds
    widest = (high - low) * n ** (-1 / 3)  # the scale of the noise where the drift is flat
    centres = [(point.share, math.sqrt(point.variance / n)) for point in profile.points]
    centres += [(share, widest) for share in _bottlenecks(profile)]
    shares, deviations = np.transpose(centres)
    # No law is narrower than a vertex.
    cores = np.clip(deviations, 1 / n, widest / 2) * CELLS_PER_FOLDING / CELLS_PER_DEVIATION

    # Count the cells below each of many places, and put the edges at the whole numbers.
    reach = np.arcsinh(n * (high - low))
    places = shares[:, None] + cores[:, None] * np.sinh(np.linspace(-reach, reach, 4001))
    places = np.unique(np.clip(places, low, high))
    foldings = np.arcsinh((places[:, None] - shares) / cores).sum(axis=1)
    count = CELLS_PER_FOLDING * foldings + EVEN_CELLS * places / (high - low)
    return np.interp(np.linspace(count[0], count[-1], math.ceil(np.ptp(count))), count, places)


def _bottlenecks(profile: Profile) -> NDArray:
    """Where the drift slows down without vanishing, as it does just before a phase appears."""
    shares = np.linspace(*profile.bounds, 2001)
    drift = profile.drift(shares)
    before, here, after = drift[:-2], drift[1:-1], drift[2:]
    slowest = (abs(here) < abs(before)) & (abs(here) < abs(after))
    return shares[1:-1][slowest & (before * here > 0) & (after * here > 0)]


def _velocity(profile: Profile, shares: NDArray, n: int) -> NDArray:
    """The drift of a flow that follows the chain."""
    return profile.drift(shares) / exprel(_log_slope(profile, shares, n))


def _log_slope(profile: Profile, shares: NDArray, n: int) -> NDArray:
    """A move with the slope ρ is a flow of rate log ρ, not ρ − 1. Without moves this is 0."""
    if profile.move_probability is None:
        return np.zeros_like(shares)
    low, high = profile.bounds
    step = np.minimum(shares - low, high - shares) / 1000
    slope = 1 + (profile.drift(shares + step) - profile.drift(shares - step)) / (2 * step)
    return np.log(np.maximum(slope, 1 / n))  # a flat map arrives to within a vertex


def _mobility(profile: Profile, shares: NDArray, velocity: NDArray) -> NDArray:
    """velocity/Ψ′. At a fixed point that is 0/0, and is the point's rate over Ψ″ instead."""
    low, high = profile.bounds
    step = np.minimum(np.minimum(shares - low, high - shares), (high - low) / 1000) / 10
    above, below = profile.free_energy(shares + step), profile.free_energy(shares - step)
    clear = (abs(above - below) > ROUNDING * (1 + abs(above))) & (velocity * (above - below) > 0)
    ratios = (2 * step * velocity)[clear] / (above - below)[clear]
    known = dict(zip(shares[clear], ratios, strict=True))
    for point in profile.points:
        at_point = abs(point.rate) * point.variance / (profile.move_probability or 1)
        if 0 < at_point < math.inf:
            known[point.share] = at_point
    places, values = np.transpose(sorted(known.items()))
    return np.exp(np.interp(shares, places, np.log(values)))


def _with_true_barriers(diffusion: BirthDeath, setting: Setting) -> BirthDeath:
    """n magnifies the small error of the cells, so each side of the saddle is scaled to fit."""
    rise = diffusion.rise.copy()
    for side, barrier in zip(_sides(diffusion, setting), setting.barriers, strict=True):
        if height := abs(rise[side].sum()):
            rise[side] *= (barrier / height) ** metastability(setting)
    return diffusion._replace(rise=rise)


def _exact_rise(diffusion: BirthDeath, setting: Setting) -> NDArray:
    """That of the exact law if the phases are blurred; NaN if not, and where it is left out."""
    if not is_blurred(setting):
        return np.full(len(diffusion.rise), np.nan)
    law = setting.equilibrium.law
    values, logs = law.values / setting.n, law.log_probability
    if len(values) > 1:
        gaps = np.flatnonzero(np.diff(values) > 1.5 * np.median(np.diff(values)))
        middles = (values[gaps] + values[gaps + 1]) / 2
        values, logs = np.insert(values, gaps + 1, middles), np.insert(logs, gaps + 1, np.nan)
    return np.diff(np.interp(diffusion.middles, values, logs, np.nan, np.nan))


def _with_true_weights(diffusion: BirthDeath, setting: Setting, exact: NDArray) -> BirthDeath:
    """Give the phases the odds of ξₙ, by a slope on cells between them that are not `exact`.

    One dimension lacks the prefactors of Laplace's method, and the copies of the saddle and of the
    ordered phase. Without the exact law, the slope goes where these begin: below the saddle.
    """
    below, above = _sides(diffusion, setting)
    free = (below | above) & ~exact if exact.any() else below
    ordered = diffusion.middles > setting.phases.saddle
    if not free.any() or ordered.all() or math.isinf(setting.ordered_log_odds):
        return diffusion
    log_weights, log_sum = diffusion.log_weights, np.logaddexp.reduce
    log_odds = log_sum(log_weights[ordered]) - log_sum(log_weights[~ordered])
    trust = 1.0 if exact.any() else metastability(setting)
    gaps = np.diff(diffusion.middles) * free
    slope = trust * (setting.ordered_log_odds - log_odds) / gaps.sum()
    return diffusion._replace(rise=diffusion.rise + slope * gaps)


def _sides(diffusion: BirthDeath, setting: Setting) -> tuple[NDArray, NDArray]:
    """Which inner edges lie between the saddle and the disordered phase, and the ordered one."""
    phases, inner = setting.phases, diffusion.edges[1:-1]
    between = (inner > phases.disordered) & (inner < phases.ordered)
    return between & (inner < phases.saddle), between & (inner > phases.saddle)
