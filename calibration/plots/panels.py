"""What a small panel shows, as plain arrays. Holding one does not load matplotlib."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np


class Panel(NamedTuple):
    x_label: str
    y_label: str
    lines: Sequence[tuple[np.ndarray, np.ndarray]] = ()
    points: tuple[np.ndarray, np.ndarray, np.ndarray] | None = None  # x, y and its standard error
    predicted: np.ndarray | None = None  # at the x of the points
    level: float | None = None  # of a horizontal line
    scales: tuple[str, str] = ("linear", "linear")
