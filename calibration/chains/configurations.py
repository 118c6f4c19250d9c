"""Spins and edges on labelled vertices, drawn from the final state of a run."""

import math

import numpy as np
from numpy.typing import NDArray

from calibration.chains.memory import require_memory
from calibration.chains.potts import PottsChain, SpinChain
from calibration.chains.runs import Runs
from calibration.random_graphs.connected_graphs import connected_edges
from calibration.random_graphs.sampler import component_sizes
from calibration.random_graphs.streams import new_stream
from surrogate.checks import real_number, require, whole_number
from surrogate.seeds import Seed, seed_of

REMEDY = "a configuration needs a smaller n"


def draw_spins(runs: Runs, run: int = 0, *, rng: Seed = None) -> NDArray[np.int64]:
    """The colour of each vertex, from 0 to q − 1, at the end of one run of `simulate`.

    Colour counts are dealt to the vertices at random. Components each take a uniform colour.

    >>> from calibration import simulate
    >>> runs = simulate("glauber", q=3, n=100, start=[50, 30, 20], steps=0)
    >>> np.bincount(draw_spins(runs, rng=1)).tolist()
    [50, 30, 20]
    """
    chain, state = final_state(runs, run)
    q = whole_number("q (the number of colours)", chain.q, 1, 1e18)
    require_memory(40 * chain.n, f"the spins of n = {chain.n} vertices", REMEDY)
    generator = np.random.default_rng(seed_of(rng))
    labels, spins = generator.permutation(chain.n), np.empty(chain.n, np.int64)
    if isinstance(chain, SpinChain):
        spins[labels] = np.repeat(np.arange(q), state)
    else:
        sizes = np.repeat(*state.T)
        spins[labels] = np.repeat(generator.integers(q, size=len(sizes)), sizes)
    return spins


def draw_edges(
    runs: Runs, run: int = 0, *, edge_probability: float | None = None, rng: Seed = None
) -> NDArray[np.int64]:
    """The open edges, as rows of two vertices, at the end of one run of `simulate`.

    A component of size k is G(k, p) conditioned to be connected, and a colour class is G(k, p).
    p is the chain's own by default; a component that is still that of the start G(n, λ₀/n) has
    `edge_probability` λ₀/n. With the seed given to `draw_spins`, each edge joins like spins.

    >>> from calibration import simulate
    >>> runs = simulate("sw", q=3, n=1000, start=1.5, steps=5, rng=1)
    >>> first, second = draw_spins(runs, rng=2)[draw_edges(runs, rng=2).T]
    >>> bool((first == second).all())
    True
    """
    chain, state = final_state(runs, run)
    p = chain.p if edge_probability is None else edge_probability
    p = real_number("edge_probability", p, 0, 1)
    spins = isinstance(chain, SpinChain)
    sizes, counts = (state, 1) if spins else state.T
    most = math.ceil(chain.n + p * np.sum(counts * sizes.astype(float) ** 2) / 2)  # on average
    require_memory(8 * chain.n + 48 * most, f"up to {most:.3g} edges", REMEDY)
    generator = np.random.default_rng(seed_of(rng))
    labels, stream = generator.permutation(chain.n), new_stream(generator)
    if spins:
        state = np.concatenate([component_sizes(count, p, stream) for count in state])
    return labels[connected_edges(state, p, most, stream)]


def final_state(runs: Runs, run: int) -> tuple[PottsChain, NDArray[np.int64]]:
    require(isinstance(runs, Runs), f"runs must be a result of simulate, not {type(runs).__name__}")
    if not isinstance(runs.chain, PottsChain):
        raise ValueError("only the states of cm, sw and glauber have spins and edges")
    return runs.chain, runs.final[whole_number("run", run, 0, len(runs.final) - 1)]
