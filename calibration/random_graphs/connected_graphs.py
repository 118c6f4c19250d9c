"""The edges of G(k, p) conditioned to be connected.

In a breadth-first search each vertex but the root is found at an independent geometric step. The
graph is connected if the queue never empties, which is a condition on the numbers found at each
step alone. The edges from a vertex to those in the queue play no part in it, and stay independent.
"""

import math

import numpy as np
from numpy.typing import NDArray

from calibration.random_graphs.compilation import jit, lean_jit
from calibration.random_graphs.histograms import Histogram, doubled
from calibration.random_graphs.streams import Stream, exponential
from calibration.random_graphs.variates import binomial

Edges = NDArray[np.int64]


@jit
def connected_edges(histogram: Histogram, p: float, room: int, stream: Stream) -> Edges:
    """Each component takes the next vertices, in search order. `room` ≥ 1 guesses the edges."""
    edges, rate = np.empty((room, 2), np.int64), -math.log1p(-p)
    found = np.empty(histogram[:, 0].max(), np.int64)
    root = filled = 0
    gap = exponential(stream) / rate if p > 0 else math.inf  # closed pairs before an open one
    for row in range(len(histogram)):
        size = histogram[row, 0]
        for _ in range(histogram[row, 1]):
            while not search(found, size, rate, stream):
                pass
            seen = root + 1
            for vertex in range(root, root + size - 1):
                other, end = vertex, seen + found[vertex - root]
                while other + 1 < end:
                    if other + 1 < seen:  # skip along the queue to the next open edge
                        if gap >= seen - other - 1:
                            gap, other = gap - (seen - other - 1), seen - 1
                            continue
                        other, gap = other + int(gap), exponential(stream) / rate
                    other += 1
                    if filled == len(edges):
                        edges = doubled(edges)
                    edges[filled, 0], edges[filled, 1] = vertex, other
                    filled += 1
                seen = end
            root += size
    return edges[:filled]


@lean_jit
def search(found: NDArray[np.int64], size: int, rate: float, stream: Stream) -> bool:
    """Draw how many each step finds, given that all are found by step size − 1; stop if stuck.

    A failure mostly comes early, so a component costs at most about size^(3/2) draws.
    """
    unseen, p = size - 1, -math.expm1(-rate)
    for step in range(size - 1):
        left = size - 1 - step
        hazard = p / -math.expm1(-rate * left) if rate > 0 else 1 / left
        found[step] = binomial(unseen, hazard, stream)
        unseen -= found[step]
        if unseen == left:
            return False
    return True
