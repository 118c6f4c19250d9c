"""A tuned Glauber loop, one update at a time: the baseline for the batches."""

import math

import numpy as np

from calibration.random_graphs.compilation import jit
from calibration.random_graphs.streams import word


@jit
def plain_glauber(counts, coupling, updates, stream):
    """No branch, no exponential, no memory but the counts, and one random word for each update."""
    counts, n, q = counts.copy(), counts.sum(), len(counts)
    weights = np.exp(coupling * (counts - counts.max()))
    up, down, total = math.exp(coupling), math.exp(-coupling), weights.sum()
    for _ in range(updates):
        bits = word(stream)
        vertex = np.int64((bits >> np.uint64(32)) * np.uint64(n) >> np.uint64(32))
        old = 0
        for k in range(q - 1):
            vertex -= counts[k]
            old += vertex >= 0
        counts[old] -= 1
        total += weights[old] * (down - 1)
        weights[old] *= down
        level = np.int64(bits & np.uint64(2**32 - 1)) * 2.0**-32 * total
        new, passed = 0, 0.0
        for k in range(q - 1):
            passed += weights[k]
            new += level >= passed
        counts[new] += 1
        total += weights[new] * (up - 1)
        weights[new] *= up
    return counts
