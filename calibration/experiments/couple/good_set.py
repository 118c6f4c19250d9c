"""Whether the chain stays in the good set of Definitions 3.11 and 3.13 of [BGZ]."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from calibration.dynamics import Dynamics
from calibration.experiments.couple.ladder import Ladder, coupling_of, usual_horizon
from calibration.experiments.couple.summary import standard_error
from calibration.results import Result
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

    row_fields = ("n", "k_giant", "k_second", "k_squares", "k_cubes", "k_isolated", "k_variance")

    def plot(self, ax: Axes | None = None) -> Axes:
        """R₂⁻ against σₜ²."""
        from calibration.plots.coupling import plot_variance

        expected = self.expected_variance[-1]
        return plot_variance(ax, self.n, self.times, self.variance, self.standard_error, expected)


def check_good_set(
    dynamics: str | Dynamics,
    *,
    q: float | None = None,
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
    steps = usual_horizon(ladder.settings[0]) if steps is None else steps
    rows = []
    for setting in ladder.settings:
        conditions = coupling_of(setting).good_set()
        sample = ladder.run(setting, steps, record=conditions.recorded, workers=workers)
        variance = conditions.variance(sample)
        row = {
            name: np.quantile(needed.max(axis=1), 0.95, method="higher")
            for name, needed in conditions.constants(sample).items()
        }
        row |= {"variance": variance.mean(axis=0), "standard_error": standard_error(variance)}
        rows.append(row | {"expected_variance": conditions.expected_variance(sample.times)})
    columns = {name: np.array([row[name] for row in rows]) for name in rows[0]}
    return GoodSet(ladder.parameters(steps=steps), ladder.n, times=sample.times, **columns)
