"""The mixing time, the spectral gap and a total-variation curve, from the exact operator."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from calibration.chains.replicas import replicate
from calibration.dynamics import Dynamics, resolve
from calibration.experiments.mixing.operators import transition_operator
from calibration.results import Result
from surrogate.checks import real_number, require

if TYPE_CHECKING:
    from matplotlib.axes import Axes

PROJECTIONS = {
    "spins": "of the sorted colour counts: sorting hides the slow exchange between ordered phases",
    "graph": "of the component sizes, not of the edges",
}


@dataclass(frozen=True)
class ExactMixing(Result):
    parameters: dict[str, Any]
    states: int
    mixing_time: float
    is_lower_bound: bool  # only corners and fixed points were tried as starts
    worst_start: list[int]
    spectral_gap: float
    relaxation_time: float
    times: np.ndarray
    distance: np.ndarray  # from the given start, or else from the worst one
    note: str

    def plot(self, ax: Axes | None = None) -> Axes:
        from calibration.plots.mixing import plot_exact_distance

        return plot_exact_distance(
            self.times, self.distance, self.spectral_gap, self.parameters, ax
        )


def exact_mixing(
    dynamics: str | Dynamics,
    *,
    q: float,
    n: float,
    beta: float | str = "c",
    beta_offset: float = 0.0,
    convention: str | None = None,
    start_from: str | None = None,
    start: Any = None,
    steps: float | None = None,
    epsilon: float = 0.25,
) -> ExactMixing:
    """The worst-case time to come within `epsilon` of equilibrium, and the gap, at small n.

    The curve runs from `start` (by default the worst one) for `steps`, or four mixing times.

    >>> result = exact_mixing("sw", q=3, n=30)
    >>> result.mixing_time, result.worst_start, round(result.spectral_gap, 4)
    (7.0, [30], 0.2019)
    """
    resolve(dynamics, start_from=start_from)
    operator = transition_operator(
        dynamics, q=q, n=n, beta=beta, beta_offset=beta_offset, convention=convention
    )
    parameters = operator.setting.parameters
    require(
        start_from is None or start_from.lower() == parameters["start_from"],
        f"the exact operator needs start_from={parameters['start_from']!r}; got {start_from!r}",
    )
    steps = steps if steps is None else real_number("steps", steps, 0, 1e15, strict=True)
    law = None if start is None else operator.law(start)
    # As one replica, for its progress bar.
    ((mixing_time, worst, curve),) = replicate(
        lambda *_: operator.slowest(epsilon), 1, rng=0, label="mixing time"
    )
    horizon = int((steps or 4 * mixing_time) * operator.updates_per_step) + 1
    stride = 2 ** (horizon // 64).bit_length()  # one product a point
    times = np.arange(0, horizon, stride) / operator.updates_per_step
    return ExactMixing(
        parameters={**parameters, "start": start, "steps": steps, "epsilon": float(epsilon)},
        states=len(operator.states),
        mixing_time=mixing_time,
        is_lower_bound=not operator.tries_every_start,
        worst_start=worst[worst > 0].tolist(),
        spectral_gap=operator.spectral_gap,
        relaxation_time=1 / operator.spectral_gap,
        times=times,
        distance=operator.along(curve, times) if law is None else operator.distances(start, times),
        note=f"the mixing time and gap are those {PROJECTIONS[parameters['start_from']]}",
    )
