"""The landscape at one β, ready to draw."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

import surrogate
from calibration.dynamics import ChayesMachta, Dynamics, Glauber, SwendsenWang, ask
from calibration.dynamics.profile import Point, Profile
from calibration.results import Result
from calibration.setting import Setting
from surrogate.checks import choice
from surrogate.landscape.stability import FixedPoint

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Curve(NamedTuple):
    part: str  # of a profile: "free_energy" or "drift"
    x_label: str
    y_label: str


COLOUR, GIANT, OWN = (
    "largest colour's share $m$",
    r"giant's share $\theta$",
    "order parameter / $n$",
)
POTTS_CURVES: dict[str, tuple[Dynamics, Curve]] = {
    "free-energy": (Glauber(), Curve("free_energy", COLOUR, r"free energy $\Psi_1(m)$")),
    "cluster-free-energy": (
        ChayesMachta(),
        Curve("free_energy", GIANT, "random-cluster free energy"),
    ),
    "cm": (ChayesMachta(), Curve("drift", GIANT, r"CM drift $f(\theta)$")),
    "sw": (SwendsenWang(start_from="spins"), Curve("drift", COLOUR, "SW drift $F(m) - m$")),
    "glauber": (Glauber(), Curve("drift", COLOUR, r"Glauber drift $D_\beta(m)$")),
}
OWN_CURVES = {
    "free-energy": Curve("free_energy", OWN, r"free energy $\Psi$"),
    "drift": Curve("drift", OWN, "drift"),
}


@dataclass(frozen=True)
class Landscape(Result):
    q: float
    beta: float
    fixed_points: tuple[FixedPoint, ...] | tuple[Point, ...]
    curves: dict[str, tuple[Dynamics, Curve]] = field(repr=False)

    def plot(self, ax: Axes | None = None, curve: str = "free-energy") -> Axes:
        """Draw "free-energy", "cluster-free-energy", or the drift of "cm", "sw" or "glauber".

        A model of your own has "free-energy" and "drift".
        """
        from calibration.plots.landscape import plot_curve

        dynamics, (part, *labels) = self.curves[choice("curve", curve, self.curves)]
        profile = ask(dynamics, "profile")(self.q, self.beta)
        formula, drift = getattr(profile, part), part == "drift"
        # A point that one move leaves far behind is no zero of the drift.
        points = [point for point in profile.points if point.rate < np.inf or not drift]
        marks, grid = np.array([point.share for point in points]), _grid(profile)
        ax = plot_curve(
            (grid, formula(grid)),
            (marks, formula(marks)),
            [point.stability for point in points],
            (labels[0], labels[1]),
            zero_line=drift,
            ax=ax,
        )
        ax.set_title(rf"$q = {self.q:g}$, $\beta = {self.beta:.5g}$")
        return ax


def landscape(
    q: float | Dynamics | None = None, beta: float | str = "c", *, dynamics: Dynamics | None = None
) -> Landscape:
    """The fixed points at β (a number, or "u", "c", "s"), with plots of the curves through them.

    They are those of the Potts model with q colours, or of a model that is given in place of q.

    >>> [point.name for point in landscape(3, "u").fixed_points]
    ['disordered', 'spinodal']
    """
    colours: Any = q
    if hasattr(colours, "limit_log_odds"):
        dynamics, colours = colours, None
    at = Setting.of(dynamics or "cm", q=colours, n=1, beta=beta)
    if dynamics is None:
        return Landscape(at.q, at.beta, surrogate.fixed_points(at.q, at.beta), POTTS_CURVES)
    curves = {name: (at.dynamics, curve) for name, curve in OWN_CURVES.items()}
    return Landscape(at.q, at.beta, at.profile.points, curves)


def _grid(profile: Profile) -> NDArray:
    """A little past the outer fixed points: further out, the fall would flatten the rest."""
    first, last = profile.points[0].share, profile.points[-1].share
    low, high = profile.bounds
    margin = 0.2 * (last - first) or 0.6 * (high - low)
    return np.linspace(max(first - margin, low), min(last + margin, high), 400)
