"""Runs that were stopped, and whose record repeats their last value from then on.

Nothing marks such a tail, in an array or in a file, so it is told from the values themselves.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

CLOCK = ((np.arange(200) + 0.5) / 200) ** 2  # a grid on (0, 1), finer where early stops crowd


class Stops(NamedTuple):
    """For each run, how many intervals it ran in, and whether it stopped inside the last."""

    lengths: NDArray
    midway: NDArray


def stops_of(paths: NDArray, changed: NDArray, lazy: bool, continuous: bool) -> Stops:
    """`changed` says in which intervals each path has changed."""
    intervals, last = changed.shape[1], paths[:, -1]
    lengths = np.where(changed.any(axis=1), intervals - changed[:, ::-1].argmax(axis=1), 0)
    midway = np.zeros(len(paths), bool)
    if not (changed.any() and (lazy or continuous)):
        return Stops(lengths, midway)
    # A window stops a run beyond every value from which any run has gone on. Of the other runs,
    # only the furthest few end there.
    origins = paths[:, :-1][changed]
    beyond = (last < origins.min()) | (origins.max() < last)
    if lazy:  # the last rests of the other runs are real
        lengths[~beyond] = intervals
    if continuous:
        # Runs that stop between records end all but together, where overshoots would scatter them.
        reach = np.median(np.abs(paths[:, 1:][changed] - origins)) / 2
        ended = beyond & (lengths > 0)
        for end in (last[lengths > 0].min(), last[lengths > 0].max()):
            at_end = ended & (np.abs(last - end) < reach)
            midway |= at_end & (at_end.sum() > 1)
    return Stops(lengths, midway)


def clear_of_stops(paths: NDArray, lengths: NDArray) -> NDArray:
    """The intervals that begin further in than any in which a run was stopped.

    This serves where the window bounds another quantity than the paths, so that nothing tells how
    long a last move took.
    """
    stopped = np.flatnonzero((lengths > 0) & (lengths < paths.shape[1] - 2))  # once may be chance
    origins = paths[stopped, lengths[stopped] - 1]
    above = paths[stopped, -1] > np.median(paths[:, 0])
    low, high = origins[~above].max(initial=-np.inf), origins[above].min(initial=np.inf)
    return (low < paths[:, :-1]) & (paths[:, :-1] < high)


class Residuals(NamedTuple):
    """What each move is expected to have been, about a line through the saddle."""

    duration: NDArray  # as a share of a whole move's variance
    value: NDArray
    square: NDArray
    leverage: NDArray  # minus the derivative of the value in the line's slope


def stopped_residuals(before: NDArray, end: NDArray, slope: float, variance: float) -> Residuals:
    """For moves that reached `end` inside their interval.

    A whole move is slope·before + r, where r is a Brownian motion with this variance at time 1. One
    that stops at the time w of that motion has r = end·g − slope·before, where g is the growth that
    was still to come. Daniels' tangent formula gives the law of w; it is exact if the slope is 1.
    """
    before, end = before[:, None], end[:, None]
    growth = np.sqrt(slope**2 * (1 - CLOCK) + CLOCK)
    residual = end * growth - slope * before
    leverage = before - end * slope * (1 - CLOCK) / growth
    tangent = residual - CLOCK * end * (1 - slope**2) / (2 * growth)  # its height at w = 0
    exponent = residual**2 / (2 * variance * CLOCK)
    # The density has a factor w^(−3/2), and the grid's spacing is proportional to √w.
    weights = abs(tangent) / CLOCK * np.exp(exponent.min(axis=1, keepdims=True) - exponent)
    weights /= weights.sum(axis=1, keepdims=True)
    return Residuals(
        *(np.sum(weights * x, axis=1) for x in (CLOCK, residual, residual**2, leverage))
    )
