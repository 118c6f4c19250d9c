"""Steps near an end of the window at which the noise vanishes, or the drift is infinite.

A Gaussian step is wrong there however short it is. At a distance y from such an end, the variance
goes as c·yᵏ, and y^(2−k) moves as a squared Bessel process. Its steps are known exactly, and so is
the time at which it reaches 0 (Feller, 1951). What is left of the drift takes an Euler step.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from surrogate.exits.window import Window

Coefficient = Callable[[NDArray, int], NDArray]  # of positions, at a step's number
PROBE = 1e-8  # of the distance from the starts: where an end's powers are measured
SNAP = 0.02  # a measured power this close to a whole number is that number
MOST_COUNT = 1e12  # NumPy's Poisson sampler fails above this mean


class SingularEnd(NamedTuple):
    side: int  # 0 for the left, and 1 for the right
    power: float  # k
    hair: float  # closer to the end than this, the coefficients count as settled


def singular_ends(
    drift: Coefficient, volatility: Coefficient, window: Window, starts: NDArray
) -> list[SingularEnd]:
    found = []
    for side, inward in enumerate((1, -1)):
        if window.infinite[side]:
            continue
        end = window[:2][side]
        scale = min(abs(starts - end).max() or 1.0, window.high - window.low)
        hair = PROBE * max(scale, 1e-2 * abs(end))
        x = end + inward * hair * np.array([1.0, 2.0])
        variances = volatility(x, 0) ** 2 * np.ones(2)
        power, pulls = np.log2(variances[1] / variances[0]), drift(x, 0) * (x - end) / variances
        if abs(power - np.round(power)) < SNAP:
            power = np.round(power)
        if 0 < power < math.inf or (power == 0 and _limit(pulls) != 0):
            found.append(SingularEnd(side, float(power), hair))
    return found


def step_near(
    end: SingularEnd,
    y: NDArray,
    drifts: NDArray,
    variances: NDArray,
    reflects: bool,
    dt: float,
    rng: np.random.Generator,
) -> tuple[NDArray, NDArray]:
    """The new distances from the end, and the share of the step before each run reached it.

    That is infinite for a run that did not. The inward `drifts` and the `variances` are at
    `seen_distances(end, y)`.
    """
    seen, k = seen_distances(end, y), end.power
    pull = _limit((drifts * seen / variances)[-2:])
    swamped = math.isinf(pull)  # the noise vanishes faster than the drift, which alone decides
    bessel_pull = 0.0 if swamped or k >= 2 else pull
    push = dt * (drifts - bessel_pull * variances / seen)[:-2]
    strength, seen = dt * (variances / seen**k)[:-2], seen[:-2]
    if not swamped and k >= 1:
        push *= y / seen
    # A push towards the end must not carry a run through it, unless the drift really does.
    moved = np.where((push > 0) | (pull == -math.inf), y + push, y * np.exp(push / (y + 1e-300)))
    shares = np.where(moved <= 0, np.nan_to_num(y / (y - moved)), np.inf)
    moved = np.maximum(moved, 0.0)
    if k >= 2:
        spread = np.sqrt(strength * moved ** (k - 2))
        moved *= np.exp(spread * (rng.standard_normal(len(y)) - spread / 2))
        reachable = pull == -math.inf
    else:
        index = (1 - 2 * bessel_pull) / (2 - k)  # the end can be reached if this is positive
        unit = strength * (2 - k) ** 2 / 2
        reachable = index > 1e-6 and pull < math.inf
        bounces = index < 1 and (reflects or not reachable)
        counts, hits = _bessel_step(moved ** (2 - k) / unit, index, bounces, rng)
        moved, shares = (counts * unit) ** (1 / (2 - k)), np.minimum(shares, hits)
    return moved, shares if reachable and not reflects else np.full(len(y), np.inf)


def seen_distances(end: SingularEnd, y: NDArray) -> NDArray:
    """Where a step needs the coefficients: at the runs, and twice more just beside the end."""
    return np.concatenate([np.maximum(y, end.hair), [end.hair, 2 * end.hair]])


def _limit(pulls: NDArray) -> float:
    """Of drift × distance / variance at the end, from its values one and two hairs away."""
    near, far = pulls
    if not abs(near) > 1e-4:
        return 0.0
    if abs(near) > (1 + SNAP) * abs(far):
        return math.copysign(math.inf, near)
    return 2 * near - far if abs(near) > (1 - SNAP) * abs(far) else 0.0


def _bessel_step(
    start: NDArray, index: float, bounces: bool, rng: np.random.Generator
) -> tuple[NDArray, NDArray]:
    """A unit of time of dZ = (1 − index) dt + √(2Z) dB, and the time at which it stops at 0."""
    near = np.minimum(start, MOST_COUNT)
    if bounces:
        after, hits = rng.gamma(1 - index + rng.poisson(near)), np.full(len(start), np.inf)
    else:
        threshold = rng.gamma(index, size=len(start))
        lives = near > threshold
        after = rng.gamma(1 + rng.poisson(np.maximum(near - threshold, 0))) * lives
        hits = np.where(lives, np.inf, np.nan_to_num(near / threshold))
    # Farther out the step is Gaussian, and only needs its scale.
    far = start + (1 - index) + (after - near - 1 + index) * np.sqrt(start / MOST_COUNT)
    return np.where(start > near, far, after), hits
