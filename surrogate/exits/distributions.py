"""The law of the exit time, and the law of a process at a given time."""

import math
from typing import Any, NamedTuple

import numpy as np

from surrogate.backend import Real, namespace
from surrogate.checks import real_array, require
from surrogate.exits import time_dependent
from surrogate.exits.chain.forward import chain_laws
from surrogate.exits.diffusion.inversion import diffusion_laws
from surrogate.exits.normal import log_ndtr
from surrogate.exits.refinement import Estimate, Question, refined
from surrogate.exits.staging import frozen
from surrogate.exits.start_rule import spread, start_rule
from surrogate.exits.window import (
    Window,
    check_single,
    checked_start,
    checked_tolerance,
    checked_window,
)
from surrogate.precision import float64
from surrogate.processes import Gaussian, Process, is_diffusion


class ExitTimeDistribution(NamedTuple):
    """Each field but `times` has the start's shape and then that of `times`."""

    times: Real
    left: Real  # P(has left by the left end)
    right: Real
    undecided: Real
    left_density: Real  # for a chain, P(leaves by the left at this step)
    right_density: Real

    def plot(self, ax: Any = None) -> Any:
        """The density of the exit time on each side."""
        import matplotlib.pyplot as plt

        ax = ax or plt.subplots()[1]
        ax.plot(self.times, self.left_density.T, label="left")
        ax.plot(self.times, self.right_density.T, label="right")
        ax.set(xlabel="exit time", ylabel="density")
        ax.legend()
        return ax


class Law(NamedTuple):
    """Of the runs still in the window. Shapes are the start's, the time's, and the points'."""

    points: Real
    density: Real  # without the atom of runs that have not moved from a point
    cumulative: Real  # P(undecided and Z ≤ point)
    left: Real  # P(has left by the left end)
    right: Real
    undecided: Real


@float64
def exit_time_distribution(
    process: Process,
    start: Real | Gaussian,
    window: Any,
    times: Real,
    *,
    reflecting: str | None = None,
    tolerance: float = 1e-10,
) -> ExitTimeDistribution:
    """The law of the exit time on each side. `tolerance` is a share of that side's probability.

    >>> from surrogate import Diffusion
    >>> law = exit_time_distribution(Diffusion(lambda x: 0.5 * x, 0.7), 0.3, (-2, 2), [1, 3, 50])
    >>> law.right.round(6)
    array([0.069813, 0.453929, 0.666595])
    """
    if time_dependent.depends_on_time(process, window):
        return ExitTimeDistribution(
            *time_dependent.exit_time_distribution(
                process, start, window, times, False, reflecting, tolerance
            )
        )
    window, times = checked_window(window, reflecting), real_array("times", times, 0)
    rows = _solve(process, checked_start(start, window), window, times, np.zeros(0), tolerance)
    left, right, *densities = (rows[..., column] for column in range(4))
    return ExitTimeDistribution(times, left, right, _undecided(left, right), *densities)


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
    window = checked_window((-math.inf, math.inf) if window is None else window, reflecting)
    start = checked_start(start, window)
    time, points = real_array("time", time, 0), real_array("points", points)
    xp, y = namespace(points, window[:2]), points.ravel()
    below, above = window.beyond(y)
    below, above = below | (y < window.low), above | (y > window.high)
    places = xp.where(below | above, frozen(window.interior), y)
    rows = _solve(process, start, window, time, places, tolerance)

    xp = namespace(rows, start, places)
    resting = (1 - getattr(process, "move_probability", 1.0)) ** frozen(time)
    initial = _initial_law(xp, start, window, places, time.ndim)
    density, cumulative = (
        part + resting[..., None] * first
        for part, first in zip(xp.split(rows[..., 4:], 2, -1), initial, strict=True)
    )
    left, right = rows[..., 0], rows[..., 1]
    undecided = _undecided(left, right)
    cumulative = xp.where(above, undecided[..., None], xp.minimum(cumulative, 1.0) * ~below)
    shape = left.shape + points.shape
    density = density * ~(below | above)
    return Law(
        points, density.reshape(shape)[()], cumulative.reshape(shape)[()], left, right, undecided
    )


def _undecided(left: Real, right: Real) -> Real:
    return _not_negative(1 - left - right)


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


def _solve(
    process: Process, start: Any, window: Window, times: Real, places: Real, tolerance: float
) -> Real:
    """The solvers' columns, after the axes of the start and of the times."""
    check_single(process)
    tolerance = checked_tolerance(tolerance)
    solver = diffusion_laws if is_diffusion(process) else chain_laws
    flat = times.ravel()

    def estimate(level: int) -> Estimate:
        rule = start_rule(process, start, window, level, tails=not len(places))
        shape, size = rule.points.shape[:-1], rule.points.shape[-1]
        weights, outside = (namespace(logs).exp(logs) for logs in rule[1:])
        pairs = zip(rule.points.reshape(-1, size), weights.reshape(-1, size), strict=True)
        parts = [
            solver(Question(process, x, w, window, places, level, tolerance), flat)
            for x, w in pairs
        ]
        xp = namespace([part.value for part in parts], outside)
        value, scale = (xp.stack([part[i] for part in parts]) for i in (0, 1))

        # Runs that start outside end at time 0, which for a chain is a step like any other.
        gone = outside.reshape(2, -1, 1).transpose(1, 2, 0) * xp.ones((len(flat), 1))
        at_once = gone * (flat[:, None] == 0) * (not is_diffusion(process))
        value += xp.concatenate([gone, at_once, 0 * value[..., 4:]], -1)
        final = all(part.final for part in parts) and not isinstance(start, Gaussian)
        value, scale = (x.reshape(*shape, *times.shape, -1) for x in (value, scale))
        # A level's own error may be near the tolerance, so two need agree no better than that.
        return Estimate(value, 10 * scale, final)

    with np.errstate(all="ignore"):
        rows = _not_negative(refined("law", estimate, tolerance))
    xp = namespace(rows)
    require(~xp.isinf(frozen(rows)), "the density is beyond the largest float")
    return xp.where((np.arange(rows.shape[-1]) < 2) & (rows > 1), 1.0, rows)
