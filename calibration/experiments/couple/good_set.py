"""Whether the chain stays in the good set of Definitions 3.11 and 3.13 of [BGZ]."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, cast

import numpy as np
from numpy.typing import NDArray

import surrogate
from calibration.chains.runs import Runs
from calibration.dynamics import Dynamics
from calibration.experiments.couple.arguments import Ladder, usual_horizon
from calibration.experiments.couple.summary import standard_error
from calibration.results import Result
from calibration.setting import Setting
from surrogate.processes import LinearChain
from surrogate.seeds import Seed

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True)
class GoodSet(Result):
    """Each `k_…` is, by n, the K with which 95% of the runs meet that condition at all times."""

    parameters: dict[str, Any]
    n: NDArray
    k_giant: NDArray  # |L₁ − θ*n| ≤ K√n log n
    k_second: NDArray  # L₂ ≤ K log n
    k_squares: NDArray  # R₂⁻ ≤ Kn
    k_cubes: NDArray  # R₃⁻ ≤ Kn
    k_isolated: NDArray  # I₁ ≥ n/K
    k_variance: NDArray  # |(u/q) R₂⁻ − nσₜ²| ≤ K√n log² n; Definition 3.13 has K = 1
    times: NDArray
    variance: NDArray  # the mean of (u/q) R₂⁻/n, by n and time
    standard_error: NDArray
    expected_variance: NDArray  # σₜ², by n and time

    def plot(self, ax: Axes | None = None) -> Axes:
        """R₂⁻ against σₜ²."""
        from calibration.plots.coupling import plot_variance

        expected = self.expected_variance[-1]
        return plot_variance(ax, self.n, self.times, self.variance, self.standard_error, expected)


def check_good_set(
    dynamics: str | Dynamics,
    *,
    q: float,
    n: float | Iterable[float],
    steps: float | None = None,
    offset: float = 0.0,
    runs: int = 200,
    beta: float | str = "c",
    convention: str | None = None,
    rng: Seed = None,
    workers: int | None = None,
) -> GoodSet:
    """Measure the good set's constants on CM or SW. The theorem needs them bounded in n.

    >>> check = check_good_set("cm", q=3, n=[1e8, 1e10], rng=1)
    >>> check.k_isolated.round(1), check.k_variance < 1
    (array([3.2, 3.2]), array([ True,  True]))
    """
    ladder = Ladder.of(dynamics, n, offset, runs, rng, q=q, beta=beta, convention=convention)
    ladder.require_start_from("graph", "the good set")
    steps = usual_horizon(ladder.settings[0]) if steps is None else steps
    record = "second_largest", "r2", "r3", "isolated"
    rows = [
        _measure(setting, sample := ladder.run(setting, steps, record=record, workers=workers))
        for setting in ladder.settings
    ]
    columns = {name: np.array([row[name] for row in rows]) for name in rows[0]}
    return GoodSet(ladder.parameters(steps=steps), times=sample.times, **columns)


def _measure(setting: Setting, runs: Runs) -> dict[str, Any]:
    n, q, recorded = setting.n, setting.q, runs.recorded
    point, process = surrogate.saddle(q, setting.beta), cast(LinearChain, setting.surrogate)
    expected = point.s_inf + (point.s_0 - point.s_inf) * process.decay**runs.times
    variance, log = (1 - 1 / q) / q * recorded["r2"] / n, math.log(n)
    with np.errstate(divide="ignore"):
        needed = {
            "k_giant": abs(runs.order_parameter - point.theta_star * n) / (math.sqrt(n) * log),
            "k_second": recorded["second_largest"] / log,
            "k_squares": recorded["r2"] / n,
            "k_cubes": recorded["r3"] / n,
            "k_isolated": n / recorded["isolated"],
            "k_variance": abs(variance - expected) * math.sqrt(n) / log**2,
        }
    return {
        "n": n,
        **{name: np.quantile(k.max(axis=1), 0.95, method="higher") for name, k in needed.items()},
        "variance": variance.mean(axis=0),
        "standard_error": standard_error(variance),
        "expected_variance": expected,
    }
