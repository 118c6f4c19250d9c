"""A user's arrays, checked, and reduced to what the likelihoods need."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from surrogate.checks import require

FEWEST_MOVES = 20


class Moves(NamedTuple):
    """The transitions that the fit uses, in order of time."""

    time: NDArray
    before: NDArray
    after: NDArray
    stays: int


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


def moves_of(paths: NDArray, window: float, lazy: bool) -> Moves:
    """The transitions of each path until it first leaves (−window, window)."""
    require(
        paths.ndim <= 2 and paths.ndim > 0 and paths.shape[-1] >= 2,
        f"paths must have shape (runs, times) with at least two times; got {paths.shape}",
    )
    paths = np.atleast_2d(paths)
    inside = np.logical_and.accumulate(np.abs(paths[:, :-1]) < window, axis=1)
    still = paths[:, 1:] == paths[:, :-1]
    moved = inside & ~still if lazy else inside
    require(
        inside.any(),
        f"no path starts within {window:.3g} of the saddle, in units of √n: start nearer, widen "
        "`window`, or leave n out if the paths are already centred and rescaled",
    )
    require(
        (inside & ~still).sum() >= FEWEST_MOVES,
        f"paths make only {(inside & ~still).sum()} moves in the window; at least {FEWEST_MOVES} "
        "are needed to identify the growth and the noise",
    )
    require(
        lazy or still[inside].mean() < 0.2,
        "paths often repeat a value, which this surrogate does not: they may be of another "
        "dynamics, recorded too often, or frozen at a window narrower than `window`",
    )
    stays = int(inside.sum() - moved.sum())
    time = np.repeat(np.arange(moved.shape[1]), moved.sum(axis=0))
    return Moves(time, paths.T[:-1][moved.T], paths.T[1:][moved.T], stays)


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
        f"(+1) and {np.sum(signs == 0)} undecided (0): exits on both sides are needed",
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
