"""All the cases of the theorems in one figure."""

import math
from collections.abc import Sequence

import matplotlib.pyplot as plt
from matplotlib.axes import Axes

from calibration.plots.axes import THEORY
from calibration.plots.panels import Panel

COLOURS = {True: "darkgreen", False: "firebrick", None: "dimgrey"}
PANEL_INCHES = (2.8, 2.0)
KEY = (
    "Curves: the smaller n, then the larger. Dotted: the most that sampling noise gives. "
    "Dashed: predicted. Bars: 95%."
)


def plot_theorems(
    titles: Sequence[str],
    verdicts: Sequence[bool | None],
    panels: Sequence[Panel | None],
    ax: Axes | None = None,
) -> Axes:
    """A grid of panels takes the place of `ax`. A figure that holds nothing else grows to fit."""
    columns = math.ceil(math.sqrt(len(panels)))
    rows = math.ceil(len(panels) / columns)
    ax = ax or plt.subplots(layout="constrained")[1]
    figure, place = ax.get_figure(), ax.get_subplotspec()
    assert figure is not None
    if place is None:
        raise ValueError("ax must be a subplot, since a grid of panels takes its place")
    if len(figure.axes) == 1:
        width = max(columns, 3) * PANEL_INCHES[0]  # room for the key
        figure.figure.set_size_inches(width, rows * PANEL_INCHES[1] + 0.5)
        figure.supxlabel(KEY, fontsize="small")
    ax.remove()
    grid = place.subgridspec(rows, columns)
    axes = [figure.add_subplot(grid[index]) for index in range(len(panels))]
    for each, title, verdict, panel in zip(axes, titles, verdicts, panels, strict=True):
        each.set_title(title, color=COLOURS[verdict], fontsize="small")
        if panel is None:
            each.set_axis_off()
        else:
            _draw(each, panel)
    return axes[0]


def _draw(ax: Axes, panel: Panel) -> None:
    for line in panel.lines:
        ax.plot(*line)
    if panel.level is not None:
        ax.axhline(panel.level, color="grey", linestyle=":")
        ax.set_ylim(-0.02, 1.02)
    if panel.points is not None:
        x, y, errors = panel.points
        ax.errorbar(x, y, 1.96 * errors, fmt="o", markersize=4, capsize=3)
        if panel.predicted is not None:
            ax.plot(x, panel.predicted, **THEORY)
    ax.set(xscale=panel.scales[0], yscale=panel.scales[1])
    ax.set_xlabel(panel.x_label, fontsize="small")
    ax.set_ylabel(panel.y_label, fontsize="small")
    ax.tick_params(which="both", labelsize="x-small")
