"""The two compiled loops of the chain. Each calls routines that were made for the energy.

Runs share arrays of `counts`, `clocks` and `orders`, which the loops advance in place. A routine
comes as its address, with a row of settings for each stop.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from calibration.chains.heat_bath import ADDITION, LAW, REMOVAL, Rule, pick, under_floors
from calibration.chains.protocol import Floats, Ticks
from calibration.dynamics.mean_field.compiler.routines import call
from calibration.dynamics.mean_field.update import (
    CLOCK,
    COUNTS,
    FIRST_UNIFORM,
    HIGH,
    LOW,
    ORDER,
    SECOND_UNIFORM,
)
from calibration.random_graphs.compilation import lean_jit
from calibration.random_graphs.streams import Stream, next_word
from calibration.random_graphs.vectors import WIDTH, load, store, uniforms


class Replicas(NamedTuple):
    counts: NDArray[np.int64]
    clocks: Floats
    orders: Floats
    rows: Floats  # as `advance_all` returns them
    low: float
    high: float


@lean_jit
def in_lanes(
    runs: Replicas,
    stops: Ticks,
    update: tuple[int, Floats],
    find_weights: tuple[int, Floats],
    fresh_for: int,
    tiles: Floats,
    seated: NDArray[np.int64],
    seeds: NDArray[np.uint64],
) -> None:
    """Plain updates, with a run in each lane of a vector. The runs are seated anew now and then.

    An update that only rescales its weights needs `find_weights`. For any other, its address is 0.
    """
    streams = load(seeds, 0), load(seeds, 1), load(seeds, 2), load(seeds, 3)
    colours, clock = runs.counts.shape[1], 0
    for i in range(len(stops)):
        while clock < stops[i]:
            lanes = _seat(runs, tiles, seated)
            if lanes == 0:
                break
            in_use, ticks = (lanes + WIDTH - 1) // WIDTH, min(stops[i] - clock, fresh_for)
            for tile in range(in_use if find_weights[0] else 0):
                call(find_weights[0], tiles[tile], find_weights[1][i])
            for _ in range(ticks):
                for tile in range(in_use):
                    first, streams = next_word(streams)
                    second, streams = next_word(streams)
                    store(tiles[tile], FIRST_UNIFORM, uniforms(first))
                    store(tiles[tile], SECOND_UNIFORM, uniforms(second))
                    call(update[0], tiles[tile], update[1][i])
            clock += ticks
            for lane in range(lanes):
                run, column = seated[lane], tiles[lane // WIDTH, :, lane % WIDTH]
                runs.orders[run], runs.clocks[run] = column[ORDER], column[CLOCK]
                for k in range(colours):
                    runs.counts[run, k] = column[COUNTS + k]
        for run in range(len(runs.counts)):
            _record(runs, run, i)


@lean_jit
def _seat(runs: Replicas, tiles: Floats, seated: NDArray[np.int64]) -> int:
    """Give a lane to each run that is still in the window, and count them."""
    lanes = 0
    for run in range(len(runs.counts)):
        if runs.low < runs.orders[run] < runs.high:
            column, seated[lanes] = tiles[lanes // WIDTH, :, lanes % WIDTH], run
            column[ORDER], column[CLOCK] = runs.orders[run], runs.clocks[run]
            column[LOW], column[HIGH] = runs.low, runs.high
            for k in range(runs.counts.shape[1]):
                column[COUNTS + k] = runs.counts[run, k]
            lanes += 1
    for lane in range(lanes, len(tiles) * WIDTH):
        tiles[lane // WIDTH, LOW, lane % WIDTH] = np.inf  # an empty window keeps it idle
    return lanes


@lean_jit
def in_batches(
    runs: Replicas,
    stops: Ticks,
    find_weights: tuple[int, Floats],
    couplings: Floats,
    calm: float,
    sensitivity: float,
    tile: Floats,
    floors: Floats,
    stream: Stream,
) -> None:
    """The exact batches of `chains/heat_bath.py`, under the bounds `couplings` on the energy."""
    for run in range(len(runs.counts)):
        counts, order, clock = runs.counts[run], runs.orders[run], 0
        n = 0
        for count in counts:
            n += count
        for i in range(len(stops)):
            rule, address, settings = (
                Rule(n, couplings[i], False),
                find_weights[0],
                find_weights[1][i],
            )
            _fill_law(floors[LAW], counts, tile, address, settings)
            while clock < stops[i] and runs.low < order < runs.high:
                # While no count moves by this much, the order parameter stays in the window.
                limit = stops[i] - clock
                room = min(min(order - runs.low, runs.high - order) / sensitivity, limit)
                made, u, v, _ = under_floors(counts, floors, rule, calm, room, limit, stream)
                if u >= 0:
                    for k in range(len(counts)):
                        floors[LAW, k] = counts[k]
                    counts[pick(floors[REMOVAL], floors[LAW], u * n)] -= 1
                    _fill_law(floors[LAW], counts, tile, address, settings)
                    counts[pick(floors[ADDITION], floors[LAW], v)] += 1
                _fill_law(floors[LAW], counts, tile, address, settings)
                clock, order = clock + made, tile[ORDER]
            runs.orders[run], runs.clocks[run] = order, clock
            _record(runs, run, i)


@lean_jit
def _fill_law(
    law: Floats, counts: NDArray[np.int64], tile: Floats, address: int, settings: Floats
) -> None:
    """That of the colour of one more vertex. The tile is left with the order parameter."""
    weights, total = COUNTS + len(counts), 0.0
    for k in range(len(counts)):
        tile[COUNTS + k] = counts[k]
    call(address, tile, settings)
    for k in range(len(counts)):
        total += tile[weights + k]
    for k in range(len(counts)):
        law[k] = tile[weights + k] * (1 / total)


@lean_jit
def _record(runs: Replicas, run: int, stop: int) -> None:
    runs.rows[run, stop, 0] = runs.orders[run]
    for k in range(runs.counts.shape[1]):
        runs.rows[run, stop, 1 + k] = runs.counts[run, k]
