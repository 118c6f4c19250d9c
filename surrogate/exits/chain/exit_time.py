"""The law of a chain's exit time, from many points at once.

While the variance changes, each start's mass is moved forward. After that, one backward recursion
serves all starts. Both sum positive terms and rescale at each step, so tails keep their digits.
"""

from typing import Any

import numpy as np

from surrogate.backend import Real, is_traced, namespace
from surrogate.checks import first_failing, require
from surrogate.exits.chain import kernel
from surrogate.exits.chain.kernel import Grid
from surrogate.exits.refinement import LEAST_LOG, SAFE_LOG, TimeQuestion
from surrogate.exits.staging import frozen, recorded, staged
from surrogate.exits.start_rule import NEVER
from surrogate.exits.window import Window


def chain_exit_times(
    process: Any, points: Real, window: Window, cuts: Real, question: TimeQuestion
) -> Real:
    """The logarithms of the fields of `ExitTimeDistribution`, by point and time."""
    steps, order = np.unique(kernel.checked_steps(question.times), return_inverse=True)
    grid = kernel.build_grid(process, points, window, cuts, question.level)
    settled = kernel.settling_time(process, grid, question.tolerance)
    changing = int(steps[-1] if is_traced(settled) else min(settled, steps[-1]))
    kernel.check_cost(grid, changing + 1, int(steps[-1]) + changing * len(points) // 10)
    table = kernel.variances(process, grid.rows, np.arange(changing + 1.0))
    logs = _laws(grid, table, reflects=window.reflects, steps=tuple(steps.tolist())).take(order, -1)

    # What passes the cut that stands for an infinite end has not left.
    xp, rows = namespace(logs), list(logs)
    for side in np.flatnonzero(window.infinite):
        rows[2] = xp.logaddexp(rows[2], rows[side])
        rows[side] = rows[3 + side] = xp.full(rows[2].shape, NEVER)
    return xp.array(rows)


def check_digits(logs: Real, window: Window, times: Real) -> Real:
    """A chain's sums lose their digits far below the share of its runs that are undecided."""
    xp = namespace(logs)
    sides = np.flatnonzero(~(np.array(window.reflects) | np.array(window.infinite)))
    ok = (logs[np.r_[sides, 3 + sides, 2]] > logs[2] + SAFE_LOG).all(0) | (times == 0)
    has_started_outside = (xp.maximum(logs[0], logs[1]) == 0) & (logs[2:].max(0) < NEVER / 2)
    ok |= has_started_outside
    return require(
        ok,
        lambda: (
            f"at step {first_failing(ok, times)} a chance is below 1e-275 of the undecided runs, "
            "the least for a chain's logarithms; leave that step out"
        ),
    )


@staged("reflects", "steps")
def _laws(
    xp: Any, grid: Grid, table: Real, *, reflects: tuple[bool, bool], steps: tuple[int, ...]
) -> Real:
    size, p, changing = len(grid.nodes), grid.move_probability, len(table) - 1
    count = len(grid.rows) - size
    gaps = kernel.square_gaps(xp, grid, grid.nodes, reflects)

    def move(variance: Real) -> tuple[Real, Real]:
        inside = kernel.densities(xp, gaps, variance) * grid.weights
        return inside, kernel.exits(xp, grid, variance, reflects)

    def forward(state: tuple[Real, ...], variance: Real) -> tuple[tuple[Real, ...], Real]:
        """The mass on the nodes and that still at the start, both over exp(log_alive)."""
        mass, resting, log_alive, log_gone = state
        inside, leaving = move(variance)
        log_leaves = log_alive + _log(xp, p * (mass @ leaving[:size] + resting * leaving[size:]))
        mass = (1 - p) * mass + p * (mass @ inside[:size] + resting * inside[size:])
        alive = mass.sum(1, keepdims=True) + (1 - p) * resting
        log_alive, log_gone = log_alive + _log(xp, alive), xp.logaddexp(log_gone, log_leaves)
        alive = xp.where(alive > 0, alive, 1.0)
        state = mass / alive, (1 - p) * resting / alive, log_alive, log_gone
        return state, xp.concatenate([log_gone, log_alive, log_leaves], 1)

    one, never = xp.ones((count, 1)), xp.full((count, 2), NEVER)
    state = xp.zeros((count, size)), one, 0 * one, never
    laws = [xp.concatenate([never, 0 * one, never], 1)[None]] if steps[0] == 0 else []
    if changing:
        wanted = [step - 1 for step in steps if 0 < step <= changing] or [0]
        state, early = recorded(xp, forward, state, table[:-1], wanted)
        laws.append(early[: sum(0 < step <= changing for step in steps)])
    if later := np.array([step - changing for step in steps if step > changing]).tolist():
        late = _settled_laws(xp, state[:3], *move(table[-1]), p, np.array(later))
        if changing:
            late = xp.concatenate([xp.logaddexp(state[3], late[..., :2]), late[..., 2:]], 2)
        laws.append(late)
    return xp.concatenate(laws).transpose(2, 1, 0)


def _settled_laws(
    xp: Any, state: tuple[Real, ...], inside: Real, leaving: Real, p: Real, later: Real
) -> Real:
    """By step and start, the laws of the runs in the forward pass's `state`, `later` steps on."""
    mass, resting, log_alive = state
    size = inside.shape[1]
    moves, exits = p * inside[:size], p * leaving[:size]
    source = xp.concatenate([exits, xp.zeros((size, 3))], 1)

    def backward(state: tuple[Real, Real], _: Real) -> tuple[tuple[Real, Real], tuple[Real, Real]]:
        """The five fields from each node: at once, and after the wait for a first move."""
        (direct, waited), log_scale = state
        both = xp.array([(1 - p) * direct + moves @ direct + source, (1 - p) * waited + p * direct])
        scale = xp.where(np.arange(5) < 2, 1.0, frozen(both).max((0, 1)) + 1e-300)
        return (both / scale, log_scale + xp.log(scale)), state

    stays = 1 - p + moves.sum(1, keepdims=True)
    first = [xp.concatenate([exits, stays, exits], 1), p * (np.arange(5) == 2) * xp.ones((size, 1))]
    inputs = np.zeros(later[-1])
    both, log_scale = recorded(xp, backward, (xp.array(first), xp.zeros(5)), inputs, later - 1)[1]

    # A run that is still at its start adds its own chances, times these factors, by field and step.
    log_rest = xp.where(p < 1, xp.log1p(-xp.where(p < 1, p, 0.0)), NEVER)
    moved, moves_now = _log(xp, -xp.expm1(later * log_rest)), (later - 1) * log_rest + xp.log(p)
    log_factors = xp.array([moved, moved, later * log_rest, moves_now, moves_now])[:, None]
    own = xp.concatenate([leaving[size:], xp.ones_like(resting), leaving[size:]], 1)

    # One matrix product for each field serves all starts and steps.
    log_scale = log_scale.T[:, None]
    log_unit = frozen(xp.maximum(log_scale, log_factors))
    from_nodes = both.reshape(len(later), -1, 5).T * xp.exp(log_scale - log_unit)
    sums = xp.concatenate([mass, resting * inside[size:]], 1) @ from_nodes
    sums += (resting * own).T[..., None] * xp.exp(log_factors - log_unit)
    return (_log(xp, sums) + log_unit + log_alive).T


def _log(xp: Any, x: Real) -> Real:
    has_digits = x > np.exp(LEAST_LOG)
    return xp.where(has_digits, xp.log(xp.where(has_digits, x, 1.0)), NEVER)
