"""How close the activation and the giant are to Gaussian, point by point."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from calibration.dynamics import Dynamics
from calibration.experiments.couple.ladder import Ladder, coupling_of
from calibration.random_graphs.laws import ActivationLaw, GiantLaw
from calibration.results import Result
from surrogate.checks import require
from surrogate.seeds import Seed

if TYPE_CHECKING:
    from matplotlib.axes import Axes

DEVIATIONS = np.linspace(-6, 6, 601)  # from the mean; the gaps are negligible further out


@dataclass(frozen=True)
class LocalLimits(Result):
    """By n, the largest gap between sd·P(X = k) and the standard normal density."""

    parameters: dict[str, Any]
    n: NDArray
    activation_error: NDArray
    giant_error: NDArray
    gaps: NDArray = field(repr=False)  # by n, law and DEVIATIONS

    row_fields = ("n", "activation_error", "giant_error")

    def plot(self, ax: Axes | None = None) -> Axes:
        """The gaps times √n, which settle on one curve for each law."""
        from calibration.plots.coupling import plot_local_gaps

        return plot_local_gaps(ax, self.n, DEVIATIONS, self.gaps)


def check_local_limits(
    dynamics: str | Dynamics,
    *,
    q: float | None = None,
    n: float | Iterable[float],
    offset: float = 0.0,
    beta: float | str = "c",
    convention: str | None = None,
    rng: Seed = None,
) -> LocalLimits:
    """The local limit laws behind Lemmas 3.27 and 3.29 of [BGZ], for the first move of CM or SW.

    One start is drawn at each n. The laws are then computed, so there is no sampling floor.

    >>> check = check_local_limits("cm", q=3, n=[1e8, 1e10], rng=1)
    >>> round(check.giant_error[0] / check.giant_error[1])  # of order 1/√n
    10
    """
    ladder = Ladder.of(dynamics, n, offset, 1, rng, q=q, beta=beta, convention=convention)
    gaps = []
    for setting in ladder.settings:
        start, generator = setting.start_at(ladder.offset), ladder.generator(setting)
        activation, giant = coupling_of(setting).first_move_laws(start, generator)
        require(giant.has_giant, f"n = {setting.n:g} is too small for a clear giant at this saddle")
        gaps.append([_gap(activation), _gap(giant)])
    activation_error, giant_error = np.abs(gaps).max(axis=2).T
    return LocalLimits(ladder.parameters(), ladder.n, activation_error, giant_error, np.array(gaps))


def _gap(law: ActivationLaw | GiantLaw) -> NDArray:
    deviation = np.sqrt(law.variance)
    k = np.rint(law.mean + deviation * DEVIATIONS)
    density = np.exp(-((k - law.mean) ** 2) / (2 * law.variance)) / np.sqrt(2 * np.pi)
    return deviation * law.pmf(k) - density
