"""All component sizes of a subcritical G(m, p) at once.

The numbers of components of each kind are independent Poisson variables, conditioned to cover m
vertices. Draw all but the isolated vertices, which take what is left, and accept with their
likelihood. Throughout, λ = mp/(1 − p).
"""

import math

from calibration.random_graphs.compilation import jit
from calibration.random_graphs.cycles import cyclic_component, cyclic_intensities
from calibration.random_graphs.histograms import Histogram, insert, room_for
from calibration.random_graphs.streams import Stream, exponential, uniform
from calibration.random_graphs.variates import log_poisson, poisson, stirling_remainder

SPARSE_BELOW = 0.7  # the mean count under which it is quicker to draw trees one by one


@jit
def mean_trees(size: int, isolated: float, decay: float) -> float:
    """The Poisson mean m e^(−λ) (λe^(−λ))^(k−1) k^(k−2)/k! of the trees on k vertices."""
    return isolated * math.exp(1 - decay * (size - 1) - stirling_remainder(size)) / size / size


@jit
def subcritical_sizes(m: int, lam: float, stream: Stream) -> Histogram:
    """Needs λ > 0 and (1 − λ)³m ≥ SUBCRITICAL_MARGIN. Some counts may be zero."""
    histogram = room_for(2 * m)
    isolated, decay = m * math.exp(-lam), lam - 1 - math.log(lam)
    peak = log_poisson(int(isolated), isolated)
    unicyclic, cyclic = cyclic_intensities(m, lam)
    while True:
        histogram[0, 0] = 1
        left, rows = m, 1

        mean = mean_trees(rows + 1, isolated, decay)
        while mean > SPARSE_BELOW:
            count = poisson(mean, stream)
            histogram[rows, 0], histogram[rows, 1] = rows + 1, count
            rows += 1
            left -= rows * count
            mean = mean_trees(rows + 1, isolated, decay)

        # The means fall with the size, so each bounds those after it: thin a Poisson process.
        position = rows + 1 + exponential(stream) / mean
        while position < m + 1 and left >= 0:
            size = int(position)
            bound, mean = mean, mean_trees(size, isolated, decay)
            if uniform(stream) * bound < mean:
                rows = insert(histogram, rows, size)
                left -= size
            position += exponential(stream) / mean

        level = exponential(stream)
        while level < cyclic and left >= 0:
            size = cyclic_component(m, lam, level - unicyclic, stream)
            if size > 0:
                rows = insert(histogram, rows, size)
                left -= size
            level += exponential(stream)

        if left >= 0 and exponential(stream) >= peak - log_poisson(left, isolated):
            histogram[0, 1] = left
            return histogram[:rows]
