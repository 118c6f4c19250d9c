"""The law of the exit time, and the law of a process at a given time."""

import functools
import math
from typing import Any, NamedTuple

import numpy as np

from surrogate.backend import Real, is_traced, namespace
from surrogate.checks import first_failing, real_array, require
from surrogate.evaluation import evaluate
from surrogate.exits import time_dependent
from surrogate.exits.chain.exit_time import chain_exit_times
from surrogate.exits.chain.forward import chain_position
from surrogate.exits.diffusion.exit_time.law import diffusion_exit_times
from surrogate.exits.diffusion.position import diffusion_position
from surrogate.exits.interpolation import interpolated
from surrogate.exits.normal import log_ndtr
from surrogate.exits.refinement import (
    LEAST_LOG,
    UNDERFLOW,
    Estimate,
    PositionQuestion,
    TimeQuestion,
    allowed_error,
    refined,
)
from surrogate.exits.staging import assigned, frozen, is_hidden
from surrogate.exits.start_rule import NEVER, Rule, distinct_points, log_sum, spread, start_rule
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

MANY_POINTS = 500  # for more points or starts, a law is interpolated
NODE_LEAST = 4 * UNDERFLOW  # nodes must be smooth some way past the values that matter
GRADING = 6.0  # an early exit's layer is Gaussian, which takes finer panels than an exponential
FEW_LEFT = 0.01  # a smaller share of undecided runs is not taken as 1 less the others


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
    log: bool = False,
    reflecting: str | None = None,
    tolerance: float = 1e-10,
) -> ExitTimeDistribution:
    """The law of the exit time on each side, to the relative `tolerance`, or its logarithms.

    >>> from surrogate import Diffusion
    >>> law = exit_time_distribution(Diffusion(lambda x: 0.5 * x, 0.7), 0.3, (-2, 2), [1, 3, 50])
    >>> law.right.round(6)
    array([0.069813, 0.453929, 0.666595])
    """
    if time_dependent.depends_on_time(process, window):
        return ExitTimeDistribution(
            *time_dependent.exit_time_distribution(
                process, start, window, times, log, reflecting, tolerance
            )
        )
    check_single(process)
    window, times = checked_window(window, reflecting), real_array("times", times, 0)
    start, tolerance = checked_start(start, window), checked_tolerance(tolerance)
    logs = _exit_time_logs(
        process, start, window, survey(process, start, window), times, tolerance, log
    )
    xp = namespace(logs)
    if log:
        return ExitTimeDistribution(times, *xp.where(logs < NEVER / 2, -np.inf, logs))
    require(~(frozen(logs) > 709), "the density is beyond the largest float")
    return ExitTimeDistribution(times, *xp.exp(logs))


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
        undecided = xp.exp(
            _exit_time_logs(process, start, window, found, time, tolerance, False)[2]
        )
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


def _exit_time_logs(
    process: Process,
    start: Any,
    window: Window,
    found: Survey,
    times: Real,
    tolerance: float,
    log: bool,
) -> Real:
    """The logarithms of the fields of `ExitTimeDistribution`, along a first axis."""
    tolerance, flat = found.attainable(tolerance), times.ravel()

    def estimate(level: int) -> Estimate:
        rule = start_rule(process, start, window, level, cuts=found.start_cuts, grading=GRADING)
        points, places = distinct_points(rule)
        question = TimeQuestion(flat, level, tolerance, NEVER / 2 if log else UNDERFLOW)
        if not is_diffusion(process):
            logs, final = chain_exit_times(process, points, window, found.cuts, question), False
        elif isinstance(start, Gaussian):
            weigh = functools.partial(_weighed, frozen(rule), places, len(points))
            logs, final = diffusion_exit_times(process, points, window, found, question, weigh)
        else:
            logs, final = _from_points(process, points, window, found, question)
        logs = log_sum(logs[:, places] + rule.log_weights[..., None], -2)
        logs = _with_runs_outside(
            logs, rule.log_outside[..., None], (flat == 0) & (not is_diffusion(process))
        )
        # An error in a logarithm is a relative one. What underflows need not converge.
        allowed = 10 * allowed_error(frozen(logs), tolerance) / tolerance
        scale = namespace(logs).where(log | (frozen(logs) > LEAST_LOG + 25), allowed, np.inf)
        return Estimate(logs, scale, final and not isinstance(start, Gaussian))

    with np.errstate(all="ignore"):
        logs = refined("logarithm of the law", estimate, tolerance)
        if log and not is_diffusion(process):
            logs = logs * _check_digits(frozen(logs), window, frozen(flat))
    return logs.reshape(*logs.shape[:-1], *times.shape)


def _from_points(
    process: Any, points: Real, window: Window, found: Survey, question: TimeQuestion
) -> tuple[Real, bool]:
    """A diffusion's logarithms are smooth in the start, so many starts can share a few nodes."""
    if (
        len(points) <= MANY_POINTS
        or _is_moving(process, points, window, found, question)
        or np.isinf(points).any()
    ):
        return diffusion_exit_times(process, points, window, found, question)
    is_log = question.least < UNDERFLOW
    question, finals = question._replace(least=min(question.least, NODE_LEAST)), []

    def solve(nodes: Real) -> Real:
        logs, final = diffusion_exit_times(process, nodes, window, found, question)
        finals.append(final)
        return logs.clip(NEVER if is_log else NODE_LEAST).swapaxes(1, 2)

    def allowed(logs: Real) -> Real:
        top = logs.max(-1, keepdims=True)
        return np.where(top < question.least / 2, np.inf, allowed_error(top, question.tolerance))

    # Towards an end the logarithms are singular, so the panels shrink there.
    steps = (points[-1] - points[0]) / 6 / 3.0 ** np.arange(1, 6)
    cuts = np.r_[found.start_cuts, points[0] + steps, points[-1] - steps]
    return interpolated(solve, points, cuts, allowed).swapaxes(1, 2), all(finals)


def _is_moving(
    process: Any, points: Real, window: Window, found: Survey, question: TimeQuestion
) -> bool:
    """Whether anything is traced, even in a function's closure."""
    values = [
        evaluate(name, getattr(process, f"{name}_at"), points[:1])
        for name in ("drift", "volatility")
    ]
    return is_traced(values, points, window[:2], found.cuts, question.times)


def _with_runs_outside(logs: Real, log_outside: Real, is_first_step: Real) -> Real:
    """They end at time 0, which for a chain is a step like any other."""
    xp = namespace(logs, log_outside)
    gone, undecided, densities = logs[:2], logs[2], logs[3:]
    if is_traced(log_outside) or (log_outside > NEVER).any():
        gone = xp.logaddexp(gone, log_outside)
        densities = xp.where(is_first_step, log_outside, densities)
    # Near 1, the others have the digits.
    chances = xp.array([*gone, undecided])
    shares = xp.exp(chances)
    others = shares[np.array([1, 0, 0])] + shares[np.array([2, 2, 1])]
    chances = xp.where(others < 0.25, xp.log1p(-xp.minimum(others, 0.25)), chances)
    return xp.concatenate([chances, densities])


def _weighed(rule: Rule, places: Real, count: int, index: Any, logs: Real) -> Real:
    """For points[index], the sizes of which their errors may be a share.

    For a Gaussian that is the whole average, over the point's weight in it.
    """
    size = places.shape[-1]
    xp, places = namespace(logs, rule), places.reshape(-1, size)
    log_weights = rule.log_weights.reshape(-1, size, 1)
    everywhere = assigned(xp.full((3, count, logs.shape[-1]), NEVER), np.s_[:, index], logs)
    sizes = log_sum(everywhere[:, places] + log_weights, 2)[:, :, None] - log_weights
    least = xp.full(everywhere.shape, np.inf)
    for own, its_sizes in zip(places, sizes.swapaxes(0, 1), strict=True):
        least = assigned(least, np.s_[:, own], xp.minimum(least[:, own], its_sizes))
    return xp.maximum(least[:, index] - math.log(size), logs)


def _check_digits(logs: Real, window: Window, times: Real) -> Real:
    """A chain's sums lose their digits far below the share of its runs that are undecided."""
    xp = namespace(logs)
    sides = np.flatnonzero(~(np.array(window.reflects) | np.array(window.infinite)))
    ok = (logs[np.r_[sides, 3 + sides, 2]] > logs[2] + LEAST_LOG + 25).all(0) | (times == 0)
    ok |= (
        (logs[2] < NEVER / 2)
        & (xp.maximum(logs[0], logs[1]) == 0)
        & (xp.maximum(logs[3], logs[4]) < NEVER / 2)
    )
    return require(
        ok,
        lambda: (
            f"at step {first_failing(ok, times)} a chance is below 1e-275 of the undecided runs, "
            "the least for a chain's logarithms; leave that step out"
        ),
    )
