"""Contours for the exit by the left end, and the mesh that each needs, from a coarse mesh alone."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from surrogate.checks import require
from surrogate.exits.diffusion.exit_time.contours import Contours
from surrogate.exits.diffusion.exit_time.passage import Approach, reach_of, slowest_rate
from surrogate.exits.diffusion.exit_time.saddles import (
    Accuracy,
    Table,
    saddle_points,
    shared_contours,
)
from surrogate.exits.quadrature import WEIGHTS

SHARING = 100  # contours whose largest |s| are within this factor share a mesh
MARGIN = 60  # e-folds by which an estimate must be below the least value of interest, to skip it
DEEPEST = 15_000  # e-folds; deeper, the two factors of a contour's terms leave the floats
KINDS = [20]  # of s·t at the saddle point, from which a time is deep in the early tail
CELLS = 4  # into which a panel is divided for the estimate


class Group(NamedTuple):
    """Contours that share a mesh."""

    contours: Contours
    reach: float
    fastest: float
    which: NDArray  # for each start and time, its contour here, or −1


def plan(
    approach: Approach,
    starts: NDArray,
    times: NDArray,
    depths: NDArray,
    wanted: NDArray | bool,
    accuracy: Accuracy,
    reflects: bool,
) -> list[Group]:
    """For the `wanted` starts and times, unless the law is smaller there than exp(−depth)."""
    wanted = wanted & (depths > 0)[:, None] & (times > 0)
    if not np.any(wanted):
        return []
    # The reach depends on the slowest rate, which can only fall as the reach grows.
    rate, reach, last = 0.0, -np.inf, times.max()
    for _ in range(2):
        wider = reach_of(approach, starts.max(), -rate, last, accuracy.digits)
        if wider > reach:
            rate, reach = slowest_rate(approach, wider, last, reflects), wider

    table = _estimated_table(approach, starts, times[times > 0].min(), last, rate, depths.max())
    laws, moments = np.nonzero(wanted)
    saddles = saddle_points(table, laws, times[moments])
    vertices = table.s[saddles]
    size = vertices * times[moments] + table.log_transform(laws, saddles) + np.log1p(abs(vertices))
    counts = (size > -depths[laws] - MARGIN) | (vertices <= 0)
    counts &= (saddles < len(table.s) - 2) | np.isinf(depths[laws])
    too_early = counts & (size < -DEEPEST) & (vertices > 0)
    require(
        ~too_early,
        lambda: (
            f"at the time {times[moments[too_early]].max():.6g} the logarithm of the density is "
            f"below {-DEEPEST:g}, the least for an early time; leave that time out"
        ),
    )

    # A start near the end needs long contours, and one deep in the tail needs short steps and a
    # long reach. A contour for both would be dear.
    kinds = np.where(counts, np.digitize((vertices + rate) * times[moments], KINDS), -1)
    groups = []
    for kind in np.unique(kinds[counts]):
        own = laws[kinds == kind], moments[kinds == kind]
        contours, which = shared_contours(
            table, own[0], times[own[1]], saddles[kinds == kind], accuracy
        )
        farthest, latest = np.full((2, len(contours.vertex)), -np.inf)
        np.maximum.at(farthest, which, starts[own[0]])
        np.maximum.at(latest, which, times[own[1]])
        reaches = reach_of(approach, farthest, contours.vertex, latest, accuracy.digits)
        chosen = np.full((len(starts), len(times)), -1)
        chosen[own] = which
        groups += _by_speed(contours, reaches, chosen)
    return groups


def _by_speed(contours: Contours, reaches: NDArray, which: NDArray) -> list[Group]:
    speeds = abs(contours.at(contours.length))
    ranks, groups = np.floor(np.log(speeds.max() / speeds) / np.log(SHARING)), []
    for rank in np.unique(ranks):
        own = ranks == rank
        renumbered = np.r_[np.where(own, own.cumsum() - 1, -1), -1][which]
        members = Contours(*(field[own] for field in contours))
        groups.append(Group(members, reaches[own].max(), speeds[own].max(), renumbered))
    return groups


def _estimated_table(
    approach: Approach, starts: NDArray, first: float, last: float, rate: float, depth: float
) -> Table:
    """log(F(s)/F(0)) as if the coefficients were constant near each point (the WKB estimate).

    It leaves out the waits in wells, so for s > 0 it is too large, if anything.
    """
    width, tilt, mass = approach.found
    (needed,) = np.nonzero(approach.edges[:-1] < starts.max())
    shares = WEIGHTS.reshape(CELLS, -1)
    drifts = (abs(tilt[needed, 1:-1]).reshape(-1, *shares.shape) * shares).sum(-1).ravel() / 2
    lengths = (np.sqrt(mass[needed, 1:-1]).reshape(-1, *shares.shape) * shares).sum(-1)
    lengths = (lengths * width[needed, None]).ravel()
    # So that the estimate, like the transform, is smooth right of the first pole.
    drifts = np.maximum(drifts, lengths * np.sqrt(rate))
    ends = approach.edges[needed, None] + width[needed, None] * shares.sum(1).cumsum()
    ends = np.r_[approach.edges[0], ends.ravel()]

    def exponents(s: NDArray, points: NDArray) -> NDArray:
        """A row for each point."""
        killing = np.maximum(s * lengths[:, None] ** 2, -(drifts[:, None] ** 2))
        cells = killing / (np.sqrt(drifts[:, None] ** 2 + killing) + drifts[:, None] + 1e-300)
        index = np.clip(ends.searchsorted(points) - 1, 0, len(cells) - 1)
        share = (points - ends[index]) / (ends[index + 1] - ends[index] + 1e-300)
        return (np.cumsum(cells, 0) - cells)[index] + cells[index] * np.clip(share, 0, 1)[:, None]

    # Distances from the pole that double, until every saddle point is passed or is too deep.
    least = max(0.25 / last, 1e-13 * rate)
    most = min(4 * rate + (lengths.sum() / first) ** 2 + 32 / first, 1e290)
    gaps = np.geomspace(least, most, int(np.log2(most) - np.log2(least)) + 2)
    near, far = exponents(gaps - rate, np.array([starts.min(), starts.max()]))
    falls = near[1:] - (gaps[1:] - rate) * np.diff(near) / np.diff(gaps)
    is_late = gaps[1:] <= rate  # the law may be as deep there, but the peak is still to come
    is_needed = is_late | (falls < depth + 4 * MARGIN + np.log1p(gaps[1:]))
    count = np.logical_and.accumulate(is_needed).sum() + 3
    gaps, far = gaps[:count], far[:count]

    # More points where log F bends sharply, so that it bends by about 1 between any two.
    means = np.diff(far) / np.diff(gaps)
    bends = np.minimum(abs(np.diff(means, prepend=means[0])), last) * np.diff(gaps)
    steps = np.r_[0, np.cumsum(np.clip(np.ceil(np.sqrt(bends)), 2, 200))]
    s = np.exp(np.interp(np.arange(steps[-1] + 1), steps, np.log(gaps))) - rate
    logs = -exponents(s, starts)
    return Table(s, np.full(len(starts), -rate), lambda law, j: logs.take(law * len(s) + j))
