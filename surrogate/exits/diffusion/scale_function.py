"""A diffusion's exit probabilities and moments, from its scale function S at the mesh's edges.

Every sum is of positive terms, so that small probabilities and long times keep their digits.
"""

import math
from typing import Any

import numpy as np

from surrogate.backend import Real, namespace
from surrogate.exits.diffusion.coefficients import Coefficients
from surrogate.exits.diffusion.compartments import Compartment, compartments, in_order
from surrogate.exits.diffusion.mesh import Mesh, build_mesh
from surrogate.exits.diffusion.panels import Panels, panel_series
from surrogate.exits.diffusion.singular_ends import WALL
from surrogate.exits.quadrature import WEIGHTS
from surrogate.exits.staging import frozen, staged, states
from surrogate.exits.start_rule import NEVER
from surrogate.exits.survey import Survey
from surrogate.exits.window import Window

ZERO = np.zeros(1)


def diffusion_exits(
    process: Any,
    points: Real,
    window: Window,
    found: Survey,
    order: int,
    level: int,
    tolerance: float,
) -> tuple[Real, bool]:
    """A column for each point, and whether a higher level would give the same.

    At order 0 the rows are log P(left), log P(right) and log P(never). Else they are E τ and, at
    order 2, E τ².
    """
    parts = compartments(process, points, window, found)
    solved = [_exits(part, points[index], order, level, tolerance) for index, part in parts]
    values = in_order([values for values, _ in solved], parts, axis=1)
    return values, all(final for _, final in solved)


def _exits(
    part: Compartment, points: Real, order: int, level: int, tolerance: float
) -> tuple[Real, bool]:
    if any(part.closed) and not part.exits:
        return np.outer([np.inf] * order or [NEVER, NEVER, 0], np.ones(len(points))), True
    mesh = build_mesh(part, points, level, tolerance)

    def solve(order: int) -> Real:
        values = at_edges(mesh.coefficients, reflects=part.window.reflects, order=order)
        return values.take(mesh.places, 1)

    if order > 0:
        moments = solve(order)
        if any(part.closed):
            is_trapped = frozen(solve(0))[part.closed.index(True)] > -WALL / 2
            moments = moments + np.where(is_trapped, np.inf, 0.0)
        return moments, mesh.final
    logs = solve(0)
    xp = namespace(logs)
    if not mesh.final:
        logs = logs * xp.where(_can_leave(mesh, part.window) | any(part.closed), 1.0, np.nan)
    rows = [*logs, xp.full(len(points), NEVER)]
    if any(part.closed):
        trap = part.closed.index(True)
        rows[trap], rows[2] = rows[2], rows[trap]
    return xp.array(rows), mesh.final


def _can_leave(mesh: Mesh, window: Window) -> Real:
    """Whether S is finite at an end that does not reflect. If not, there is no side to exit on."""
    tilt, edges = frozen((mesh.coefficients.tilt, mesh.edges))
    xp, ways = namespace(edges), False
    middle = frozen(window.interior)
    for end, inner, outward in [(0, 1, -1), (-1, -2, 1)]:
        push = outward * tilt[end, 1:-1] @ WEIGHTS
        if window.infinite[end]:  # S′ must fall faster than 1/distance
            ways |= push > 1.01 * xp.log((edges[end] - middle) / (edges[inner] - middle))
        elif not window.reflects[end]:
            ways |= push > -WALL / 2
    return ways


@staged("reflects", "order")
def at_edges(xp: Any, found: Coefficients, *, reflects: tuple[bool, bool], order: int) -> Real:
    panels = panel_series(xp, found, order)
    log_b = xp.log(panels.width * panels.resistance[0])
    right, left = panels.log_right, panels.log_left
    add = _logaddexp if xp is np else xp.logaddexp

    def extend(log_scale: Real, log_b: Real, onward: Real, back: Real) -> Real:
        return add(log_scale + onward, log_b) - back

    # The logarithms of (S(x) − S(low))/S′(x) and (S(high) − S(x))/S′(x).
    ends = [-NEVER if reflecting else NEVER for reflecting in reflects]
    below = states(xp, extend, ends[0], log_b, right, left)
    above = states(xp, extend, ends[1], log_b[::-1], left[::-1], right[::-1])[::-1]
    if order == 0:
        odds = below - above
        if any(reflects):  # at the other end, both are log 0
            odds = odds * 0 + (ends[0] - ends[1])
        return -xp.logaddexp(0.0, xp.array([odds, -odds]))

    stay = xp.exp(-xp.logaddexp(-below, -above))  # Green's function on the diagonal
    # The chances to reach the next edge on the left, and on the right, before an exit.
    to_left, to_right = xp.exp(
        -xp.logaddexp(0.0, log_b - xp.array([left + above[1:], right + below[:-1]]))
    )

    def total(on_left_edges: Real, on_right_edges: Real) -> Real:
        own = stay * (
            xp.concatenate([on_left_edges, ZERO]) + xp.concatenate([ZERO, on_right_edges])
        )
        lower = states(xp, _carry, 0.0, own[:-1], to_left)
        upper = states(xp, _carry, 0.0, own[:0:-1], to_right[::-1])[::-1]
        return lower + own + upper

    unit = panels.slowness / panels.resistance[0]
    mean = total(unit * panels.killing_left[0], unit * panels.killing_right[0])
    if order == 1:
        return mean[None]
    return xp.array([mean, 2 * total(*(unit * row for row in _second_sources(xp, panels, mean)))])


def _second_sources(xp: Any, panels: Panels, mean: Real) -> list[Real]:
    """The terms in s² of the balance at each panel's left and right edge."""
    time, (b0, b1) = panels.width * panels.slowness, panels.resistance
    sides = [
        (panels.killing_left, panels.log_right, mean[:-1], mean[1:]),
        (panels.killing_right, panels.log_left, mean[1:], mean[:-1]),
    ]
    return [
        killing[0] * here
        + time * (killing[0] * b1 / b0 - killing[1])
        + xp.exp(log_rate) * b1 / b0 * (there - here)
        for killing, log_rate, here, there in sides
    ]


def _carry(so_far: Real, own: Real, chance: Real) -> Real:
    return (so_far + own) * chance


def _logaddexp(a: float, b: float) -> float:
    return a + math.log1p(math.exp(b - a)) if a > b else b + math.log1p(math.exp(a - b))
