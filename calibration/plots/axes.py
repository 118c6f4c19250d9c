"""The axes that every plot starts from."""

from typing import Any

import matplotlib.pyplot as plt
from matplotlib.axes import Axes

THEORY: dict[str, Any] = {"color": "black", "linestyle": "--", "linewidth": 1.0}


def labelled_axes(ax: Axes | None, x: str, y: str) -> Axes:
    """`ax`, or new axes, with both labels set."""
    if ax is None:
        _, ax = plt.subplots(figsize=(6.4, 4.0), layout="constrained")
    ax.set(xlabel=x, ylabel=y)
    return ax
