"""The law of the moment at which a phase is lost."""

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import NDArray

from calibration.plots.axes import labelled_axes

SHOWN_FROM = 1e-3  # the times before this share is lost, and after as much is left, are cut off


def plot_loss(
    times: NDArray,
    betas: NDArray,
    predicted: NDArray | None,
    measured: NDArray | None,
    label: str,
    unit: str,
    ax: Axes | None = None,
) -> Axes:
    one_way = abs(np.sign(np.diff(betas)).sum()) == np.count_nonzero(np.diff(betas)) > 0
    x, name = (betas, r"$\beta$") if one_way else (times, f"time ({unit})")
    ax = labelled_axes(ax, name, "chance that the phase has been lost")
    curves = {"true chain": measured, "surrogate": predicted}
    colour = None
    for (source, lost), style in zip(curves.items(), ("-", "--"), strict=True):
        if lost is not None:
            first, last = np.searchsorted(lost, lost[-1] * np.array([SHOWN_FROM, 1 - SHOWN_FROM]))
            shown = slice(max(first - 2, 0), last + 2) if last else slice(None)
            (line,) = ax.plot(
                x[shown], lost[shown], style, color=colour, label=f"{source}, {label}"
            )
            colour = line.get_color()
    ax.legend()
    return ax
