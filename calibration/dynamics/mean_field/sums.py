"""The exact equilibrium law, by a sum over all the colour counts."""

from __future__ import annotations

import math
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from scipy.special import gammaln

from calibration.dynamics.mean_field.measure import Measure
from calibration.dynamics.mean_field.symmetry import Symmetry

MOST_ENTRIES = 2 * 10**7  # states times colours: a few seconds, and under a gigabyte
ROWS_AT_ONCE = 2**16
DECIMALS = 6  # to which order parameters that differ only by rounding are merged


def within_reach(symmetry: Symmetry, n: int) -> bool:
    """Whether the sum is short enough. Counts within a block are listed in one order only."""
    colours = len(symmetry.blocks)
    shuffles = symmetry.size // len(symmetry.moves)
    if math.comb(n + colours - 1, n) * colours > MOST_ENTRIES * shuffles:
        return False
    ways = np.append(1.0, np.zeros(n))  # to share out each number of vertices
    for block in symmetry.members:
        for size in range(1, len(block) + 1):  # vertices are added to this many colours at once
            for first in range(size):
                ways[first::size] = ways[first::size].cumsum()
    return bool(ways[n] * colours <= MOST_ENTRIES)


class CountSum:
    """The states, grouped by their order parameter."""

    def __init__(self, measure: Measure, n: int, beta: float) -> None:
        self.symmetry = measure.symmetry
        counts, log_shuffles = _falling_counts(self.symmetry, n)
        log_factorials = gammaln(np.arange(n + 1) + 1)
        parts = np.array_split(counts, math.ceil(len(counts) / ROWS_AT_ONCE))
        orders = np.concatenate([measure.order(part) for part in parts])
        logs = log_shuffles + np.concatenate(
            [
                measure.log_weights(part, n, beta) - log_factorials[part].sum(axis=1)
                for part in parts
            ]
        )
        rising = np.argsort(orders, kind="stable")
        rising = rising[logs[rising] > -np.inf]
        self.counts, logs, orders = counts[rising], logs[rising], orders[rising].round(DECIMALS)

        firsts = np.flatnonzero(np.diff(orders, prepend=-np.inf))
        sizes = np.diff(firsts, append=len(orders))
        highest = np.maximum.reduceat(logs, firsts)
        weights = np.exp(logs - highest.repeat(sizes))
        totals = np.add.reduceat(weights, firsts)
        self.values = orders[firsts].astype(int if measure.order.is_whole else float)
        self.log_probability = highest - highest.max() + np.log(totals)
        self.log_probability -= np.logaddexp.reduce(self.log_probability)
        # The chances within each group add up to 1, so the sum passes through the whole numbers.
        self._cumulative = (weights / totals.repeat(sizes)).cumsum()
        self._lasts = firsts + sizes - 1

    def given(self, values: NDArray, rng: np.random.Generator) -> NDArray:
        """A state with each of these order parameters."""
        ends = self._cumulative[self._lasts[self.values.searchsorted(values)]]
        levels = ends - rng.random(len(values))
        return self.symmetry.shuffled(
            self.counts[self._cumulative.searchsorted(levels)], rng
        ).astype(np.int64)


@lru_cache(maxsize=2)
def count_sum(measure: Measure, n: int, beta: float) -> CountSum:
    return CountSum(measure, n, beta)


def _falling_counts(symmetry: Symmetry, n: int) -> tuple[NDArray, NDArray]:
    """All counts that fall within each block, and how many shuffles each has, but for a factor."""
    counts, left = np.zeros((1, len(symmetry.blocks)), np.int32), np.array([n])
    log_shuffles, ties = np.zeros(1), np.zeros(1)
    for block in symmetry.members:
        for rank, colour in enumerate(block):
            most = np.minimum(left, counts[:, block[rank - 1]]) if rank else left
            # The last block must take all that is left, with no later count above this one.
            least = -(-left // (len(block) - rank)) * (block is symmetry.members[-1])
            choices = most - least + 1
            parent = np.arange(len(counts)).repeat(choices)
            count = np.arange(len(parent)) - (choices.cumsum() - choices - least)[parent]
            counts, left = counts[parent], left[parent] - count
            counts[:, colour] = count
            ties = 1 + ties[parent] * (rank > 0) * (count == counts[:, block[rank - 1]])
            log_shuffles = log_shuffles[parent] - np.log(ties)
    return counts, log_shuffles
