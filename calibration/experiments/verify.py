"""The true chain from the calibrated start: does it split between the phases as ξ says?"""

from __future__ import annotations

import math
from concurrent.futures import Executor
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.special import expit

from calibration.chains.protocol import Window
from calibration.dynamics import Dynamics
from calibration.offsets import critical_offset
from calibration.reduction.settling import LOW_BARRIER, MAX_STEPS, Endings, settle, settled_window
from calibration.results import Result
from calibration.setting import Setting
from surrogate.checks import require
from surrogate.exits.limit import limit_offset, limit_probability
from surrogate.misprints import AsPrinted
from surrogate.seeds import Seed

if TYPE_CHECKING:
    from matplotlib.axes import Axes

BIAS_ALLOWANCE = 10.0  # over √n: c* is a limit, and misses by up to 9/√n for q from 3 to 5
COEXISTENCE = 20.0  # the most that moving β from β_c may change the log odds of the phases


@dataclass(frozen=True)
class Verification(Result):
    """`agrees` is None where the barrier is too low, or undecided runs could tip the verdict."""

    parameters: dict[str, Any]
    offset: float
    start: float
    ordered_fraction: float
    standard_error: float
    interval: tuple[float, float]  # 95%
    expected_ordered: float  # 1 − ξ
    predicted_ordered: float  # by the surrogate, from this offset
    undecided: int
    barriers: tuple[float, float]
    window: Window  # a run's phase is the side on which it leaves this
    agrees: bool | None
    verdict: str
    setting: Setting = field(repr=False)

    def plot(self, ax: Axes | None = None) -> Axes:
        """The measured fraction with its interval, against the surrogate's curve and 1 − ξ."""
        from calibration.plots.simulation import plot_split

        process = self.setting.surrogate
        ends = [self.offset, *limit_offset(process, np.array([-6.0, 6.0]))]
        offsets = np.linspace(min(ends), max(ends), 101)
        curve = offsets, limit_probability(process, process.initial(offsets), "right")
        measured = self.offset, self.ordered_fraction, self.interval
        return plot_split(measured, f"n = {self.setting.n:.6g}", curve, self.expected_ordered, ax)


def verify(
    dynamics: str | Dynamics,
    *,
    q: float,
    n: float,
    offset: float | None = None,
    runs: int = 1000,
    max_steps: int = MAX_STEPS,
    beta: float | str = "c",
    beta_offset: float = 0.0,
    convention: str | None = None,
    start_from: str | None = None,
    as_printed: AsPrinted = False,
    rng: Seed = None,
    workers: int | None = None,
    executor: Executor | None = None,
) -> Verification:
    """Start the full chain at `offset` (default c*), and compare its ordered fraction with 1 − ξ.

    They agree if they are within 3 standard errors plus 10/√n. `as_printed` changes the default
    offset only, so that it is judged against the true ξ.

    >>> verify("sw", q=3, n=1e8, runs=200, rng=1).agrees
    True
    >>> verify("sw", q=3, n=1e8, runs=200, as_printed=True, rng=1).agrees
    False
    """
    setting = Setting.of(
        dynamics,
        q=q,
        n=n,
        beta=beta,
        beta_offset=beta_offset,
        convention=convention,
        start_from=start_from,
    )
    model, process, window = setting.dynamics, setting.surrogate, settled_window(setting)
    log_odds = model.limit_log_odds(setting.q, setting.beta_offset)
    if offset is None:
        require(
            abs(log_odds - model.limit_log_odds(setting.q)) <= COEXISTENCE,
            f"at beta = {setting.beta:.10g} and n = {setting.n} one phase has all the weight, "
            "so no offset is critical: leave beta at c, or give an offset",
        )
        offset = critical_offset(
            model, setting.q, beta_offset=setting.beta_offset, as_printed=as_printed
        )
    offset = setting.checked_offset(offset)
    start = setting.start_at(offset)
    split = settle(
        setting, start, runs=runs, max_steps=max_steps, rng=rng, workers=workers, executor=executor
    )
    expected = float(expit(log_odds))
    agrees, verdict = judge(split, expected, setting)
    own = {"runs": len(split.runs.side), "max_steps": max_steps, "seed": split.runs.seed}
    return Verification(
        parameters=setting.parameters | {"as_printed": as_printed} | own,
        offset=offset,
        start=start,
        ordered_fraction=split.ordered_fraction,
        standard_error=split.standard_error,
        interval=split.interval,
        expected_ordered=expected,
        predicted_ordered=float(limit_probability(process, process.initial(offset), "right")),
        undecided=split.undecided,
        barriers=setting.barriers,
        window=window,
        agrees=agrees,
        verdict=verdict,
        setting=setting,
    )


def judge(split: Endings, expected: float, setting: Setting) -> tuple[bool | None, str]:
    barrier = min(setting.barriers)
    if barrier < LOW_BARRIER:
        return None, (
            f"the barrier is only {barrier:.2g}, so runs cross between the phases and the first "
            f"one reached means little: it takes n above {setting.n * LOW_BARRIER / barrier:.2g}"
        )
    allowed = 3 * split.standard_error + BIAS_ALLOWANCE / math.sqrt(setting.n)
    least = split.ordered_fraction - expected
    most = least + split.undecided / len(split.runs.side)
    rule = f"3 standard errors plus {BIAS_ALLOWANCE:g}/√n ({allowed:.2g})"
    if -allowed <= least and most <= allowed:
        return True, f"agrees with 1 − ξ within {rule}"
    if most < -allowed or allowed < least:
        return False, f"differs from 1 − ξ by more than {rule}"
    return None, f"{split.undecided} runs are undecided, too many to tell: raise max_steps"
