"""Equilibrium laws by brute force. Nothing here comes from the packages."""

import itertools
import math
from collections import Counter
from functools import cache

import mpmath
import numpy as np
from scipy.special import gammaln


def edge_probability(beta, n, convention):
    return beta / n if convention == "linear" else -math.expm1(-beta / n)


def partitions(n, largest, most):
    """The decreasing tuples of at most `most` positive parts that add up to n."""
    if n == 0:
        yield ()
    elif most:
        for first in range(min(n, largest), -(-n // most) - 1, -1):
            yield from ((first, *rest) for rest in partitions(n - first, first, most - 1))


def normalised(weights):
    total = mpmath.fsum(weights.values())
    return {state: float(weight / total) for state, weight in weights.items()}


def symmetry(parts):
    return math.prod(map(math.factorial, [*parts, *Counter(parts).values()]))


def potts_states(q, beta, n, convention):
    """{decreasing colour counts: probability}"""
    like = 1 / (1 - mpmath.mpf(beta) / n) if convention == "linear" else mpmath.exp(beta / n)
    weights = {}
    for parts in partitions(n, n, q):
        weight = like ** sum(math.comb(k, 2) for k in parts) * math.perm(q, len(parts))
        if convention == "self-counting":
            weight *= sum(like**k for k in parts) + q - len(parts)
        weights[parts] = weight / symmetry(parts)
    return normalised(weights)


@mpmath.workdps(250)
def cluster_states(q, beta, n, convention):
    """{decreasing component sizes: probability}, from the textbook recursion for connectivity."""
    apart = 1 - mpmath.mpf(edge_probability(beta, n, convention))

    @cache
    def connected(k):
        splits = (
            math.comb(k - 1, j - 1) * connected(j) * apart ** (j * (k - j)) for j in range(1, k)
        )
        return 1 - mpmath.fsum(splits)

    factor = {k: q * connected(k) / apart ** math.comb(k, 2) for k in range(1, n + 1)}
    return normalised(
        {
            parts: math.prod(map(factor.get, parts)) / symmetry(parts)
            for parts in partitions(n, n, n)
        }
    )


def graph_states(q, beta, n, convention):
    """The same, from every subset of the edges."""
    p, pairs = edge_probability(beta, n, convention), list(itertools.combinations(range(n), 2))
    weights = Counter()
    for present in itertools.product((0, 1), repeat=len(pairs)):
        label = list(range(n))
        for a, b in itertools.compress(pairs, present):
            label = [label[a] if x == label[b] else x for x in label]
        sizes = tuple(sorted(Counter(label).values(), reverse=True))
        weights[sizes] += (p / (1 - p)) ** sum(present) * q ** len(sizes)
    return normalised(weights)


STATES = {"potts": potts_states, "random-cluster": cluster_states}


def largest_part(states, n):
    return np.bincount([parts[0] for parts in states], list(states.values()), n + 1)


def three_colours(beta, n):
    """log P(largest count = m) at q = 3 in the exponential convention, in n²/12 terms."""
    k = np.arange(n + 1)
    single = beta / n * k * (k - 1) / 2 - gammaln(k + 1)
    logs = np.full(n + 1, -np.inf)
    for a in range(-(-n // 3), n + 1):
        b = k[(n - a + 1) // 2 : min(a, n - a) + 1]
        c = n - a - b
        terms = single[b] + single[c]
        orders = np.array([6, 3, 1])[(a == b).astype(int) + (b == c)]
        logs[a] = single[a] + terms.max() + np.log(orders @ np.exp(terms - terms.max()))
    logs -= logs.max()
    return logs - np.log(np.exp(logs).sum())
