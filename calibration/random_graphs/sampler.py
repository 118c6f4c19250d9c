"""The component sizes of G(m, p), in far fewer than m operations.

Components are explored one at a time, which leaves a fresh G(m′, p) each time, until that rest is
subcritical enough to be drawn at once, or small enough to be walked through.
"""

import math

import numpy as np

from calibration.random_graphs.compilation import jit, lean_jit
from calibration.random_graphs.cycles import SUBCRITICAL_MARGIN
from calibration.random_graphs.histograms import Histogram, doubled, insert, merged
from calibration.random_graphs.streams import Stream, exponential
from calibration.random_graphs.subcritical import subcritical_sizes
from calibration.random_graphs.variates import binomial

WALK_BELOW = 400


@jit
def component_sizes(m: int, p: float, stream: Stream) -> Histogram:
    """Rows (size, count) of the components of G(m, p).

    >>> from calibration.random_graphs.streams import new_stream
    >>> sizes, counts = component_sizes(10**12, 2e-12, new_stream(np.random.default_rng(1))).T
    >>> print(sizes @ counts, round(sizes[-1] / 10**12, 4))
    1000000000000 0.7968
    """
    explored = np.empty((16, 2), np.int64)
    rows = np.int64(0)  # a literal would compile `insert` twice
    if p == 0:
        explored[0, 0], explored[0, 1] = 1, m
        return merged(explored[:1], explored[:0])
    rate = -math.log1p(-p)
    while m >= WALK_BELOW:
        lam = m * p / (1 - p)
        if worth_drawing_at_once(m, 1 - lam):
            return merged(explored[:rows], subcritical_sizes(m, lam, 1.0, stream))
        size = explore_component(m, rate, stream)
        if rows == len(explored):
            explored = doubled(explored)
        rows = insert(explored, rows, size)
        m -= size
    return merged(explored[:rows], walk(m, rate, stream))


@lean_jit
def worth_drawing_at_once(m: int, gap: float) -> bool:
    """Whether G(m, (1 − gap)/m) may be, and is cheaper so than by exploring on.

    Drawing costs about m^(2/5)/√gap, and exploring down to this gap about gap²·m.
    """
    return gap**3 * m >= SUBCRITICAL_MARGIN and gap**4 * m >= 0.25


@lean_jit
def explore_component(m: int, rate: float, stream: Stream) -> int:
    """The size of one vertex's component, grown a generation at a time."""
    size = generation = 1
    while generation > 0:
        generation = binomial(m - size, -math.expm1(-rate * generation), stream)
        size += generation
    return size


@jit
def walk(m: int, rate: float, stream: Stream) -> Histogram:
    """All components, with one draw for each vertex. Some counts may be zero.

    Vertices arrive at independent exponential times, at a server that spends a unit of time on
    each. Those that arrive meanwhile are its new neighbours, so a busy period is a component.
    """
    histogram = np.empty((m + 1, 2), np.int64)
    for row in range(m + 1):
        histogram[row, 0], histogram[row, 1] = row, 0
    work, size, top = 0.0, 0, 0
    for unseen in range(m, 0, -1):
        work -= exponential(stream) / (rate * unseen)
        idle = work < 0
        histogram[size, 1] += idle
        size = 1 if idle else size + 1
        top = max(top, size)
        work = max(work, 0.0) + 1
    histogram[size, 1] += 1
    return histogram[1 : top + 1]
