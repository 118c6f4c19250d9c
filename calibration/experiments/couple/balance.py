"""Whether the minority colours stay level with each other, as Lemma 4.5 of [BGZ] says."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from calibration.dynamics import Dynamics
from calibration.experiments.couple.ladder import Ladder, coupling_of
from calibration.results import Result
from surrogate.seeds import Seed

if TYPE_CHECKING:
    from matplotlib.axes import Axes

RECORDS_PER_SWEEP = 20  # the gap takes about a sweep to change


@dataclass(frozen=True)
class MinorityBalance(Result):
    """A run's spread is the largest gap between two minority colours' shares, times √n/log n."""

    parameters: dict[str, Any]
    n: NDArray
    median_spread: NDArray
    q95_spread: NDArray
    largest_spread: NDArray

    row_fields = ("n", "median_spread", "q95_spread", "largest_spread")

    def plot(self, ax: Axes | None = None) -> Axes:
        """The spread against n."""
        from calibration.plots.coupling import plot_balance

        return plot_balance(ax, self.n, self.median_spread, self.q95_spread, self.largest_spread)


def check_minority_balance(
    dynamics: str | Dynamics,
    *,
    q: float | None = None,
    n: float | Iterable[float],
    steps: float | None = None,
    offset: float = 0.0,
    runs: int = 200,
    beta: float | str = "c",
    convention: str | None = None,
    start_from: str | None = None,
    rng: Seed = None,
    workers: int | None = None,
) -> MinorityBalance:
    """Measure the spread on Glauber, or on SW from spins. The lemma needs it bounded in n.

    As in the lemma, a run lasts log n sweeps unless `steps` is given, and ends once the dominant
    colour has fallen halfway from the saddle to 1/q.

    >>> check_minority_balance("glauber", q=3, n=[1e3, 1e5], runs=50, rng=1).largest_spread < 1
    array([ True,  True])
    """
    options = {"q": q, "beta": beta, "convention": convention, "start_from": start_from}
    ladder = Ladder.of(dynamics, n, offset, runs, rng, **options)
    quantiles = []
    for setting in ladder.settings:
        size, phases, gap = setting.n, setting.phases, coupling_of(setting).minority_gap()
        sample = ladder.run(
            setting,
            math.ceil(math.log(size)) if steps is None else steps,
            every=1 / min(RECORDS_PER_SWEEP, setting.chain.ticks_per_step),
            window=(size * (phases.disordered + phases.saddle) / 2, None),
            record="colour_counts",
            workers=workers,
        )
        spread = gap(sample.recorded["colour_counts"]).max(axis=1) / (
            math.sqrt(size) * math.log(size)
        )
        quantiles.append(np.quantile(spread, [0.5, 0.95, 1]))
    return MinorityBalance(ladder.parameters(steps=steps), ladder.n, *np.transpose(quantiles))
