"""The law of the exit by the left end as a sum of pieces, one for each farthest edge reached.

A run that is back from a deep well leaves long after those that went straight out. Such a law has
no one saddle point: a pole of tiny residue stands in the way. But among the runs that get just as
far, the time is much like a sum of exponentials, which has one. The pieces are all positive.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from surrogate.backend import Real, namespace
from surrogate.checks import require
from surrogate.exits.diffusion.coefficients import Coefficients
from surrogate.exits.diffusion.exit_time.contours import Inverse, Transforms, inverted
from surrogate.exits.diffusion.exit_time.passage import (
    TINY,
    Approach,
    Resolution,
    reach_of,
    swept_losses,
)
from surrogate.exits.diffusion.exit_time.saddles import (
    Accuracy,
    Table,
    saddle_points,
    shared_contours,
)
from surrogate.exits.diffusion.panels import panel_series
from surrogate.exits.diffusion.resolvent import ABSORBING, TERMS, panel_rates
from surrogate.exits.staging import frozen, staged, states
from surrogate.exits.start_rule import NEVER

MOST_WORK = 3e7  # panels times values of s
MOST_TERMS = 5e6
PIECE_TILT = 4.0  # across a piece's panel, the chance to get that far changes by e⁴ at most
TOO_FAR = (
    "the exit time's law is too far in its tail at the time {:.6g} to be found to a relative "
    "accuracy; leave that time out, or raise the tolerance"
)
TOO_MANY = "too many starts and times are far in the tail of the law; give fewer at a time"


class Pieces(NamedTuple):
    """A `Resolution`, with panels that are narrow enough to be pieces from `lowest` on."""

    resolution: Resolution
    lowest: float

    def too_wide(self, xp: Any, edges: Real, found: Coefficients) -> Real:
        if self.resolution.side:
            near, end = -edges[1:], -edges[-1]
        else:
            near, end = edges[:-1], edges[0]
        is_piece = (near >= self.lowest) & (near < self.resolution.reach)
        is_wide = (abs(found.tilt[:, 1:-1]).max(1) > PIECE_TILT) | (found.width > 3 * (near - end))
        return self.resolution.too_wide(xp, edges, found) | (is_piece & is_wide)


def by_pieces(
    approach_for: Callable[[Pieces], Approach],
    coarse: Approach,
    side: int,
    starts: NDArray,
    laws: NDArray,
    times: Real,
    least: float,
    accuracy: Accuracy,
    reflects: bool,
) -> Inverse:
    """From starts[laws], at times within a small factor. Logarithms below `least` do not matter."""
    plain = frozen(times)
    last, fastest = plain.max(), 100 / plain.min()
    while True:  # until the mesh serves every value of s that turns out to be needed
        fastest *= 3
        reach = reach_of(coarse, starts.max(), -fastest / 3, last, accuracy.digits)
        resolution = Resolution(reach, fastest, side)
        approach = approach_for(Pieces(resolution, starts.min()))
        work = len(approach.edges) * fastest * last / 6
        require(work < MOST_WORK, TOO_FAR.format(last))
        table, size = _table(frozen(approach), resolution, last, reflects)

        # A term is a piece at a time. The table knows piece r from the edge x as x·size + r.
        firsts = np.asarray(approach.places)[laws]
        require((size - firsts).sum() < MOST_TERMS, TOO_MANY)
        owners = np.repeat(np.arange(len(laws)), size - firsts)
        pieces = np.concatenate([x * size + np.arange(x, size) for x in firsts])
        saddles = saddle_points(table, pieces, plain[owners])
        vertices = table.s[saddles]
        sizes = vertices * plain[owners] + table.log_transform(pieces, saddles)
        largest = np.fmax.reduceat(sizes, owners.searchsorted(np.arange(len(laws))))
        counts = sizes > np.maximum(largest[owners] - accuracy.digits, least) - 15
        if np.isin(saddles[counts], [2, len(table.s) - 2]).any():
            continue
        terms = pieces[counts], plain[owners][counts]
        contours, which = shared_contours(table, *terms, saddles[counts], accuracy)
        if abs(contours.at(contours.length)).max(initial=0) <= fastest:
            break

    count = int(contours.length.max(initial=1) / accuracy.step) + 1
    s = contours.nodes(count)[0]
    require(len(approach.edges) * s.size < MOST_WORK, TOO_FAR.format(last))
    climbs, returns = _logs(approach, s.ravel(), resolution, reflects=reflects)
    xp = namespace(climbs, times)
    scales, exits = _log_chances(approach.found)
    totals = scales[pieces // size] + exits[pieces % size]
    climbs, returns = (logs.reshape(len(logs), *s.shape) for logs in (climbs, returns))

    def transforms(index: Real, which: Real) -> Transforms:
        x, r = np.divmod(pieces[index], size)
        logs = returns[r, which] - climbs[x, which]
        return Transforms(xp.exp(logs - logs[:, :1]), xp.real(logs[:, 0]), totals[index], r)

    # A piece that does not count is wholly before its time, or wholly after it.
    before, after = (xp.where(side, totals, NEVER) for side in (vertices < 0, vertices >= 0))
    logs = xp.array([[0 * totals + NEVER, before, after], np.full((3, len(totals)), NEVER)])
    if counts.any():
        _, representative, same = np.unique(pieces, return_index=True, return_inverse=True)
        found = inverted(
            contours, count, transforms, representative[same][counts], which, times[owners[counts]]
        )
        logs = xp.where(counts, xp.array(found)[..., np.cumsum(counts) - 1], logs)
    return Inverse(*_sums(xp, logs, owners))


def _table(
    approach: Approach, resolution: Resolution, time: float, reflects: bool
) -> tuple[Table, int]:
    """The pieces' transforms on the real axis, and the number of pieces from edge 0."""
    limit = resolution.fastest * time / 3
    s = np.r_[-np.arange(2, limit, 2)[::-1], np.arange(0, 2 * np.sqrt(limit)) ** 2 / 4] / time
    climbs, returns = _logs(approach, s, resolution, reflects=reflects)
    # Left of a piece's first pole, some share before it is negative, and its logarithm is NaN.
    valid = np.logical_and.accumulate(~np.isnan(returns[:, ::-1]), 1).sum(1)
    size = len(returns)
    poles = np.tile(s[np.minimum(len(s) - valid, len(s) - 1)], size)

    def log_transform(piece: NDArray, j: NDArray) -> NDArray:
        return returns[piece % size, j] - climbs[piece // size, j]

    return Table(s, poles, log_transform), size


@staged("reflects")
def _logs(
    xp: Any, approach: Approach, s: Real, resolution: Resolution, *, reflects: bool
) -> tuple[Real, Real]:
    """The piece r of the start at the edge x has the transform exp(second[r] − first[x]).

    It is that of the climb from x to r, times that of an exit from r before the edge r + 1.
    """
    clock = resolution.clock(approach.edges)
    panels = panel_series(xp, approach.found, TERMS)
    rates = panel_rates(xp, panels, s, resolution.fastest, clock)
    b, on_left, on_right, right, left = rates
    losses = swept_losses(xp, ABSORBING, b, right, left, on_left, on_right)
    log_shares = -xp.log(right + TINY + b * (losses[:-1] + on_left))
    zero = xp.zeros_like(b[:1])
    climbs = xp.cumsum(xp.concatenate([zero, panels.log_right[:, None] + log_shares]), 0)
    leaks = xp.cumsum(xp.concatenate([zero, panels.log_left[:, None] + log_shares]), 0)
    stays = xp.log(b) + log_shares
    if reflects:  # runs can also reach the last edge
        stays = xp.concatenate([stays, -xp.log(losses[-1:] + TINY)])
    return climbs, (climbs + leaks)[: len(stays)] + stays + np.log(ABSORBING)


@staged()
def _log_chances(xp: Any, found: Coefficients) -> tuple[Real, Real]:
    """The piece r from the edge x has the chance exp(first[x] + second[r]), at any barrier.

    With the scale function S, 0 at the exit, that is S(x)/S(r) times 1 − S(r)/S(r + 1).
    """
    panels = panel_series(xp, found, 0)
    falls = panels.log_left - panels.log_right
    steps = xp.log(panels.width * panels.resistance[0]) + xp.cumsum(falls) - panels.log_left
    scales = states(xp, xp.logaddexp, NEVER, steps)
    return scales, xp.append(steps - scales[1:], 0.0) - scales


def _sums(xp: Any, logs: Real, owners: NDArray) -> Real:
    """Logarithms of the sums, along the last axis, of the terms that have the same owner."""
    firsts = owners.searchsorted(np.arange(owners[-1] + 1))
    top = np.maximum.reduceat(frozen(logs), firsts, -1)
    terms = xp.exp(logs - top[..., owners])
    if xp is np:
        return np.log(np.add.reduceat(terms, firsts, -1)) + top
    return xp.log(xp.zeros(top.shape).at[..., owners].add(terms)) + top
