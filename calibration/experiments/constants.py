"""All the constants of the critical point, for one q or many."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

import surrogate
from calibration.dynamics import ChayesMachta, Glauber, SwendsenWang
from calibration.equilibrium.limit import CONVENTIONS
from calibration.offsets import critical_offset, disordered_weight
from calibration.results import Result
from surrogate.backend import Real
from surrogate.checks import choice
from surrogate.landscape.saddle_point import supported_q
from surrogate.misprints import AsPrinted, misprints

if TYPE_CHECKING:
    from matplotlib.axes import Axes

OFFSETS: dict[str, ChayesMachta | SwendsenWang | Glauber] = {
    "c_cm": ChayesMachta(),
    "c_sw": SwendsenWang(),
    "c_sw_spins": SwendsenWang(start_from="spins"),
    "c_glauber": Glauber(),
}


@dataclass(frozen=True)
class Constants(Result):
    """Each number has the shape of q. `conventions` names the convention of each offset."""

    q: Real
    beta_u: Real
    beta_c: Real
    beta_s: Real
    theta_star: Real
    lambda_star: Real
    m_star: Real
    xi_linear: Real
    xi_exponential: Real
    c_cm: Real
    c_sw: Real
    c_sw_spins: Real
    c_glauber: Real
    conventions: dict[str, str]
    as_printed: tuple[str, ...]

    def plot(self, ax: Axes | None = None) -> Axes:
        """The offsets against q."""
        from calibration.plots.offsets import plot_offsets

        curves = {f"{k} ({v})": np.ravel(getattr(self, k)) for k, v in self.conventions.items()}
        return plot_offsets(np.ravel(self.q), curves, ax)


def constants(
    q: Real, *, convention: str | None = None, as_printed: AsPrinted = False
) -> Constants:
    """The thresholds, the saddle, ξ and the critical offsets at β_c, for real q.

    Each offset is in its dynamics' own convention, or in `convention` if its dynamics has that.

    >>> table = constants(3)
    >>> f"{table.xi_linear:.4f} {table.c_sw:.4f} {table.c_glauber:.4f}"
    '0.3919 1.0389 0.1905'
    """
    q = supported_q(q)
    wanted = "" if convention is None else choice("convention", convention, CONVENTIONS)
    conventions = {
        name: wanted if wanted in dynamics.conventions else dynamics.convention
        for name, dynamics in OFFSETS.items()
    }
    point = surrogate.saddle(q)
    return Constants(
        q,
        *surrogate.thresholds(q),
        theta_star=point.theta_star,
        lambda_star=point.lambda_star,
        m_star=point.m_star,
        xi_linear=disordered_weight(q, convention="linear", as_printed=as_printed),
        xi_exponential=disordered_weight(q, convention="exponential", as_printed=as_printed),
        conventions=conventions,
        as_printed=misprints(as_printed),
        **{
            name: critical_offset(dynamics, q, convention=conventions[name], as_printed=as_printed)
            for name, dynamics in OFFSETS.items()
        },
    )
