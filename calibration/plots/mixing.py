"""Distances from equilibrium over time, and passage times against n."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from calibration.plots.axes import THEORY, labelled_axes


def plot_exact_distance(
    times: np.ndarray, distance: np.ndarray, gap: float, setting: Mapping, ax: Axes | None = None
) -> Axes:
    ax = labelled_axes(ax, f"time ({setting['time_unit']})", "total-variation distance")
    first = not ax.lines
    ax.semilogy(times, distance, label=_label(setting))
    late = times[len(times) // 4 :]
    decay = -gap if setting["time_unit"] == "sweeps" else np.log(max(1 - gap, 1e-9))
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
    means: np.ndarray,
    errors: np.ndarray,
    predicted: np.ndarray,
    growth: Any,
    setting: Mapping,
    ax: Axes | None = None,
) -> Axes:
    """On the axes in which the predicted growth is a straight line."""
    ax = labelled_axes(ax, "$n$", f"mean passage time ({setting['time_unit']})")
    first, law = not ax.lines, growth.law if growth else "power"
    order = np.argsort(np.ravel(n))
    n, means, errors, predicted = (np.ravel(x)[order] for x in (n, means, errors, predicted))
    label = f"{setting['dynamics']}, $q$ = {setting['q']:g} (95%)"
    ax.errorbar(n, means, 1.96 * errors, fmt="o", capsize=3, label=label)
    name = "predicted time"
    if growth and np.isnan(predicted).any():
        x = n - n[-1] if law == "exponential" else np.log(n / n[-1])
        rise, linear = growth.predicted_slope * x, law in ("bounded", "logarithmic")
        name, predicted = (
            "predicted slope",
            means[-1] + rise if linear else means[-1] * np.exp(rise),
        )
    ax.plot(n, predicted, **THEORY, marker="_", label=name if first else None)
    ax.set_xscale("linear" if law == "exponential" else "log")
    if law in ("power", "exponential"):
        ax.set_yscale("log")
    else:
        ax.set_ylim(0, max(ax.get_ylim()[1], 1.2 * means.max()))
    ax.legend()
    return ax


def _label(setting: Mapping) -> str:
    return f"{setting['dynamics']}, $q$ = {setting['q']:g}, $n$ = {setting['n']:g}"
