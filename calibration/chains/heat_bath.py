"""Glauber updates on colour counts, in exact batches.

An update removes a vertex's colour and adds a new one. Until some count has moved by `reach`, the
laws of both stay above floors that do not depend on the path. Most updates fall under the floors,
and need no look at the state. The others are drawn from what the floors leave of the true law.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from calibration.chains.starts import Counts
from calibration.random_graphs.compilation import jit
from calibration.random_graphs.streams import Stream, exponential, uniform, word
from calibration.random_graphs.variates import add_multinomial

Floats = NDArray[np.float64]
REMOVAL, ADDITION, LAW = range(3)  # the rows of `floors`; the last is scratch space


class Rule(NamedTuple):
    n: int
    coupling: float
    counts_itself: bool


@jit
def fill_colour_law(floors: Floats, counts: Counts, coupling: float) -> None:
    top, total = counts.max(), 0.0
    for k in range(len(counts)):
        floors[LAW, k] = math.exp(coupling * (counts[k] - top))
        total += floors[LAW, k]
    for k in range(len(counts)):
        floors[LAW, k] *= 1 / total


@jit
def fill_floors(floors: Floats, counts: Counts, rule: Rule, reach: int) -> tuple[float, float]:
    """Returns the masses of the two floors. That of removals is kept in vertices, to stay exact."""
    fill_colour_law(floors, counts, rule.coupling)
    removal, addition = 0.0, math.exp(-2 * rule.coupling * reach)
    for k in range(len(counts)):
        floors[REMOVAL, k] = max(counts[k] - reach, 0)
        floors[ADDITION, k] = floors[LAW, k] * addition
        removal += floors[REMOVAL, k]
    return removal / rule.n, addition


@jit
def pick(floors: Floats, row: int, level: float) -> int:
    """The colour at `level`, along the floors and then along what they leave of the law."""
    colour = 0
    for part in range(2):
        for k in range(floors.shape[1]):
            mass = floors[LAW, k] - floors[row, k] if part else floors[row, k]
            colour = k if mass > 0 and level >= 0 else colour
            level -= mass
    return colour


@jit
def update(counts: Counts, floors: Floats, rule: Rule, u: float, v: float) -> tuple[int, int]:
    """One update, from two uniforms. Returns the old colour and the new one."""
    for k in range(len(counts)):
        floors[LAW, k] = counts[k]
    old = pick(floors, REMOVAL, u * rule.n)
    counts[old] -= not rule.counts_itself
    fill_colour_law(floors, counts, rule.coupling)
    counts[old] -= rule.counts_itself
    new = pick(floors, ADDITION, v)
    counts[new] += 1
    return old, new


@jit
def batch(counts: Counts, floors: Floats, rule: Rule, reach: int, stream: Stream) -> int:
    """Make up to `reach` updates: those under the floors as two multinomials, then one other."""
    removal, addition = fill_floors(floors, counts, rule, reach)
    under = int(min(exponential(stream) / abs(math.log(removal * addition)), reach))
    add_multinomial(counts, -1, under, floors[REMOVAL], stream)
    add_multinomial(counts, 1, under, floors[ADDITION], stream)
    if under == reach:
        return reach
    u, v = uniform(stream), uniform(stream)
    if uniform(stream) * (1 - removal * addition) < 1 - removal:
        u = removal + u * (1 - removal)
    else:
        u, v = u * removal, addition + v * (1 - addition)
    update(counts, floors, rule, u, v)
    return under + 1


@jit
def look_up(
    counts: Counts, floors: Floats, rule: Rule, reach: int, limit: int, stream: Stream
) -> int:
    """Make updates until a count has moved by `reach`, reading the floors from tables.

    For small n this beats `batch`: counts wander for about reach² updates, not just reach.
    """
    fill_floors(floors, counts, rule, reach)
    size = 1 << min(int(math.log2(32 * len(counts) * reach)), 16)
    colours = np.full((2, size), -1, np.int16)  # −1 for a cell that is not within one floor
    for row in range(2):
        end = 0.0
        for k in range(len(counts)):
            begin, end = end, end + floors[row, k] * (size / rule.n if row == REMOVAL else size)
            colours[row, math.ceil(begin) : int(end)] = k
    first = counts.copy()
    for done in range(limit):
        bits = np.int64(word(stream))
        i, j = bits & (size - 1), (bits >> 32) & (size - 1)
        old, new = np.int64(colours[REMOVAL, i]), np.int64(colours[ADDITION, j])
        if old | new >= 0:
            counts[old] -= 1
            counts[new] += 1
        else:
            u, v = (i + uniform(stream)) / size, (j + uniform(stream)) / size
            old, new = update(counts, floors, rule, u, v)
        if max(first[old] - counts[old], counts[new] - first[new]) == reach:
            return done + 1
    return limit
