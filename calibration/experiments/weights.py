"""The equilibrium at a given n: the law of the order parameter, ξₙ, and exact samples."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from calibration.dynamics import BUILT_IN, Dynamics, PottsDynamics
from calibration.equilibrium.laws import LARGEST_EXACT, Law, equilibrium_law, first_ordered
from calibration.equilibrium.phase_weights import PhaseWeight, phase_weight
from calibration.results import Result
from calibration.setting import Setting
from surrogate.checks import choice, real_number, require
from surrogate.landscape.saddle_point import SUPPORTED_Q

if TYPE_CHECKING:
    from matplotlib.axes import Axes

DYNAMICS_OF = {"potts": "glauber", "random-cluster": "cm"}


@dataclass(frozen=True)
class Weights(Result):
    """What `weights` found. Without a saddle, ξₙ and what goes with it are None."""

    parameters: dict[str, Any]
    method: str  # "exact", "extrapolated", or "given" by a user's own Dynamics
    xi_n: float | None
    xi_n_error: float | None  # of an extrapolation
    ordered_log_odds: float | None  # log((1 − ξₙ)/ξₙ), which does not underflow
    barriers: tuple[float, float] | None
    order_parameter: NDArray | None  # the values that matter; None if extrapolated
    probability: NDArray | None
    saddle: float | None = field(repr=False)

    def plot(self, ax: Axes | None = None) -> Axes:
        from calibration.plots.finite_size import plot_law

        if self.order_parameter is None or self.probability is None:
            raise ValueError(f"there is no law to plot: at this n, xi_n is {self.method}")
        return plot_law(
            self.parameters["n"], self.order_parameter, self.probability, self.saddle, ax
        )


def weights(
    model: str | Dynamics = "potts",
    *,
    q: float,
    n: float,
    beta: float | str = "c",
    beta_offset: float = 0.0,
    convention: str | None = None,
    start_from: str | None = None,
) -> Weights:
    """The equilibrium law of the order parameter, and the weight ξₙ of the disordered phase.

    `model` is "potts" (by default in the exponential convention), "random-cluster" (linear), or a
    dynamics, which stands for the measure that it samples. The law is exact for n up to 10⁶ (Potts)
    or 10⁵ (random-cluster). Beyond that there is only ξₙ, extrapolated in 1/n.

    >>> f"{weights('random-cluster', q=3, n=40_001).xi_n:.5f}"
    '0.39247'
    >>> large = weights("potts", q=3, n=1e8)
    >>> large.method, round(large.xi_n, 7), large.xi_n_error < 1e-8
    ('extrapolated', 0.470323, True)
    """
    setting = _setting(model, q, n, beta, beta_offset, convention, start_from)
    dynamics, q, n, beta = setting.dynamics, setting.q, setting.n, setting.beta
    name = dynamics.model if isinstance(dynamics, PottsDynamics) else None
    law, weight = None, None
    if name is None:
        method, weight = "given", PhaseWeight(dynamics.ordered_log_odds(q, beta, n))
    else:
        if first_ordered(name, q, beta, n) is not None:
            weight = phase_weight(name, q, beta, n, dynamics.convention)
        if n <= LARGEST_EXACT[name] or weight is None:
            law = _law(setting)
        method = "exact" if law else "extrapolated"
    return Weights(
        {"model": name or dynamics.name, "q": q, "n": n, "beta": beta}
        | {"convention": dynamics.convention},
        method,
        xi_n=weight and weight.xi,
        xi_n_error=weight and weight.xi_error,
        ordered_log_odds=weight and weight.log_odds,
        barriers=weight and setting.barriers,
        order_parameter=law.values if law else None,
        probability=law.probability if law else None,
        saddle=weight and setting.phases.saddle,
    )


def equilibrium_start(
    model: str | Dynamics,
    *,
    q: float,
    n: float,
    beta: float | str = "c",
    beta_offset: float = 0.0,
    convention: str | None = None,
    start_from: str | None = None,
) -> Callable[[np.random.Generator], NDArray]:
    """A function that draws an exact sample of the equilibrium: a `start` for `simulate`.

    It returns colour counts, or rows (size, count) of components. The limits on n are those of the
    exact law in `weights`.

    >>> draw = equilibrium_start("glauber", q=3, n=1000, beta=2.5)
    >>> int(draw(np.random.default_rng(1)).sum())
    1000
    """
    return _law(_setting(model, q, n, beta, beta_offset, convention, start_from)).sample


def _setting(
    model: str | Dynamics,
    q: float,
    n: float,
    beta: float | str,
    beta_offset: float,
    convention: str | None,
    start_from: str | None,
) -> Setting:
    if isinstance(model, str):
        model = choice("model", model, [*DYNAMICS_OF, *BUILT_IN])
        model, q = DYNAMICS_OF.get(model, model), real_number("q", q, 1, SUPPORTED_Q[1])
    return Setting.of(
        model,
        q=q,
        n=n,
        beta=beta,
        beta_offset=beta_offset,
        convention=convention,
        start_from=start_from,
    )


def _law(setting: Setting) -> Law:
    model = getattr(setting.dynamics, "model", None)
    require(model in LARGEST_EXACT, f"{setting.dynamics.name} has no built-in equilibrium to draw")
    return equilibrium_law(model, setting.q, setting.beta, setting.n, setting.dynamics.convention)
