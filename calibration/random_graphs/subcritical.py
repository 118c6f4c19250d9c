"""All component sizes of a subcritical G(m, p) at once.

The numbers of components of each kind are independent Poisson variables, conditioned to cover m
vertices. Draw all but the isolated vertices, which take what is left, and accept with their
likelihood. Throughout, λ = mp/(1 − p).
"""

import math

import numpy as np

from calibration.random_graphs.compilation import jit, lean_jit
from calibration.random_graphs.cycles import cyclic_component, cyclic_intensities
from calibration.random_graphs.histograms import Histogram, doubled, insert
from calibration.random_graphs.streams import Stream, exponential, uniform
from calibration.random_graphs.variates import log_poisson, poisson, stirling_remainder

SPARSE_BELOW = 0.7  # the mean count under which it is quicker to draw trees one by one


@lean_jit
def mean_trees(size: int, isolated: float, decay: float) -> float:
    """The Poisson mean m e^(−λ) (λe^(−λ))^(k−1) k^(k−2)/k! of the trees on k vertices."""
    return isolated * math.exp(1 - decay * (size - 1) - stirling_remainder(size)) / size / size


@jit
def subcritical_sizes(m: int, lam: float, q: float, stream: Stream) -> Histogram:
    """Needs λ > 0 and (1 − λ)³m/q ≥ SUBCRITICAL_MARGIN. Some counts may be zero.

    Each component has the weight q, as in the random-cluster measure. That multiplies every Poisson
    mean of G(m/q, p) by q, so λ is then (m/q)·p/(1 − p), and only the cycles' means change form.
    """
    isolated, decay = m * math.exp(-lam), lam - 1 - math.log(lam)
    peak = log_poisson(int(isolated), isolated)
    unicyclic, cyclic = cyclic_intensities(m / q, lam)
    # A mean is under 2m e^(−decay·(k − 1)), and under 2m/k^(5/2).
    most = 2 * m / SPARSE_BELOW
    means = np.empty(int(min(math.log(most) / decay, most**0.4)) + 3)
    for dense in range(1, len(means)):
        means[dense] = mean_trees(dense + 1, isolated, decay)
        if means[dense] <= SPARSE_BELOW:
            break
    histogram = np.empty((dense + 8, 2), np.int64)
    while True:
        histogram[0, 0] = 1
        left, rows = m, dense
        for row in range(1, dense):
            count = poisson(means[row], stream)
            histogram[row, 0], histogram[row, 1] = row + 1, count
            left -= (row + 1) * count

        # The means fall with the size, so each bounds those after it: thin a Poisson process.
        mean = means[dense]
        position = rows + 1 + exponential(stream) / mean
        while position < m + 1 and left >= 0:
            size = int(position)
            bound, mean = mean, mean_trees(size, isolated, decay)
            if uniform(stream) * bound < mean:
                if rows == len(histogram):
                    histogram = doubled(histogram)
                rows = insert(histogram, rows, size)
                left -= size
            position += exponential(stream) / mean

        level = exponential(stream) / q
        while level < cyclic and left >= 0:
            size = cyclic_component(m / q, lam, level - unicyclic, stream)
            if size > 0:
                if rows == len(histogram):
                    histogram = doubled(histogram)
                rows = insert(histogram, rows, size)
                left -= size
            level += exponential(stream) / q

        if left >= 0 and exponential(stream) >= peak - log_poisson(left, isolated):
            histogram[0, 1] = left
            return histogram[:rows]
