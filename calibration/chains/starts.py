"""First states: component histograms and colour counts."""

import reprlib
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from calibration.random_graphs.histograms import Histogram
from calibration.random_graphs.sampler import component_sizes
from calibration.random_graphs.streams import Stream, new_stream
from surrogate.checks import choice, real_number

Counts = NDArray[np.int64]
Sampler = Callable[[int, float, Stream], Histogram]  # of the components of G(m, p)


def graph_start(
    value: Any, n: int, rng: np.random.Generator, sampler: Sampler = component_sizes
) -> Histogram:
    """G(n, value/n), a named graph, or a given histogram.

    >>> graph_start({4: 2, 1: 2}, 10, np.random.default_rng(1)).tolist()
    [[1, 2], [4, 2]]
    """
    if is_name(value):
        named = {"empty": [[1, n]], "monochrome": [[n, 1]]}
        return np.array(named[choice("start", value, named)])
    if is_number(value):
        return sampler(n, parameter("start (λ₀)", value, n) / n, new_stream(rng))
    wanted = f"λ₀, a name, or rows (size, count) of components that cover n = {n} vertices"
    rows = whole_numbers(list(value.items()) if isinstance(value, Mapping) else value, n, wanted)
    if rows.shape[1:] != (2,) or 0 in rows[:, 0] or rows.prod(axis=1, dtype=float).sum() != n:
        raise not_a_start(value, wanted)
    rows = rows[rows[:, 1] > 0]
    sizes, places = np.unique(rows[:, 0], return_inverse=True)
    return np.column_stack([sizes, np.bincount(places, rows[:, 1]).astype(np.int64)])


def spin_start(value: Any, q: int, n: int, rng: np.random.Generator) -> Counts:
    """A product measure, a named state, or given counts. Only the last favour any colour.

    >>> sorted(spin_start("balanced", 3, 10, np.random.default_rng(1)).tolist())
    [3, 3, 4]
    """
    if is_name(value):
        named = {"empty": 1 / q, "monochrome": 1.0, "balanced": None}
        value = named[choice("start", value, named)]
        if value is None:
            return rng.permutation((n + np.arange(q)) // q)
    if is_number(value):
        counts, dominant = product_counts(value, q, n, rng), int(rng.random() * q)
        counts[0], counts[dominant] = counts[dominant], counts[0]
        return counts
    wanted = f"m₀, a name, or q = {q} colour counts that sum to n = {n}"
    counts = whole_numbers(value, n, wanted)
    if counts.shape != (q,) or counts.sum() != n:
        raise not_a_start(value, wanted)
    return counts


def product_counts(share: Any, q: int, n: int, rng: np.random.Generator) -> Counts:
    """Independent spins: colour 0 with probability `share`, and the others equally likely."""
    share = parameter("start (m₀)", share, 1)
    return rng.multinomial(n, [share] + [(1 - share) / (q - 1)] * (q - 1))


def is_name(value: Any) -> bool:
    return isinstance(value, str) and value.strip()[:1].isalpha()


def is_number(value: Any) -> bool:
    return not is_name(value) and (np.isscalar(value) or getattr(value, "ndim", None) == 0)


def parameter(name: str, value: Any, high: float) -> float:
    """The full check takes longer than a short run, and holds the GIL."""
    plain = isinstance(value, float) and 0 <= value <= high
    return value if plain else real_number(name, value, 0, high)


def whole_numbers(value: Any, n: int, wanted: str) -> NDArray[np.int64]:
    try:
        array = np.asarray(value, dtype=float)
    except (TypeError, ValueError):
        raise not_a_start(value, wanted) from None
    if not np.all((array >= 0) & (array <= n) & (array == np.floor(array))):
        raise not_a_start(value, wanted)
    return array.astype(np.int64, order="C")


def not_a_start(value: Any, wanted: str) -> ValueError:
    return ValueError(f"start must be {wanted} (or a PerRun of such), not {reprlib.repr(value)}")
