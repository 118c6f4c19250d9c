"""The law of a process at a given time."""

import functools
import math
from typing import Any, NamedTuple

import numpy as np

from surrogate.backend import Real, is_traced, namespace
from surrogate.checks import real_array, require
from surrogate.exits import time_dependent
from surrogate.exits.chain.position import chain_position
from surrogate.exits.diffusion.position import diffusion_position
from surrogate.exits.exit_time_distribution import exit_time_logs
from surrogate.exits.interpolation import MANY_POINTS, interpolated
from surrogate.exits.normal import log_ndtr
from surrogate.exits.refinement import (
    Estimate,
    PositionQuestion,
    refined,
)
from surrogate.exits.staging import frozen, is_hidden
from surrogate.exits.start_rule import spread, start_rule
from surrogate.exits.survey import Survey, survey
from surrogate.exits.window import (
    Window,
    check_single,
    checked_start,
    checked_tolerance,
    checked_window,
)
from surrogate.precision import float64
from surrogate.processes import Gaussian, Process, is_diffusion

FEW_LEFT = 0.01  # a smaller share of undecided runs is not taken as 1 less the others


class Law(NamedTuple):
    """Of the runs still in the window. Shapes are the start's, the time's, and the points'."""

    points: Real
    density: Real  # without the atom of runs that have not moved from a point
    cumulative: Real  # P(undecided and Z ≤ point)
    left: Real  # P(has left by the left end)
    right: Real
    undecided: Real


@float64
def law_at_time(
    process: Process,
    start: Real | Gaussian,
    time: Real,
    points: Real,
    window: Any = None,
    *,
    reflecting: str | None = None,
    tolerance: float = 1e-10,
) -> Law:
    """The density and distribution function of Z at `time` and `points`, within `window` if given.

    >>> from surrogate import Diffusion
    >>> law = law_at_time(Diffusion(lambda x: 0.0, 1.0), 0.0, 4.0, [0.0, 2.0])
    >>> law.cumulative.round(8)
    array([0.5       , 0.84134475])
    """
    if time_dependent.depends_on_time(process, window):
        return Law(
            *time_dependent.law_at_time(process, start, time, points, window, reflecting, tolerance)
        )
    check_single(process)
    window = checked_window((-math.inf, math.inf) if window is None else window, reflecting)
    start, tolerance = checked_start(start, window), checked_tolerance(tolerance)
    time, points = real_array("time", time, 0), real_array("points", points)
    xp, y = namespace(points, window[:2]), points.ravel()
    below, above = window.beyond(y)
    below, above = below | (y < window.low), above | (y > window.high)
    places = xp.where(below | above, frozen(window.interior), y)
    found = survey(process, start, window)
    solve = functools.partial(_position, process, start, window, found, time, tolerance)
    rows = solve(places[:1] if len(places) > MANY_POINTS else places)
    law = rows[2:]
    if len(places) > MANY_POINTS and is_traced(rows, places):
        law = solve(places)[2:]
    elif len(places) > MANY_POINTS:
        # The cumulative shows any peak of the density that lies between two nodes.
        def allowed(values: Real) -> Real:
            return found.attainable(tolerance) * abs(values).max((-2, -1), keepdims=True)

        law = interpolated(lambda y: solve(y)[2:], places, found.start_cuts, allowed).clip(0)

    xp = namespace(rows, start, places)
    resting = (1 - getattr(process, "move_probability", 1.0)) ** frozen(time)
    initial = _initial_law(xp, start, window, places, time.ndim)
    density, cumulative = (
        part + resting[..., None] * first for part, first in zip(law, initial, strict=True)
    )
    left, right = xp.minimum(rows[:2, ..., 0], 1.0)
    undecided = _not_negative(1 - left - right)
    if not is_hidden(undecided) and np.any(frozen(undecided) < FEW_LEFT):
        undecided = xp.exp(exit_time_logs(process, start, window, found, time, tolerance, False)[2])
    cumulative = xp.where(above, undecided[..., None], xp.minimum(cumulative, 1.0) * ~below)
    shape = left.shape + points.shape
    density = density * ~(below | above)
    return Law(
        points, density.reshape(shape)[()], cumulative.reshape(shape)[()], left, right, undecided
    )


def _not_negative(value: Real) -> Real:
    """What is negative here is within the tolerance of 0."""
    return namespace(value).where(value < 0, 0.0, value)[()]


def _initial_law(xp: Any, start: Any, window: Window, y: Real, axes: int) -> tuple[Real, Real]:
    """The start's density at y, and its mass between the low end and y."""
    expand = (..., *[None] * (axes + 1))
    if not isinstance(start, Gaussian):
        inside = ~window.beyond(start)[0]
        return 0 * y, (inside[expand] & (start[expand] <= y)) * 1.0
    means = xp.array(window.images(start.mean))[expand]
    deviation = spread(start)[expand]
    z, z_low = (y - means) / deviation, (xp.maximum(window.low, -1e100) - means) / deviation
    density = xp.exp(-(z**2) / 2) / (deviation * math.sqrt(2 * math.pi))
    return density.sum(0), (xp.exp(log_ndtr(z)) - xp.exp(log_ndtr(xp.maximum(z_low, -50)))).sum(0)


def _position(
    process: Process,
    start: Any,
    window: Window,
    found: Survey,
    times: Real,
    tolerance: float,
    places: Real,
) -> Real:
    """P(left), P(right), the density and the cumulative, each by start, time and place."""
    solver = diffusion_position if is_diffusion(process) else chain_position
    tolerance = found.attainable(tolerance)

    def estimate(level: int) -> Estimate:
        rule = start_rule(process, start, window, level, cuts=found.start_cuts, tails=False)
        shape, size = rule.points.shape[:-1], rule.points.shape[-1]
        weights, outside = (namespace(logs).exp(logs) for logs in rule[1:])
        pairs = zip(rule.points.reshape(-1, size), weights.reshape(-1, size), strict=True)
        parts = [
            solver(
                PositionQuestion(process, x, w, window, found, places, level, tolerance),
                times.ravel(),
            )
            for x, w in pairs
        ]
        xp = namespace([part.value for part in parts], outside)
        value, scale = (xp.stack([part[i] for part in parts]) for i in (0, 1))
        value += xp.pad(outside.reshape(2, -1).T, [(0, 0), (0, 2 * len(places))])[:, None]
        final = all(part.final for part in parts) and not isinstance(start, Gaussian)
        value, scale = (x.reshape(*shape, *times.shape, -1) for x in (value, scale))
        # A level's own error may be near the tolerance, so two need agree no better than that.
        return Estimate(value, 10 * scale, final)

    with np.errstate(all="ignore"):
        columns = _not_negative(refined("law", estimate, tolerance))
    xp = namespace(columns)
    require(~xp.isinf(frozen(columns)), "the density is beyond the largest float")
    law = xp.split(columns[..., 2:], 2, -1)
    return xp.array(xp.broadcast_arrays(columns[..., :1], columns[..., 1:2], *law))
