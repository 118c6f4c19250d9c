"""Functions as people write them, bisection, and the messages for bad input."""

import math

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import stats

import surrogate
from surrogate import (
    Diffusion,
    Gaussian,
    GaussianChain,
    LinearChain,
    LinearDiffusion,
    critical_parameter,
    critical_start,
    exit_probability,
    exit_time_distribution,
    mean_exit_time,
    sample_exits,
    sample_paths,
)

INF = math.inf
Z = Diffusion(lambda x: 0.5 * x, 0.7)
FREE = Diffusion(lambda x: 0.0, 1.0)
CHAIN = LinearChain(1.2, 1.0)
W = (-2, 2)


def in_place(x):
    x *= -1
    return -np.tanh(x)


@pytest.mark.parametrize(
    "drift",
    [
        math.tanh,
        jnp.tanh,
        in_place,
        lambda x: np.tanh(x) if x > 0 else -np.tanh(-x),
        lambda x: np.sum(np.tanh(x)),
    ],
)
def test_drift_in_any_library_gives_the_same_answers(drift):
    def answers(drift):
        diffusion, chain = Diffusion(drift, 0.7), GaussianChain(drift, 1.0)
        path = sample_paths(diffusion, 0.3, steps=5, dt=0.1, runs=2, rng=1).values[0, -1]
        return [mean_exit_time(diffusion, 0.3, W), mean_exit_time(chain, 0.3, W), path]

    assert answers(drift) == pytest.approx(answers(np.tanh), rel=1e-12)
    assert not jax.config.jax_enable_x64


@pytest.mark.parametrize("library", [math, np])
def test_tracing_a_plain_drift_says_what_to_change(library, x64):
    def time(a):
        return mean_exit_time(Diffusion(lambda x: library.tanh(a * x), 0.7), 0.3, W)

    with pytest.raises(ValueError, match=r"write it with jax\.numpy"):
        jax.grad(time)(1.0)


def test_tracing_in_32_bits_is_refused():
    with pytest.raises(ValueError, match="jax_enable_x64"):
        jax.grad(lambda a: mean_exit_time(Diffusion(lambda x: a * x, 0.7), 0.3, W))(1.0)


def test_critical_start():
    targets = np.array([1e-100, 0.3, 1 - 1e-12])
    found = critical_start(Z, targets, (-30, 30))
    assert found == pytest.approx(0.7 * stats.norm.ppf(targets), rel=1e-4)
    assert found[:2] == pytest.approx(0.7 * stats.norm.ppf(targets[:2]), rel=1e-10)
    mean = critical_start(CHAIN, 0.3, (-15, 15), variance=2.0, side="left")
    assert mean == pytest.approx(stats.norm.isf(0.3) * math.sqrt(2 + 1 / 0.44), rel=1e-9)
    assert critical_start(Z, 1 - 2.0**-40, (-30, 30)) == pytest.approx(
        0.7 * stats.norm.isf(2.0**-40)
    )


def test_critical_starts_of_several_variances():
    variances = np.array([0.3, 2.0])
    found = critical_start(Z, 0.7, (-30, 30), variance=variances)
    assert found == pytest.approx(stats.norm.ppf(0.7) * np.sqrt(0.49 + variances), rel=1e-9)


@pytest.mark.parametrize("bracket", [(0, 1e18), (0, 1e30), (-1e300, 1e308), (3, -1e30), (1, 2)])
def test_bisection_ends_on_the_last_digit_of_any_bracket(bracket):
    assert surrogate.bisect(lambda x: x - 1, bracket) == 1


def test_bisection_finds_roots_of_any_size():
    roots = np.array([1e-200, -1e-30, 0.0, 1.5])
    assert surrogate.bisect(lambda x: x - roots, (-1, 2)).tolist() == roots.tolist()


def test_a_start_is_found_where_the_probability_is_not_monotone():
    flipping = LinearChain(-1.5, 1.0)
    assert critical_start(flipping, 0.45, W) == pytest.approx(0.9318469)
    # The second target is just under a peak, and the third is met three times.
    targets = np.array([0.8, 0.5089, 0.505])
    assert exit_probability(flipping, critical_start(flipping, targets, W), W) == pytest.approx(
        targets, rel=1e-10
    )


@pytest.mark.parametrize("target", [0.9, 1 / (1 + math.exp(-3.9999))])
def test_a_parameter_is_found_between_ends_on_the_same_side(target):
    def family(a):
        return Diffusion(lambda x: 2 - (a - 0.03) ** 2, 1.0)

    found = critical_parameter(family, target, 0.0, (-1, 1), bracket=(-5, 5))
    assert 2 - (found - 0.03) ** 2 == pytest.approx(math.log(target / (1 - target)) / 2)


def test_a_huge_bracket_costs_a_parameter_no_digits():
    def family(sigma):
        return Diffusion(lambda x: 1.0, sigma)

    found = critical_parameter(family, 0.9, 0.0, (-1, 1), bracket=(0.1, 1e30))
    assert found == pytest.approx(math.sqrt(2 / math.log(9)), rel=1e-9)


def test_critical_parameter():
    def family(drift):
        return Diffusion(lambda x, drift: drift, 1.0, args=(drift,))

    found = critical_parameter(family, 0.9, 0.0, (-1, 1), bracket=(-5, 5))
    assert found == pytest.approx(math.log(9) / 2, rel=1e-10)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: exit_probability(Z, 0, (2, -2)), r"low < high.*got \(2, -2\)"),
        (lambda: exit_probability(CHAIN, 0, (1, 1)), "low < high"),
        (lambda: exit_probability(Z, 0, (0, math.nan)), "low < high"),
        (lambda: exit_probability(Z, 0, 2), "window must be two numbers"),
        (lambda: exit_probability(Z, 0), "needs a window"),
        (lambda: exit_probability(Z, math.nan, W), "start must be"),
        (lambda: exit_probability(Z, [], W), "start is empty"),
        (lambda: exit_probability(Z, Gaussian(0, -1), W), "variance must be"),
        (lambda: exit_probability(Z, 0, W, side="up"), "side must be"),
        (lambda: exit_probability(Z, 0, W, tolerance=1e-16), "tolerance must be"),
        (lambda: exit_probability("cm", 0, W), "process must be"),
        (lambda: exit_probability(surrogate.glauber([3, 4]), 0, W), "vmap"),
        (lambda: exit_probability(surrogate.glauber([3, 4], n=1e8), 0, W), "vmap"),
        (lambda: exit_probability(Diffusion(np.sqrt, 1.0), 0, W), "drift must be finite"),
        (lambda: exit_probability(Diffusion(lambda x: np.sin(1e9 * x), 1.0), 0, W), "too rough"),
        (lambda: exit_probability(GaussianChain(abs, lambda x, t: x), 1, W), "must be positive"),
        (lambda: exit_probability(CHAIN, 0, (-1e5, 1e5)), "narrow the window"),
        (lambda: exit_probability(CHAIN, -70, (-80, 10), log=True), "below 1e-286"),
        (lambda: exit_probability(FREE, 0, (-INF, INF)), "never leaves"),
        (lambda: exit_probability(LinearChain(0.5, 1), 0, (-INF, INF)), "may be 0 or infinite"),
        (lambda: mean_exit_time(FREE, 1, (0, INF)), "has not converged"),
        (lambda: mean_exit_time(LinearDiffusion(-1, 1), 0, (-40, 40)), "largest float"),
        (lambda: mean_exit_time(Z, 0, (-INF, 1), reflecting="left"), "is infinite"),
        (lambda: mean_exit_time(Z, -3, W, reflecting="left"), "behind the reflecting end"),
        (lambda: surrogate.exit_time_variance(Diffusion(lambda x: 1e8, 1), 0, W), "rounding"),
        (lambda: exit_time_distribution(Z, 0, W, [-1]), "times must be"),
        (lambda: exit_time_distribution(CHAIN, 0, W, [0.5]), "whole numbers"),
        (lambda: surrogate.bisect(np.tan, (1, 2)), "at a pole"),
        (lambda: surrogate.bisect(np.tanh, (-1, INF)), "must be finite"),
        (lambda: critical_start(GaussianChain(np.sign, 1.0), 0.6, W), "jumps over"),
        (lambda: critical_start(Z, 1.0, W), r"probability must be in \(0, 1\)"),
        (lambda: critical_start(Z, 0.1, W, bracket=(0, 1)), r"no start in the bracket \(0, 1\)"),
        (lambda: critical_start(CHAIN, 1e-9, W), "it lies between 0.0"),
        (lambda: critical_start(Z, 0.1, (0, INF)), "give a bracket"),
        (
            lambda: critical_parameter(lambda a: LinearDiffusion(a, 1), 0.1, 1, W, bracket=(0, 1)),
            "no parameter in the bracket",
        ),
        (lambda: sample_paths(Z, 0, steps=5), "needs dt"),
        (lambda: sample_paths(CHAIN, 0, steps=5, dt=0.1), "dt is 1"),
        (lambda: sample_paths(CHAIN, 0, steps=5, every=2), "must divide"),
        (lambda: sample_paths(CHAIN, 0, steps=1e6, runs=1e6), "4 GB"),
        (lambda: sample_paths(CHAIN, 0, steps=5000), "NaN or infinite"),
        (lambda: sample_paths(CHAIN, 0, steps=5, rng=-1), r"rng \(the seed\) must be"),
        (lambda: sample_paths(Z, 0, steps=5, dt=1, increments=[0.0]), "increments must have"),
        (lambda: sample_paths(Z, 0, steps=5, dt=1, method="sdeint", window=W), "cannot stop"),
        (lambda: sample_exits(Z, 0, W, runs=10, dt=5, rng=1), "too long"),
        (lambda: sample_exits(FREE, 1, (0, INF), runs=10, dt=1), "give a max_time"),
        (lambda: sample_exits(LinearDiffusion(-9, 1), 0, W, runs=1, dt=0.1), "give a max_time"),
    ],
)
def test_bad_input_names_its_cause(call, message):
    with pytest.raises(ValueError, match=message):
        call()
