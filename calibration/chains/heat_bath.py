"""Glauber updates on colour counts, in exact batches.

An update removes a vertex's colour and adds a new one. Until some count has moved by `reach`, the
laws of both stay above floors that do not depend on the path. Most updates fall under the floors,
and need no look at the state. The others are drawn from what the floors leave of the true law.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from calibration.chains.protocol import Floats
from calibration.chains.starts import Counts
from calibration.random_graphs.compilation import lean_jit
from calibration.random_graphs.streams import (
    Stream,
    exponential,
    held,
    next_word,
    put_back,
    uniform,
)
from calibration.random_graphs.variates import add_multinomial

Table = NDArray[np.int16]
REMOVAL, ADDITION, LAW = range(3)  # the rows of `floors`; the last is scratch space

# By Hoeffding's inequality, a count strays STRAY·√B from its drift within B updates under the
# floors with probability below 2e^(−STRAY²) = 10⁻²¹, far under the rounding of any one draw.
STRAY = 7.0


class Rule(NamedTuple):
    n: int
    coupling: float
    counts_itself: bool


@lean_jit
def top(counts: Counts) -> int:
    most = 0
    for k in range(len(counts)):
        most = max(most, counts[k])
    return most


@lean_jit
def fill_colour_law(law: Floats, counts: Counts, coupling: float) -> None:
    most, total = top(counts), 0.0
    for k in range(len(counts)):
        law[k] = math.exp(coupling * (counts[k] - most))
        total += law[k]
    for k in range(len(counts)):
        law[k] *= 1 / total


@lean_jit
def fill_floors(floors: Floats, counts: Counts, rule: Rule, reach: int) -> tuple[float, float]:
    """From the colour law in floors[LAW]. Returns the masses of the two floors.

    That of removals is kept in vertices, to stay exact.
    """
    removal, addition = 0.0, math.exp(-2 * rule.coupling * reach)
    for k in range(len(counts)):
        floors[REMOVAL, k] = max(counts[k] - reach, 0)
        floors[ADDITION, k] = floors[LAW, k] * addition
        removal += floors[REMOVAL, k]
    return removal / rule.n, addition


@lean_jit
def pick(floor: Floats, law: Floats, level: float) -> int:
    """The colour at `level`, along the floor and then along what it leaves of the law."""
    colour = 0
    for part in range(2):
        for k in range(len(law)):
            mass = law[k] - floor[k] if part else floor[k]
            colour = k if (mass > 0) & (level >= 0) else colour
            level -= mass
        if level < 0:
            break
    return colour


@lean_jit
def update(
    counts: Counts, floors: Floats, rule: Rule, addition: float, u: float, v: float
) -> tuple[int, int]:
    """One update, from two uniforms. Returns the old colour and the new one."""
    law = floors[LAW]
    for k in range(len(counts)):
        law[k] = counts[k]
    old = pick(floors[REMOVAL], law, u * rule.n)
    counts[old] -= not rule.counts_itself
    if v >= addition - 1e-9:  # well under the floor, `pick` does not read the law
        fill_colour_law(law, counts, rule.coupling)
    counts[old] -= rule.counts_itself
    new = pick(floors[ADDITION], law, v)
    counts[new] += 1
    return old, new


@lean_jit
def safe_length(reach: int, drift: float) -> float:
    """The most updates in which no count moves by `reach` before the last.

    `drift` bounds the mean change of a count in one update.
    """
    root = 2 * (reach - 1) / (STRAY + math.sqrt(STRAY**2 + 4 * drift * (reach - 1)))
    return max(reach, root * root)


@lean_jit
def batch(
    counts: Counts, floors: Floats, rule: Rule, calm: float, room: float, limit: int, stream: Stream
) -> int:
    """Make up to `limit` updates: those under the floors as two multinomials, then one other.

    `calm` is the best reach where the counts have no drift, and `room` the most allowed.
    """
    fill_colour_law(floors[LAW], counts, rule.coupling)
    made, u, v, addition = under_floors(counts, floors, rule, calm, room, limit, stream)
    if u >= 0:
        update(counts, floors, rule, addition, u, v)
    return made


@lean_jit
def under_floors(
    counts: Counts, floors: Floats, rule: Rule, calm: float, room: float, limit: int, stream: Stream
) -> tuple[int, float, float, float]:
    """The part of a `batch` that needs only the colour law at its start, in floors[LAW].

    Returns the batch's length, the two uniforms of the last update where that is still to be made
    (otherwise −1), and the mass of the floor of additions.
    """
    drift = 0.0
    for k in range(len(counts)):
        drift = max(drift, abs(floors[LAW, k] - counts[k] / rule.n))
    reach = math.ceil(min(room, math.sqrt(calm**2 + drift * rule.n / leak(len(counts), rule))))
    removal, addition = fill_floors(floors, counts, rule, reach)
    length = int(min(safe_length(reach, drift + 1 - removal), limit))
    under = int(min(exponential(stream) / abs(math.log(removal * addition)), length))
    add_multinomial(counts, floors[REMOVAL], -under, stream)
    add_multinomial(counts, floors[ADDITION], under, stream)
    if under == length:
        return length, -1.0, -1.0, addition
    u, v = uniform(stream), uniform(stream)
    if uniform(stream) * (1 - removal * addition) < 1 - removal:
        u = removal + u * (1 - removal)
    else:
        u, v = u * removal, addition + v * (1 - addition)
    return under + 1, u, v, addition


@lean_jit
def leak(q: int, rule: Rule) -> float:
    """An update falls outside the floors with probability about leak·reach/n."""
    return q + 2 * rule.n * rule.coupling


@lean_jit
def look_up(
    counts: Counts,
    floors: Floats,
    table: Table,
    first: Counts,
    rule: Rule,
    reach: int,
    limit: int,
    stream: Stream,
) -> int:
    """Make updates one by one until a count has moved by `reach`, with the floors in a table.

    The table's two rows have a power of two of cells, and `first` is scratch space.
    """
    fill_colour_law(floors[LAW], counts, rule.coupling)
    addition, size = fill_floors(floors, counts, rule, reach)[1], table.shape[1]
    for row in range(2):
        end, cells = 0.0, table[row]
        for cell in range(size):
            cells[cell] = -1  # for a cell that is not within one floor
        for k in range(len(counts)):
            begin, end = end, end + floors[row, k] * (size / rule.n if row == REMOVAL else size)
            for cell in range(np.uint64(math.ceil(begin)), np.uint64(end)):
                cells[cell] = k
            first[k] = counts[k]
    state, done = held(stream), 0
    while done < limit:
        bits, state = next_word(state)
        i, j = bits & np.uint64(size - 1), (bits >> np.uint64(32)) & np.uint64(size - 1)
        old, new = np.int64(table[REMOVAL, i]), np.int64(table[ADDITION, j])
        if old | new >= 0:
            counts[np.uint64(old)] -= 1
            counts[np.uint64(new)] += 1
        else:
            put_back(stream, state)
            u, v = (i + uniform(stream)) / size, (j + uniform(stream)) / size
            old, new = update(counts, floors, rule, addition, u, v)
            state = held(stream)
        done += 1
        out, into = np.uint64(old), np.uint64(new)  # unsigned, so that no index is wrapped
        if max(first[out] - counts[out], counts[into] - first[into]) == reach:
            break
    put_back(stream, state)
    return done
