"""The three chains on whole configurations, by enumeration, and then projected."""

import itertools
import math
from collections import Counter, defaultdict

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import spsolve
from scipy.special import gammaln

from calibration import Dynamics, SwendsenWang


class Borrowed:
    """A user's dynamics with only the required members, which are those of Swendsen–Wang."""

    name = "borrowed"

    def __getattr__(self, member):
        if member not in vars(Dynamics) or member.startswith("_"):
            raise AttributeError(member)
        return getattr(SwendsenWang(), member)


def components(vertices, edges):
    groups = [{v} for v in vertices]
    for edge in edges:
        touched = [group for group in groups if group & set(edge)]
        groups = [group for group in groups if group not in touched] + [set().union(*touched)]
    return groups


def subgraphs(edges, p):
    for kept in itertools.product([False, True], repeat=len(edges)):
        yield list(itertools.compress(edges, kept)), math.prod(p if k else 1 - p for k in kept)


def shape(sizes):
    return tuple(sorted(filter(None, sizes), reverse=True))


def blocks(state):
    ends = np.cumsum(state)
    return [list(range(end - size, end)) for size, end in zip(state, ends, strict=True)]


def swendsen_wang_row(state, q, p):
    row = defaultdict(float)
    alike = [edge for block in blocks(state) for edge in itertools.combinations(block, 2)]
    for edges, chance in subgraphs(alike, p):
        groups = components(range(sum(state)), edges)
        for colours in itertools.product(range(q), repeat=len(groups)):
            counts = Counter()
            for colour, group in zip(colours, groups, strict=True):
                counts[colour] += len(group)
            row[shape(counts.values())] += chance / q ** len(groups)
    return row


def chayes_machta_row(state, q, p):
    row = defaultdict(float)
    for active, chance in subgraphs(blocks(state), 1 / q):
        vertices = [v for block in active for v in block]
        resting = [len(block) for block in blocks(state) if block not in active]
        for edges, weight in subgraphs(list(itertools.combinations(vertices, 2)), p):
            row[shape(resting + list(map(len, components(vertices, edges))))] += chance * weight
    return row


def glauber_row(state, q, coupling, counts_itself):
    row = defaultdict(float)
    spins = [colour for colour, size in enumerate(state) for _ in range(size)]
    for v in range(len(spins)):
        others = spins[:v] + spins[v + 1 :]
        odds = [
            math.exp(coupling * (spins if counts_itself else others).count(c)) for c in range(q)
        ]
        for colour in range(q):
            row[shape(Counter([*others, colour]).values())] += odds[colour] / sum(odds) / len(spins)
    return row


def brute_matrix(dynamics, states, q, beta, convention):
    shapes = [shape(state) for state in states.tolist()]
    n = sum(shapes[0])
    p = beta / n if convention == "linear" else 1 - math.exp(-beta / n)
    row = {
        "sw": lambda state: swendsen_wang_row(state, q, p),
        "cm": lambda state: chayes_machta_row(state, q, p),
        "glauber": lambda s: glauber_row(s, q, -math.log(1 - p), convention == "self-counting"),
    }[dynamics]
    return np.array([[law[other] for other in shapes] for law in map(row, shapes)])


def stepped_distances(matrix, stationary, steps):
    """Entry [t, x]: the distance from state x after t updates, one product at a time."""
    laws, distances = np.eye(len(stationary)), []
    for _ in range(steps + 1):
        distances.append(np.abs(laws - stationary).sum(axis=1) / 2)
        laws = laws @ matrix
    return np.array(distances)


def exact_passage_time(operator, edge, rising):
    """From the far corner until the largest count or size passes `edge`, by a linear solve."""
    order = operator.states.max(axis=1)
    inside = order < edge if rising else order > edge
    moves = sparse.csr_array(operator.matrix)[inside][:, inside]
    times = spsolve((sparse.eye_array(inside.sum()) - moves).tocsc(), np.ones(inside.sum()))
    start = order[inside].argmin() if rising else order[inside].argmax()
    return times[start] / operator.updates_per_step


def three_spin_log_time(n, beta, start, end):
    """ln of the sweeps from `start` to `end` up spins, for the weight exp(nβ(mean spin)³).

    The count of up spins is a birth–death chain, whose passage times are sums.
    """
    ups = np.arange(n + 1)
    energy = n * beta * (2 * ups / n - 1) ** 3
    log_weight = energy - gammaln(ups + 1) - gammaln(n - ups + 1)
    if end < start:  # count the down spins instead
        energy, log_weight, start, end = energy[::-1], log_weight[::-1], n - start, n - end
    log_births = np.log(n - ups[:-1]) - np.logaddexp(0, energy[:-1] - energy[1:])
    behind = np.logaddexp.accumulate(log_weight)[:-1]
    return np.logaddexp.reduce((behind - log_weight[:-1] - log_births)[start:end])
