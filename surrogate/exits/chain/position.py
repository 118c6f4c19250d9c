"""The law of a chain's position, by moving its mass forward step by step."""

from typing import Any

import numpy as np

from surrogate.backend import Real, is_traced, namespace
from surrogate.exits.chain import kernel
from surrogate.exits.chain.kernel import Grid
from surrogate.exits.refinement import Estimate, PositionQuestion
from surrogate.exits.staging import frozen, recorded, staged


def chain_position(question: PositionQuestion, times: Real) -> Estimate:
    """The columns of `diffusion_position`, for the runs that have moved at least once."""
    process, points, weights, window, found, places, level, tolerance = question
    times = kernel.checked_steps(times)
    steps = max(int(times.max()), 1)
    grid = kernel.build_grid(process, points, window, found.cuts, level)
    settled = kernel.settling_time(process, grid, tolerance)
    changing = steps if is_traced(settled) else int(min(settled + 1, steps))
    kernel.check_cost(grid, changing, steps)
    table = kernel.variances(process, grid.rows, np.arange(float(changing)))
    rows = _forward(grid, table, weights, places, reflects=window.reflects, steps=steps)

    xp = namespace(rows)
    rows = xp.concatenate([xp.cumsum(rows[:, :2], 0), rows[:, 2:]], 1)[times]
    plain = frozen(rows)
    sides, peak = plain[:, :2].max(0) + 1e-280, frozen(table).max() ** -0.5
    sides = xp.where(np.array(window.infinite), 1.0, sides)
    unit = xp.concatenate([sides, peak * xp.ones(len(places)), xp.ones(len(places))])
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
    state, early = recorded(xp, lambda s, v: step(s, move(v)), state, table, range(len(table)))
    rows = [0 * early[:1], early]
    if left := steps - len(table):
        matrix = move(table[-1])
        rows.append(
            recorded(xp, lambda s, _: step(s, matrix), state, np.zeros(left), range(left))[1]
        )
    return xp.concatenate(rows)
