"""The order parameter as a reversible diffusion, built from the profile of its dynamics.

It has the chain's drift and free energy Ψ. Reversibility then fixes its noise, since the drift of
such a diffusion is mobility·Ψ′, and its variance is 2·mobility/n. Time counts sweeps, or moves.
"""

import math

import numpy as np
from numpy.typing import NDArray
from scipy.special import exprel

from calibration.dynamics.expansion import LOW_BARRIER
from calibration.dynamics.profile import Profile
from calibration.setting import Setting
from surrogate.birth_death import BirthDeath

CELLS_PER_DEVIATION = 3  # at a fixed point
CELLS_PER_FOLDING = 12  # further out: as many for each factor e in the distance from that point
EVEN_CELLS = 100  # and these over the whole range
ROUNDING = 1e-11  # a smaller relative change of Ψ has too few digits for a slope


def reduced_diffusion(setting: Setting) -> BirthDeath:
    """On cells that are fine where the drift is slow, so that one grid serves any n."""
    profile, n = setting.profile, setting.n
    edges = _edges(profile, n)
    inner, gaps = edges[1:-1], np.diff(edges[1:] + edges[:-1]) / 2
    velocity = _velocity(profile, inner, n)
    mobility = _mobility(profile, inner, velocity)
    diffusion = BirthDeath(edges, mobility / n, n * gaps * velocity / mobility)
    return _with_true_weights(diffusion, setting) if profile.has_saddle else diffusion


def metastability(setting: Setting) -> float:
    """From 0 without a barrier to 1 from LOW_BARRIER on: how far results for two phases hold."""
    return min(min(setting.barriers) / LOW_BARRIER, 1.0)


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
    drift = profile.drift(shares)
    if profile.move_probability is None:
        return drift
    # A map with the slope ρ is a flow of rate log ρ, not ρ − 1. A flat one arrives within a vertex.
    low, high = profile.bounds
    step = np.minimum(shares - low, high - shares) / 1000
    slope = 1 + (profile.drift(shares + step) - profile.drift(shares - step)) / (2 * step)
    return drift / exprel(np.log(np.maximum(slope, 1 / n)))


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


def _with_true_weights(diffusion: BirthDeath, setting: Setting) -> BirthDeath:
    """Make the barriers exact, and then the weights of the phases too.

    One dimension lacks the prefactors of Laplace's method, and the copies of the saddle and of the
    ordered phase. They are made up on the way from the disordered phase to the saddle.
    """
    phases, inner, rise = setting.phases, diffusion.edges[1:-1], diffusion.rise.copy()
    trust = metastability(setting)
    climb = (inner > phases.disordered) & (inner < phases.saddle)
    descent = (inner > phases.saddle) & (inner < phases.ordered)
    if not (rise[climb].sum() < 0 < rise[descent].sum()):  # a phase is narrower than a cell
        return diffusion
    for side, barrier in zip((climb, descent), setting.barriers, strict=True):
        rise[side] *= (barrier / abs(rise[side].sum())) ** trust
    log_weights = diffusion._replace(rise=rise).log_weights
    ordered = diffusion.middles > phases.saddle
    log_odds = np.logaddexp.reduce(log_weights[ordered]) - np.logaddexp.reduce(
        log_weights[~ordered]
    )
    gaps = np.diff(diffusion.middles)[climb]
    rise[climb] += trust * (setting.ordered_log_odds - log_odds) * gaps / gaps.sum()
    return diffusion._replace(rise=rise)
