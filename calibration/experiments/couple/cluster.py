"""The quantile coupling of Chayes–Machta and Swendsen–Wang.

The true chain runs untouched. A step has two random quantities, the vertices that join the giant
in its activation and the size of the new giant. Each becomes a standard normal under its
conditional law, and the two are mixed in the proportions in which they move the order parameter.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from calibration.chains.clusters import activate, colour, percolate
from calibration.chains.potts import PottsChain, SpinChain
from calibration.chains.protocol import Window
from calibration.chains.starts import Counts
from calibration.experiments.couple.noise import Noise, normal_scores, product_start_score
from calibration.progress import checkpoint
from calibration.random_graphs.histograms import Histogram, largest, merged
from calibration.random_graphs.laws import ActivationLaw, GiantLaw
from calibration.random_graphs.sampler import component_sizes
from calibration.random_graphs.streams import Stream, new_stream


class Move(NamedTuple):
    """The two random quantities of a step in which the giant is active."""

    components: Histogram  # those that were activated or coloured, the giant among them
    with_giant: int  # the vertices activated, or given the giant's colour
    percolated: int  # m of the G(m, p) that the giant was drawn from
    giant: int


Step = Callable[[PottsChain, NDArray, Stream], tuple[NDArray, Move | None]]


def chayes_machta_step(
    chain: PottsChain, components: Histogram, stream: Stream
) -> tuple[Histogram, Move | None]:
    inactive, active, moved = activate(components, 1 / chain.q, stream)
    fresh = component_sizes(active, chain.p, stream)
    move = Move(components, active, active, largest(fresh))
    return merged(inactive, fresh), move if moved else None


def swendsen_wang_step(
    chain: PottsChain, components: Histogram, stream: Stream
) -> tuple[Histogram, Move]:
    counts, chosen = colour(components, int(chain.q), stream)
    fresh, giant = _percolate_watching(chosen, counts, chain.p, stream)
    return fresh, Move(components, counts[chosen], counts[chosen], giant)


def spin_step(chain: PottsChain, counts: Counts, stream: Stream) -> tuple[Counts, Move]:
    components, giant = _percolate_watching(int(counts.argmax()), counts, chain.p, stream)
    fresh, chosen = colour(components, len(counts), stream)
    return fresh, Move(components, fresh[chosen], counts.max(), giant)


def _percolate_watching(
    watched: int, counts: Counts, p: float, stream: Stream
) -> tuple[Histogram, int]:
    """All the components, and the size of the largest one within the watched colour."""
    inside = component_sizes(counts[watched], p, stream)
    return merged(inside, percolate(np.delete(counts, watched), p, stream)), largest(inside)


def activation_law(components: Histogram, q: float) -> ActivationLaw:
    """The law of the number of vertices that are activated beside the giant."""
    sizes, counts = components.T.copy()
    counts[-1] -= 1
    return ActivationLaw(sizes, counts, 1 / q)


def cluster_noise(
    chain: PottsChain,
    step: Step,
    giant_shares: NDArray,
    start: float,
    window: Window,
    rng: np.random.Generator,
) -> Noise:
    """One run. `giant_shares` gives, for each step, the new giant's share of a move's variance."""
    state, stream = chain.start(start, rng), new_stream(rng)
    spins = isinstance(chain, SpinChain)
    first = [product_start_score(state, start, rng)] if spins else []
    graphs = [] if spins else [(chain.n, start / chain.n, largest(state))]

    path, activations = [chain.order_parameter(state)], []
    moved: list[bool] = []
    while len(moved) < len(giant_shares) and window[0] < path[-1] < window[1]:
        checkpoint(len(moved) / len(giant_shares))
        state, move = step(chain, state, stream)
        path.append(chain.order_parameter(state))
        moved.append(move is not None)
        if move is not None:
            joined = move.with_giant - largest(move.components)
            activations.append(activation_law(move.components, chain.q).cdf([joined - 1, joined]))
            graphs.append((move.percolated, chain.p, move.giant))

    giants, coupled = _giant_scores(graphs, rng)
    scores = np.append(first, giants)  # of the start, then of each move's giant
    activation = normal_scores(np.reshape(activations, (-1, 2)).T, rng)
    moves, normals = np.flatnonzero(moved), rng.standard_normal(len(moved))
    share = giant_shares[moves]
    normals[moves] = np.sqrt(share) * scores[1:] + np.sqrt(1 - share) * activation
    # The coin of a lazy chain, spread into a uniform so that any other laziness can share it.
    chance, spread = 1.0 if chain.has_colours else 1 / chain.q, rng.random(len(moved))
    uniforms = np.where(moved, chance * spread, chance + (1 - chance) * spread)
    return Noise(np.array(path), np.append(scores[0], normals), uniforms, coupled)


def _giant_scores(
    graphs: list[tuple[int, float, int]], rng: np.random.Generator
) -> tuple[NDArray, bool]:
    """The scores of triples (m, p, largest component), and whether all had a law to go by.

    The others get fresh normals. That choice depends on m and p alone, so all stay Gaussian.
    """
    if not graphs:
        return np.empty(0), True
    m, p, giants = np.transpose(graphs)
    law = GiantLaw(m, p)
    with np.errstate(all="ignore"):  # where there is no giant
        scores = normal_scores(law.cdf([giants - 1, giants]), rng)
    return np.where(law.has_giant, scores, rng.standard_normal(len(m))), bool(law.has_giant.all())
