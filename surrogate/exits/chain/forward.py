"""A chain's laws in time, by moving its mass forward step by step."""

from typing import Any

import numpy as np

from surrogate.backend import Real, is_traced, namespace
from surrogate.checks import first_failing, require
from surrogate.exits.chain import kernel
from surrogate.exits.chain.kernel import Grid
from surrogate.exits.refinement import Estimate, Question
from surrogate.exits.staging import frozen, staged

MOST_STEPS = 100_000


def chain_laws(question: Question, times: Real) -> Estimate:
    """The columns of `diffusion_laws`, for the runs that have moved at least once."""
    process, points, weights, window, places, level, tolerance = question
    require(not is_traced(times), "a chain's times are steps, and cannot be traced")
    ok = (times == np.round(times)) & (times <= MOST_STEPS)
    require(
        ok,
        lambda: (
            f"a chain's times must be whole numbers up to {MOST_STEPS}; "
            f"got {first_failing(ok, times)}"
        ),
    )
    steps = max(int(times.max()), 1)
    grid = kernel.build_grid(process, points, window, np.zeros(0), level)
    settled = kernel.settling_time(process, grid, tolerance)
    changing = steps if is_traced(settled) else int(min(settled + 1, steps))
    kernel.check_cost(grid, changing, steps)
    table = kernel.variances(process, grid.rows, np.arange(float(changing)))
    rows = _forward(grid, table, weights, places, reflects=window.reflects, steps=steps)

    xp = namespace(rows)
    rows = xp.concatenate([xp.cumsum(rows[:, :2], 0), rows], 1)[times.astype(int)]
    plain = frozen(rows)
    sides, peak = plain[:, :2].max(0) + 1e-280, frozen(table).max() ** -0.5
    sides = xp.where(np.array(window.infinite), 1.0, sides)
    unit = xp.concatenate([sides, sides, peak * xp.ones(len(places)), xp.ones(len(places))])
    return Estimate(rows, xp.maximum(unit, plain))


@staged("reflects", "steps")
def _forward(
    xp: Any,
    grid: Grid,
    table: Real,
    weights: Real,
    places: Real,
    *,
    reflects: tuple[bool, bool],
    steps: int,
) -> Real:
    size, p = len(grid.nodes), grid.move_probability
    to_nodes, to_places = (kernel.square_gaps(xp, grid, y, reflects) for y in (grid.nodes, places))

    def move(variance: Real) -> Real:
        """From each row: to the nodes, out on each side, and what the places see."""
        inside = kernel.densities(xp, to_nodes, variance) * grid.weights
        seen = [
            kernel.densities(xp, to_places, variance),
            kernel.masses(xp, grid, variance, places, reflects),
        ]
        return p * xp.concatenate([inside, kernel.exits(xp, grid, variance, reflects), *seen], 1)

    def step(state: tuple[Real, Real], matrix: Real) -> tuple[tuple[Real, Real], Real]:
        mass, seen = state
        moved = mass @ matrix
        mass = (1 - p) * mass + xp.concatenate([moved[:size], 0 * weights])
        seen = moved[size:] + seen * resting
        return (mass, seen), seen

    resting = (1 - p) * (np.arange(2 + 2 * len(places)) >= 2)
    state = xp.concatenate([xp.zeros(size), weights]), 0 * resting
    rows = [state[1][None]]
    if xp is np:
        for t in range(steps):
            if t < len(table):
                matrix = move(table[t])
            state, seen = step(state, matrix)
            rows.append(seen[None])
        return np.concatenate(rows)
    import jax

    state, early = jax.lax.scan(jax.checkpoint(lambda s, v: step(s, move(v))), state, table)
    matrix = move(table[-1])
    late = jax.lax.scan(lambda s, _: step(s, matrix), state, length=steps - len(table))[1]
    return xp.concatenate([*rows, early, late])
