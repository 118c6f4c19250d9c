"""The predicted distance from equilibrium over time."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from calibration.experiments.advise.burn_in import PARTICLES, TRAP, Cloud, Flow
from calibration.experiments.advise.shallow import shallow_curve
from calibration.experiments.advise.splitting import Splitting
from calibration.setting import Setting
from surrogate import fixed_points

MARGIN = 1.35  # on the models' times, so that they err on the long side
HIGHEST_CROSSED = 12.0  # above this barrier no time is given for crossing it
RESOLVED_TAIL = 0.025  # rarer times than this are extrapolated as an exponential tail
CLOCK = np.append(0, np.geomspace(1e-2, 1e16, 8000))


class Forecast(NamedTuple):
    """The curves are at the times of CLOCK."""

    ordered: float  # the probability of falling into the ordered phase first
    unsettled: NDArray  # that of not yet being at equilibrium within a phase
    distance: NDArray


def forecast(
    setting: Setting, start: float | Setting, clouds: Mapping[Cloud, float], log_odds: float
) -> Forecast:
    """`start` is a product start or another equilibrium, and `clouds` are its parts in θ."""
    flow, expected = Flow(setting), float(expit(log_odds))
    blurred = shallow_curve(flow, setting, start)
    shares = np.repeat(list(clouds.values()), PARTICLES) / PARTICLES
    times, sides = np.concatenate([flow.settle(cloud) for cloud in clouds], axis=1)
    ordered, unsettled = float(np.average(sides, weights=shares)), _survival(times, shares)
    lowest = min(setting.barriers) if len(flow.wells) == 2 else None
    if lowest is not None and lowest >= TRAP and not isinstance(start, Setting):
        ordered = Splitting(setting).ordered_probability(start)

    if blurred is not None:
        distance = np.interp(CLOCK / MARGIN, blurred[:, 0], blurred[:, 1], right=0)
        if flow.discrete:
            now = np.zeros(PARTICLES)
            waits = [flow.refresh(now, now + expected > 0.5, c._replace(theta=0)) for c in clouds]
            distance = np.maximum(distance, _survival(np.concatenate(waits), shares))
        return Forecast(ordered, np.minimum(unsettled, distance), distance)

    excess = np.full(len(CLOCK), abs(ordered - expected))
    if lowest is not None and lowest < HIGHEST_CROSSED and excess[0] > 0:
        lifetime = Splitting(setting).relaxation_time(log_odds)
        slide, _ = flow.settle(Cloud(fixed_points(setting.q, setting.beta)[1].theta, 0.0, 1.0))
        arrival = np.median(times) * (lowest < TRAP) + np.median(slide)
        excess *= np.exp(-np.maximum(CLOCK / MARGIN - arrival, 0) / lifetime)
    return Forecast(ordered, unsettled, excess + (1 - excess) * unsettled)


def first_time(curve: NDArray, level: float, whole: bool) -> float | None:
    """When the curve comes down to `level`, if it does."""
    if not (curve <= level).any():
        return None
    time = float(CLOCK[curve <= level][0])
    return math.floor(time) if whole else time


def _survival(times: NDArray, shares: NDArray) -> NDArray:
    """The share of the particles whose time, with the margin, is still to come."""
    order, clock = np.argsort(times), CLOCK / MARGIN
    left = np.append(np.cumsum(shares[order][::-1])[::-1], 0)
    counted = left[np.searchsorted(times[order], clock, "right")]
    ends = [1 - RESOLVED_TAIL, 1 - RESOLVED_TAIL / 5]
    near, far = np.quantile(times, ends, weights=shares, method="inverted_cdf")
    tail = RESOLVED_TAIL * 5.0 ** (-np.maximum(clock - near, 0) / max(far - near, 1e-9))
    return np.where(clock < near, counted, tail)
