"""Plain Glauber updates on several runs at once, each in one lane of a vector.

There is no branch: every colour is tested in every lane, and a mask applies the change to the one
that was drawn. The weights exp(J·count) are rescaled at an update rather than recomputed.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from calibration.chains.heat_bath import Rule, top
from calibration.chains.protocol import Floats, Ticks, Window
from calibration.random_graphs.compilation import lean_jit
from calibration.random_graphs.streams import Stream, next_word, word
from calibration.random_graphs.vectors import WIDTH, aligned, load, spread, store, uniforms, where

# WIDTH runs share a tile of vectors: their order parameters, their clocks, and for each colour
# their counts, their weights and the running sums of those.
ORDER, CLOCK, COLOURS = range(3)
COUNT, WEIGHT, SUM, PER_COLOUR = range(4)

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
) -> tuple[Ticks, Floats]:
    """Advance each row of `counts` in place, and return the ticks and rows of `advance_all`."""
    runs, q = counts.shape
    clocks, rows = np.zeros(runs, np.int64), np.empty((runs, len(stops), 1 + q))
    cells = aligned(math.ceil(runs / WIDTH) * (COLOURS + PER_COLOUR * q))
    scratch = cells, np.empty(runs, np.int64), np.empty((4, WIDTH), np.uint64)
    advance(counts, clocks, rows, *scratch, stops, couplings, counts_itself, *window, stream)
    return clocks, rows


@lean_jit
def advance(
    counts: NDArray[np.int64],
    clocks: Ticks,
    rows: Floats,
    cells: Floats,
    seated: NDArray[np.int64],
    seeds: NDArray[np.uint64],
    stops: Ticks,
    couplings: Floats,
    counts_itself: bool,
    low: float,
    high: float,
    stream: Stream,
) -> None:
    runs, q = counts.shape
    n, height = 0, COLOURS + PER_COLOUR * q
    for k in range(q):
        n += counts[0, k]
    for row in range(4):
        for lane in range(WIDTH):
            seeds[row, lane] = word(stream)
    streams = load(seeds, 0), load(seeds, 1), load(seeds, 2), load(seeds, 3)
    clock = fresh_until = 0
    lanes, rule = runs, Rule(n, -1.0, counts_itself)
    for i in range(len(stops)):
        while clock < stops[i] and lanes > 0:
            if clock == fresh_until or couplings[i] != rule.coupling:
                rule, fresh_until = Rule(n, couplings[i], counts_itself), clock + FRESH_FOR
                lanes = seat(counts, clocks, cells, seated, rule.coupling, low, high)
            until, up = min(stops[i], fresh_until), math.exp(rule.coupling)
            for _ in range(until - clock):
                for tile in range(0, (lanes + WIDTH - 1) // WIDTH * height, height):
                    first, streams = next_word(streams)
                    second, streams = next_word(streams)
                    update(cells, tile, q, rule, up, low, high, uniforms(first), uniforms(second))
            clock = until
            for lane in range(lanes):
                tile, column = lane // WIDTH * height, lane % WIDTH
                clocks[seated[lane]] = cells[tile + CLOCK, column]
                for k in range(q):
                    counts[seated[lane], k] = cells[tile + COLOURS + PER_COLOUR * k + COUNT, column]
        for run in range(runs):
            rows[run, i, 0] = top(counts[run])
            for k in range(q):
                rows[run, i, 1 + k] = counts[run, k]


@lean_jit
def seat(
    counts: NDArray[np.int64],
    clocks: Ticks,
    cells: Floats,
    seated: NDArray[np.int64],
    coupling: float,
    low: float,
    high: float,
) -> int:
    """Give a lane and fresh weights to each run that is still in the window, and count them."""
    lanes, q = 0, counts.shape[1]
    for run in range(len(counts)):
        order = top(counts[run])
        if low < order < high:
            tile, column = lanes // WIDTH * (COLOURS + PER_COLOUR * q), lanes % WIDTH
            cells[tile + ORDER, column], cells[tile + CLOCK, column] = order, clocks[run]
            for k in range(q):
                colour = tile + COLOURS + PER_COLOUR * k
                cells[colour + COUNT, column] = counts[run, k]
                cells[colour + WEIGHT, column] = math.exp(coupling * (counts[run, k] - order))
            seated[lanes] = run
            lanes += 1
    return lanes


@lean_jit
def update(
    cells: Floats, tile: int, q: int, rule: Rule, up: float, low: float, high: float, u: Any, v: Any
) -> None:
    """One update in each lane of a tile, from two vectors of uniforms. `up` is exp(J).

    A colour is drawn where its part of a running sum holds the level. Outside the window the level
    is −1, which draws none.
    """
    order, colours = load(cells, tile + ORDER), tile + COLOURS
    inside = (low < order) & (order < high)
    store(cells, tile + CLOCK, load(cells, tile + CLOCK) + where(inside, 1, 0))

    level, before, total = where(inside, u * rule.n, -1), spread(0), spread(0)
    for colour in range(colours, colours + PER_COLOUR * q, PER_COLOUR):
        count, weight = load(cells, colour + COUNT), load(cells, colour + WEIGHT)
        drawn = (before <= level) & (level < before + count)
        lighter = where(drawn, weight * (1 / up), weight)
        before, total = before + count, total + (weight if rule.counts_itself else lighter)
        store(cells, colour + COUNT, where(drawn, count - 1, count))
        store(cells, colour + WEIGHT, lighter)
        store(cells, colour + SUM, total)

    level, before, order = where(inside, v * total, -1), spread(0), spread(0)
    for colour in range(colours, colours + PER_COLOUR * q, PER_COLOUR):
        count, weight = load(cells, colour + COUNT), load(cells, colour + WEIGHT)
        after = load(cells, colour + SUM)
        drawn = (before <= level) & (level < after)
        count = where(drawn, count + 1, count)
        before, order = after, where(order < count, count, order)
        store(cells, colour + COUNT, count)
        store(cells, colour + WEIGHT, where(drawn, weight * up, weight))
    store(cells, tile + ORDER, order)
