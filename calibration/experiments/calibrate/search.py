"""The search for the start at which runs end ordered with a given probability.

Starts are given as x, scaled so that the first guess of the probit is Φ⁻¹(target) + x. Each batch
straddles the root of the line through the earlier ones, so nearly every run informs the answer.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from calibration.experiments.calibrate.scores import Counts, Outcomes, equivalent_counts
from calibration.experiments.probit import Line, density_at, probit_line
from surrogate.checks import require

NEAR = 1.0  # on the probit scale; runs from starts further off the root are left out of the fit
LARGEST_BATCH = 10**5
FIRST_SHARE = 1 / 32  # of the plain runs, in the first batch: little is lost if the guess is poor
LARGEST_SHARE = 1 / 4  # likewise in a later batch, so that the last does not overshoot by much
PATIENCE = 5  # binomial limits, after which the search gives up
FEWEST_EACH_WAY = 4  # runs of a batch that should end on each side
CLEAR_SLOPE = 3  # standard errors; with fewer, the root could be anywhere

# With control variates the error is measured by the spread of the scores, which takes this many
# runs, and this many in the lighter phase. The coverage in docs/calibrate.md rests on both.
FEWEST_CONTROLLED = 200
FEWEST_CONTROLLED_RARE = 6
USUAL_GAIN = 500  # plain runs that a controlled run is worth, for planning only


class Root(NamedTuple):
    line: Line
    counts: Counts  # that the line was fitted to
    sides: NDArray  # of all the runs


class Plan(NamedTuple):
    limit: float  # the runs that plain counts need
    smallest_batch: float
    first_batch: float
    runs: float  # in all, as far as can be told beforehand
    straddle: float  # the distance of a batch's two starts from the root

    @classmethod
    def of(cls, target: float, error: float, controlled: bool) -> "Plan":
        variance = target * (1 - target)
        limit, smallest = variance / error**2, FEWEST_EACH_WAY / variance
        if controlled:
            first, gain = max(FEWEST_CONTROLLED, FEWEST_CONTROLLED_RARE / variance), USUAL_GAIN
        else:
            first, gain = max(FIRST_SHARE * limit, smallest), 1
        runs = max(limit / gain, first)
        # The slope's error is the probit's over the straddle, and the curve's bend biases the root
        # by the straddle squared. A square root makes the one vanish, and the other keep pace.
        probit_error = math.sqrt(variance / (gain * runs)) / density_at(target)
        return cls(max(limit, runs), smallest, first, runs, math.sqrt(probit_error))


class Aim(NamedTuple):
    """Where the next batch goes."""

    centre: float  # the best guess of the root
    slope: float  # and of the line's slope
    lean: float  # of the batch, away from the centre
    runs: float


def find_root(
    run: Callable[[float, int], Outcomes], target: float, error: float, controlled: bool = False
) -> Root:
    """Where run(x, runs) ends ordered with probability `target`, to that standard error."""
    plan = Plan.of(target, error, controlled)
    aim, batches = Aim(centre=0.0, slope=1.0, lean=0.0, runs=plan.first_batch), []
    while True:
        spread = plan.straddle / aim.slope
        starts = aim.centre + aim.lean - spread, aim.centre + aim.lean + spread
        batches += [run(x, math.ceil(min(aim.runs, LARGEST_BATCH) / 2)) for x in starts]
        outcomes = Outcomes(*map(np.concatenate, zip(*batches, strict=True)))
        _require_progress(outcomes.side, error, plan)

        near = outcomes.where(aim.slope * abs(outcomes.x - aim.centre) < NEAR)
        counts = equivalent_counts(near)
        line = probit_line(*counts, target)
        slope_error = math.sqrt(line.covariance[1, 1])
        if line.slope > CLEAR_SLOPE * slope_error and line.probability_error <= error:
            # Batches follow the noise of earlier ones, which steepens the line by about this.
            kept = 1 - 2 * (slope_error / line.slope) ** 2
            line = line._replace(height=kept * line.height, slope=kept * line.slope)
            return Root(line, counts, outcomes.side)
        aim = _next_aim(aim, line, len(near.x), error, plan)


def _next_aim(aim: Aim, line: Line, so_far: int, error: float, plan: Plan) -> Aim:
    """A Newton step towards the root, damped while the line is unsure, with a batch's size."""
    miss, slope = line.height + line.slope * aim.centre, max(line.slope, aim.slope / 2)
    centre = aim.centre - float(np.clip(miss, -NEAR, NEAR)) / slope
    shortfall = (line.probability_error / error) ** 2 - 1 if line.slope > 0 else 1.0
    wanted = min(shortfall * so_far + plan.smallest_batch, so_far, LARGEST_SHARE * plan.limit)
    runs = max(wanted, plan.smallest_batch)
    # The line is surest at the runs' centre of information, so pull that towards the root.
    lag, most = centre + line.covariance[0, 1] / line.covariance[1, 1], plan.straddle / slope
    return Aim(centre, slope, float(np.clip(lag * so_far / runs, -most, most)), runs)


def _require_progress(sides: NDArray, error: float, plan: Plan) -> None:
    undecided = np.sum(sides == 0)  # each counts as half ordered, so more than a few could bias it
    require(
        undecided <= 1 + error * len(sides),
        f"{undecided} of {len(sides)} runs did not settle: raise max_steps",
    )
    require(
        len(sides) <= PATIENCE * (plan.limit + PATIENCE * plan.smallest_batch),
        f"no start was found in {len(sides)} runs: the chance of ending ordered does not rise with "
        "the start as the surrogate says it should",
    )
