import math

import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import gammaln, logsumexp

from calibration.random_graphs import cycles
from calibration.random_graphs.histograms import summary
from calibration.random_graphs.sampler import component_sizes
from calibration.random_graphs.streams import new_stream
from tests.chains import enumeration, explicit
from tests.chains.statistics import LEVEL, REJECTED, fit, fit_to, same_law

LARGEST = 200  # of the sizes whose exact mean count is computed


@pytest.fixture
def stream():
    return new_stream(np.random.default_rng(1))


@pytest.mark.parametrize("p", [0.1, 0.3, 0.7])
def test_against_all_graphs_on_five_vertices(p, stream):
    samples = [tuple(np.repeat(*component_sizes(5, p, stream).T)) for _ in range(20_000)]
    assert fit_to(samples, enumeration.random_cluster(5, p)) > LEVEL
    assert fit_to(samples, enumeration.random_cluster(5, 1.06 * p)) < REJECTED


@numba.njit
def binned_counts(m, p, bins, samples, stream):
    counts = np.zeros((samples, bins[-1] + 1))
    for sample in range(samples):
        for size, count in component_sizes(m, p, stream):
            if size <= LARGEST:
                counts[sample, bins[size - 1]] += count
    return counts


def mean_count_scores(m, lam, samples, stream):
    """z-scores of the numbers of components by size, against the means for trees, then for all."""
    k, p = np.arange(1, LARGEST + 1), lam / m
    bins = np.searchsorted([1, 2, 3, 5, 8, 13, 21, 34, 55, 89], k)
    counts = binned_counts(m, p, bins, samples, stream)
    isolation = np.cumsum(np.log((m - k + 1) / k)) + k * (m - k) * math.log1p(-p)
    tree = (k - 2) * np.log(k) + (k - 1) * (math.log(p) + (k - 2) / 2 * math.log1p(-p))
    for with_cycles in (False, True):
        log_chance = enumeration.log_connected(LARGEST, p)[1:] if with_cycles else tree
        means = np.bincount(bins, np.exp(isolation + log_chance))
        kept = means * samples > 50
        errors = counts.std(axis=0)[kept] / math.sqrt(samples)
        yield np.abs(counts.mean(axis=0) - means)[kept] / errors


@pytest.mark.parametrize(
    ("m", "lam", "samples"),
    [
        (300, 1.0, 20_000),  # the walk alone
        (450, 0.5, 500_000),  # at once
        (1900, 0.7, 150_000),  # at once, at the edge of its range
        (2000, 1.0, 10_000),  # exploration, then at once
        (4000, 1.386, 300_000),  # a giant
    ],
)
def test_mean_numbers_of_components_are_exact(m, lam, samples, stream):
    without_cycles, right = mean_count_scores(m, lam, samples, stream)
    assert right.max() < 4.2
    assert without_cycles.max() > 6


@pytest.mark.parametrize(
    ("m", "lam", "samples"),
    [(10**12, 0.693, 2000), (10**12, 1.386, 2000), (10**12, 1e-4, 2000), (10**8, 1.0, 60)],
)
def test_mean_numbers_of_components_at_huge_sizes(m, lam, samples, stream):
    """Here the few small components with cycles are far below the noise."""
    assert next(mean_count_scores(m, lam, samples, stream)).max() < 4.2


@pytest.mark.parametrize("lam", [0.3, 0.693, 0.95])
def test_the_variance_of_isolated_vertices_shows_the_conditioning(lam, stream):
    m, samples = 10**9, 4000 if lam < 0.9 else 500
    isolated = [component_sizes(m, lam / m, stream)[0, 1] for _ in range(samples)]
    exact = m * math.exp(-lam) * (1 + (lam - 1) * math.exp(-lam))
    assert np.var(isolated) / exact == pytest.approx(1, abs=4 * math.sqrt(2 / samples))


def graph_samples(m, lam, samples, stream):
    explicit.reseed(1)
    theirs = [explicit.observe(explicit.graph(m, lam / m)) for _ in range(samples)]
    wrong = lam + 12 / math.sqrt(m * samples) * max(1, math.exp(lam / 2))
    for value in (lam, wrong):
        ours = [summary(component_sizes(m, value / m, stream)) for _ in range(2 * samples)]
        yield same_law(ours, theirs)


@pytest.mark.parametrize("lam", [0.5, 0.9, 1.0, 1.1, 2.5])
@pytest.mark.parametrize(
    ("m", "samples"), [(3000, 1500), pytest.param(10**5, 1000, marks=pytest.mark.slow)]
)
def test_against_explicit_graphs(m, lam, samples, stream):
    right, wrong = graph_samples(m, lam, samples, stream)
    assert right > LEVEL
    assert wrong < LEVEL


def test_components_with_several_cycles(stream):
    """They are too rare to show in a whole graph, so their intensity is tested alone."""
    m, lam, samples = 400, 0.5, 60_000
    k, w = np.arange(1, LARGEST + 1), lam / m
    scale = k * math.log(lam * math.exp(-lam) / w) - gammaln(k + 1)
    every = enumeration.log_connected(LARGEST, w / (1 + w))[1:] + k * (k - 1) / 2 * math.log1p(w)
    trees = (k - 2) * np.log(k) + (k - 1) * math.log(w)
    sums = [logsumexp(np.arange(j - 2) * math.log(j) - gammaln(np.arange(1, j - 1))) for j in k[2:]]
    unicyclic = np.r_[-np.inf, -np.inf, sums] + gammaln(k) + k * math.log(w) - math.log(2)
    intensity = np.exp(every + scale) - np.exp(trees + scale) - np.exp(unicyclic + scale)
    intensity[:3] = 0  # but for rounding

    one, total = cycles.cyclic_intensities(m, lam)
    top = 1.5 * intensity.sum()
    assert top < total - one
    levels = np.random.default_rng(2).uniform(0, top, samples)
    sizes = [cycles.cyclic_component(m, lam, level, stream) for level in levels]
    observed = np.bincount(np.minimum(sizes, LARGEST), minlength=LARGEST + 1)
    assert fit(observed, np.r_[1 / 3, intensity / top]) > LEVEL
    assert fit(observed, np.r_[1 / 3, np.roll(intensity, 1) / top]) < REJECTED


def test_the_truncation_costs_under_1e_13():
    """A component of higher excess holds a core of the next one, whose mean number bounds it."""
    last = cycles.MAX_EXCESS + 1
    b = cycles.wright_coefficients(last)
    i, excess = np.arange(b.shape[1]), np.arange(last + 1)
    for lam in 1 - np.geomspace(1e-4, 0.999, 200):
        m = cycles.SUBCRITICAL_MARGIN / (1 - lam) ** 3
        terms = np.exp(np.add.outer(excess * math.log(lam / m), i * math.log(lam / (1 - lam))))
        intensities = (1 - lam) ** 2 * np.sum(b * terms, axis=1)
        assert intensities[last] < 1e-13
        assert intensities.sum() < cycles.COMPLEX_BOUND / cycles.SUBCRITICAL_MARGIN


@given(
    m=st.one_of(st.integers(0, 1000), st.integers(0, 10**7), st.integers(10**11, 10**12)),
    lam=st.one_of(st.floats(0, 0.9), st.floats(1.1, 50), st.floats(1.1, 1e13)),
    seed=st.integers(0, 2**32),
)
def test_a_histogram_is_sorted_and_covers_every_vertex(m, lam, seed):
    p = min(lam / max(m, 1), 1.0)
    sizes, counts = component_sizes(m, p, new_stream(np.random.default_rng(seed))).T
    assert sizes @ counts == m
    assert np.all(np.diff(sizes, prepend=0) > 0)
    assert np.all(counts > 0)
