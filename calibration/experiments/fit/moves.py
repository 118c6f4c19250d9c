"""The moves of paths, reduced to a few sums for each time.

The likelihood needs only these sums, so the cost of maximising it does not grow with the runs.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from calibration.experiments.fit.frozen_tails import Residuals, stopped_residuals
from surrogate.checks import require

HIGHEST_POWER = 5  # of the distance, in the test for a mean of the wrong shape
NEWTON_STEPS = 8  # for the rough line, which the residuals of stopped moves depend on


class Moves(NamedTuple):
    """The transitions that the fit uses, in order of time."""

    counts: NDArray  # how many there are at each time
    before: NDArray
    after: NDArray
    cut_short: NDArray  # the indices of those that a window stopped inside their interval


class Sums(NamedTuple):
    """With u = before/unit and the residual r = after − slope·before, sums by power k and time."""

    slope: float
    unit: float
    powers: NDArray  # of uᵏ
    residuals: NDArray  # of uᵏ·r
    squares: NDArray  # of uᵏ·r²


def sums_of(moves: Moves) -> tuple[Sums, float]:
    """The sums, and the factor by which moves that were cut short widen the slope's error.

    Such a move counts for the part of its interval that it is expected to have lasted. By optional
    stopping, the sums then have the means that they have for whole moves.
    """
    before, counts = moves.before, moves.counts
    unit = float(max(before.max(), -before.min()))
    require(unit > 0, "every move starts at the saddle itself, so none can identify the growth")
    slope, residuals = _rough_line(moves)
    leverage = before @ residuals.leverage
    u, times = before / unit, np.flatnonzero(counts)
    firsts = (np.cumsum(counts) - counts)[times]

    def by_power(term: NDArray, highest: int) -> NDArray:
        table = np.zeros((highest + 1, times[-1] + 1))
        for row in table:
            row[times] = np.add.reduceat(term, firsts)
            term *= u
        return table

    sums = Sums(
        slope,
        unit,
        powers=by_power(residuals.duration, 2 * HIGHEST_POWER),
        residuals=by_power(residuals.value, HIGHEST_POWER),
        squares=by_power(residuals.square, 1),
    )
    return sums, sums.powers[2].sum() * unit**2 / leverage


def _rough_line(moves: Moves) -> tuple[float, Residuals]:
    """The slope at which the residuals have no trend in the distance."""
    _, before, after, cut_short = moves

    def as_if_whole(slope: float) -> Residuals:
        value = after - slope * before
        return Residuals(np.ones(len(value)), value, value**2, before)

    slope = before @ after / (before @ before)
    residuals = as_if_whole(slope)
    for _ in range(NEWTON_STEPS if len(cut_short) else 0):
        slope += before @ residuals.value / (before @ residuals.leverage)
        variance = residuals.square.sum() / residuals.duration.sum()
        stopped = stopped_residuals(before[cut_short], after[cut_short], slope, variance)
        residuals = as_if_whole(slope)._replace(leverage=before.copy())
        for whole, part in zip(residuals, stopped, strict=True):
            whole[cut_short] = part
    return slope, residuals
