"""Where and when a process leaves a window: probabilities, and moments of the time."""

from collections.abc import Callable
from typing import Any

import numpy as np

from surrogate.backend import Real, namespace
from surrogate.checks import choice, require
from surrogate.exits import time_dependent
from surrogate.exits.chain.backward import chain_exits
from surrogate.exits.diffusion.scale_function import diffusion_exits
from surrogate.exits.limit import limit_probability
from surrogate.exits.refinement import LEAST_LOG, Estimate, refined
from surrogate.exits.staging import frozen
from surrogate.exits.start_rule import NEVER, Rule, distinct_points, log_sum, start_rule
from surrogate.exits.survey import survey
from surrogate.exits.window import (
    SIDES,
    check_single,
    checked_start,
    checked_tolerance,
    checked_window,
)
from surrogate.precision import float64
from surrogate.processes import Gaussian, Process, is_diffusion


def exit_probability(
    process: Process,
    start: Real | Gaussian,
    window: Any = None,
    *,
    side: str = "right",
    log: bool = False,
    reflecting: str | None = None,
    tolerance: float = 1e-10,
) -> Real:
    """The probability of leaving `window` on `side`, to the relative `tolerance`.

    `start` is a point, an array of points or a `Gaussian`. An end may be infinite, or named as
    `reflecting`. Without a window, a linear process gets the limit of ever wider ones.

    >>> from surrogate import Diffusion
    >>> f"{exit_probability(Diffusion(lambda x: 0.5 * x, 0.7), 0.3, (-2, 2)):.10f}"
    '0.6665945766'
    """
    index = SIDES.index(side if side in SIDES else choice("side", side, SIDES))
    if time_dependent.depends_on_time(process, window):
        return time_dependent.exit_probability(
            process, start, window, index, log, reflecting, tolerance
        )
    if window is None:
        require(reflecting is None, "a reflecting end needs a window")
        checked_tolerance(tolerance)
        return limit_probability(process, start, side, log)

    def probability(xp: Any, rule: Rule, logs: Real) -> tuple[Real, Real]:
        logs = log_sum(logs + rule.log_weights, -1)
        own, other = (xp.logaddexp(logs[i], rule.log_outside[i]) for i in (index, 1 - index))
        other = xp.logaddexp(other, logs[2]) if len(logs) > 2 else other  # runs that never leave
        if not log:
            value = xp.exp(own - xp.logaddexp(own, other))  # rounding cannot take it above 1
            return value, value
        # Near 1, the other side has the digits.
        own = xp.where(other < -1, xp.log1p(-xp.exp(xp.minimum(other, -1.0))), own)
        if isinstance(start, Gaussian) or not is_diffusion(process):
            impossible = (reflecting is not None) | (rule.log_weights == NEVER).all(-1)
            own = own * require(
                ~(own <= LEAST_LOG) | impossible,
                "the probability is below 1e-286, the least for a chain or a Gaussian start",
            )
        return xp.where(own < NEVER / 2, -np.inf, own), abs(own)

    return _solve("probability", probability, 0, process, start, window, reflecting, tolerance)


def mean_exit_time(
    process: Process,
    start: Real | Gaussian,
    window: Any,
    *,
    reflecting: str | None = None,
    tolerance: float = 1e-10,
) -> Real:
    """The mean of the first time outside `window`, with arguments as for `exit_probability`.

    >>> from surrogate import Diffusion
    >>> f"{mean_exit_time(Diffusion(lambda x: 0.5 * x, 0.7), 0.3, (-2, 2)):.10f}"
    '3.0308698290'
    """
    if time_dependent.depends_on_time(process, window):
        return time_dependent.exit_time_moment(process, start, window, 1, reflecting, tolerance)

    def mean(xp: Any, rule: Rule, moments: Real) -> tuple[Real, Real]:
        return (_finite(_average(xp, rule, moments[0])),) * 2

    return _solve("mean exit time", mean, 1, process, start, window, reflecting, tolerance)


def exit_time_variance(
    process: Process,
    start: Real | Gaussian,
    window: Any,
    *,
    reflecting: str | None = None,
    tolerance: float = 1e-10,
) -> Real:
    """The variance of the first time outside `window`, with arguments as for `exit_probability`.

    >>> from surrogate import Diffusion
    >>> f"{exit_time_variance(Diffusion(lambda x: 0.0, 1.0), 0.0, (-1, 1)):.10f}"
    '0.6666666667'
    """
    if time_dependent.depends_on_time(process, window):
        return time_dependent.exit_time_moment(process, start, window, 2, reflecting, tolerance)

    def variance(xp: Any, rule: Rule, moments: Real) -> tuple[Real, Real]:
        mean, square = _finite(_average(xp, rule, moments))
        value = square - mean**2
        value = value * require(
            frozen(value) * tolerance >= 1e-14 * frozen(square),
            f"the exit time is so nearly constant that its variance is lost in rounding at the "
            f"tolerance {tolerance:g}; raise the tolerance",
        )
        return value, value

    return _solve("variance", variance, 2, process, start, window, reflecting, tolerance)


def _average(xp: Any, rule: Rule, values: Real) -> Real:
    weights = xp.exp(rule.log_weights)
    return (weights * xp.where(weights == 0, 0.0, values)).sum(-1)


def _finite(moment: Real) -> Real:
    ok = frozen(moment) < np.inf
    return moment * require(ok, "the exit time's moment is infinite or beyond the largest float")


@float64
def _solve(
    name: str,
    summarize: Callable[[Any, Rule, Real], tuple[Real, Real]],
    order: int,
    process: Process,
    start: Real | Gaussian,
    window: Any,
    reflecting: str | None,
    tolerance: float,
) -> Real:
    check_single(process)
    window, tolerance = checked_window(window, reflecting), checked_tolerance(tolerance)
    start = checked_start(start, window)

    found = survey(process, start, window)
    tolerance = found.attainable(tolerance)

    def estimate(level: int) -> Estimate:
        rule = start_rule(process, start, window, level, cuts=found.start_cuts)
        points, places = distinct_points(rule)

        def by_start(values: Real) -> Real:
            return values[:, places]

        def log_least(logs: Real) -> Real:
            return (by_start(logs) + frozen(rule.log_weights)).max(-1).min()

        if is_diffusion(process):
            values, final = diffusion_exits(process, points, window, found, order, level, tolerance)
        else:
            question = process, points, window, found.cuts, order, level, tolerance
            values, final = chain_exits(*question, log_least), False
        value, scale = summarize(namespace(values, rule.log_weights), rule, by_start(values))
        return Estimate(value, scale, final and not isinstance(start, Gaussian))

    with np.errstate(all="ignore"):
        return refined(name, estimate, tolerance)[()]
