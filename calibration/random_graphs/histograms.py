"""Component sizes, as rows (size, count) with sizes ascending and counts positive."""

import numpy as np
from numpy.typing import NDArray

from calibration.random_graphs.compilation import jit, lean_jit

Histogram = NDArray[np.int64]


@jit
def doubled(histogram: Histogram) -> Histogram:
    """A copy with as many unset rows again."""
    larger = np.empty((2 * len(histogram), 2), np.int64)
    for row in range(len(histogram)):
        larger[row, 0], larger[row, 1] = histogram[row, 0], histogram[row, 1]
    return larger


@lean_jit
def insert(histogram: Histogram, rows: int, size: int) -> int:
    """Add one component to the first `rows` rows, in place, and return their new number.

    There must be a spare row.
    """
    low, high = 0, rows
    if size <= rows and histogram[size - 1, 0] == size:
        low = high = size - 1
    while low < high:
        middle = (low + high) >> 1
        if histogram[middle, 0] < size:
            low = middle + 1
        else:
            high = middle
    if low < rows and histogram[low, 0] == size:
        histogram[low, 1] += 1
        return rows
    for row in range(rows, low, -1):
        histogram[row, 0], histogram[row, 1] = histogram[row - 1, 0], histogram[row - 1, 1]
    histogram[low, 0], histogram[low, 1] = size, 1
    return rows + 1


@jit
def merged(first: Histogram, second: Histogram) -> Histogram:
    """The components of both. Rows whose count is zero are dropped."""
    both = np.empty((len(first) + len(second), 2), np.int64)
    i = j = rows = 0
    while i < len(first) or j < len(second):
        from_first = j == len(second) or (i < len(first) and first[i, 0] <= second[j, 0])
        size, count = first[i, 0] if from_first else second[j, 0], 0
        if from_first:
            count += first[i, 1]
            i += 1
        if j < len(second) and second[j, 0] == size:
            count += second[j, 1]
            j += 1
        both[rows, 0], both[rows, 1] = size, count
        rows += count > 0
    return both[:rows]


@lean_jit
def largest(histogram: Histogram) -> int:
    return histogram[-1, 0] if len(histogram) else 0


@lean_jit
def summary(histogram: Histogram) -> tuple[float, float, float, float, float]:
    """The two largest sizes, R₂⁻, R₃⁻ and the number of isolated vertices.

    R₂⁻ and R₃⁻ sum the squares and cubes of all sizes but one largest.
    """
    second = r2 = r3 = 0.0
    for row in range(len(histogram)):
        size, count = float(histogram[row, 0]), histogram[row, 1] - (row == len(histogram) - 1)
        if count > 0:
            second = size
        r2 += count * size * size
        r3 += count * size * size * size
    isolated = histogram[0, 1] if histogram[0, 0] == 1 else 0
    return float(histogram[-1, 0]), second, r2, r3, float(isolated)
