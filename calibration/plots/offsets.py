"""The critical offsets against q."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes

from calibration.plots.axes import labelled_axes


def plot_offsets(q: np.ndarray, offsets: Mapping[str, np.ndarray], ax: Axes | None = None) -> Axes:
    ax = labelled_axes(ax, "$q$", "critical offset")
    order = np.argsort(q)
    for (label, values), style in zip(offsets.items(), ["-", "--", "-.", ":"], strict=False):
        ax.plot(q[order], values[order], style, marker="o" if q.size < 30 else "", label=label)
    ax.axhline(0, color="grey", linewidth=0.5)
    ax.legend()
    return ax
