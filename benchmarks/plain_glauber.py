"""A tuned Glauber loop, one update at a time: the baseline for the batches."""

import math

import numpy as np

from calibration.random_graphs.compilation import jit
from calibration.random_graphs.streams import held, next_word, put_back


@jit
def plain_glauber(counts, coupling, updates, stream):
    """No branch, no exponential, no memory but the counts, and one random word for each update."""
    counts, n, q = counts.copy(), counts.sum(), len(counts)
    weights = np.exp(coupling * (counts - counts.max()))
    up, down, total = math.exp(coupling), math.exp(-coupling), weights.sum()
    state = held(stream)
    for _ in range(updates):
        bits, state = next_word(state)
        vertex = np.int64((bits >> np.uint64(32)) * np.uint64(n) >> np.uint64(32))
        old = 0
        for k in range(q - 1):
            vertex -= counts[k]
            old += vertex >= 0
        out = np.uint64(old)
        counts[out] -= 1
        total += weights[out] * (down - 1)
        weights[out] *= down
        level = np.int64(bits & np.uint64(2**32 - 1)) * 2.0**-32 * total
        new, passed = 0, 0.0
        for k in range(q - 1):
            passed += weights[k]
            new += level >= passed
        into = np.uint64(new)
        counts[into] += 1
        total += weights[into] * (up - 1)
        weights[into] *= up
    put_back(stream, state)
    return counts
