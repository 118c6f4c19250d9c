"""The exact chance that Glauber dynamics with three colours ends ordered, from its update rule.

The state is the count k of colour 0 and the difference d of the other two. The chance is solved for
at every k. In d it is smooth and even, so it is a polynomial in d², fixed by collocation.
"""

import numpy as np
from numpy.polynomial.hermite_e import hermegauss
from scipy import sparse
from scipy.sparse.linalg import spsolve
from scipy.special import softmax
from scipy.stats import binom

TERMS = 5


def ordered_probability(n, beta, convention, start, window):
    """From independent spins with P(colour 0) = `start`, until k/n leaves `window`."""
    coupling = -np.log1p(-beta / n) if convention == "linear" else beta / n
    k = np.arange(round(window[0] * n), round(window[1] * n) + 1)
    d = np.sqrt(n) * hermegauss(2 * TERMS)[0][TERMS:]
    counts = np.stack(np.broadcast_arrays(k[:, None], (n - k[:, None] + d) / 2, 0), axis=-1)
    counts[..., 2] = n - counts.sum(axis=-1)

    def basis(difference):
        return (difference[..., None] ** 2 / n) ** np.arange(TERMS)

    blocks = np.zeros((3, len(k), TERMS, TERMS))  # for k − 1, k and k + 1
    for old, removed in enumerate(np.eye(3)):
        seen = counts if convention == "self-counting" else counts - removed
        chances = counts[..., [old]] / n * softmax(coupling * seen, axis=-1)
        for new, added in enumerate(np.eye(3)):
            change = added - removed
            blocks[1 + int(change[0])] += chances[..., [new]] * basis(d + change[1] - change[2])
            blocks[1] -= chances[..., [new]] * basis(d)
    blocks[:, [0, -1]] = 0
    blocks[1, [0, -1]] = basis(d)
    matrix = sum(
        sparse.bsr_array((block, np.arange(len(k)), np.arange(len(k) + 1)))
        @ sparse.eye_array(len(k) * TERMS, k=shift * TERMS)
        for shift, block in zip((-1, 0, 1), blocks, strict=True)
    )
    at_ends = np.repeat(k == k[-1], TERMS).astype(float)
    coefficients = spsolve(matrix.tocsc(), at_ends, permc_spec="NATURAL").reshape(-1, TERMS)

    # Given k, d is a sum of n − k signs. These are its even moments, to the order that counts.
    rest = (n - k[:, None]) / n
    powers = np.arange(TERMS)
    moments = (
        np.array([1, 1, 3, 15, 105]) * rest**powers * (1 - powers * (powers - 1) / (3 * n * rest))
    )
    return binom.pmf(k, n, start) @ np.sum(coefficients * moments, axis=1)
