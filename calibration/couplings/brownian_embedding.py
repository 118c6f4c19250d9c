"""A Brownian motion W that stays within O(log t) of a given unit Poisson process minus t.

This is the construction of Komlós, Major and Tusnády, run backwards. The count of a block is
Poisson, and the share of an interval's count in its left half is binomial. Their normal scores are
independent, and serve as the Haar coefficients of W.
"""

import math

import numpy as np
from numpy.typing import NDArray
from scipy.special import pdtr

from calibration.couplings.normal_scores import normal_scores
from calibration.random_graphs.compilation import jit

CELL = 8.0  # the splitting stops at intervals of this length, which costs a few arrivals of error


def brownian_motion(
    arrivals: NDArray, known_until: float, levels: int, rng: np.random.Generator
) -> NDArray:
    """W at the cells' edges, from the arrivals in each cell, in blocks of 2^levels cells.

    The Poisson process is continued afresh from `known_until` to the end of its last block.
    """
    last = int(known_until / CELL)
    blocks = (last >> levels) + 1
    unknown = np.minimum(CELL, CELL * np.arange(last + 1, (blocks << levels) + 1) - known_until)
    counts = np.pad(arrivals[: last + 1].astype(np.int64), (0, len(unknown) - 1))
    counts[last:] += rng.poisson(unknown)
    pyramid = [counts]
    for _ in range(levels):
        pyramid.append(pyramid[-1][::2] + pyramid[-1][1::2])

    length, totals = CELL * 2**levels, pyramid.pop()
    around = [np.where(totals > 0, pdtr(totals - 1, length), 0), pdtr(totals, length)]
    rises = np.sqrt(length) * normal_scores(np.array(around), rng)
    for halves in reversed(pyramid):
        lean = np.sqrt(length) * normal_scores(_split_cdf(halves[::2], halves[1::2]), rng)
        rises = np.column_stack([rises + lean, rises - lean]).ravel() / 2
        length /= 2
    return np.concatenate([[0.0], np.cumsum(rises)])


@jit
def _split_cdf(lefts: NDArray, rights: NDArray) -> NDArray:
    """P(X < left) and P(X ≤ left) for X ~ Binomial(left + right, 1/2)."""
    around = np.empty((2, len(lefts)))
    for i in range(len(lefts)):
        few, many = min(lefts[i], rights[i]), max(lefts[i], rights[i])
        # In units of the observed mass: one tail, and the values from `few` to `many`.
        term, tail = 1.0, 0.0
        for j in range(few):
            term *= (few - j) / (many + j + 1)
            tail += term
            if term < 1e-14:
                break
        term, middle = 1.0, 1.0
        for j in range(many - few):
            term *= (many - j) / (few + j + 1)
            middle += term
        total = 2 * tail + middle
        around[0, i] = (tail if lefts[i] <= rights[i] else tail + middle - 1) / total
        around[1, i] = around[0, i] + 1 / total
    return around


@jit
def bridged(motion: NDArray, since: float, value: float, until: float, normal: float) -> float:
    """Draw W(until), given W at the cells' edges and the latest draw W(since) = value."""
    cell = min(int(until / CELL), len(motion) - 1)
    if cell * CELL > since:
        since, value = cell * CELL, motion[cell]
    if cell == len(motion) - 1:
        return value + math.sqrt(until - since) * normal
    share = (until - since) / ((cell + 1) * CELL - since)
    spread = math.sqrt((until - since) * (1 - share))
    return value + share * (motion[cell + 1] - value) + spread * normal
