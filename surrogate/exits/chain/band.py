"""A move's kernel without the entries that cannot matter, for a variance that keeps changing."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from surrogate.exits.chain.kernel import Grid, densities, square_gaps

FARTHEST = 37.5  # deviations; beyond them a density underflows


def reach_for(log_error: float) -> float:
    """The deviations beyond which a move has a chance below exp(`log_error`)."""
    return min(math.sqrt(-2 * log_error), FARTHEST)


def banded(
    grid: Grid, largest_variance: NDArray, reach: float, reflects: tuple[bool, bool]
) -> tuple[Callable[[NDArray], Any], int]:
    """variance → the densities within `reach` deviations of each row's mean, and their number."""
    centres = grid.window(reflects).folded(grid.means)
    radius = reach * largest_variance**0.5
    first, last = (grid.nodes.searchsorted(centres + side * radius) for side in (-1, 1))
    width = max((last - first).max(), 1)
    columns = np.minimum(first, len(grid.nodes) - width)[:, None] + np.arange(width)
    gaps = square_gaps(np, grid, grid.nodes[columns], reflects)
    layout = np.zeros(columns.size), columns.ravel(), width * np.arange(len(columns) + 1)
    matrix = sparse.csr_array(layout, shape=(len(columns), len(grid.nodes)))

    def kernel(variance: NDArray) -> sparse.csr_array:
        matrix.data = densities(np, gaps, variance).ravel()
        return matrix

    return kernel, columns.size
