"""A chain's exit probabilities and moments, by backward recursion from a time when it has settled."""

from typing import Any

import jax
import numpy as np

from surrogate.backend import Real, is_traced, namespace
from surrogate.checks import require
from surrogate.exits.censoring import gathered
from surrogate.exits.kernel import Grid, build_grid, densities, exits, settling_time, variances
from surrogate.exits.staging import frozen, staged
from surrogate.exits.starts import NEVER
from surrogate.exits.window import Window

HORIZONS = (256, 1024, 4096, 16384)


def chain_exits(
    process: Any, points: Real, window: Window, order: int, level: int, tolerance: float
) -> tuple[Real, bool]:
    """Two rows: log P(left) and log P(right) at order 0, and else E τ and E τ²."""
    grid = build_grid(process, points, window, level)
    settled = settling_time(process, grid, tolerance)
    for horizon in HORIZONS:
        steps = horizon if is_traced(settled) else int(min(settled, horizon))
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
    return values, False


@staged("reflects", "order")
def _backward(
    xp: Any, grid: Grid, table: Real, settled: Real, *, reflects: tuple[bool, bool], order: int
) -> tuple[Real, Real]:
    """The values at the starts, and the chance to outlast the table of variances."""
    size, p = len(grid.nodes), grid.move_probability

    def move(variance: Real) -> tuple[Real, Real]:
        kernel = densities(xp, grid, variance, grid.nodes, reflects) * grid.weights
        return kernel, exits(xp, grid, variance, reflects)

    kernel, leaving = move(table[-1])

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
        kernel, leaving = move(variance)
        now = (1 - p) * later + p * (kernel @ later[:size])
        if order == 0:
            return now + p * xp.concatenate([leaving, 0 * ones], 1)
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
