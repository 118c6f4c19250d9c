import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from scipy.special import gammaln

from calibration.couplings.normal_scores import normal_scores
from calibration.random_graphs.connectivity import log_connected
from calibration.random_graphs.laws import ActivationLaw, GiantLaw
from calibration.random_graphs.sampler import component_sizes
from calibration.random_graphs.streams import new_stream


def convolved(histogram, p):
    law = np.ones(1)
    for size, count in histogram.items():
        factor = np.zeros(size * count + 1)
        factor[::size] = stats.binom.pmf(np.arange(count + 1), count, p)
        law = np.convolve(law, factor)
    return law


@settings(max_examples=30)
@given(
    st.dictionaries(st.integers(1, 25), st.integers(0, 150), min_size=1, max_size=5),
    st.sampled_from([0.5, 0.4, 1 / 3, 0.001]),
)
def test_activation_law_is_the_convolution_of_binomials(histogram, p):
    exact = convolved(histogram, p)
    law = ActivationLaw(*np.array(list(histogram.items())).T.copy(), p)
    k = np.arange(len(exact))
    np.testing.assert_allclose(law.pmf(k), exact, atol=1e-11)
    np.testing.assert_allclose(law.cdf(k), exact.cumsum(), atol=1e-10)
    assert law.cdf(-1) == pytest.approx(0, abs=1e-11)


@pytest.mark.parametrize("n", [10**4, 10**8, 10**12])
def test_activation_law_keeps_its_accuracy_at_huge_n(n):
    law = ActivationLaw(np.array([1]), np.array([n]), 0.3)
    k = np.rint(law.mean + np.sqrt(law.variance) * np.linspace(-6, 6, 25))
    # Past 10⁸, Edgeworth's series is more accurate than older SciPy's binomial.
    z, skew = (k + 0.5 - 0.3 * n) / np.sqrt(0.21 * n), 0.4 / np.sqrt(0.21 * n)
    edgeworth = stats.norm.cdf(z) - skew / 6 * (z**2 - 1) * stats.norm.pdf(z)
    exact = edgeworth if n > 10**8 else stats.binom.cdf(k, n, 0.3)
    np.testing.assert_allclose(law.cdf(k), exact, atol=1e-9)


@pytest.mark.parametrize(
    ("m", "degree", "tolerance"),
    [
        (200, 2.5, 1e-4),
        (1100, 1.39, 1e-3),
        (5000, 1.39, 1e-5),
        (7300, 1.2, 1e-3),
        (3000, 4.9, 1e-5),
    ],
)
def test_giant_law_against_the_exact_count_of_components(m, degree, tolerance):
    p = degree / m
    law = GiantLaw(m, p)
    k = np.arange(np.ceil(law.low), min(m, law.high + 10), dtype=int)
    choices = gammaln(m + 1) - gammaln(k + 1) - gammaln(m - k + 1)
    exact = np.exp(choices + log_connected(k[-1], p)[k] + k * (m - k) * np.log1p(-p))
    assert law.has_giant
    assert abs(law.cdf(k) - exact.cumsum()).max() < tolerance
    assert abs(law.pmf(k) - exact).sum() < 4 * tolerance
    gaussian = stats.norm.cdf(k + 0.5, law.mean, np.sqrt(law.variance))
    assert abs(gaussian - exact.cumsum()).max() > 10 * tolerance


@pytest.mark.parametrize(("m", "degree"), [(2000, 1.39), (10**12, 1.39), (10**9, 12.0)])
def test_scores_of_sampled_giants_are_standard_normal(m, degree):
    rng = np.random.default_rng(1)
    stream = new_stream(rng)
    giants = np.array([component_sizes(m, degree / m, stream)[-1, 0] for _ in range(3000)])

    def p_value(law):
        scores = normal_scores(law.cdf([giants - 1, giants]), rng)
        return stats.kstest(scores, "norm").pvalue

    law = GiantLaw(m, degree / m)
    assert p_value(law) > 0.001
    assert p_value(GiantLaw(m + 0.3 * np.sqrt(m), degree / m)) < 1e-6


def test_graphs_without_a_clear_giant_have_no_law():
    assert not GiantLaw(
        [0, 10**6, 10**6, 500, 100], [0.1, 1e-6, 1.01e-6, 1.39 / 500, 0.05]
    ).has_giant.any()
