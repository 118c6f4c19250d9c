"""Sampled paths and exits, against the solved laws."""

import math

import numpy as np
import pytest
from scipy import special, stats

import surrogate
from surrogate import Diffusion, Gaussian, LinearDiffusion, sample_exits, sample_paths
from surrogate.paths.steps import compiled_fill
from tests.toolkit import oracles

BROWNIAN = Diffusion(lambda x: 0.5, 1.0)


def within(samples, exact, errors=4):
    return abs(np.mean(samples) - exact) < errors * stats.sem(samples)


@pytest.mark.parametrize(
    "model", [surrogate.chayes_machta, surrogate.swendsen_wang, surrogate.glauber]
)
def test_monte_carlo_matches_the_window_and_the_limit(model):
    z = model(3)
    start, dt = z.initial(1.0), 0.25 if model is surrogate.glauber else None
    narrow, wide = (
        sample_exits(z, start, w, runs=30_000, dt=dt, rng=1) for w in [(-2, 5), (-30, 30)]
    )
    assert within(narrow.side == 1, surrogate.exit_probability(z, start, (-2, 5)))
    assert within(narrow.exit_time, surrogate.mean_exit_time(z, start, (-2, 5)))
    assert within(wide.side == 1, surrogate.exit_probability(z, start))
    assert not within(narrow.side == 1, surrogate.exit_probability(z, start))


def test_exit_times_are_not_shifted_from_the_solved_density():
    """Steps are so coarse that looking only at their ends makes exits 40% late."""
    exits = sample_exits(BROWNIAN, 0.2, (-1, 1), runs=20_000, dt=0.1, rng=2)

    def p_value(times):
        def cdf(t):
            return 1 - surrogate.exit_time_distribution(BROWNIAN, 0.2, (-1, 1), t).undecided

        return stats.kstest(times, cdf).pvalue

    assert p_value(exits.exit_time) > 1e-3
    assert p_value(np.ceil(exits.exit_time / 0.1) * 0.1) < 1e-6
    mean = oracles.brownian_moments(0.5, 1, 0.2, -1, 1)[0]
    assert within(exits.exit_time, mean)
    free = sample_paths(BROWNIAN, 0.2, steps=150, dt=0.1, runs=5000, rng=2).values
    assert not within(0.1 * np.argmax(abs(free) >= 1, axis=1), mean, errors=10)


def test_paths_stop_on_the_boundary_without_overshoot(ax):
    paths = sample_paths(BROWNIAN, 0.2, steps=10, dt=0.1, runs=2000, window=(-1, 1), rng=3)
    exits = paths.exits
    assert abs(paths.values).max() == 1
    assert 0 < exits.undecided < 2000
    np.testing.assert_array_equal(abs(paths.values) == 1, paths.times >= exits.exit_time[:, None])
    np.testing.assert_array_equal(np.trunc(paths.values[:, -1]), exits.side)
    assert len(paths.plot(ax).lines) == 200


@pytest.mark.parametrize("rate", [-1.0, 0.0, 0.7])
def test_linear_transitions_are_exact(rate):
    variance = 0.49 * (math.expm1(4 * rate) / (2 * rate) if rate else 2) + 0.2 * math.exp(4 * rate)
    law = stats.norm(math.exp(2 * rate), math.sqrt(variance))

    def p_value(method):
        options = {"steps": 2, "dt": 1.0, "runs": 20_000, "rng": 4, "method": method}
        paths = sample_paths(LinearDiffusion(rate, 0.7), Gaussian(1.0, 0.2), **options)
        return stats.kstest(paths.values[:, -1], law.cdf).pvalue

    assert p_value("auto") > 1e-3
    assert rate == 0 or p_value("euler") < 1e-6


def test_state_dependent_noise_reflection_and_a_general_chain():
    process = Diffusion(lambda x: x - x**3, lambda x: 0.7 + 0.2 * np.sin(x))
    exits = sample_exits(process, 0.0, (0, 1), reflecting="left", runs=10_000, dt=0.002, rng=5)
    assert within(
        exits.exit_time, surrogate.mean_exit_time(process, 0.0, (0, 1), reflecting="left")
    )
    chain = surrogate.GaussianChain(np.sin, lambda x, t: 1 + x**2 / (1 + t), 0.6)
    exits = sample_exits(chain, 0.5, (-2, 1), runs=50_000, rng=5)
    assert within(exits.exit_time, surrogate.mean_exit_time(chain, 0.5, (-2, 1)))
    assert within(exits.side == 1, surrogate.exit_probability(chain, 0.5, (-2, 1)))


def test_a_window_too_wide_to_solve_can_be_sampled():
    z = surrogate.swendsen_wang(3)
    exits = sample_exits(z, 2.0, (-1e9, 1e9), runs=4000, rng=9)
    assert within(exits.side == 1, surrogate.exit_probability(z, 2.0))


def test_runs_past_max_time_are_undecided():
    exits = sample_exits(BROWNIAN, 0.2, (-1, 1), runs=20_000, dt=0.2, max_time=0.5, rng=6)
    law = surrogate.exit_time_distribution(BROWNIAN, 0.2, (-1, 1), 0.5)
    assert within(exits.side == 0, law.undecided)
    np.testing.assert_array_equal(exits.exit_time > 0.5, exits.side == 0)


def test_sdeint_has_strong_order_one_on_given_increments():
    process = Diffusion(lambda x: 0.3 * x, lambda x: 0.8 * x)
    fine = np.random.default_rng(7).normal(0, 1 / 16, (30, 256))
    exact = np.exp(0.3 - 0.32 + 0.8 * fine.sum(1))

    def error(method, steps):
        increments = fine.reshape(30, steps, -1).sum(2)
        paths = sample_paths(
            process, 1.0, steps=steps, dt=1 / steps, method=method, increments=increments
        )
        return abs(paths.values[:, -1] - exact).mean()

    assert error("sdeint", 16) / error("sdeint", 256) > 10
    assert 2 < error("euler", 16) / error("euler", 256) < 8


def test_seeds_shapes_and_thinning():
    options = {"steps": 12, "dt": 0.01, "runs": 3, "window": (-1, 1)}
    first = sample_paths(BROWNIAN, [0.9, 5.0], **options)
    again = sample_paths(BROWNIAN, [0.9, 5.0], **options, every=4, rng=first.exits.seed)
    assert again.values.shape == (2, 3, 4)
    np.testing.assert_array_equal(again.values, first.values[..., ::4])
    assert np.all(again.values[1] == 5)
    assert not again.exits.exit_time[1].any()


def test_compiled_normals_are_those_of_numpy():
    found = np.empty(200_000)
    compiled_fill()(np.random.default_rng(8), found)
    np.testing.assert_allclose(found, np.random.default_rng(8).standard_normal(200_000), rtol=1e-14)


def wright_fisher(up, down):
    return Diffusion(lambda x: (up * (1 - x) - down * x) / 2, lambda x: np.sqrt(x * (1 - x)))


@pytest.mark.parametrize("way", [1, -1])
def test_the_law_beside_a_reflecting_end_where_the_noise_vanishes(way):
    process = Diffusion(lambda x: 0.1 * (0.04 * way - x), lambda x: 0.3 * np.sqrt(way * x))
    window, reflecting = ((0, np.inf), "left") if way == 1 else ((-np.inf, 0), "right")
    unit = 0.09 * -math.expm1(-0.5) / 0.4
    law = stats.ncx2(0.016 / 0.09, 0.02 * math.exp(-0.5) / unit, scale=unit)

    def p_value(method):
        options = {"window": window, "reflecting": reflecting, "method": method, "rng": 10}
        paths = sample_paths(process, 0.02 * way, steps=100, dt=0.05, runs=10_000, **options)
        return stats.kstest(way * paths.values[:, -1], law.cdf).pvalue

    assert p_value("auto") > 1e-3
    assert p_value("euler") < 1e-6


@pytest.mark.parametrize(
    ("process", "high"),
    [
        (Diffusion(lambda x: 1 - x, np.sqrt), 2),
        (Diffusion(lambda x: 0.5 + 0 * x, np.sqrt), 2),
        (Diffusion(lambda x: 3 * x, lambda x: 2 * x), np.inf),
        (Diffusion(lambda x: 0.01 - x, lambda x: x**0.75), 2),
        (Diffusion(lambda x: 1 / x, 1.0), 2),
    ],
)
def test_an_end_that_cannot_be_reached_is_not(process, high):
    options = {"steps": 100, "dt": 0.03, "runs": 2000, "window": (0, high), "every": 100, "rng": 11}
    assert not (sample_paths(process, 0.1, **options).exits.side == -1).any()
    assert (sample_paths(process, 0.1, method="euler", **options).exits.side == -1).any()


def test_both_ends_of_wright_fisher_absorb_as_they_should():
    options = {"steps": 600, "dt": 0.04, "runs": 20_000, "window": (0, 1), "every": 600, "rng": 12}
    exact = special.betainc(0.3, 0.6, 0.3)
    exits = sample_paths(wright_fisher(0.7, 0.4), 0.3, **options).exits
    assert within(exits.side == 1, exact)
    np.testing.assert_array_equal(exits.positions[exits.side != 0], exits.side[exits.side != 0] > 0)
    euler = sample_paths(wright_fisher(0.7, 0.4), 0.3, method="euler", **options).exits
    assert not within(euler.side == 1, exact)
    neutral = sample_exits(wright_fisher(0, 0), 0.3, (0, 1), runs=10_000, dt=0.01, rng=13)
    assert within(neutral.exit_time, -2 * (0.3 * math.log(0.3) + 0.7 * math.log(0.7)))


def test_going_on_with_the_same_seed_does_not_repeat_the_steps():
    x = np.zeros(2000)
    for _ in range(9):
        x = sample_paths(BROWNIAN, x, steps=1, dt=1, rng=1).values[:, 0, -1]
    assert within((x - 4.5) ** 2, 9)
