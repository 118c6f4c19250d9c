"""Equilibrium laws, calibrated splits, fitted parameters and predicted distances."""

from collections.abc import Mapping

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


def plot_split(
    trials: NDArray,
    curve: NDArray,
    target: float,
    root: tuple[float, float],
    ax: Axes | None = None,
) -> Axes:
    ax = labelled_axes(ax, "offset", "probability of ending ordered")
    offsets, ordered, decided = trials[trials[:, 2] > 0].T
    smoothed = (ordered + 2) / (decided + 4)
    errors = 1.96 * np.sqrt(smoothed * (1 - smoothed) / decided)
    shares = ordered / decided
    points = ax.errorbar(
        offsets, shares, np.minimum(errors, [shares, 1 - shares]), fmt=".", label="true chain, 95%"
    )
    ax.plot(curve[:, 0], curve[:, 1], color=points[0].get_color(), label="fit")
    ax.plot(curve[:, 0], curve[:, 2], label=r"surrogate, $n \to \infty$", **THEORY)
    ax.axhline(target, color="grey", linewidth=0.8, label=r"$1 - \xi_n$")
    offset, half_width = root
    ax.axvspan(offset - half_width, offset + half_width, alpha=0.3, label="calibrated offset, 95%")
    ax.legend()
    return ax


def plot_estimates(
    estimates: Mapping[str, float],
    errors: Mapping[str, float],
    predicted: Mapping[str, float],
    ax: Axes | None = None,
) -> Axes:
    ax = labelled_axes(ax, "(estimate − surrogate's value) / standard error, with 95% interval", "")
    labels = [f"{name}\n{estimates[name]:.5g} ± {errors[name]:.2g}" for name in estimates]
    scores = [(estimates[name] - predicted[name]) / errors[name] for name in estimates]
    ax.errorbar(scores, labels, xerr=1.96, fmt="o")
    ax.axvline(0, **THEORY)
    ax.set(ylabel="parameter", ylim=(len(labels) - 0.5, -0.5))
    return ax


def plot_distance(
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
