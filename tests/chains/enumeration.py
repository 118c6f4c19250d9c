"""Exact laws, from the definitions. Nothing here comes from the package."""

import itertools
import math
from collections import Counter, defaultdict
from decimal import Decimal, localcontext
from functools import cache

import numpy as np


def components(n, edges):
    """The sizes, in ascending order."""
    label = list(range(n))
    for a, b in edges:
        label = [label[a] if x == label[b] else x for x in label]
    return tuple(sorted(Counter(label).values()))


@cache
def graphs(n):
    """Each graph on n vertices, with its component sizes."""
    pairs = list(itertools.combinations(range(n), 2))
    subsets = (itertools.combinations(pairs, size) for size in range(len(pairs) + 1))
    return {edges: components(n, edges) for edges in itertools.chain(*subsets)}


def normalised(weighted):
    law = defaultdict(float)
    for outcome, weight in weighted:
        law[outcome] += weight
    total = sum(law.values())
    return {outcome: weight / total for outcome, weight in law.items()}


def then(law, kernel):
    return normalised((b, x * y) for a, x in law.items() for b, y in kernel(a).items())


def graph_weight(n, p, edges):
    return p ** len(edges) * (1 - p) ** (math.comb(n, 2) - len(edges))


@cache
def random_cluster(n, p, q=1):
    """The law of the component sizes. With q = 1 it is that of G(n, p)."""
    return normalised((s, graph_weight(n, p, e) * q ** len(s)) for e, s in graphs(n).items())


def potts(n, q, coupling, counts_itself=False):
    """The law of the colour counts."""

    def weight(counts):
        marks = sum(math.exp(coupling * count) for count in counts) if counts_itself else 1
        return marks * math.exp(coupling * sum(math.comb(count, 2) for count in counts))

    states = (tuple(map(s.count, range(q))) for s in itertools.product(range(q), repeat=n))
    return normalised((counts, weight(counts)) for counts in states)


def chayes_machta_step(sizes, q, p):
    def outcomes():
        for active in itertools.product([0, 1], repeat=len(sizes)):
            chance = math.prod(1 / q if on else 1 - 1 / q for on in active)
            kept = tuple(size for size, on in zip(sizes, active, strict=True) if not on)
            for new, weight in random_cluster(sum(sizes) - sum(kept), p).items():
                yield tuple(sorted(kept + new)), chance * weight

    return normalised(outcomes())


def colouring(sizes, q):
    choices = itertools.product(range(q), repeat=len(sizes))
    return normalised((tuple(np.bincount(c, sizes, q).astype(int).tolist()), 1) for c in choices)


def percolation(counts, p):
    classes = itertools.product(*(random_cluster(count, p).items() for count in counts))
    return normalised(
        (tuple(sorted(sum((s for s, _ in parts), ()))), math.prod(w for _, w in parts))
        for parts in classes
    )


@cache
def glauber_update(counts, coupling, counts_itself=False):
    def outcomes():
        for old in (colour for colour, count in enumerate(counts) if count):
            others = [count - (colour == old) for colour, count in enumerate(counts)]
            odds = [math.exp(coupling * count) for count in (counts if counts_itself else others)]
            for new, weight in enumerate(odds):
                after = tuple(count + (colour == new) for colour, count in enumerate(others))
                yield after, counts[old] * weight / sum(odds)

    return normalised(outcomes())


def two_colour_law(n, coupling, first, updates, low, high):
    """The first of two counts, from `low` to `high`, when it is stopped at those ends.

    `coupling` is a number, or one for each update.
    """
    k = np.arange(low, high + 1)

    @cache
    def chances(coupling):
        up = (n - k) / n / (1 + np.exp(coupling * (n - k - 1 - k)))
        down = k / n / (1 + np.exp(coupling * (k - 1 - (n - k))))
        up[[0, -1]] = down[[0, -1]] = 0
        return up, down, 1 - up - down

    law = 1.0 * (k == first)
    for up, down, stay in map(chances, np.broadcast_to(coupling, updates).tolist()):
        law, before = stay * law, law
        law[1:] += (up * before)[:-1]
        law[:-1] += (down * before)[1:]
    return law


def connected(largest, p):
    """P(G(k, p) is connected) for k = 0 … largest, in enough digits to survive the subtractions."""
    with localcontext(prec=60 + int(largest * math.log10(3 / min(largest * p, 1)))):
        closed, chances = 1 - Decimal(p), [Decimal(0)]
        apart = [Decimal(1)]  # closed^(j(k − j)), for each j ≤ k
        powers = [closed**j for j in range(largest + 1)]
        for k in range(1, largest + 1):
            apart = [*(x * y for x, y in zip(apart, powers, strict=False)), Decimal(1)]
            split = sum(math.comb(k - 1, j - 1) * chances[j] * apart[j] for j in range(1, k))
            chances.append(Decimal(1) - split)
    return chances


def log_connected(largest, p):
    return np.array([-np.inf] + [float(x.ln()) for x in connected(largest, p)[1:]])
