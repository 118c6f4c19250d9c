"""Figures of the couplings and of the checks behind the approximation theorem."""

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import NDArray
from scipy.stats import binomtest

from calibration.plots.axes import THEORY, labelled_axes

Z95 = 1.96


def plot_paths(
    ax: Axes | None,
    times: NDArray,
    chain: NDArray,
    surrogate: NDArray,
    window: tuple[float, float],
    time_unit: str,
) -> Axes:
    ax = labelled_axes(ax, f"time ({time_unit})", "(order parameter − saddle)/√n")
    chains = ax.plot(times, chain.T, linewidth=3, alpha=0.55)
    surrogates = ax.plot(times, surrogate.T, **THEORY)
    for end in filter(np.isfinite, window):
        ax.axhline(end, color="grey", linestyle=":")
    ax.legend([chains[0], surrogates[0]], ["true chain (a colour a run)", "coupled surrogate"])
    return ax


def plot_errors(
    ax: Axes | None,
    n: NDArray,
    mean: tuple[NDArray, NDArray],
    curves: dict[str, NDArray],
    least: NDArray,
    bound: tuple[float, NDArray],
    title: str,
) -> Axes:
    ax = labelled_axes(ax, "n", "sup |chain − surrogate|/√n")
    ax.errorbar(n, mean[0], Z95 * mean[1], marker="o", capsize=3, label="mean, 95% interval")
    for label, values in curves.items():
        ax.plot(n, values, marker=".", linewidth=1, label=label)
    if (known := least > 0).any():
        ax.plot(n[known], least[known], "^", label="least mean of any coupling")
    ax.plot(n, bound[1], **THEORY, label=f"{bound[0]:.3g} log n/√n")
    ax.set(xscale="log", yscale="log", title=title)
    ax.legend()
    return ax


def plot_exceedance(
    ax: Axes | None,
    n: NDArray,
    horizons: NDArray,
    shares: NDArray,
    runs: int,
    constant: float,
    time_unit: str,
) -> Axes:
    ax = labelled_axes(ax, f"horizon ({time_unit})", f"P(sup error > {constant:.3g} log n/√n)")
    for size, share in zip(n, shares, strict=True):
        # Wilson's interval, which is not empty at a share of 0.
        bands = [
            binomtest(round(each * runs), runs).proportion_ci(method="wilson") for each in share
        ]
        ax.plot(horizons, share, marker=".", label=_size(size))
        ax.fill_between(horizons, *np.transpose(bands), alpha=0.12)
    ax.legend(title="95% bands")
    return ax


def plot_wasserstein(
    ax: Axes | None, n: NDArray, times: NDArray, distances: NDArray, floors: NDArray, time_unit: str
) -> Axes:
    ax = labelled_axes(ax, f"time ({time_unit})", "Wasserstein distance/√n")
    for size, at, distance in zip(n, times, distances, strict=True):
        ax.plot(at, distance, marker="o", label=_size(size))
    ax.fill_between(times[-1], floors[-1], color="grey", alpha=0.25, label="sampling alone (95%)")
    ax.set_ylim(bottom=0)
    ax.legend()
    return ax


def plot_variance(
    ax: Axes | None, n: NDArray, times: NDArray, means: NDArray, errors: NDArray, expected: NDArray
) -> Axes:
    ax = labelled_axes(ax, "time (steps)", "activation variance $(u/q)\\,R_2^-/n$")
    for size, mean, error in zip(n, means, errors, strict=True):
        ax.errorbar(times, mean, Z95 * error, fmt="o", markersize=4, capsize=3, label=_size(size))
    ax.plot(times, expected, **THEORY, label="$\\sigma_t^2$")
    ax.legend(title="95% intervals")
    return ax


def plot_local_gaps(ax: Axes | None, n: NDArray, deviations: NDArray, gaps: NDArray) -> Axes:
    ax = labelled_axes(
        ax, "standard deviations from the mean", "√n × (sd·P(X = k) − normal density)"
    )
    for index, (size, (activation, giant)) in enumerate(zip(n, gaps, strict=True)):
        scale, colour = np.sqrt(size), f"C{index}"
        ax.plot(deviations, scale * activation, colour, label=f"activation, {_size(size)}")
        ax.plot(deviations, scale * giant, colour, linestyle=":", label=f"giant, {_size(size)}")
    ax.axhline(0, **THEORY)
    ax.legend(fontsize="small")
    return ax


def plot_balance(
    ax: Axes | None, n: NDArray, median: NDArray, q95: NDArray, largest: NDArray
) -> Axes:
    ax = labelled_axes(ax, "n", "spread of the minority shares × √n/log n")
    ax.errorbar(n, median, [0 * median, q95 - median], marker="o", capsize=3, label="median to 95%")
    ax.plot(n, largest, "^", label="largest")
    ax.axhline(largest[0], **THEORY, label="order log n/√n")
    ax.set(xscale="log", ylim=(0, None))
    ax.legend()
    return ax


def _size(n: int) -> str:
    return f"n = {n:.3g}"
