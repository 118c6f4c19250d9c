"""The mixing time, the spectral gap and a total-variation curve, from the exact operator."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from calibration.chains.replicas import replicate
from calibration.dynamics import Dynamics, ask
from calibration.operators.operator import Operator
from calibration.results import Result, several_sizes
from calibration.setting import Setting
from surrogate.checks import real_number, require

if TYPE_CHECKING:
    from matplotlib.axes import Axes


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
    updates_per_step: int = field(repr=False)

    def plot(self, ax: Axes | None = None) -> Axes:
        from calibration.plots.mixing import plot_exact_distance

        second = max(1 - self.spectral_gap / self.updates_per_step, 1e-9)  # eigenvalue; may be 0
        decay = self.updates_per_step * np.log(second)
        return plot_exact_distance(self.times, self.distance, decay, self.parameters, ax)


def transition_operator(
    dynamics: str | Dynamics,
    *,
    q: float | None = None,
    n: float,
    beta: float | str = "c",
    beta_offset: float = 0.0,
    convention: str | None = None,
) -> Operator:
    """The exact chain on sorted colour counts (SW, Glauber) or on component sizes (CM).

    >>> operator = transition_operator("sw", q=2, n=2, beta=1.0)
    >>> operator.states.tolist(), operator.matrix.round(12).tolist()
    ([[2, 0], [1, 1]], [[0.75, 0.25], [0.5, 0.5]])
    """
    setting = Setting.of(
        dynamics, q=q, n=n, beta=beta, beta_offset=beta_offset, convention=convention
    )
    return ask(setting.dynamics, "operator")(setting.q, setting.n, setting.beta)


@several_sizes
def exact_mixing(
    dynamics: str | Dynamics,
    *,
    q: float | None = None,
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
    options: dict[str, Any] = {"convention": convention, "start_from": start_from}
    setting = Setting.of(dynamics, q=q, n=n, beta=beta, beta_offset=beta_offset, **options)
    operator = ask(setting.dynamics, "operator")(setting.q, setting.n, setting.beta)
    require(
        start_from is None or setting.parameters["start_from"] == operator.start_from,
        f"the exact operator needs start_from={operator.start_from!r}; got {start_from!r}",
    )
    parameters = setting.parameters | {"start_from": operator.start_from}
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
        worst_start=operator.described(worst),
        spectral_gap=operator.spectral_gap,
        relaxation_time=1 / operator.spectral_gap,
        times=times,
        distance=operator.along(curve, times) if law is None else operator.distances(start, times),
        note=f"the mixing time and gap are those of {operator.projection}",
        updates_per_step=operator.updates_per_step,
    )
