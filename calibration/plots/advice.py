"""The predicted distance from equilibrium."""

from matplotlib.axes import Axes
from numpy.typing import NDArray

from calibration.plots.axes import THEORY, labelled_axes


def plot_forecast(
    curve: NDArray,
    plateau: float,
    epsilon: float,
    burn_in: float | None,
    unit: str,
    ax: Axes | None = None,
) -> Axes:
    ax = labelled_axes(ax, f"time ({unit})", "distance from equilibrium")
    (line,) = ax.plot(*curve.T, label="estimate")
    ax.axhline(plateau, label="plateau", **THEORY)
    ax.axhline(epsilon, color="grey", linewidth=0.8, label=r"$\varepsilon$")
    if burn_in is not None:
        ax.axvline(burn_in, color=line.get_color(), linestyle=":", label="burn-in")
    ax.set_ylim(-0.02, 1.02)
    ax.legend()
    return ax
