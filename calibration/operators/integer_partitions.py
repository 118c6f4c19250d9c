"""Partitions of an integer: the states of the projected chains."""

import numpy as np

MAX_N = 2000

# A partition's key is the sum of its parts' codes, modulo 2^64. So it needs no sorting, and the
# key of a union is the sum of the keys.
CODES = np.random.default_rng(0).integers(2**64, size=MAX_N + 1, dtype=np.uint64)
CODES[0] = 0


class Partitions:
    """All partitions of the given totals into at most `width` parts, in order of total.

    >>> Partitions([4], 3).parts.tolist()
    [[4, 0, 0], [3, 1, 0], [2, 2, 0], [2, 1, 1]]
    """

    def __init__(self, totals: range | list[int], width: int) -> None:
        left = np.array(totals)
        parts = left[:, None]
        for slots in range(width, 0, -1):
            high = np.minimum(parts[:, -1], left)
            choices = high - (left + slots - 1) // slots + 1
            parent = np.repeat(np.arange(len(parts)), choices)
            part = high[parent] - (np.arange(len(parent)) - (choices.cumsum() - choices)[parent])
            parts, left = np.column_stack([parts[parent], part]), left[parent] - part
        self.totals, self.parts = parts[:, 0], parts[:, 1:]
        self.keys = CODES[self.parts].sum(axis=1)
        self._order = np.argsort(self.keys)
        self._sorted_keys = self.keys[self._order]
        self._firsts = np.searchsorted(self.totals, np.arange(self.totals[-1] + 2)).tolist()

    def __len__(self) -> int:
        return len(self.parts)

    def find(self, keys: np.ndarray) -> np.ndarray:
        """The rows that have these keys."""
        return self._order[np.searchsorted(self._sorted_keys, keys)]

    def rows(self, low: int, high: int | None = None) -> slice:
        """The rows with totals from low to high, or with the total `low`."""
        return slice(self._firsts[low], self._firsts[(low if high is None else high) + 1])

    @property
    def lengths(self) -> np.ndarray:
        """The number of parts of each row."""
        return (self.parts > 0).sum(axis=1)

    @property
    def log_symmetries(self) -> np.ndarray:
        """The log of the number of ways to exchange each row's equal parts."""
        repeats = np.ones(self.parts.shape)
        for j in range(1, self.parts.shape[1]):
            repeats[:, j] += repeats[:, j - 1] * (self.parts[:, j] == self.parts[:, j - 1])
        return (np.log(repeats) * (self.parts > 0)).sum(axis=1)


def largest_total(width: int, states: int) -> int:
    """The largest n, up to MAX_N, with at most `states` partitions into at most `width` parts.

    >>> largest_total(3, 2000), largest_total(1000, 2000)
    (151, 25)
    """
    counts = np.ones(MAX_N + 1)
    for part in range(2, min(width, 100) + 1):  # 100 has more partitions than any limit
        for residue in range(part):
            counts[residue::part] = counts[residue::part].cumsum()
    return int(np.searchsorted(counts, states, side="right")) - 1
