"""A user's arrays, checked, and reduced to what the likelihoods need."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from calibration.experiments.fit.frozen_tails import clear_of_stops, stops_of
from calibration.experiments.fit.moves import Moves
from surrogate.checks import require

FEWEST_MOVES = 20
MOST_REPEATS = 0.2  # a count that repeats more often than this does not move as a Gaussian


class Paths(NamedTuple):
    """Z by run and time, and how far from the saddle it may be used."""

    values: NDArray
    window: float
    projected: bool = False  # Z is made from colour counts, so the window of `simulate` is not in Z


class Exits(NamedTuple):
    """For each distinct start, how many runs ended on each side."""

    starts: NDArray
    left: NDArray
    right: NDArray
    undecided: int


def finite_array(name: str, value: Any) -> NDArray:
    try:
        require(not np.iscomplexobj(value), "complex")
        array = np.asarray(value, dtype=float)
    except (TypeError, ValueError) as problem:
        if "inhomogeneous" in str(problem):
            raise ValueError(f"{name} is ragged: its rows must all have one length") from None
        raise ValueError(f"{name} must be an array of real numbers; got {value!r:.60}") from None
    require(array.size > 0, f"{name} is empty")
    if len(bad := np.argwhere(~np.isfinite(array))):
        what = "NaN" if np.isnan(array[tuple(bad[0])]) else "an infinite value"
        raise ValueError(f"{name} holds {what} at index {bad[0].tolist()}")
    return array


def transitions_of(paths: Paths, lazy: bool, continuous: bool) -> tuple[Moves, NDArray, NDArray]:
    """The moves of each path until it leaves the window or is stopped.

    With them come two tables by run and time: where a path has moved, and where it is used.
    """
    z, window = np.atleast_2d(paths.values), paths.window
    require(
        z.ndim == 2 and z.shape[1] >= 2,
        f"paths must have shape (runs, times) with at least two times; got {paths.values.shape}",
    )
    inside = np.logical_and.accumulate(np.abs(z[:, :-1]) < window, axis=1)
    require(
        inside.any(),
        f"no path starts within {window:.3g} of the saddle, in units of √n: start nearer, widen "
        "`window`, or leave n out if the paths are already centred and rescaled",
    )
    changed, intervals = z[:, 1:] != z[:, :-1], np.arange(z.shape[1] - 1)
    lengths, midway = stops_of(z, changed, lazy, continuous)
    used = inside & (intervals < lengths[:, None])
    if paths.projected:
        used &= clear_of_stops(z, lengths)
    count = np.count_nonzero(used & changed)
    require(
        count >= FEWEST_MOVES,
        f"paths make only {count} moves in the window; at least {FEWEST_MOVES} are needed to "
        "identify the growth and the noise",
    )
    require(
        lazy or count > (1 - MOST_REPEATS) * np.count_nonzero(used),
        "paths often repeat a value, which this surrogate does not: they may be of another "
        "dynamics, or recorded too often",
    )
    moved = used & changed if lazy else used
    by_time, cut_short = np.ascontiguousarray(moved.T), np.zeros(moved.shape[::-1], bool)
    cut_short[lengths[midway] - 1, midway] = True
    before, after = z.T[:-1][by_time], z.T[1:][by_time]
    moves = Moves(by_time.sum(axis=1), before, after, np.flatnonzero(cut_short[by_time]))
    return moves, moved, used


def exits_of(starts: Any, sides: Any) -> Exits:
    """`sides` holds −1, +1 and 0 for undecided, or booleans that are true for the right side."""
    starts, signs = finite_array("starts", starts), finite_array("sides", sides)
    require(
        starts.shape == signs.shape,
        f"starts and sides must have one shape; got {starts.shape} and {signs.shape}",
    )
    signs = 2 * signs - 1 if np.asarray(sides).dtype == bool else signs
    require(np.isin(signs, (-1, 0, 1)), "sides must be −1, +1, 0 for undecided, or booleans")
    left, right = starts[signs < 0], starts[signs > 0]
    require(
        len(left) > 0 and len(right) > 0,
        f"sides is one-sided, with {len(left)} exits to the left (−1), {len(right)} to the right "
        f"(+1) and {np.sum(signs == 0)} undecided (0): exits on both sides are needed, and if 0 "
        "stands for left, give booleans",
    )
    distinct, place = np.unique(np.append(left, right), return_inverse=True)
    require(len(distinct) > 1, "all starts are equal, so they cannot identify the critical offset")
    require(
        left.mean() < right.mean(),
        "higher starts exit to the left more often: sides may be reversed, or starts too close",
    )
    require(
        left.max() > right.min(),
        "the starts separate the sides perfectly, so they cannot identify the critical offset: "
        f"add starts from {left.max():.8g} to {right.min():.8g}",
    )
    counts = (np.bincount(part, minlength=len(distinct)) for part in np.split(place, [len(left)]))
    return Exits(distinct, next(counts), next(counts), int(np.sum(signs == 0)))
