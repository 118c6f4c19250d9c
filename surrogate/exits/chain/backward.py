"""A chain's exit probabilities and moments, by backward recursion."""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from surrogate.backend import Real, is_traced, namespace
from surrogate.checks import require
from surrogate.exits.chain.band import banded, reach_for
from surrogate.exits.chain.elimination import gathered
from surrogate.exits.chain.kernel import (
    Grid,
    build_grid,
    check_cost,
    densities,
    exits,
    settling_time,
    square_gaps,
    variances,
)
from surrogate.exits.staging import frozen, staged
from surrogate.exits.start_rule import NEVER
from surrogate.exits.window import Window

HORIZONS = (256, 1024, 4096, 16384)
RARE = -25.0  # a log-probability
FEW_STEPS = 8  # for fewer, a band costs more to set up than it saves


def chain_exits(
    process: Any,
    points: Real,
    window: Window,
    cuts: Real,
    order: int,
    level: int,
    tolerance: float,
    log_least: Callable[[Real], Real],
) -> Real:
    """Two rows: log P(left) and log P(right) at order 0, and else E τ and E τ².

    From those logarithms, `log_least` bounds the least probability that the caller will report.
    """
    grid = build_grid(process, points, window, cuts, level)
    settled = settling_time(process, grid, tolerance)
    values_to = functools.partial(_values, process, grid, window, order, tolerance, settled)
    if order > 0:
        return values_to(0.0)
    can_leave = _can_leave(grid, window)
    if not is_traced(can_leave) and not can_leave:
        return np.full((2, len(points)), np.nan)
    # Only a rare exit needs the longest jumps, and only a band leaves any out.
    has_band = not is_traced(settled) and settled >= FEW_STEPS
    for log_floor in (RARE, -np.inf) if has_band else (-np.inf,):
        values = values_to(log_floor)
        xp = namespace(values)
        logs = xp.where(values == 0, NEVER, xp.log(xp.where(values == 0, 1.0, values)))
        if is_traced(logs) or is_traced(least := log_least(logs)) or least > log_floor:
            break
    return logs * namespace(can_leave).where(can_leave, 1.0, np.nan)


def _values(
    process: Any,
    grid: Grid,
    window: Window,
    order: int,
    tolerance: float,
    settled: Real,
    log_floor: float,
) -> Real:
    """Probabilities or moments, with their relative accuracy down to exp(`log_floor`)."""
    p = frozen(grid.move_probability)
    log_error = math.log(tolerance / 100) + log_floor
    for moves in HORIZONS:
        steps = moves if is_traced(settled, p) else int(min(settled, moves / p, HORIZONS[-1]))
        table = variances(process, grid.rows, np.arange(steps + 1.0))
        values, alive = _backward(
            grid, table, settled, log_error, reflects=window.reflects, order=order
        )
        # A variance that never settles stops mattering once nearly every run is over.
        scale = frozen(values) if order == 0 else 0.01
        ok = (settled <= steps) | (frozen(alive) <= tolerance * scale) | (frozen(values) == 0)
        if is_traced(ok) or ok.all() or steps == HORIZONS[-1]:
            break
    return values * require(
        ok, f"the variance still depends on time after {steps} steps, and runs last that long"
    )


def _can_leave(grid: Grid, window: Window) -> Real:
    """Whether an end is finite and absorbs, or is infinite and the chain runs off to it."""
    push = frozen(grid.means) - frozen(grid.rows)
    outward = push[0] < 0, push[len(grid.nodes) - 1] > 0
    left, right = (outward[i] if window.infinite[i] else not window.reflects[i] for i in (0, 1))
    return left | right


@staged("reflects", "order")
def _backward(
    xp: Any,
    grid: Grid,
    table: Real,
    settled: Real,
    log_error: Real,
    *,
    reflects: tuple[bool, bool],
    order: int,
) -> tuple[Real, Real]:
    """The values at the starts, and the chance to outlast the table of variances."""
    size, p = len(grid.nodes), grid.move_probability

    gaps = square_gaps(xp, grid, grid.nodes, reflects)
    kernel = densities(xp, gaps, table[-1]) * grid.weights
    leaving = exits(xp, grid, table[-1], reflects)

    def total(rewards: Real) -> Real:
        inside = gathered(xp, kernel[:size], leaving[:size].sum(1), rewards[:size])
        return xp.concatenate([inside, rewards[size:] + kernel[size:] @ inside])

    ones = xp.ones((len(kernel), 1))
    if order == 0:
        last = total(leaving)
    else:
        mean = total(ones / p)
        last = xp.concatenate([mean, total((2 * mean - 1) / p) if order == 2 else 0 * mean], 1)

    kernel_at: Any = functools.partial(densities, xp, gaps)

    def step_back(later: Real, variance: Real) -> Real:
        moved = kernel_at(variance) @ (grid.weights[:, None] * later[:size])
        now = (1 - p) * later + p * moved
        if order == 0:
            return now + p * xp.concatenate([exits(xp, grid, variance, reflects), 0 * ones], 1)
        return now + xp.concatenate([ones, 1 + 2 * now[:, :1], 0 * ones], 1)

    state = xp.concatenate([last, ones], 1)
    if xp is np:
        # Each step that leaves out the far nodes can lose their chance times the largest value.
        largest = np.nan_to_num(last.max() + len(table) ** order)
        reach = reach_for(log_error - math.log(len(table)) - math.log(max(largest, 1)))
        if len(table) > FEW_STEPS:
            kernel_at, entries = banded(grid, table.max(0), reach, reflects)
            check_cost(grid, len(table) * entries / kernel.size)
        for variance in table[-2::-1]:
            state = step_back(state, variance)
    else:
        import jax

        check_cost(grid, len(table))

        @jax.checkpoint  # a gradient would otherwise keep every step's kernel
        def step(state: Real, row: tuple[Real, Real]) -> tuple[Real, None]:
            return jax.lax.cond(row[0] < settled, step_back, lambda s, _: s, state, row[1]), None

        state = jax.lax.scan(step, state, (xp.arange(len(table) - 1), table[:-1]), reverse=True)[0]
    return state[size:, :2].T, state[size:, 2]
