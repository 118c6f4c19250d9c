"""A smooth function at very many places, from its values at a few."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from surrogate.exits.quadrature import NODES, PROBES, ROUGHNESS, WEIGHTS

BARYCENTRIC = (-1) ** np.arange(len(NODES)) * np.sqrt(NODES * (1 - NODES) * WEIGHTS)
MANY_POINTS = 500  # for fewer, it is quicker to solve at each
FIRST_PANELS, PARTS = 6, 4


def interpolated(
    solve: Callable[[NDArray], NDArray],
    places: NDArray,
    cuts: NDArray,
    allowed: Callable[[NDArray], NDArray],
) -> NDArray:
    """solve(places), whose last axis is over the places, if it is smooth between `cuts`.

    From the values by panel and node, `allowed` gives the error that a panel may have.
    """
    places, order = np.unique(places, return_inverse=True)
    inner = cuts[(cuts > places[0]) & (cuts < places[-1])]
    edges = np.union1d(np.linspace(places[0], places[-1], FIRST_PANELS + 1), inner)
    lows, highs, result = edges[:-1], edges[1:], None
    while len(lows):
        firsts, lasts = places.searchsorted(lows), places.searchsorted(highs, "right")
        is_full = lasts - firsts > len(PROBES)
        few = np.concatenate([firsts[:0], *map(np.arange, firsts[~is_full], lasts[~is_full])])
        lows, highs, firsts, lasts = (x[is_full] for x in (lows, highs, firsts, lasts))
        if len(few) + len(lows) == 0:
            break
        nodes = lows[:, None] + (highs - lows)[:, None] * PROBES
        values = solve(np.append(places[few], nodes))
        result = np.zeros((*values.shape[:-1], len(places))) if result is None else result
        result[..., few] = values[..., : len(few)]

        if len(lows) == 0:
            break
        values = values[..., len(few) :].reshape(*values.shape[:-1], *nodes.shape)
        misfits = abs(values @ ROUGHNESS) > allowed(values)
        is_rough = misfits.any((*range(misfits.ndim - 2), -1))
        for panel in np.flatnonzero(~is_rough):
            own = slice(firsts[panel], lasts[panel])
            shares = (places[own] - lows[panel]) / (highs[panel] - lows[panel])
            result[..., own] = values[..., panel, 1:-1] @ _lagrange(shares)
        edges = np.linspace(lows[is_rough], highs[is_rough], PARTS + 1)
        lows, highs = edges[:-1].ravel(), edges[1:].ravel()
    return np.asarray(result).take(order, -1)


def _lagrange(x: NDArray) -> NDArray:
    """A row for each node, with its Lagrange polynomial at each x in [0, 1]."""
    terms = BARYCENTRIC[:, None] / (x - NODES[:, None] + 1e-100)  # x may be a node
    return terms / terms.sum(0)
