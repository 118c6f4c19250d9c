"""Brute force on the colour counts. An energy takes shares with the colours on the first axis."""

import itertools

import numpy as np
from scipy import ndimage, sparse
from scipy.sparse.linalg import spsolve
from scipy.special import entr, gammaln, softmax, xlogy


def all_counts(n, colours):
    free = np.indices((n + 1,) * (colours - 1)).reshape(colours - 1, -1)
    counts = np.vstack([free, n - free.sum(axis=0)])
    return counts[:, counts[-1] >= 0]


def log_gibbs(energy, counts, beta):
    n = counts[:, 0].sum()
    return n * energy(counts / n, beta) - gammaln(counts + 1).sum(axis=0)


def product_law(counts, shares):
    n = counts[:, 0].sum()
    logs = gammaln(n + 1) + (xlogy(counts, np.c_[shares]) - gammaln(counts + 1)).sum(axis=0)
    return np.exp(logs)


def transition_matrix(energy, counts, beta, counts_itself=False):
    """One heat-bath update. A move to counts that are not listed is not made."""
    colours, size = counts.shape
    n, units = counts[:, 0].sum(), np.eye(colours, dtype=int)[..., None]
    digits = (n + 2) ** np.arange(colours - 1)[::-1]
    keys, matrix = digits @ counts[:-1], sparse.csr_array((size, size))
    for old in range(colours):
        rows = np.flatnonzero(counts[old])
        reached = [counts[:, rows] - units[old] + unit for unit in units]
        seen = [state + counts_itself * units[old] for state in reached]
        chances = softmax([n * energy(state / n, beta) for state in seen], axis=0)
        for state, chance in zip(reached, chances, strict=True):
            places = np.minimum(keys.searchsorted(digits @ state[:-1]), size - 1)
            places = np.where(keys[places] == digits @ state[:-1], places, rows)
            matrix += sparse.csr_array(
                (chance * counts[old, rows] / n, (rows, places)), matrix.shape
            )
    return matrix


def chances_of_ending_high(energy, beta, n, spins, window, laws, depth=20):
    """From independent spins with each of the `laws`, that the mean spin leaves the window above.

    For each sum of the spins, only the states within exp(−depth) of the likeliest are kept.
    """
    spins = np.array(spins, float)
    margin = np.ptp(spins) / n
    slices = []
    for first in range(n + 1):
        rest = all_counts(n - first, len(spins) - 1) if len(spins) > 2 else np.c_[n - first]
        counts = np.vstack([np.full(rest.shape[1], first), rest])
        mean = spins @ counts / n
        slices.append(
            counts[:, (mean > window[0] - margin) & (mean < window[1] + margin)].astype(np.int32)
        )
    counts = np.hstack(slices)
    logs, level = (
        log_gibbs(energy, counts, beta),
        np.rint(spins @ counts - n * spins.min()).astype(int),
    )
    likeliest = np.full(level.max() + 1, -np.inf)
    np.maximum.at(likeliest, level, logs)
    counts = counts[:, logs > likeliest[level] - depth].astype(int)

    mean = spins @ counts / n
    high, inside = mean >= window[1], (mean > window[0]) & (mean < window[1])
    matrix = transition_matrix(energy, counts, beta)[inside]
    system = sparse.eye_array(inside.sum()) - matrix[:, inside]
    chance = high * 1.0
    chance[inside] = spsolve(system.tocsc(), matrix @ chance, permc_spec="MMD_AT_PLUS_A")
    return [product_law(counts, law) @ chance for law in laws]


def grid_maxima(energy, beta, size=300):
    """The shares and the free energy at the local maxima of a grid on three colours."""
    first, second = np.indices((size + 1, size + 1))
    shares = np.array([first, second, size - first - second]) / size
    inside = shares[2] >= 0
    heights = np.where(inside, energy(abs(shares), beta) + entr(abs(shares)).sum(axis=0), -np.inf)
    # Over a wide patch, since a slanting crest has false peaks between nearest neighbours.
    peaks = inside & (heights == ndimage.maximum_filter(heights, 15, mode="constant", cval=-np.inf))
    return shares[:, peaks].T, heights[peaks]


def symmetries(energy, colours):
    shares = np.random.default_rng(1).dirichlet(np.ones(colours), 20).T
    return [
        order
        for order in itertools.permutations(range(colours))
        if np.allclose(energy(shares[list(order)], 1.3), energy(shares, 1.3), rtol=0, atol=1e-12)
    ]


def random_polynomial(rng, degree=5):
    """β times one polynomial in three shares, plus another. All have the same formula."""
    powers = all_counts(degree, 3).T
    scale = np.exp(gammaln(degree + 1) - gammaln(powers + 1).sum(axis=1))
    tipping, fixed = rng.standard_normal((2, len(powers))) * scale * [[1.0], [2.0]]

    def energy(x, beta):
        terms = zip(tipping, fixed, powers.tolist(), strict=True)
        return sum((beta * a + b) * x[0] ** i * x[1] ** j * x[2] ** k for a, b, (i, j, k) in terms)

    return energy
