"""The true chain from the calibrated start: does it split between the phases as ξₙ says?"""

from __future__ import annotations

from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.special import logit

from calibration.chains.protocol import Window
from calibration.dynamics import Dynamics
from calibration.experiments.verify.verdict import judge
from calibration.reduction.settling import MAX_STEPS, settle, settled_window
from calibration.reduction.split import Split
from calibration.results import Result, several_sizes
from calibration.setting import Setting
from surrogate.misprints import AsPrinted
from surrogate.seeds import Seed

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True)
class Verification(Result):
    """`agrees` is None where the runs cannot tell, and `verdict` says why."""

    parameters: dict[str, Any]
    offset: float
    start: float
    ordered_fraction: float = field(metadata={"error": "standard_error"})
    standard_error: float
    interval: tuple[float, float]  # 95%
    expected_ordered: float  # 1 − ξₙ
    allowance: float  # the error of the predicted split, by which the test is widened
    predicted_ordered: float  # from this offset, at this n
    undecided: int
    barriers: tuple[float, float]
    window: Window  # a run's phase is the side on which it leaves this
    agrees: bool | None
    verdict: str
    setting: Setting = field(repr=False)

    def plot(self, ax: Axes | None = None) -> Axes:
        """The measured fraction with its interval, against the predicted curve and 1 − ξₙ."""
        from calibration.plots.offsets import plot_split

        split = Split(self.setting)
        ends = [self.offset, *split.offset_for(np.array([-6.0, 6.0]))]
        offsets = np.linspace(min(ends), max(ends), 101)
        curve = offsets, split.ordered_probability(offsets)
        measured = self.offset, self.ordered_fraction, self.interval
        return plot_split(measured, f"n = {self.setting.n:.6g}", curve, self.expected_ordered, ax)

    @classmethod
    def plot_several(cls, results: Sequence[Verification], ax: Axes | None = None) -> Axes:
        """The critical offsets that the runs point to, against 1/√n and the predicted line."""
        from calibration.plots.offsets import plot_offsets_by_size

        sizes = [result.setting.n for result in results]
        offsets, *intervals = np.transpose([result._measured_offset() for result in results])
        line = Split(results[0].setting).line()
        return plot_offsets_by_size(sizes, offsets, np.transpose(intervals), *line, ax=ax)

    def _measured_offset(self) -> np.ndarray:
        """Where the predicted curve meets 1 − ξₙ once it is moved onto the runs; its interval."""
        half_run = 0.5 / self.parameters["runs"]
        low, high = self.interval
        fractions = np.clip([self.ordered_fraction, high, low], half_run / 100, 1 - half_run / 100)
        split = Split(self.setting)
        target = split.offset_for(self.setting.ordered_log_odds)
        return self.offset + target - split.offset_for(logit(fractions))


@several_sizes
def verify(
    dynamics: str | Dynamics,
    *,
    q: float | None = None,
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
    """Start the full chain at `offset`, and test the fraction that ends ordered against 1 − ξₙ.

    The default offset is the critical one for this n. `as_printed` makes it the paper's, which is
    still judged against the true ξₙ.

    >>> verify("sw", q=3, n=1e8, runs=300, rng=1).agrees
    True
    >>> verify("sw", q=3, n=1e8, runs=300, as_printed=True, rng=1).agrees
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
    window, split = settled_window(setting), Split(setting)
    offset = setting.checked_offset(split.critical_offset(as_printed) if offset is None else offset)
    start, target = setting.start_at(offset), split.aiming_at(setting.ordered_log_odds)
    endings = settle(
        setting, start, runs=runs, max_steps=max_steps, rng=rng, workers=workers, executor=executor
    )
    verdict = judge(endings, target, split, offset)
    own = {"runs": endings.total, "max_steps": max_steps, "seed": endings.runs.seed}
    return Verification(
        parameters=setting.parameters | {"as_printed": as_printed} | own,
        offset=offset,
        start=start,
        ordered_fraction=endings.ordered_fraction,
        standard_error=endings.standard_error,
        interval=endings.interval,
        expected_ordered=target.value,
        allowance=target.error,
        predicted_ordered=float(split.ordered_probability(offset)),
        undecided=endings.undecided,
        barriers=setting.barriers,
        window=window,
        agrees=verdict.agrees,
        verdict=verdict.text,
        setting=setting,
    )
