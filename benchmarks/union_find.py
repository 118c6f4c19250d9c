"""The fastest explicit graph that we could write: the baseline for the component sampler.

It keeps no edge list and no vertex labels, takes both ends of an edge from one random word, and
uses the same generator as the sampler. A state is the list of all component sizes.
"""

import math

import numpy as np

from calibration.random_graphs.compilation import jit
from calibration.random_graphs.streams import held, next_word, put_back, uniform
from calibration.random_graphs.variates import poisson


@jit
def add_graph(sizes, filled, m, p, stream):
    """Write the component sizes of G(m, p) into `sizes` from `filled` on; return the new end."""
    parent = sizes[filled : filled + m]  # a root holds minus its size
    parent[:] = -1
    edges = poisson(-math.log1p(-p) * m * m / 2, stream)  # loops and repeats do no harm
    state = held(stream)
    for _ in range(edges):
        bits, state = next_word(state)
        a = root(parent, (bits >> np.uint64(32)) * np.uint64(m) >> np.uint64(32))
        b = root(parent, (bits & np.uint64(2**32 - 1)) * np.uint64(m) >> np.uint64(32))
        if a != b:
            large, small = (a, b) if parent[a] < parent[b] else (b, a)
            parent[large] += parent[small]
            parent[small] = large
    put_back(stream, state)
    for entry in parent:
        sizes[filled] = -entry
        filled += entry < 0
    return filled


@jit
def root(parent, vertex):
    top = vertex
    while parent[top] >= 0:
        top = np.uint64(parent[top])
    if top != vertex:
        parent[vertex] = top
    return top


@jit
def graph_sizes(n, p, stream):
    """The component sizes of G(n, p), in no order."""
    sizes = np.empty(n, np.int32)
    return sizes[: add_graph(sizes, 0, n, p, stream)]


@jit
def chayes_machta_step(sizes, n, q, p, stream):
    new = np.empty(n + 1, np.int32)
    filled = active = 0
    for size in sizes:
        chosen = uniform(stream) * q < 1
        active += size * chosen
        new[filled] = size
        filled += not chosen
    return new[: add_graph(new, filled, active, p, stream)]


@jit
def swendsen_wang_step(sizes, n, q, p, stream):
    counts = np.zeros(q, np.int64)
    for size in sizes:
        counts[int(uniform(stream) * q)] += size
    new, filled = np.empty(n, np.int32), 0
    for count in counts:
        filled = add_graph(new, filled, count, p, stream)
    return new[:filled]
