"""A curve of the landscape, with its fixed points marked."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from calibration.plots.axes import labelled_axes

FILLS = {"stable": "black", "unstable": "tab:orange", "semistable": "white"}


def plot_curve(
    curve: tuple[np.ndarray, np.ndarray],
    marks: tuple[np.ndarray, np.ndarray],
    stabilities: Sequence[str],
    labels: tuple[str, str],
    zero_line: bool,
    ax: Axes | None = None,
) -> Axes:
    ax = labelled_axes(ax, *labels)
    ax.plot(*curve)
    if zero_line:
        ax.axhline(0, color="grey", linewidth=0.5)
    for stability, fill in FILLS.items():
        chosen = np.array(stabilities) == stability
        if chosen.any():
            x, y = (values[chosen] for values in marks)
            ax.plot(x, y, "o", color="black", markerfacecolor=fill, label=stability)
    ax.legend(fontsize="small")
    return ax
