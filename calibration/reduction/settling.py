"""Running a chain until it is clear which phase it has fallen into."""

import math
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import betaincinv

from calibration.chains.protocol import Window
from calibration.chains.runs import Runs, run_chain
from calibration.dynamics import offers
from calibration.setting import Setting
from surrogate.checks import whole_number
from surrogate.seeds import Seed

MAX_STEPS = 100_000
SETTLED_DROP = 25.0  # of the free energy below the saddle, were the barrier cubic
FEWEST_DEVIATIONS = 4.5  # of the saddle's own width, from where a return has odds of 3·10⁻⁶
FARTHEST = 0.75  # of the way to a phase: 5/6 of the barrier down, and still quick to reach


@dataclass(frozen=True)
class Endings:
    """How runs ended. The undecided count in the total, and widen the interval upwards."""

    runs: Runs

    @property
    def total(self) -> int:
        return len(self.runs.side)

    @property
    def ordered(self) -> int:
        return int(np.sum(self.runs.side > 0))

    @property
    def disordered(self) -> int:
        return int(np.sum(self.runs.side < 0))

    @property
    def undecided(self) -> int:
        return self.runs.undecided

    @property
    def ordered_fraction(self) -> float:
        return self.ordered / self.total

    @property
    def standard_error(self) -> float:
        """With half a run added to each side, so that a one-sided sample does not give zero."""
        p = (self.ordered + 0.5) / (self.total + 1)
        return math.sqrt(p * (1 - p) / self.total)

    @property
    def interval(self) -> tuple[float, float]:
        """Clopper and Pearson's 95% interval, whichever way the undecided would have gone.

        scipy.stats has it too, but takes longer to import than most of these runs take.
        """
        low, rest = (
            float(betaincinv(count, self.total - count + 1, 0.025)) if count else 0.0
            for count in (self.ordered, self.disordered)
        )
        return low, 1 - rest


def settled_window(setting: Setting) -> Window:
    """Where the free energy has dropped by about SETTLED_DROP on each side of the saddle.

    A barrier B that is cubic in the fraction f of the way to its phase drops by 3Bf² at first.
    """
    phases = setting.phases
    ways = np.array([phases.disordered, phases.ordered]) - phases.saddle
    with np.errstate(divide="ignore"):
        fractions = np.sqrt(SETTLED_DROP / 3 / np.array(setting.barriers))
    if offers(setting.dynamics, "profile"):  # the barrier may be much flatter on top than a cubic
        saddle = next(point for point in setting.profile.points if point.name == "saddle")
        deviation = math.sqrt(saddle.variance / setting.n)
        fractions = np.maximum(fractions, FEWEST_DEVIATIONS * deviation / abs(ways))
    low, high = (setting.n * (phases.saddle + np.minimum(fractions, FARTHEST) * ways)).tolist()
    return low, high


def settle(
    setting: Setting,
    start: Any,
    *,
    runs: int | None = None,
    max_steps: float = MAX_STEPS,
    rng: Seed = None,
    workers: int | None = None,
    executor: Executor | None = None,
) -> Endings:
    """Run from `start` until each run has left `settled_window`, or made `max_steps` steps."""
    return Endings(
        run_chain(
            setting.chain,
            start,
            whole_number("max_steps", max_steps),
            runs=runs,
            every=None,
            window=settled_window(setting),
            rng=rng,
            workers=workers,
            executor=executor,
        )
    )
