"""Derivatives against finite differences, and the solvers under jit and vmap."""

import math

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import surrogate
from surrogate import Diffusion, Gaussian, GaussianChain, exit_probability, mean_exit_time

pytestmark = pytest.mark.usefixtures("x64")


def check(function, point, transform=lambda f: f):
    point = np.array(point, float)
    value, gradient = transform(jax.value_and_grad(function))(point)
    steps = 1e-5 * np.eye(len(point))
    differences = [(function(point + step) - function(point - step)) / 2e-5 for step in steps]
    assert value == pytest.approx(function(point), rel=1e-10, abs=0)
    np.testing.assert_allclose(gradient, differences, rtol=2e-6)
    assert np.all(gradient != 0)


def cubic(x, a):
    return a * x - x**3


def double_well_time(p):
    return mean_exit_time(Diffusion(cubic, p[1], args=(p[0],)), p[2], (p[3], 1.5))


def test_exit_time_has_a_gradient_and_new_args_compile_nothing(caplog):
    check(double_well_time, [1.0, 0.7, 0.3, -1.2])
    with jax.log_compiles():
        for a in 0.9, 1.1:
            double_well_time(point := np.array([a, 0.7, 0.3, -1.2]))
            jax.value_and_grad(double_well_time)(point)
        assert "Compiling" not in caplog.text
        jax.jit(lambda x: x + 1)(1.0)
        assert "Compiling" in caplog.text


def test_jit_and_vmap_give_the_plain_values_or_nan():
    def probability(a, high):
        return exit_probability(Diffusion(cubic, 0.2, args=(a,)), -0.9, (-2.0, high), log=True)

    a, high = np.array([1.0, -8.0, 1.0]), np.array([2.0, 3.0, -3.0])
    found = jax.jit(jax.vmap(probability))(a, high)
    assert found[:2] == pytest.approx([probability(1.0, 2.0), probability(-8.0, 3.0)], rel=1e-10)
    assert np.isnan(found[2])  # a reversed window


@pytest.mark.slow
@pytest.mark.parametrize(
    "model", [surrogate.chayes_machta, surrogate.swendsen_wang, surrogate.glauber]
)
def test_surrogates_in_offset_q_beta_and_window(model):
    def probability(p):
        z = model(p[1], p[2])
        return exit_probability(z, z.initial(p[0]), (-5.0, p[3]))

    check(probability, [1.0, 3.0, 2.8, 6.0], jax.jit)


@pytest.mark.slow
def test_chain_under_grad_alone_and_vmap():
    def spread(p):
        chain = GaussianChain(lambda x: jnp.tanh(p[0] * x), lambda x, t: p[1] + x**2 / 9, p[2])
        return surrogate.exit_time_variance(chain, p[3], (-2, 3))

    check(spread, point := [2.0, 0.5, 0.6, 0.1])
    points = np.outer([1, 0.8], point)
    assert jax.vmap(spread)(points) == pytest.approx([spread(p) for p in points], rel=1e-10)


def singular(p):
    process = Diffusion(lambda x: p[0] * (1 - x) - p[1] * x, lambda x: jnp.sqrt(x * (1 - x)))
    return mean_exit_time(process, p[2], (0, 1))


def deep_and_infinite(p):
    process = Diffusion(lambda x: p[0] * x + 0.1 * x**3, 0.7)
    starts = jnp.array([p[1], p[1], 50.0])
    return exit_probability(process, starts, (-math.inf, 9.0), log=True).sum()


def law_on_its_own_start(p):
    law = surrogate.law_at_time(Diffusion(cubic, 0.7, (p[0],)), p[1], p[2], [0.25, 1.0], (-2, 1.5))
    return law.density.sum() + law.cumulative[0] + law.right


def densities_at_traced_times(p):
    law = surrogate.exit_time_distribution(Diffusion(cubic, 0.7, (p[0],)), 0.3, (-1, 1), p[1:])
    return law.left_density.sum()


def chain_law(p):
    chain = surrogate.LinearChain(p[0], 1.0, move_probability=p[1])
    return surrogate.exit_time_distribution(chain, Gaussian(p[2], 1.0), (-2, 3), [5]).right[0]


def root(p):
    return surrogate.critical_start(Diffusion(cubic, 0.7, (p[0],)), p[1], (-1.0, p[2]))


def linearized(p):
    found = surrogate.linearize(lambda m: jnp.tanh(p[0] * m + p[1]) - m, 1.0, (-1, 1))
    return found.process.rate + found.saddle + found.stable[1]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("function", "point", "transform"),
    [
        (singular, [0.1, 0.2, 0.3], lambda f: f),
        (deep_and_infinite, [0.5, -7.0], jax.jit),
        (law_on_its_own_start, [1.0, 0.25, 1.5], lambda f: f),
        (densities_at_traced_times, [1.0, 0.3, 2.0], jax.jit),
        (chain_law, [1.1, 0.5, 0.3], jax.jit),
        (root, [1.0, 0.3, 1.5], lambda f: f),
        (linearized, [2.0, 0.1], jax.jit),
    ],
)
def test_no_gradient_is_nan_or_zero(function, point, transform):
    check(function, point, transform)
