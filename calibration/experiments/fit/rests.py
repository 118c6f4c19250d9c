"""The chance that a lazy chain moves, from the waits between its moves."""

import math

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import brentq

from surrogate.checks import require

SUSPECT = 3.0  # standard errors between the two estimates, past which the last rests are not real


def move_probability(moved: NDArray, used: NDArray) -> tuple[float, float]:
    """The share of the steps `used` that `moved`, and its standard error.

    Runs may have been stopped by a rule that no single window explains. Then their last rests are
    too long, and the estimate from the waits that ended in a move, which no rule spoils, is taken.
    """
    moves, steps = int(moved.sum()), int(used.sum())
    require(
        moves < steps,
        "the paths move at every step, which this surrogate does not: they may be of another "
        "dynamics, or not recorded at every step",
    )
    share = moves / steps
    safe, safe_error = _from_ended_waits(moved)
    # The variance of the difference between two estimates, of which one is efficient (Hausman).
    variance = safe_error**2 - safe**2 * (1 - safe) / moves
    if safe - share > SUSPECT * math.sqrt(max(variance, 0) + (safe / moves) ** 2):
        return safe, safe_error
    return share, math.sqrt(share * (1 - share) / steps)


def _from_ended_waits(moved: NDArray) -> tuple[float, float]:
    """A wait that is known to have ended is geometric, cut off at the end of the record."""
    moved = moved[moved.any(axis=1)]
    horizon = moved.shape[1]
    lengths = horizon - moved[:, ::-1].argmax(axis=1)
    # A wait begins at time 0, and after each move but a run's last.
    begun = np.r_[len(moved), moved.sum(axis=0)] - np.bincount(lengths, minlength=horizon + 1)
    waits, room = begun[:-1], horizon - np.arange(horizon)

    def moments(p: float) -> tuple[float, float]:
        """The mean and the variance of all the waits together."""
        unended = (1 - p) ** room
        odds = unended / (1 - unended)
        mean = 1 / p - room * odds
        return waits @ mean, waits @ ((1 - p) / p**2 - room**2 * odds * (1 + odds))

    def excess(p: float) -> float:
        return moments(p)[0] - lengths.sum()

    bracket = 1e-4, 1 - 1e-9
    if not excess(bracket[0]) > 0 > excess(bracket[1]):
        return 0.0, math.inf  # the waits alone cannot tell
    estimate = brentq(excess, *bracket)
    return estimate, (1 - estimate) / math.sqrt(moments(estimate)[1])
