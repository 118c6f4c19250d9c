"""The search for a calibrated start."""

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import NDArray

from calibration.plots.axes import THEORY, labelled_axes


def plot_search(
    trials: NDArray,
    curve: NDArray,
    target: float,
    root: tuple[float, float],
    ax: Axes | None = None,
) -> Axes:
    ax = labelled_axes(ax, "offset", "probability of ending ordered")
    offsets, ordered, total = trials.T
    smoothed = (ordered + 2) / (total + 4)
    errors = 1.96 * np.sqrt(smoothed * (1 - smoothed) / total)
    shares = ordered / total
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
