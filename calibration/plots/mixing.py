"""Distances from equilibrium over time, and passage times against n."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from calibration.plots.axes import THEORY, labelled_axes

LARGEST_LOG = 100  # of a time that is drawn as itself


def plot_exact_distance(
    times: np.ndarray, distance: np.ndarray, decay: float, setting: Mapping, ax: Axes | None = None
) -> Axes:
    ax = labelled_axes(ax, f"time ({setting['time_unit']})", "total-variation distance")
    first = not ax.lines
    ax.semilogy(times, distance, label=_label(setting))
    late = times[len(times) // 4 :]
    slope = distance[-1] * np.exp(decay * (late - late[-1]))
    ax.plot(late, slope, **THEORY, label="decay at the spectral gap" if first else None)
    ax.axhline(setting["epsilon"], color="grey", linewidth=0.5)
    ax.legend()
    return ax


def plot_distance(
    times: np.ndarray,
    distance: np.ndarray,
    floor: float,
    plateau: float | None,
    setting: Mapping,
    ax: Axes | None = None,
) -> Axes:
    ax = labelled_axes(ax, f"time ({setting['time_unit']})", "distance of the order parameter")
    first = not ax.lines
    start = setting["start"]
    label = f"{_label(setting)}, start {f'{start:.6g}' if isinstance(start, float) else start}"
    ax.axhline(floor, color="grey", linestyle=":", label="sampling floor (95%)" if first else None)
    if plateau is not None:
        ax.axhline(plateau, **THEORY, label="predicted plateau" if first else None)
    (line,) = ax.plot(times, distance, label=label[:70])
    band = np.maximum(distance - floor, 0), np.minimum(distance + floor, 1)
    ax.fill_between(times, *band, color=line.get_color(), alpha=0.15, linewidth=0)
    ax.set_ylim(-0.02, 1.02)
    ax.legend(fontsize="small", loc="upper center", bbox_to_anchor=(0.5, -0.2), frameon=False)
    return ax


def plot_passage_times(
    n: np.ndarray,
    log_times: np.ndarray,
    log_errors: np.ndarray,
    log_predicted: np.ndarray,
    growth: Any,
    setting: Mapping,
    ax: Axes | None = None,
) -> Axes:
    """On the axes in which the predicted growth is a straight line."""
    order = np.argsort(np.ravel(n))
    n, times, errors, predicted = (
        np.ravel(x)[order] for x in (n, log_times, log_errors, log_predicted)
    )
    law = growth.law if growth else "power"
    if np.any(np.fmax(times, predicted) > LARGEST_LOG):
        law = "exponential"
    name = "predicted time"
    if growth and np.isnan(predicted).any() and np.isfinite(times[-1]):
        rise = growth.predicted_slope * (n - n[-1] if law == "exponential" else np.log(n / n[-1]))
        if law in ("bounded", "logarithmic"):
            rise = np.log(np.maximum(1 + rise / np.exp(times[-1]), 1e-9))
        name, predicted = "predicted slope", times[-1] + rise

    quantity = f"mean passage time ({setting['time_unit']})"
    if law == "exponential":
        ax = labelled_axes(ax, "$n$", f"ln of the {quantity}")
    else:
        ax = labelled_axes(ax, "$n$", quantity)
        times, errors, predicted = np.exp(times), np.exp(times) * errors, np.exp(predicted)
        ax.set(xscale="log", yscale="log" if law == "power" else "linear")
    first = not ax.lines
    label = f"{setting['dynamics']}, $q$ = {setting['q']:g} (95%)"
    ax.errorbar(n, times, 1.96 * errors, fmt="o", capsize=3, label=label)
    ax.plot(n, predicted, **THEORY, marker="_", label=name if first else None)
    if law in ("bounded", "logarithmic"):
        ax.set_ylim(0, max(ax.get_ylim()[1], 1.2 * np.nanmax(times)))
    ax.legend()
    return ax


def _label(setting: Mapping) -> str:
    return f"{setting['dynamics']}, $q$ = {setting['q']:g}, $n$ = {setting['n']:g}"
