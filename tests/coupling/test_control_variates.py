"""Every variate has mean zero. Plain runs test that only coarsely, so each part has an oracle."""

import dataclasses
import itertools
import math
from fractions import Fraction

import numpy as np
import pytest
from scipy import sparse, special, stats
from scipy.sparse.linalg import spsolve

from calibration.control_variates.component_means import mean_over_components
from calibration.control_variates.sigmoids import mean_over_sum, sigmoids
from calibration.control_variates.watching import watch
from calibration.experiments.calibrate.scores import Outcomes, controlled_scores
from calibration.random_graphs.connectivity import log_connected
from calibration.reduction.settling import settled_window
from calibration.setting import Setting
from examples.p_spin import model as three_spins


def variates_of(dynamics, **place):
    setting = Setting.of(dynamics, **place)
    return setting.dynamics.control_variates(setting.q, setting.n, setting.beta)


def estimate(variates, start, runs, window):
    """The mean score and its standard error."""
    sides, columns = variates.run(start, runs, window, 10**5, np.random.default_rng(1), workers=1)
    scores = controlled_scores(Outcomes(np.arange(runs) % 2, sides, columns))
    return scores.mean(), stats.sem(scores)


def test_each_sigmoid_is_the_slope_of_the_last():
    x, step = np.linspace(-5, 5, 41), 1e-5
    slopes = (sigmoids(x + step, 8) - sigmoids(x - step, 8)) / (2 * step)
    np.testing.assert_allclose(sigmoids(x, 8)[:, 1:], slopes[:, :-1], atol=1e-7)


@pytest.mark.parametrize("n", [7, 200])
def test_mean_over_a_sum_matches_enumeration(n):
    terms, chances = np.array([-2.0, 0.3, 1.0]) / math.sqrt(n), np.array([0.2, 0.5, 0.3])
    counts = np.array([(i, j, n - i - j) for i in range(n + 1) for j in range(n + 1 - i)])
    exact = stats.multinomial.pmf(counts, n, chances) @ sigmoids(0.4 + counts @ terms)
    np.testing.assert_allclose(mean_over_sum(0.4, terms, chances, n), exact, atol=1e-12)


def test_mean_over_a_huge_sum_is_gaussian():
    mean = mean_over_sum(0.7 - 1e6, np.array([2e-6, 0]), np.array([0.5, 0.5]), 10**12)
    assert mean[0] == pytest.approx(stats.norm.cdf(0.7 / math.sqrt(2)), abs=1e-9)


def mean_numbers(m, p):
    """Of components by size, from the textbook recursion in exact arithmetic."""

    def holds_first_vertex(size, among):
        ways = math.comb(among - 1, size - 1)
        return ways * connected[size] * (1 - p) ** (size * (among - size))

    connected = {}
    for k in range(1, m + 1):
        connected[k] = 1 - sum(holds_first_vertex(size, k) for size in range(1, k))
    return np.array([float(m * holds_first_vertex(k, m) / k) for k in range(1, m + 1)])


def test_mean_over_components_matches_the_recursion():
    def function(size):
        return sigmoids((size - 20) / 2.5)

    m = np.array([45, 12, 30, 45])  # above, below and at the critical size
    exact = [mean_numbers(k, Fraction(1, 30)) @ function(np.arange(1, k + 1)) for k in m.tolist()]
    np.testing.assert_allclose(mean_over_components(function, 2.5, m, 1 / 30), exact, atol=1e-12)


@pytest.mark.parametrize(
    ("m", "degree"), [(3000, 1.1), (3000, 1.39), (4300, 1.39), (900, 1.8), (1900, 2.5)]
)
def test_mean_over_components_matches_the_full_sum_on_both_sides_of_the_switch(m, degree):
    p, k = degree / m, np.arange(1, m + 1)
    log_numbers = stats.binom.logpmf(k, m, 0.5) + m * math.log(2) + log_connected(m, p)[1:]
    numbers = np.exp(log_numbers + k * (m - k) * math.log1p(-p))
    centre, width = max(k @ (numbers * (k > m / 4)), m / 3), math.sqrt(m)

    def function(size):
        return sigmoids((size - centre) / width - 0.5)

    found = mean_over_components(function, width, np.array([m]), p)
    assert found[0, :2] == pytest.approx((numbers @ function(k))[:2], abs=1e-5)


def test_colouring_has_mean_zero_over_every_colouring():
    variates, sizes = variates_of("cm", q=2.5, n=40), np.array([1, 1, 1, 2, 3, 5, 9])
    joined = np.array(list(itertools.product([0, 1], repeat=len(sizes))))
    chances, ones = stats.bernoulli.pmf(joined, 0.4).prod(axis=1), np.ones(len(joined))

    def mean(cubes):
        squares, with_giant = np.sum(sizes**2) * ones, 18 + joined @ sizes
        return chances @ variates.colouring(18 * ones, squares, cubes * ones, with_giant)

    assert abs(mean(np.sum(sizes**3))).max() < 1e-15
    assert abs(mean(0)).max() > 1e-6


def test_looks_are_evenly_spaced_across_calls_and_end_with_the_run():
    chain = Setting.of("sw", q=3, n=300).chain
    chain.ticks_per_call = 3
    states = [np.array([[1, 200], [100, 1]])] * 40
    watched = watch(chain, states, 1, 7, (30, 170), rng=1, workers=1)
    looks, ends = np.bincount(watched.run), watched.at_end("largest")
    assert np.all((looks == 7) | (ends <= 30) | (ends >= 170))
    assert 1 <= looks.min() < looks.max() == 7
    assert watched.following("with_giant").min() > 0
    assert np.all((watched.at_looks("largest") > 30) & (watched.at_looks("largest") < 170))


def exact_glauber_split(n, beta, share, window):
    """The chance that the largest count leaves the window upwards, for three colours."""
    states = [(i, j, n - i - j) for i in range(n + 1) for j in range(n + 1 - i)]
    place, steps = {state: row for row, state in enumerate(states)}, np.eye(3, dtype=int)
    equations = sparse.eye(len(states), format="lil")
    for row, counts in enumerate(states):
        for old in np.flatnonzero(counts) if window[0] < max(counts) < window[1] else ():
            rest = counts - steps[old]
            weights = np.exp(beta / n * rest)
            for new, chance in enumerate(counts[old] / n * weights / weights.sum()):
                equations[row, place[tuple(rest + steps[new])]] -= chance
    ordered = spsolve(equations.tocsr(), 1.0 * (np.max(states, axis=1) >= window[1]))
    return stats.multinomial.pmf(states, n, [share, (1 - share) / 2, (1 - share) / 2]) @ ordered


def test_glauber_matches_an_exact_solve():
    place, window = {"q": 3, "n": 60, "beta": 2.77}, (24, 42)
    exact, right = exact_glauber_split(60, 2.77, 0.55, window), variates_of("glauber", **place)
    mean, error = estimate(right, 0.55, 6000, window)
    assert abs(mean - exact) < 3.5 * error
    other_laws = variates_of("glauber", convention="self-counting", **place).update_laws
    mean, error = estimate(dataclasses.replace(right, update_laws=other_laws), 0.55, 6000, window)
    assert abs(mean - exact) > 5 * error


def test_a_mean_field_model_matches_an_exact_solve():
    n, window, start = 200, (40, 170), 0.58  # of the sum of the spins, and of their mean
    beta, ups = three_spins.critical_beta(2), np.arange(120, 186)

    def chance_of_up(others_up):
        gain = (2 * others_up + 2 - n) ** 3 - (2 * others_up - n) ** 3
        return special.expit(beta * gain / n**2)

    rises, falls = (1 - ups / n) * chance_of_up(ups), ups / n * (1 - chance_of_up(ups - 1))
    scale = np.cumsum(np.cumprod(np.append(1, (falls / rises)[1:-1])))  # the gambler's ruin
    ordered = np.interp(np.arange(n + 1), ups, np.append(0, scale) / scale[-1])
    exact = stats.binom.pmf(np.arange(n + 1), n, (1 + start) / 2) @ ordered
    mean, error = estimate(variates_of(three_spins, n=n), start, 2000, window)
    assert abs(mean - exact) < 3.5 * error
    assert abs(mean - exact) < 3e-4
    mean, error = estimate(variates_of(three_spins, n=n, beta=1.001 * beta), start, 2000, window)
    assert abs(mean - exact) > 5 * error


@pytest.mark.parametrize("runs", [3000, pytest.param(60_000, marks=pytest.mark.slow)])
@pytest.mark.parametrize(
    ("dynamics", "start_from", "start"),
    [("cm", "graph", 1.38), ("sw", "graph", 1.38), ("sw", "spins", 0.5), ("glauber", "spins", 0.5)],
)
def test_variates_have_mean_zero_on_the_true_chain(dynamics, start_from, start, runs):
    place = {"q": 10, "n": 150, "start_from": start_from}
    setting, variates = Setting.of(dynamics, **place), variates_of(dynamics, **place)
    rng = np.random.default_rng(1)
    states = variates.first_states(start, runs, rng)
    plan = variates.spacing, 10**9, settled_window(setting)
    watched = watch(variates.chain, states, *plan, rng=rng, workers=1)
    assert stats.ttest_1samp(variates.variates(start, states, watched), 0).pvalue.min() > 1e-4
    colder = variates_of(dynamics, beta=1.02 * setting.beta, **place)
    colder.spacing = variates.spacing
    assert stats.ttest_1samp(colder.variates(start, states, watched), 0).pvalue.min() < 1e-6


@pytest.mark.parametrize(("dynamics", "start"), [("cm", 5.0), ("sw", 5.0), ("glauber", 0.99)])
def test_runs_may_all_start_outside_the_window(dynamics, start):
    rng = np.random.default_rng(1)
    sides, variates = variates_of(dynamics, q=10, n=150).run(start, 3, (30, 120), 10, rng)
    assert sides.tolist() == [1, 1, 1]
    assert abs(variates).max() < 1e-3


def test_a_score_does_not_fit_its_own_noise():
    rng = np.random.default_rng(1)
    sides, useless = rng.choice([-1, 1], 60), np.c_[np.zeros(60), rng.normal(size=(60, 30))]
    scores = controlled_scores(Outcomes(np.arange(60) % 2, sides, useless))
    assert scores.var() > np.var((sides + 1) / 2)
