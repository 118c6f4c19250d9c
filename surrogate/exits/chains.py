"""A chain's exit probabilities and moments, by backward recursion."""

from typing import Any

import jax
import numpy as np

from surrogate.backend import Real, is_traced, namespace
from surrogate.checks import require
from surrogate.exits.censoring import gathered
from surrogate.exits.kernel import (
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
from surrogate.exits.starts import NEVER
from surrogate.exits.window import Window

HORIZONS = (256, 1024, 4096, 16384)


def chain_exits(
    process: Any, points: Real, window: Window, order: int, level: int, tolerance: float
) -> tuple[Real, bool]:
    """Two rows: log P(left) and log P(right) at order 0, and else E τ and E τ²."""
    grid = build_grid(process, points, window, level)
    can_leave = _can_leave(grid, window)
    if not is_traced(can_leave) and not can_leave and order == 0:
        return np.full((2, len(points)), np.nan), False
    settled = settling_time(process, grid, tolerance)
    for horizon in HORIZONS:
        steps = horizon if is_traced(settled) else int(min(settled, horizon))
        check_cost(grid, steps)
        table = variances(process, grid.rows, np.arange(steps + 1.0))
        values, alive = _backward(grid, table, settled, reflects=window.reflects, order=order)
        # A variance that never settles stops mattering once nearly every run is over.
        xp = namespace(values)
        scale = frozen(values) if order == 0 else 0.01
        ok = (settled <= horizon) | (frozen(alive) <= tolerance * scale) | (frozen(values) == 0)
        if is_traced(ok) or ok.all():
            break
    values = values * require(
        ok, f"the variance still depends on time after {horizon} steps, and runs last that long"
    )
    if order == 0:
        values = xp.where(values == 0, NEVER, xp.log(xp.where(values == 0, 1.0, values)))
        values = values * xp.where(can_leave, 1.0, np.nan)
    return values, False


def _can_leave(grid: Grid, window: Window) -> Real:
    """Whether an end is finite and absorbs, or is infinite and the chain runs off to it."""
    push = frozen(grid.means) - frozen(grid.rows)
    outward = push[0] < 0, push[len(grid.nodes) - 1] > 0
    left, right = (outward[i] if window.infinite[i] else not window.reflects[i] for i in (0, 1))
    return left | right


@staged("reflects", "order")
def _backward(
    xp: Any, grid: Grid, table: Real, settled: Real, *, reflects: tuple[bool, bool], order: int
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

    def step_back(later: Real, variance: Real) -> Real:
        moved = densities(xp, gaps, variance) @ (grid.weights[:, None] * later[:size])
        now = (1 - p) * later + p * moved
        if order == 0:
            return now + p * xp.concatenate([exits(xp, grid, variance, reflects), 0 * ones], 1)
        return now + xp.concatenate([ones, 1 + 2 * now[:, :1], 0 * ones], 1)

    state = xp.concatenate([last, ones], 1)
    if xp is np:
        for variance in table[-2::-1]:
            state = step_back(state, variance)
    else:

        @jax.checkpoint  # a gradient would otherwise keep every step's kernel
        def step(state: Real, row: tuple[Real, Real]) -> tuple[Real, None]:
            return jax.lax.cond(row[0] < settled, step_back, lambda s, _: s, state, row[1]), None

        state = jax.lax.scan(step, state, (xp.arange(len(table) - 1), table[:-1]), reverse=True)[0]
    return state[size:, :2].T, state[size:, 2]
