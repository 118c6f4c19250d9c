"""Colour counts of one Potts phase at any n and q, through a Gaussian field for each colour.

exp(J Σ counts²/2) is the mean of exp(Σ h·counts) over independent fields h ~ N(0, J). So the fields
have the density exp(−|h|²/2J)·(Σ eʰ)ⁿ, and given them the spins are independent. Unlike the counts,
the fields are nearly Gaussian even for a colour that few vertices have.
"""

import math
from functools import partial

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from calibration.equilibrium.conventions import as_exponential
from calibration.equilibrium.metropolis import metropolis_sampler
from calibration.equilibrium.protocol import Sampler
from surrogate.landscape.stability import FixedPoint

PILOT_FIELDS = 20_000
SMALLEST_PILOT = 500  # with many colours the weights are nearly even


def phase_sampler(point: FixedPoint, q: int, n: int, beta: float, convention: str) -> Sampler:
    """Of the phase at this stable point, with each colour as likely to lead as any other."""
    size, increase = as_exponential(beta, n, convention)
    pilot = max(PILOT_FIELDS // q, SMALLEST_PILOT)
    shares = metropolis_sampler(partial(_propose, point, q, size, beta + increase), pilot)
    return shares._replace(draw=partial(_counts, shares, n))


def _counts(shares: Sampler, n: int, count: int, rng: np.random.Generator) -> NDArray:
    return rng.permuted(rng.multinomial(n, shares.draw(count, rng)), axis=1)


def _propose(
    point: FixedPoint, q: int, n: int, beta: float, count: int, rng: np.random.Generator
) -> tuple[NDArray, NDArray]:
    """The spins' law under Student-t fields around the point, at which colour 0 leads."""
    centre = np.append(point.m, np.full(q - 1, (1 - point.theta) / q))
    freedom = q**2 - 1  # heavy tails suit q = 2, but many of them would make the weights uneven
    noise = rng.standard_t(freedom, (count, q))

    # Fields, in units of √J, have one stiffness along the order parameter and one across it.
    along = np.append(q - 1, np.full(q - 1, -1)) / math.sqrt(q * (q - 1))
    stiffness = np.maximum([-point.glauber_slope, 1 - beta * centre[-1]], n**-0.5)
    parallel, common = np.outer(noise @ along, along), noise.mean(axis=1, keepdims=True)
    moved = parallel / stiffness[0] ** 0.5 + (noise - parallel - common) / stiffness[1] ** 0.5
    moved += common
    change = math.sqrt(beta / n) * moved

    # Both terms are taken relative to the centre, where n would otherwise magnify their rounding.
    gaussian = -n * change @ centre - (moved**2).sum(axis=1) / 2
    spins = n * np.log1p(np.expm1(change) @ softmax(beta * centre))
    proposal = -(freedom + 1) / 2 * np.log1p(noise**2 / freedom).sum(axis=1)
    fields = beta * centre + change
    leads = (point.theta == 0) | (fields.argmax(axis=1) == 0)
    return softmax(fields, axis=1), np.where(leads, gaussian + spins - proposal, -np.inf)
