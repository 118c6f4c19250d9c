"""Chayes–Machta's step, and the halves of it and of Swendsen–Wang's. None changes its input."""

import numpy as np

from calibration.chains.starts import Counts
from calibration.random_graphs.compilation import jit
from calibration.random_graphs.histograms import Histogram, merged
from calibration.random_graphs.sampler import component_sizes
from calibration.random_graphs.streams import Stream, uniform
from calibration.random_graphs.variates import binomial


@jit
def activate(
    histogram: Histogram, probability: float, stream: Stream
) -> tuple[Histogram, int, bool]:
    """The inactive components, the number of active vertices, and whether the giant is active.

    The giant is one marked component of the largest size.
    """
    inactive = np.empty((len(histogram), 2), np.int64)
    giant = uniform(stream) < probability
    rows = active = 0
    for row in range(len(histogram)):
        size, count, last = histogram[row, 0], histogram[row, 1], row == len(histogram) - 1
        chosen = binomial(count - last, probability, stream) + (last and giant)
        active += size * chosen
        inactive[rows, 0], inactive[rows, 1] = size, count - chosen
        rows += chosen < count
    return inactive[:rows], active, giant


@jit
def chayes_machta_step(
    histogram: Histogram, probability: float, p: float, stream: Stream
) -> tuple[Histogram, int, bool]:
    """The next components, the number of active vertices, and whether the giant was active."""
    inactive, active, giant = activate(histogram, probability, stream)
    return merged(inactive, component_sizes(active, p, stream)), active, giant


@jit
def colour(histogram: Histogram, q: int, stream: Stream) -> tuple[Counts, int]:
    """The colour counts when each component takes a uniform colour, and the giant's colour."""
    counts = np.zeros(q, np.int64)
    giant = int(uniform(stream) * q)
    counts[giant] = histogram[-1, 0]
    for row in range(len(histogram)):
        size, count = histogram[row, 0], histogram[row, 1] - (row == len(histogram) - 1)
        k = q - 1
        while count > 16 * k > 0:  # a colour at a time while that beats a component at a time
            chosen = binomial(count, 1 / (k + 1), stream)
            counts[k] += size * chosen
            count -= chosen
            k -= 1
        if k == 0:
            counts[0] += size * count
        else:
            for _ in range(count):
                counts[int(uniform(stream) * (k + 1))] += size
    return counts, giant


@jit
def percolate(counts: Counts, p: float, stream: Stream) -> Histogram:
    """The components when each edge within a colour class is open with probability p."""
    histogram = np.empty((0, 2), np.int64)
    for count in counts:
        if count > 0:
            histogram = merged(histogram, component_sizes(count, p, stream))
    return histogram
