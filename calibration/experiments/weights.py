"""The equilibrium at a given n: the law of the order parameter, and ξₙ."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from numpy.typing import NDArray

from calibration.dynamics import Dynamics, offers
from calibration.dynamics.lookup import BUILT_IN
from calibration.equilibrium.protocol import PhaseWeight
from calibration.results import Result, several_sizes
from calibration.setting import Setting
from surrogate.checks import choice, real_number
from surrogate.landscape.saddle_point import SUPPORTED_Q

if TYPE_CHECKING:
    from matplotlib.axes import Axes

DYNAMICS_OF = {"potts": "glauber", "random-cluster": "cm"}


@dataclass(frozen=True)
class Weights(Result):
    """What `weights` found. Without a saddle, ξₙ and what goes with it are None."""

    parameters: dict[str, Any]
    method: str  # "exact", "extrapolated", "laplace", or "given" by a dynamics with no law
    xi_n: float | None
    xi_n_error: float | None  # unless it is exact or given
    ordered_log_odds: float | None  # log((1 − ξₙ)/ξₙ), which does not underflow
    barriers: tuple[float, float] | None
    order_parameter: NDArray | None  # the values that matter; None unless exact
    probability: NDArray | None
    saddle: float | None = field(repr=False)

    def plot(self, ax: Axes | None = None) -> Axes:
        from calibration.plots.equilibrium import plot_law

        if self.order_parameter is None or self.probability is None:
            raise ValueError(f"there is no law to plot: at this n the method is {self.method!r}")
        return plot_law(
            self.parameters["n"], self.order_parameter, self.probability, self.saddle, ax
        )


@several_sizes
def weights(
    model: str | Dynamics = "potts",
    *,
    q: float | None = None,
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
    setting = model_setting(model, q, n, beta, beta_offset, convention, start_from)
    law, weight, name = None, None, setting.dynamics.name
    if offers(setting.dynamics, "equilibrium"):
        equilibrium = setting.equilibrium
        name = equilibrium.model
        if equilibrium.first_ordered is not None:
            weight = equilibrium.phase_weight()
        if equilibrium.exact or weight is None:
            law = equilibrium.law
    else:
        log_odds = setting.dynamics.ordered_log_odds(setting.q, setting.beta, setting.n)
        weight = PhaseWeight(log_odds, method="given")
    return Weights(
        model_parameters(name, setting),
        weight.method if weight else "exact",
        xi_n=weight and weight.xi,
        xi_n_error=weight and weight.xi_error,
        ordered_log_odds=weight and weight.log_odds,
        barriers=weight and setting.barriers,
        order_parameter=law.values if law else None,
        probability=law.probability if law else None,
        saddle=weight and setting.phases.saddle,
    )


def model_setting(
    model: str | Dynamics,
    q: float | None,
    n: float,
    beta: float | str,
    beta_offset: float,
    convention: str | None,
    start_from: str | None,
) -> Setting:
    """A `Setting` in which the name of a measure stands for a dynamics that samples it."""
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


def model_parameters(name: str, setting: Setting) -> dict[str, Any]:
    """What a result reports of a measure, whichever chain samples it."""
    shared = ("q", "n", "beta", "convention")
    return {"model": name} | {key: setting.parameters[key] for key in shared}
