"""Spins and edges on labelled vertices, drawn from the final state of a run."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from calibration.chains.memory import require_memory
from calibration.chains.protocol import Chain
from surrogate.checks import require, whole_number
from surrogate.seeds import Seed, seed_for, seed_of

BYTES_PER_VERTEX = 40  # its label, its spin, and their working copies


def draw_spins(runs: Any, run: int = 0, *, rng: Seed = None) -> NDArray[Any]:
    """The spin of each vertex at the end of one run of `simulate`, or in one state of `sample`.

    Colour counts are dealt to the vertices at random. Components each take a uniform colour.
    The colours of the Potts model are 0 to q − 1.

    >>> from calibration import simulate
    >>> runs = simulate("glauber", q=3, n=100, start=[50, 30, 20], steps=0)
    >>> np.bincount(draw_spins(runs, rng=1)).tolist()
    [50, 30, 20]
    """
    chain, state, labels, generator = labelled_state(runs, run, rng)
    unlabelled = chain.spins(state, generator)
    spins = np.empty_like(unlabelled)
    spins[labels] = unlabelled
    return spins


def draw_edges(
    runs: Any, run: int = 0, *, edge_probability: float | None = None, rng: Seed = None
) -> NDArray[np.int64]:
    """The open edges, as rows of two vertices, of the state that `draw_spins` would take.

    A component of size k is G(k, p) conditioned to be connected, and a colour class is G(k, p).
    p is the chain's own by default; a component that is still that of the start G(n, λ₀/n) has
    `edge_probability` λ₀/n. With the seed given to `draw_spins`, each edge joins like spins.

    >>> from calibration import simulate
    >>> runs = simulate("sw", q=3, n=1000, start=1.5, steps=5, rng=1)
    >>> first, second = draw_spins(runs, rng=2)[draw_edges(runs, rng=2).T]
    >>> bool((first == second).all())
    True
    """
    chain, state, labels, generator = labelled_state(runs, run, rng)
    return labels[chain.edges(state, edge_probability, generator)]


def labelled_state(
    runs: Any, run: int, rng: Seed
) -> tuple[Chain, Any, NDArray[np.int64], np.random.Generator]:
    """One run's chain and state, a random order of the vertices, and a generator for the rest."""
    require(
        hasattr(runs, "final") and hasattr(runs, "chain"),
        f"runs must be a result of simulate or of sample, not {type(runs).__name__}",
    )
    run = whole_number("run", run, 0, len(runs.final) - 1)
    chain, state = runs.chain_of(run) if hasattr(runs, "chain_of") else runs.chain, runs.final[run]
    request = f"a configuration of n = {chain.n} vertices"
    require_memory(BYTES_PER_VERTEX * chain.n, request, "take a smaller n")
    # One seed may serve many runs, and their configurations must still be independent.
    generator = np.random.default_rng(seed_for([state], seed_of(rng), run, runs.final.origin))
    return chain, state, generator.permutation(chain.n), generator
