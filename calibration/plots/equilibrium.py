"""Equilibrium laws and samples."""

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import NDArray

from calibration.plots.axes import THEORY, labelled_axes


def plot_law(
    n: int, values: NDArray, probability: NDArray, saddle: float | None, ax: Axes | None = None
) -> Axes:
    ax = labelled_axes(ax, "order parameter / $n$", "probability density")
    gaps = np.flatnonzero(np.diff(values) > 1) + 1
    share, density = np.insert(values / n, gaps, np.nan), np.insert(probability * n, gaps, np.nan)
    ax.semilogy(share, density, marker="." * (n <= 100), label=f"$n$ = {n:,}")
    if saddle is not None:
        labelled = "saddle" in ax.get_legend_handles_labels()[1]
        ax.axvline(saddle, label=None if labelled else "saddle", **THEORY)
    top = 3 * max(np.nanmax(line.get_ydata()) for line in ax.lines)
    ax.set_ylim(top * 1e-9, top)
    ax.legend()
    return ax


def plot_draws(n: int, values: NDArray, energies: NDArray | None, ax: Axes | None = None) -> Axes:
    """Each state's energy against its order parameter, or else the order parameter's law."""
    label = f"$n$ = {n:.6g}"
    if energies is None:
        ax = labelled_axes(ax, "order parameter / $n$", "share of the states at or below")
        ax.ecdf(values / n, label=label)
    else:
        ax = labelled_axes(ax, "order parameter / $n$", "energy / $n$")
        ax.plot(values / n, energies / n, ".", alpha=0.4, label=label)
    ax.legend()
    return ax
