"""The law of the time at which a process leaves a window, on each side."""

import functools
from typing import Any, NamedTuple

import numpy as np

from surrogate.backend import Real, is_traced, namespace
from surrogate.checks import real_array, require
from surrogate.exits import time_dependent
from surrogate.exits.chain.exit_time import chain_exit_times, check_digits
from surrogate.exits.diffusion.exit_time.law import diffusion_exit_times
from surrogate.exits.diffusion.exit_time.many_starts import from_points, weighed
from surrogate.exits.refinement import (
    SAFE_LOG,
    UNDERFLOW,
    Estimate,
    TimeQuestion,
    allowed_error,
    refined,
)
from surrogate.exits.staging import frozen
from surrogate.exits.start_rule import NEVER, distinct_points, log_sum, start_rule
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

GRADING = 6.0  # an early exit's layer is Gaussian, which takes finer panels than an exponential
RIM = -720.0  # the log-weight of the points at the rim of a Gaussian's rule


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
    logs = exit_time_logs(
        process, start, window, survey(process, start, window), times, tolerance, log
    )
    xp = namespace(logs)
    if log:
        return ExitTimeDistribution(times, *xp.where(logs < NEVER / 2, -np.inf, logs))
    require(~(frozen(logs) > 709), "the density is beyond the largest float")
    return ExitTimeDistribution(times, *xp.exp(logs))


def exit_time_logs(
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
            weigh = functools.partial(weighed, frozen(rule), places, len(points))
            logs, final = diffusion_exit_times(process, points, window, found, question, weigh)
        else:
            logs, final = from_points(process, points, window, found, question)
        terms = logs.take(places, 1) + rule.log_weights[..., None]
        logs = log_sum(terms, -2)
        if log and isinstance(start, Gaussian):
            logs = logs * _check_rim(frozen(terms), frozen(rule.log_weights), frozen(logs))
        logs = _with_runs_outside(
            logs, rule.log_outside[..., None], (flat == 0) & (not is_diffusion(process))
        )
        # An error in a logarithm is a relative one. What underflows need not converge.
        allowed = 10 * allowed_error(frozen(logs), tolerance) / tolerance
        scale = namespace(logs).where(log | (frozen(logs) > SAFE_LOG), allowed, np.inf)
        return Estimate(logs, scale, final and not isinstance(start, Gaussian))

    with np.errstate(all="ignore"):
        logs = refined("logarithm of the law", estimate, tolerance)
        if log and not is_diffusion(process):
            logs = logs * check_digits(frozen(logs), window, frozen(flat))
    return logs.reshape(*logs.shape[:-1], *times.shape)


def _check_rim(terms: Real, log_weights: Real, logs: Real) -> Real:
    """The average must not come from the rim of the rule, beyond which more would be missing."""
    on_rim = namespace(terms).where(log_weights[..., None] < RIM, terms, NEVER).max(-2)
    return require(
        (on_rim < logs - 25) | (logs < NEVER / 2),
        "at so early a time the exits come from over 38 deviations out in the Gaussian start, "
        "which is beyond its rule; leave that time out",
    )


def _with_runs_outside(logs: Real, log_outside: Real, is_first_step: Real) -> Real:
    """They end at time 0, which for a chain is a step like any other."""
    xp = namespace(logs, log_outside)
    gone, undecided, densities = logs[:2], logs[2], logs[3:]
    if is_traced(log_outside) or (log_outside > NEVER).any():
        gone = xp.logaddexp(gone, log_outside)
        densities = xp.where(is_first_step, log_outside, densities)
    # Near 1, the others have the digits.
    chances = [*gone, undecided]
    shares = [xp.exp(chance) for chance in chances]
    for index in range(3):
        others = shares[index - 1] + shares[index - 2]
        from_others = xp.log1p(-xp.minimum(others, 0.25))
        chances[index] = xp.where(others < 0.25, from_others, chances[index])
    return xp.array([*chances, *densities])
