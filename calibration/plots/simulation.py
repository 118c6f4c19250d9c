"""Runs of a full chain."""

from collections.abc import Mapping

from matplotlib.axes import Axes
from numpy.typing import NDArray

from calibration.plots.axes import THEORY, labelled_axes

MOST_PATHS = 200


def plot_runs(
    times: NDArray,
    shares: NDArray,
    label: str,
    levels: Mapping[str, float],
    unit: str,
    ax: Axes | None,
) -> Axes:
    """`shares` has a row for each run, and `levels` are named heights from the theory.

    Each call on the same axes takes a new colour.
    """
    ax = labelled_axes(ax, f"time ({unit})", "order parameter / n")
    shown = shares[:MOST_PATHS]
    if len(shown) < len(shares):
        label += f", the first {len(shown)} of {len(shares)} runs"
    (first,) = ax.plot(times, shown[0], linewidth=0.8, label=label)
    alpha = max(len(shown) ** -0.3, 0.2)
    for path in shown[1:]:
        ax.plot(times, path, color=first.get_color(), linewidth=0.8, alpha=alpha)
    named = {text.get_text() for text in ax.texts}
    for name, level in levels.items():
        if name not in named:
            ax.axhline(level, **THEORY)
            ax.annotate(name, (1.01, level), xycoords=("axes fraction", "data"), va="center")
    ax.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=3, frameon=False)
    return ax
