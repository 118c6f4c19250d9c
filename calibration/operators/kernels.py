"""The transition matrices of the three chains on partitions of n, and laws on those partitions."""

from collections import defaultdict

import numpy as np
from scipy import sparse
from scipy.special import gammaln, logsumexp, xlog1py, xlogy

from calibration.operators.integer_partitions import CODES, Partitions
from calibration.random_graphs.connectivity import log_connected


def log_colourings(states: Partitions, q: int) -> np.ndarray:
    """The log of the number of colourings that have each row as their sorted colour counts."""
    falling = np.log(q - np.arange(states.parts.shape[1])).cumsum()  # gammaln(q) would lose digits
    labels = falling[states.lengths - 1] - states.log_symmetries
    return labels + gammaln(states.totals + 1) - gammaln(states.parts + 1).sum(axis=1)


def log_product_law(states: Partitions, q: int, share: float) -> np.ndarray:
    """The law of the sorted counts when one colour has probability `share` at each vertex."""
    n, width = states.totals[0], states.parts.shape[1]
    dominant = np.pad(states.parts, [(0, 0), (0, 1)])  # the last column stands for unused colours
    log_each = xlogy(dominant, share) + xlogy(n - dominant, (1 - share) / (q - 1))
    weights = np.append(np.ones(width), q - width) / q
    return log_colourings(states, q) + logsumexp(log_each, b=weights, axis=1)


def log_graph_law(states: Partitions, p: float) -> np.ndarray:
    """The probability that G(total, p) has each row as its component sizes."""
    n = states.totals
    inside = log_connected(n[-1], p) - gammaln(np.arange(n[-1] + 1) + 1)
    inside[0] = 0
    across = xlog1py((n**2 - (states.parts**2).sum(axis=1)) // 2, -p)
    return gammaln(n + 1) - states.log_symmetries + inside[states.parts].sum(axis=1) + across


def chayes_machta_matrix(q: float, n: int, p: float) -> np.ndarray:
    """Keep some components, then add G(n − kept, p): both halves split a state into two."""
    smaller = Partitions(range(n + 1), n)
    whole = smaller.rows(n)
    kept, rest = np.hstack(
        [np.mgrid[smaller.rows(t), smaller.rows(n - t)].reshape(2, -1) for t in range(n + 1)]
    )
    union = smaller.find(smaller.keys[kept] + smaller.keys[rest])
    components, symmetries = smaller.lengths, smaller.log_symmetries
    log_split = symmetries[union] - symmetries[kept] - symmetries[rest]
    log_split += xlog1py(components[kept], -1 / q) - components[rest] * np.log(q)
    state = union - whole.start
    activate = sparse.csr_array((np.exp(log_split), (state, kept)))
    percolate = sparse.csr_array((np.exp(log_graph_law(smaller, p))[rest], (kept, state)))
    return (activate @ percolate).toarray()


def swendsen_wang_matrix(states: np.ndarray, q: int, p: float) -> np.ndarray:
    """The law of the sorted counts one step after each of these states.

    The old classes are recoloured one after another, and each class one component at a time.
    States that begin with the same classes share that work.
    """
    n = int(states[0].sum())
    width = min(q, n)
    smaller = Partitions(range(n + 1), width)
    colours = np.append(np.ones(width - 1), q - width + 1) / q  # the last is for all unused ones
    targets = [_topped_up(smaller, total) for total in range(n + 1)]
    first_size = _first_component_law(n, p)
    wholes = [tuple(filter(None, state)) for state in states.tolist()]
    followers: dict[tuple, dict[tuple, set[int]]] = defaultdict(lambda: defaultdict(set))
    for whole in wholes:
        for i, size in enumerate(whole):
            followers[sum(whole[:i]), i][whole[:i]].add(size)

    laws: dict[tuple, np.ndarray] = {(): np.ones(1)}
    for (done, _), prefixes in sorted(followers.items()):
        largest = max(map(max, prefixes.values()))
        grown = np.empty((smaller.rows(done + largest).stop, len(prefixes)))
        grown[smaller.rows(done)] = np.column_stack([laws.pop(prefix) for prefix in prefixes])
        for total in range(done + 1, done + largest + 1):
            sources, rows = smaller.rows(done, total - 1), smaller.rows(total)
            chances = first_size[total - done, total - smaller.totals[sources], None] * colours
            grown[rows] = _scatter(chances, targets[total][sources], rows) @ grown[sources]
        for column, (prefix, sizes) in enumerate(prefixes.items()):
            for size in sizes:
                laws[*prefix, size] = grown[smaller.rows(done + size), column].copy()
    return np.array([laws[whole] for whole in wholes])


def _first_component_law(n: int, p: float) -> np.ndarray:
    """Entry [m, k], for 1 ≤ k ≤ m: the chance that a given vertex's component in G(m, p) has k."""
    m, k = np.ogrid[: n + 1, : n + 1]
    others = np.maximum(m - k, 0)
    ways = gammaln(np.maximum(m, 1)) - gammaln(np.maximum(k, 1)) - gammaln(others + 1)
    return np.exp(np.where(k <= m, ways + log_connected(n, p) + xlog1py(k * others, -p), -np.inf))


def _topped_up(smaller: Partitions, total: int) -> np.ndarray:
    """Entry [row, j]: which state of this total a smaller one becomes when its part j grows."""
    below = smaller.rows(0, total - 1)
    old = smaller.parts[below]
    new = old + (total - smaller.totals[below])[:, None]
    keys = smaller.keys[below, None] - CODES[old] + CODES[new]
    return Partitions([total], old.shape[1]).find(keys).astype(np.int32)


def _scatter(chances: np.ndarray, targets: np.ndarray, rows: slice) -> sparse.csc_array:
    """The matrix that sends each source to its row of targets, with its row of chances."""
    starts = np.arange(0, targets.size + 1, targets.shape[1], dtype=np.int32)
    shape = (rows.stop - rows.start, len(targets))
    return sparse.csc_array((chances.ravel(), targets.ravel(), starts), shape=shape)


def glauber_matrix(
    states: Partitions, q: int, coupling: float, counts_itself: bool
) -> sparse.csr_array:
    """One update. A colour's odds are exp(coupling) to the number of its vertices."""
    n, width = states.totals[0], states.parts.shape[1]
    colours = np.append(np.ones(width), q - width)  # the last column stands for unused colours
    matrix = sparse.csr_array((len(states), len(states)))
    for removed in np.eye(width + 1, dtype=int)[:width]:
        rows = np.flatnonzero(states.parts @ removed[:-1])
        counts = np.pad(states.parts[rows], [(0, 0), (0, 1)])
        left = counts - removed
        odds = colours * np.exp(coupling * ((counts if counts_itself else left) - counts[:, :1]))
        chances = odds * (counts @ removed / n / odds.sum(axis=1))[:, None]
        keys = CODES[left].sum(axis=1)[:, None] - CODES[left] + CODES[left + 1]
        row, added = np.nonzero(chances)
        matrix += sparse.csr_array(
            (chances[row, added], (rows[row], states.find(keys[row, added]))), shape=matrix.shape
        )
    return matrix
