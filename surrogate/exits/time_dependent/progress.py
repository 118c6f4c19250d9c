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
    seen: NDArray  # the position's density and its distribution function, at each point
    log_floor: float
    exact: NDArray  # where each side keeps its relative accuracy even under the floor
    closed: NDArray  # where the ends have met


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
    `outside` has the log-chances to start beyond each end.
    """
    window, tolerance = problem.window, problem.tolerance
    infinite = np.array(window.first.infinite)
    require(window.absorbs.any(), "a process that depends on time needs a finite end that absorbs")
    sides = np.exp(outside)
    moments = _Moments(sides.sum(), 0.0, 0.0)
    first_time, last_gaps = 0.0, None
    for step in steps:
        exits, inside = step.exits.sum(1), math.exp(step.log_inside)
        sides += exits
        moments = moments.including(step.exit_times, step.exits.sum(0))
        if order:
            size, stake = moments.chance * moments[order], inside * step.time**order
        else:
            # The other side counts too, since the logarithm of a chance near 1 is made from it.
            size = min(sides[side], max(sides[1 - side], problem.floor))
            size, stake = max(size, problem.floor * infinite[side]), inside
        if stake <= MARGIN * tolerance * size or not inside:
            break
        problem.relax(MARGIN * tolerance * size / stake)

        gaps = abs(window.ends_at(step.time)[~infinite] - step.centre)
        if last_gaps is None or exits.sum() > MARGIN * tolerance * (
            inside if order else min(size, inside)
        ):
            last_gaps = gaps
        if (gaps > FAR * last_gaps).all():
            require(not order, "the exit time's moment is infinite: some runs never leave")
            never = inside * (not infinite.any())
            return Ending(sides + inside * infinite, never, math.nan, step.log_floor)
        first_time = first_time or step.time
        if step.time > LONGEST * first_time:
            break
    require(
        stake <= tolerance * (size if order else max(size, math.exp(step.log_floor))) or not inside,
        f"runs are still inside at time {step.time:.3g}: the exit time's tail is too long to "
        "follow, or infinite",
    )
    return Ending(sides, 0.0, moments[order], step.log_floor)


class _Moments(NamedTuple):
    """Of the exits so far, given that the run has left."""

    chance: float
    mean: float
    variance: float

    def including(self, times: NDArray, chances: NDArray) -> "_Moments":
        if not (total := self.chance + chances.sum()) > 0:
            return self
        mean = (self.chance * self.mean + chances @ times) / total
        earlier = self.chance * (self.variance + (self.mean - mean) ** 2)
        return _Moments(total, mean, (earlier + chances @ (times - mean) ** 2) / total)
