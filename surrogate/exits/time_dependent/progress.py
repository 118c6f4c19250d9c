"""What the solvers for diffusions and for chains both report, about the runs that start inside."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from surrogate.checks import require
from surrogate.exits.time_dependent.problem import Problem

MARGIN = 1e-2  # the share of the tolerance that goes to the runs that are not followed to the end
FAR = 1e3  # runs are gone for good once this much farther from the ends than at the last exit
LONGEST = 1e40  # times the first step


class Progress(NamedTuple):
    """One step forward."""

    time: float
    exit_times: NDArray
    exits: NDArray  # the chance to leave at each of those, on the left and on the right
    log_inside: float
    centre: float  # of the runs still inside, roughly
    log_floor: float  # chances below this may have lost their relative accuracy


class Laws(NamedTuple):
    """At each of some times."""

    log_sides: NDArray  # of having left on the left, and on the right
    log_inside: NDArray
    log_densities: NDArray
    density: NDArray  # of the position, with a last axis of points
    cumulative: NDArray
    log_floor: float
    exact: NDArray  # where each side keeps its relative accuracy even under the floor


class Ending(NamedTuple):
    sides: NDArray  # the chance of each, which at an infinite end is that of running off to it
    never: float  # the chance to stay for good between ends that recede
    moment: float
    log_floor: float


def to_the_end(
    problem: Problem, steps: Iterator[Progress], outside: NDArray, *, side: int = 0, order: int = 0
) -> Ending:
    """Follow the steps until the runs still inside cannot change the answer.

    That is the chance of `side`, or with an `order` the exit time's mean (1) or variance (2).
    `outside` is the chance to start beyond each end.
    """
    window, tolerance = problem.window, problem.tolerance
    sides, times, chances = outside.copy(), [np.zeros(1)], [outside.sum(keepdims=True)]
    last_gaps, finite = None, ~np.array(window.first.infinite)
    for step in steps:
        exits, inside = step.exits.sum(1), math.exp(step.log_inside)
        sides += exits
        times.append(step.exit_times)
        chances.append(step.exits.sum(0))
        if order and inside < tolerance * MARGIN:
            moment = _moment(np.concatenate(times), np.concatenate(chances), order)
            if inside * step.time**order <= MARGIN * tolerance * moment:
                return Ending(sides, 0.0, moment, step.log_floor)
        # The other side counts too, since the logarithm of a chance near 1 is made from it.
        wanted = min(sides[side], max(sides[1 - side], problem.floor))
        wanted = max(
            wanted,
            problem.floor
            if window.first.infinite[side]
            else problem.negligible
            if step.log_floor > -math.inf
            else 1e-300,
        )
        if not order and inside <= MARGIN * tolerance * wanted:
            return Ending(sides, 0.0, math.nan, step.log_floor)

        gaps = abs(window.ends_at(step.time)[finite] - step.centre)
        if last_gaps is None or exits.sum() > MARGIN * tolerance * (
            inside if order else min(wanted, inside)
        ):
            last_gaps = gaps
        if (gaps > FAR * last_gaps).all():
            require(not order, "the exit time's moment is infinite: some runs never leave")
            runs_off = np.array(window.first.infinite)
            return Ending(
                sides + inside * runs_off, inside * (not runs_off.any()), math.nan, step.log_floor
            )
        require(
            step.time < LONGEST * times[1].max() and step.time < 1e100,
            f"runs are still inside at time {step.time:.3g}: the exit time's tail is "
            "too long to follow, or infinite",
        )
    moment = _moment(np.concatenate(times), np.concatenate(chances), order)
    return Ending(sides, 0.0, moment, step.log_floor)


def _moment(times: NDArray, chances: NDArray, order: int) -> float:
    mean = chances @ times
    return mean if order == 1 else chances @ (times - mean) ** 2
