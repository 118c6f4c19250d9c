"""The exact heat-bath operator of any mean-field measure, on colour counts up to its symmetries."""

import math
from bisect import bisect_right
from collections.abc import Callable
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import gammaln, softmax, xlogy

from calibration.operators.operator import SingleSiteOperator
from surrogate.checks import whole_number

OnCounts = Callable[[np.ndarray], np.ndarray]  # takes rows of colour counts


class CountsOperator(SingleSiteOperator):
    """A configuration has weight exp(log_weight(counts)), and a state is a class of counts.

    `canonical` picks one row from each class. `start_law` turns a start into the shares of
    independent spins, or into whole counts. `landmarks` are the shares of the fixed points.

    >>> operator = CountsOperator(
    ...     n=2, colours=2, log_weight=lambda counts: 0.0 * counts[:, 0], canonical=np.sort,
    ...     start_law=np.array, landmarks=np.array([[0.5, 0.5]]),
    ... )
    >>> operator.states.tolist(), operator.matrix.toarray().tolist()
    ([[0, 2], [1, 1]], [[0.5, 0.5], [0.5, 0.5]])
    """

    projection = "the colour counts up to symmetry, which hides the exchange between like phases"

    def __init__(
        self,
        *,
        n: int,
        colours: int,
        log_weight: OnCounts,
        canonical: OnCounts,
        start_law: Callable[[Any], np.ndarray],
        landmarks: np.ndarray,
    ) -> None:
        most = self.most_states(colours)
        limit = bisect_right(range(most), most, key=lambda m: math.comb(m + colours - 1, m)) - 1
        self.n = whole_number(f"n for the exact operator on {colours} colours", n, 2, limit)
        self._log_weight, self._start_law = log_weight, start_law
        self._fixed_points = np.reshape(landmarks, (-1, colours))
        self._counts = _compositions(self.n, colours)
        self.states, classes = np.unique(canonical(self._counts), axis=0, return_inverse=True)
        self._classes = classes.ravel()

    @cached_property
    def matrix(self) -> sparse.csr_array:
        """One update: lift a vertex, then give it a colour with odds that are the new weights."""
        size, units = len(self.states), np.eye(self.states.shape[1], dtype=int)
        log_weights = np.asarray(self._log_weight(self._counts))
        matrix = sparse.csr_array((size, size))
        for colour, lifted in enumerate(units):
            rows = np.flatnonzero(self.states[:, colour])
            reached = np.array([self._find(self.states[rows] - lifted + put) for put in units])
            chances = softmax(log_weights[reached], axis=0) * self.states[rows, colour] / self.n
            places = np.tile(rows, len(units)), self._classes[reached].ravel()
            matrix += sparse.csr_array((chances.ravel(), places), shape=matrix.shape)
        return matrix

    def log_weights(self) -> np.ndarray:
        copies = np.bincount(self._classes)
        return self._log_weight(self.states) + _log_multinomial(self.states) + np.log(copies)

    def law(self, start: Any) -> np.ndarray:
        given = np.asarray(self._start_law(start))
        if np.issubdtype(given.dtype, np.integer):
            chances = 1.0 * (self._counts == given).all(axis=1)
        else:
            chances = np.exp(_log_multinomial(self._counts) + xlogy(self._counts, given).sum(1))
        return np.bincount(self._classes, chances)

    def landmarks(self) -> np.ndarray:
        points = self.n * np.vstack([np.eye(self.states.shape[1]), self._fixed_points])
        nearest = [np.abs(self._counts - point).sum(axis=1).argmin() for point in points]
        return self.states[self._classes[nearest]] / self.n

    def _find(self, counts: np.ndarray) -> np.ndarray:
        """The places of these rows among all the counts."""
        return np.searchsorted(self._all_keys, self._keys(counts))

    @cached_property
    def _all_keys(self) -> np.ndarray:
        return self._keys(self._counts)

    def _keys(self, counts: np.ndarray) -> np.ndarray:
        """Rows as records, which compare in lexical order."""
        return np.ascontiguousarray(counts).view([("", counts.dtype)] * counts.shape[1]).ravel()


def _compositions(n: int, colours: int) -> np.ndarray:
    """All the colour counts of n vertices in lexical order, as the gaps between bars in a row."""
    bars = np.array(list(combinations(range(n + colours - 1), colours - 1)))
    return np.diff(bars, axis=1, prepend=-1, append=n + colours - 1) - 1


def _log_multinomial(counts: np.ndarray) -> np.ndarray:
    return gammaln(counts.sum(axis=1) + 1) - gammaln(counts + 1).sum(axis=1)
