"""The critical offsets: against q, against 1/√n, and on the curve of the split."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike, NDArray

from calibration.plots.axes import THEORY, labelled_axes

# The offsets of CM and SW differ by under 1%, so CM's thin line lies on SW's broad, pale one.
CURVES: dict[str, dict[str, Any]] = {
    "c_cm": {"label": r"$c^*$, CM", "color": "black", "linewidth": 1.1, "zorder": 3},
    "c_sw": {"label": r"$c^*$, SW from a graph", "color": "#9ecae1", "linewidth": 5},
    "c_sw_spins": {"label": r"$c^*$, SW from spins", "color": "C0", "linestyle": "--"},
    "c_glauber": {"label": r"$\hat{c}^*$, Glauber", "color": "C3", "linestyle": "-."},
}


def plot_offsets(
    grid: NDArray,
    curves: Mapping[str, NDArray],
    marks: Mapping[str, tuple[NDArray, NDArray]],
    conventions: Mapping[str, str],
    ax: Axes | None = None,
) -> Axes:
    """`curves` are on a fine `grid` of q, and `marks` are the points (q, offset) of a table."""
    ax = labelled_axes(ax, "$q$", "critical offset")
    for name, style in CURVES.items():
        (line,) = ax.plot(grid, curves[name], **style)
        line.set_label(f"{style['label']} ({conventions[name]})")
        size = 3 + style.get("linewidth", 1)
        ax.plot(*marks[name], "o", color=style["color"], ms=size, zorder=style.get("zorder"))
    ax.axhline(0, color="grey", linewidth=0.5, zorder=0)
    if grid[-1] > 20 * grid[0]:
        ax.set_xscale("log")
    ax.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2, fontsize="small", frameon=False)
    return ax


def plot_offsets_by_size(
    sizes: Sequence[float],
    offsets: ArrayLike,
    intervals: ArrayLike,
    limit: float,
    correction: float | None,
    ax: Axes | None = None,
) -> Axes:
    """Measured offsets with rows (low, high) as 95% intervals, and the line c* + c₁/√n."""
    ax = labelled_axes(ax, r"$1/\sqrt{n}$", "critical offset")
    x, y = np.asarray(sizes, float) ** -0.5, np.asarray(offsets)
    errors = np.abs(np.transpose(intervals) - y)
    ax.errorbar(x, y, errors, fmt="o", markersize=4, capsize=3, label="true chain (95%)")
    ends = np.array([0, 1.05 * x.max()])
    label = r"$c^*$" if correction is None else r"$c^* + c_1/\sqrt{n}$"
    ax.plot(ends, limit + (correction or 0) * ends, **THEORY, label=label)
    ax.set_xlim(*ends)
    ax.legend()
    return ax


def plot_split(
    measured: tuple[float, float, tuple[float, float]],
    label: str,
    curve: tuple[NDArray, NDArray],
    expected: float,
    ax: Axes | None,
) -> Axes:
    """`measured` is (offset, fraction, interval). Further calls on the same axes add a point."""
    ax = labelled_axes(ax, "offset $c$", "fraction of runs that end ordered")
    first = not ax.containers
    ax.plot(*curve, color="black", linewidth=1.0, label="surrogate" if first else None)
    ax.axhline(expected, **THEORY, label=r"$1 - \xi_n$" if first else None)
    offset, fraction, interval = measured
    errors = np.abs(np.array(interval) - fraction)[:, None]
    ax.errorbar(offset, fraction, errors, fmt="o", markersize=4, capsize=3, label=f"{label} (95%)")
    ax.legend()
    return ax
