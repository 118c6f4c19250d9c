"""The landscape of three colours: free energy, Glauber's flow and its fixed points."""

from itertools import permutations

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import BoundaryNorm

import surrogate
from calibration.plots.axes import labelled_axes

CORNERS = np.array([[0.5, np.sqrt(3) / 2], [0.0, 0.0], [1.0, 0.0]])
MARKERS = {"stable": ("o", "black"), "semistable": ("s", "grey"), "unstable": ("X", "tab:orange")}


def plot_simplex(beta: float, paths: np.ndarray | None = None, ax: Axes | None = None) -> Axes:
    """The q = 3 simplex at this β. `paths` are colour counts or shares, shaped (runs, times, 3).

    >>> plot_simplex(4.0).get_title()
    '$q$ = 3, $\\\\beta$ = 4'
    """
    points = surrogate.simplex_fixed_points(3, beta)
    ax = labelled_axes(ax, "$(1 + s_3 - s_2)/2$", r"$s_1\sqrt{3}/2$")
    x, y = np.meshgrid(np.linspace(0, 1, 241), np.linspace(0, CORNERS[0, 1], 211))
    first = y / CORNERS[0, 1]
    shares = np.stack([first, 1 - x - first / 2, x - first / 2], axis=-1)
    inside = (shares >= 0).all(axis=-1)
    energy, drift = np.full(x.shape, np.nan), np.full((*x.shape, 2), np.nan)
    energy[inside] = surrogate.simplex_free_energy(shares[inside], beta)
    drift[inside] = surrogate.simplex_drift(shares[inside], beta) @ CORNERS

    # Levels at quantiles show barriers that are a hundredth of the range.
    levels = np.unique(np.quantile(energy[inside], np.linspace(0, 1, 13)))
    norm = BoundaryNorm(levels, 256)
    shading = ax.contourf(x, y, energy, levels, norm=norm, cmap="Blues", alpha=0.7)
    ax.figure.colorbar(shading, ax=ax, label=r"$\Psi$", format="%.4f", shrink=0.8)
    ax.streamplot(x, y, drift[..., 0], drift[..., 1], color="grey", linewidth=0.5, arrowsize=0.6)
    for path in [] if paths is None else np.asarray(paths):
        ax.plot(*(path / path.sum(axis=1, keepdims=True) @ CORNERS).T, linewidth=0.8)
    for stability, (marker, colour) in MARKERS.items():
        kind = [s for p in points if p.stability == stability for s in set(permutations(p.shares))]
        if kind:
            across, up = (kind @ CORNERS).T
            ax.scatter(across, up, marker=marker, c=colour, zorder=5, label=stability)
    ax.fill(*CORNERS.T, fill=False, linewidth=0.8)
    ax.set(aspect="equal", title=rf"$q$ = 3, $\beta$ = {float(beta):.4g}")
    ax.legend(loc="upper left", fontsize="small")
    return ax
