"""Fitted parameters against a surrogate's own."""

from collections.abc import Mapping

from matplotlib.axes import Axes

from calibration.plots.axes import THEORY, labelled_axes


def plot_estimates(
    estimates: Mapping[str, float],
    errors: Mapping[str, float],
    predicted: Mapping[str, float],
    ax: Axes | None = None,
) -> Axes:
    ax = labelled_axes(ax, "(estimate − predicted value) / standard error, with 95% interval", "")
    labels = [f"{name}\n{estimates[name]:.7g} ± {errors[name]:.2g}" for name in estimates]
    scores = [(estimates[name] - predicted[name]) / errors[name] for name in estimates]
    ax.errorbar(scores, labels, xerr=1.96, fmt="o")
    ax.axvline(0, **THEORY)
    ax.set(ylabel="parameter", ylim=(len(labels) - 0.5, -0.5))
    return ax
