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
    first_batch: float
    runs: float  # in all, as far as can be told beforehand
    straddle: float  # the distance of a batch's two starts from the root

    @classmethod
    def of(cls, target: float, error: float, controlled: bool) -> "Plan":
        variance = target * (1 - target)
        if controlled:
            first, gain = max(FEWEST_CONTROLLED, FEWEST_CONTROLLED_RARE / variance), USUAL_GAIN
        else:
            first, gain = max(FIRST_SHARE * variance / error**2, FEWEST_EACH_WAY / variance), 1
        runs = max(variance / error**2 / gain, first)
        # The slope's error is the probit's over the straddle, and the curve's bend biases the root
        # by the straddle squared. A square root makes the one vanish, and the other keep pace.
        probit_error = math.sqrt(variance / (gain * runs)) / density_at(target)
        return cls(first, runs, math.sqrt(probit_error))


def find_root(
    run: Callable[[float, int], Outcomes], target: float, error: float, controlled: bool = False
) -> Root:
    """Where run(x, runs) ends ordered with probability `target`, to that standard error."""
    plan, variance = Plan.of(target, error, controlled), target * (1 - target)
    size, straddle = plan.first_batch, plan.straddle * np.array([-1.0, 1.0])
    limit, smallest = max(variance / error**2, plan.runs), FEWEST_EACH_WAY / variance
    centre, lean, slope = 0.0, 0.0, 1.0
    batches: list[Outcomes] = []
    while True:
        half = math.ceil(min(size, LARGEST_BATCH) / 2)
        batches += [run(x, half) for x in (centre + lean + straddle / slope).tolist()]
        outcomes = Outcomes(*map(np.concatenate, zip(*batches, strict=True)))
        _require_progress(outcomes.side, error, PATIENCE * (limit + 5 * smallest))

        near = outcomes.where(slope * abs(outcomes.x - centre) < NEAR)
        counts = equivalent_counts(near)
        line = probit_line(*counts, target)
        shortfall = (line.probability_error / error) ** 2 - 1 if line.slope > 0 else 1.0
        slope_variance = line.covariance[1, 1]
        if shortfall <= 0 and line.slope > CLEAR_SLOPE * math.sqrt(slope_variance):
            # Batches follow the noise of earlier ones, which steepens the line by about this.
            kept = 1 - 2 * slope_variance / line.slope**2
            line = line._replace(height=kept * line.height, slope=kept * line.slope)
            return Root(line, counts, outcomes.side)

        miss, slope = line.height + line.slope * centre, max(line.slope, slope / 2)
        centre -= float(np.clip(miss, -NEAR, NEAR)) / slope
        so_far = len(near.x)
        size = max(min(shortfall * so_far + smallest, so_far, LARGEST_SHARE * limit), smallest)
        # The line is surest at the runs' centre of information, so pull that towards the root.
        lag = centre + line.covariance[0, 1] / slope_variance
        lean = float(np.clip(lag * so_far / size, *straddle / slope))


def _require_progress(sides: NDArray, error: float, most_runs: float) -> None:
    undecided = np.sum(sides == 0)  # each counts as half ordered, so more than a few could bias it
    require(
        undecided <= 1 + error * len(sides),
        f"{undecided} of {len(sides)} runs did not settle: raise max_steps",
    )
    require(
        len(sides) <= most_runs,
        f"no start was found in {len(sides)} runs: the chance of ending ordered does not rise with "
        "the start as the surrogate says it should",
    )
