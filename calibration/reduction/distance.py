"""The predicted distance from equilibrium over time, in total variation.

The law of the reduced diffusion is followed until it has settled in the phases. Any excess in one
of them then decays at the escape rates. Last comes the wait for the chain to forget whatever else
it remembers.
"""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import erf, expit, softmax

from calibration.dynamics import ask, offers
from calibration.dynamics.origin import Origin, ShareLaw
from calibration.reduction.diffusion import metastability, reduced_diffusion
from calibration.reduction.escape import log_relaxation_time
from calibration.reduction.split import Split
from calibration.setting import Setting
from surrogate.birth_death import BirthDeath

LONGEST = 1e15  # steps or sweeps: at a nanosecond each they would take twelve days
FIRST_STEP = 1e-3  # of a move or a sweep, in which a law moves by less than its width
TILTS = np.sinh(np.linspace(-4, 4, 201))  # stronger ones would reshape the bulk of a start


class Forecast(NamedTuple):
    ordered: float  # the probability of falling into the ordered phase first
    error: float  # of that probability
    times: NDArray  # in steps or sweeps
    distance: NDArray
    unsettled: NDArray  # the distance from the equilibria of the phases, whatever their weights


def forecast(setting: Setting, origins: Sequence[Origin], precision: float) -> Forecast:
    """From a mixture of origins. Distances under `precision` are not resolved."""
    diffusion = reduced_diffusion(setting)
    law, ordered, error = _first_law(diffusion, setting, origins)
    times, curves = _evolve(diffusion, law, setting, precision)
    if setting.profile.move_probability is not None:
        times, curves = _in_steps(times, curves, setting.profile.move_probability)
    if offers(setting.dynamics, "memory"):
        curves = _with_memory(times, curves, setting, origins, ordered)
    return Forecast(ordered, error, times, *curves)


def _first_law(
    diffusion: BirthDeath, setting: Setting, origins: Sequence[Origin]
) -> tuple[NDArray, float, float]:
    """The law on the cells at time 0, its chance of ending ordered, and that chance's error."""
    law = np.sum([each.weight * _on_cells(diffusion.edges, each.law) for each in origins], axis=0)
    if not setting.has_saddle:
        return law, float(expit(setting.ordered_log_odds)), 0.0
    # A run has fallen into a phase once it reaches the highest density on that side of the saddle.
    cut = _first_ordered(diffusion, setting)
    below, above = np.split(np.append(0, np.cumsum(diffusion.rise)), [cut])
    rising = diffusion.chance_of_rising(int(below.argmax()), cut + int(above.argmax()))
    origin, own = origins[0], float(law @ rising)
    if origin.start is None:
        return law, own, 0.0

    # The diffusion misses the split a little, so the start is reweighted to have the predicted one.
    predicted = Split(setting).chance(setting.offset_of(origin.start))
    ordered = own + metastability(setting) * (predicted.value - own)
    tilted = law * np.exp(TILTS[:, None] * (rising - own))
    tilt = np.interp(ordered, tilted @ rising / tilted.sum(axis=1), TILTS)
    law = law * np.exp(tilt * (rising - own))
    return law / law.sum(), ordered, predicted.error


def _first_ordered(diffusion: BirthDeath, setting: Setting) -> int:
    """The first cell above the saddle. Each side has a cell, even if its phase is narrower."""
    cell = np.searchsorted(diffusion.middles, setting.phases.saddle)
    return int(np.clip(cell, 1, len(diffusion.rise)))


def _on_cells(edges: NDArray, law: ShareLaw) -> NDArray:
    """What lies beyond a bound is mirrored back."""
    images = edges, 2 * edges[0] - edges, 2 * edges[-1] - edges
    return np.abs(np.diff(np.interp(images, *law))).sum(axis=0)


def _evolve(
    diffusion: BirthDeath, start: NDArray, setting: Setting, precision: float
) -> tuple[NDArray, NDArray]:
    """The times in moves or sweeps, and two rows: the distance, and its part within the phases."""
    ends = [0, _first_ordered(diffusion, setting)] if setting.has_saddle else [0]
    sides = list(pairwise([*ends, len(start)]))
    within = np.concatenate([diffusion.equilibrium_on(*side) for side in sides])
    sizes = np.ravel(np.diff(sides))
    weights = np.add.reduceat(softmax(diffusion.log_weights), ends)
    lasting = setting.has_saddle and metastability(setting) == 1  # else follow the crossing too
    if lasting:  # the same weights, with all their digits
        weights = expit(np.array([-1, 1]) * setting.ordered_log_odds)
    equilibrium = within * np.repeat(weights, sizes)

    rows = []
    for time, law in diffusion.evolve(start, FIRST_STEP):
        settled = within * np.repeat(np.add.reduceat(law, ends), sizes)
        rows.append((time, abs(law - equilibrium).sum() / 2, abs(law - settled).sum() / 2))
        if rows[-1][2 if lasting else 1] < precision or time > LONGEST:
            break

    now, excess, _ = rows[-1]
    later = now + np.geomspace(1, LONGEST, 400)
    log_lifetime = -math.inf
    if lasting:
        log_lifetime = log_relaxation_time(setting) + math.log(
            setting.profile.move_probability or 1
        )
    with np.errstate(over="ignore"):
        left = excess * np.exp(-np.exp(np.log(later - now) - log_lifetime))
    times, *curves = np.vstack([rows, np.c_[later, left, 0 * later]]).T
    return times, np.minimum.accumulate(curves, axis=1)


def _in_steps(moves: NDArray, curves: NDArray, probability: float) -> tuple[NDArray, NDArray]:
    """Average over the binomial number of moves in each whole number of steps."""
    steps = np.unique(np.append(0, np.geomspace(1, LONGEST, 1500).round()))
    steps = np.union1d(steps, np.arange(100))
    scores = np.linspace(-6, 6, 49)
    spread = np.sqrt(steps * probability * (1 - probability))
    made = np.rint(probability * steps[:, None] + spread[:, None] * scores).clip(0, steps[:, None])
    weights = softmax(-(scores**2) / 2)
    return steps, np.array([np.interp(made, moves, curve) @ weights for curve in curves])


def _with_memory(
    times: NDArray,
    curves: NDArray,
    setting: Setting,
    origins: Sequence[Origin],
    ordered: float,
) -> NDArray:
    """Wait until what was there at the start, and what was left on arrival, are forgotten too."""
    ask_memory = ask(setting.dynamics, "memory")
    arrivals = -np.diff(curves[1], prepend=curves[1, 0])
    when = np.flatnonzero(arrivals)
    since = times[:, None] - times[when]
    from_start, from_arrival = 0 * times, 0 * times
    for phase in setting.profile.stable:
        for origin in origins:
            memory = ask_memory(setting.q, setting.n, setting.beta, origin, phase)
            weight = origin.weight * (ordered if phase.name == "ordered" else 1 - ordered)
            from_start += weight * _distance(memory.at_start, memory.rate, times)
            left = _distance(memory.on_arrival, memory.rate, np.maximum(since, 0)) * (since >= 0)
            from_arrival += weight * left @ arrivals[when]
    distance, unsettled = curves + from_arrival
    plateau = curves[0] - curves[1]
    unsettled = np.maximum(unsettled, from_start)
    distance = np.maximum(distance, plateau + (1 - plateau) * from_start)
    return np.minimum.accumulate(np.minimum([distance, unsettled], 1), axis=1)


def _distance(deviations: float, rate: float, times: NDArray) -> NDArray:
    """Between two Gaussians that start this many deviations apart, and close in at this rate."""
    return erf(deviations * np.exp(-rate * times) / math.sqrt(8))
