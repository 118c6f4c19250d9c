"""The chains on labelled vertices, with numba's own generator. Nothing comes from the package."""

import math

import numba
import numpy as np


@numba.njit(cache=True)
def reseed(seed):
    np.random.seed(seed)  # noqa: NPY002


@numba.njit(cache=True)
def coin():
    return np.random.random()  # noqa: NPY002


@numba.njit(cache=True)
def root(parent, vertex):
    while parent[vertex] != vertex:
        parent[vertex] = parent[parent[vertex]]
        vertex = parent[vertex]
    return vertex


@numba.njit(cache=True)
def redraw(parent, vertices, p):
    """Open each edge among `vertices` with probability p, by skipping along the list of pairs."""
    for vertex in vertices:
        parent[vertex] = vertex
    i, j, scale = 1, -1, 1 / math.log1p(-p)
    while True:
        j += 1 + int(math.log(1 - coin()) * scale)
        while j >= i:
            i, j = i + 1, j - i
        if i >= len(vertices):
            break
        parent[root(parent, vertices[i])] = root(parent, vertices[j])
    for vertex in vertices:
        parent[vertex] = root(parent, vertex)


def graph(n, p):
    """The label of each vertex's component."""
    labels = np.arange(n)
    redraw(labels, np.arange(n), p)
    return labels


def observe(labels):
    """The two largest components, R₂⁻, R₃⁻ and the isolated vertices."""
    sizes = np.bincount(labels)
    sizes = np.sort(sizes[sizes > 0]).astype(float)
    rest = sizes[:-1]
    return sizes[-1], rest.max(initial=0), np.sum(rest**2), np.sum(rest**3), np.sum(sizes == 1)


def chayes_machta_step(labels, q, p, rng):
    redraw(labels, np.flatnonzero((rng.random(len(labels)) < 1 / q)[labels]), p)


def swendsen_wang_step(labels, q, p, rng):
    spins = rng.integers(q, size=len(labels))[labels]
    for colour in range(q):
        redraw(labels, np.flatnonzero(spins == colour), p)


@numba.njit(cache=True)
def glauber(spins, counts, coupling, updates):
    weights = np.empty(len(counts))
    for _ in range(updates):
        vertex = int(coin() * len(spins))
        counts[spins[vertex]] -= 1
        total = 0.0
        for colour in range(len(counts)):
            total += math.exp(coupling * counts[colour])
            weights[colour] = total
        level, colour = coin() * total, 0
        while weights[colour] < level:
            colour += 1
        spins[vertex] = colour
        counts[colour] += 1
