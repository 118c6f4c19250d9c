"""The landscape at one q and β, ready to draw."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

import surrogate
from calibration.results import Result
from calibration.setting import Setting
from surrogate.checks import choice
from surrogate.landscape.stability import FixedPoint

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Each curve: the order parameter that it is a function of, its formula and its label.
CURVES = {
    "free-energy": ("m", surrogate.free_energy, r"free energy $\Psi_1(m)$"),
    "cluster-free-energy": ("theta", surrogate.cluster_free_energy, "random-cluster free energy"),
    "cm": ("theta", surrogate.cm_drift, r"CM drift $f(\theta)$"),
    "sw": ("m", lambda m, q, beta: surrogate.sw_map(m, q, beta) - m, "SW drift $F(m) - m$"),
    "glauber": ("m", surrogate.glauber_drift, r"Glauber drift $D_\beta(m)$"),
}
SHARES = {"m": "largest colour's share $m$", "theta": r"giant's share $\theta$"}


@dataclass(frozen=True)
class Landscape(Result):
    q: float
    beta: float
    fixed_points: tuple[FixedPoint, ...]

    def plot(self, ax: Axes | None = None, curve: str = "free-energy") -> Axes:
        """Draw "free-energy", "cluster-free-energy", or the drift of "cm", "sw" or "glauber"."""
        from calibration.plots.landscape import plot_curve

        curve = choice("curve", curve, CURVES)
        share, formula, label = CURVES[curve]
        points = [
            p for p in self.fixed_points if p.map_slope is not None or curve not in ("cm", "sw")
        ]
        marks = np.array([getattr(point, share) for point in points])
        # Far past the last fixed point, the curve's fall would flatten all that matters.
        low = getattr(self.fixed_points[0], share)
        reach = 1.2 * (marks[-1] - low) or 0.6 * (1 - low)
        grid = np.linspace(low, min(low + reach, 1.0), 400)
        ax = plot_curve(
            (grid, formula(grid, self.q, self.beta)),
            (marks, formula(marks, self.q, self.beta)),
            [point.stability for point in points],
            (SHARES[share], label),
            zero_line="energy" not in curve,
            ax=ax,
        )
        ax.set_title(rf"$q = {self.q:g}$, $\beta = {self.beta:.5g}$")
        return ax


def landscape(q: float, beta: float | str = "c") -> Landscape:
    """The fixed points at β (a number, or "u", "c", "s"), with plots of the curves through them.

    >>> [point.name for point in landscape(3, "u").fixed_points]
    ['disordered', 'spinodal']
    """
    at = Setting.of("cm", q=q, n=1, beta=beta)
    return Landscape(at.q, at.beta, surrogate.fixed_points(at.q, at.beta))
