"""Plain Glauber updates on several runs at once, each in one lane of a vector.

There is no branch: every colour is tested in every lane, and a mask applies the change to the one
that was drawn. The weights exp(J·count) are rescaled at an update rather than recomputed.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from calibration.chains.heat_bath import Rule
from calibration.chains.protocol import Floats, Ticks, Window
from calibration.random_graphs.compilation import lean_jit
from calibration.random_graphs.streams import Stream, next_word, word
from calibration.random_graphs.vectors import WIDTH, aligned, load, spread, store, uniforms, where

# WIDTH runs share a tile of vectors: their numbers, their clocks, their order parameters, and for
# each colour their counts, their weights and a row of working space.
RUN, CLOCK, ORDER, COLOURS = range(4)
COUNT, WEIGHT, WORK, PER_COLOUR = range(4)

# With J below STRONGEST, no weight overflows in this many updates, or comes back from underflow.
STRONGEST = 0.5
FRESH_FOR = 512


def in_lanes(
    counts: NDArray[np.int64],
    stops: Ticks,
    couplings: Floats,
    counts_itself: bool,
    window: Window,
    stream: Stream,
) -> tuple[NDArray[np.int64], Ticks, Floats]:
    """What `advance_all` returns, for the runs whose states are the rows of `counts`."""
    (runs, q), n = counts.shape, int(counts[0].sum())
    tiles = math.ceil(runs / WIDTH)
    cells = aligned(tiles * (COLOURS + PER_COLOUR * q))
    by_lane = cells.reshape(tiles, -1, WIDTH).swapaxes(1, 2)
    numbers = np.arange(tiles * WIDTH).reshape(tiles, WIDTH)
    starts = counts[numbers % runs]  # spare lanes repeat the first runs, and are not recorded
    by_lane[..., RUN], by_lane[..., ORDER] = numbers, starts.max(axis=2)
    by_lane[..., COLOURS + COUNT :: PER_COLOUR] = starts
    clocks, rows = np.empty(runs, np.int64), np.empty((runs, len(stops), 1 + q))
    seeds = np.empty((4, WIDTH), np.uint64)
    advance(cells, clocks, rows, seeds, n, stops, couplings, counts_itself, *window, stream)
    return rows[:, -1, 1:].astype(np.int64), clocks, rows


@lean_jit
def advance(
    cells: Floats,
    clocks: Ticks,
    rows: Floats,
    seeds: NDArray[np.uint64],
    n: int,
    stops: Ticks,
    couplings: Floats,
    counts_itself: bool,
    low: float,
    high: float,
    stream: Stream,
) -> None:
    for row in range(4):
        for column in range(WIDTH):
            seeds[row, column] = word(stream)
    streams = load(seeds, 0), load(seeds, 1), load(seeds, 2), load(seeds, 3)
    lanes, q = len(rows), rows.shape[2] - 1
    height, clock, fresh_until, rule = COLOURS + PER_COLOUR * q, 0, 0, Rule(n, 0.0, counts_itself)
    for i in range(len(stops)):
        while clock < stops[i] and lanes > 0:
            is_stale = clock == fresh_until
            if is_stale:
                lanes, fresh_until = close_ranks(cells, height, lanes, low, high), clock + FRESH_FOR
            end = (lanes + WIDTH - 1) // WIDTH * height
            if is_stale or couplings[i] != rule.coupling:
                rule = Rule(n, couplings[i], counts_itself)
                reweigh(cells, height, end, rule)
            until, up = min(stops[i], fresh_until), math.exp(rule.coupling)
            for _ in range(until - clock):
                for tile in range(0, end, height):
                    first, streams = next_word(streams)
                    second, streams = next_word(streams)
                    update(cells, tile, q, rule, up, low, high, uniforms(first), uniforms(second))
            clock = until
        record(cells, height, clocks, rows, i)


@lean_jit
def update(
    cells: Floats, tile: int, q: int, rule: Rule, up: float, low: float, high: float, u: Any, v: Any
) -> None:
    """One update in each lane of a tile that is in the window, from two vectors of uniforms.

    `passed` turns from 0 to 1 at the colour whose running sum passes the level, so its change is 1
    at the colour drawn and 0 at the others. Outside the window it stays 0. `up` is exp(J).
    """
    order, colours = load(cells, tile + ORDER), tile + COLOURS
    inside = where((low < order) & (order < high), 1, 0)
    store(cells, tile + CLOCK, load(cells, tile + CLOCK) + inside)

    level, vertices, total, passed = u * rule.n, spread(0), spread(0), spread(0)
    for k in range(q):
        colour = colours + PER_COLOUR * k
        count, weight = load(cells, colour + COUNT), load(cells, colour + WEIGHT)
        vertices = vertices + count
        before, passed = passed, where(level < vertices, inside, 0)
        lighter = weight + (passed - before) * (weight * (1 / up - 1))
        total = total + (weight if rule.counts_itself else lighter)
        store(cells, colour + COUNT, count - (passed - before))
        store(cells, colour + WEIGHT, lighter)
        store(cells, colour + WORK, total)

    level, order, passed = v * total, spread(0), spread(0)
    for k in range(q):
        colour = colours + PER_COLOUR * k
        before, passed = passed, where(level < load(cells, colour + WORK), inside, 0)
        count, weight = (
            load(cells, colour + COUNT) + (passed - before),
            load(cells, colour + WEIGHT),
        )
        order = where(order < count, count, order)
        store(cells, colour + COUNT, count)
        store(cells, colour + WEIGHT, weight + (passed - before) * (weight * (up - 1)))
    store(cells, tile + ORDER, order)


@lean_jit
def reweigh(cells: Floats, height: int, end: int, rule: Rule) -> None:
    """Set each weight to exp(−J·gap), where the gap is to the largest count.

    It is built from the gap's binary digits, so that all the lanes share the exponentials.
    """
    digit = 1
    while 2 * digit <= rule.n:
        digit *= 2
    for tile in range(0, end, height):
        for colour in range(tile + COLOURS, tile + height, PER_COLOUR):
            store(cells, colour + WORK, load(cells, tile + ORDER) - load(cells, colour + COUNT))
            store(cells, colour + WEIGHT, spread(1))
    while digit > 0:
        factor = math.exp(-rule.coupling * digit)
        for tile in range(0, end, height):
            for colour in range(tile + COLOURS, tile + height, PER_COLOUR):
                gap, weight = load(cells, colour + WORK), load(cells, colour + WEIGHT)
                store(cells, colour + WORK, where(digit <= gap, gap - digit, gap))
                store(cells, colour + WEIGHT, where(digit <= gap, weight * factor, weight))
        digit //= 2


@lean_jit
def close_ranks(cells: Floats, height: int, lanes: int, low: float, high: float) -> int:
    """Of the first `lanes` runs, move those in the window to the front, and count them."""
    for lane in range(lanes - 1, -1, -1):
        tile, column = lane // WIDTH * height, lane % WIDTH
        if not low < cells[tile + ORDER, column] < high:
            lanes -= 1
            last_tile, last_column = lanes // WIDTH * height, lanes % WIDTH
            for row in range(height):
                here, there = (tile + row, column), (last_tile + row, last_column)
                cells[here], cells[there] = cells[there], cells[here]
    return lanes


@lean_jit
def record(cells: Floats, height: int, clocks: Ticks, rows: Floats, stop: int) -> None:
    for lane in range(len(rows)):
        tile, column = lane // WIDTH * height, lane % WIDTH
        run = np.uint64(cells[tile + RUN, column])
        clocks[run], rows[run, stop, 0] = cells[tile + CLOCK, column], cells[tile + ORDER, column]
        for k in range(rows.shape[2] - 1):
            rows[run, stop, 1 + k] = cells[tile + COLOURS + PER_COLOUR * k + COUNT, column]
