"""Derivatives of the solvers that depend on time, against closed forms and JAX's own."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.scipy.stats import norm

import surrogate
from surrogate import Diffusion, Gaussian, GaussianChain

pytestmark = pytest.mark.usefixtures("x64")


@pytest.mark.slow
def test_the_density_at_a_straight_end_in_everything():
    def solved(drift, noise, slope, start, times):
        process = Diffusion(lambda x, t, a: a, noise, args=(drift,), time_dependent=True)
        window = -np.inf, lambda t: 1 + slope * t
        return jnp.log(
            surrogate.exit_time_distribution(process, start, window, times).right_density
        ).sum()

    def exact(drift, noise, slope, start, times):
        miss = norm.logpdf(1 - start, (drift - slope) * times, noise * times**0.5)
        return (jnp.log((1 - start) / times) + miss).sum()

    arguments = 0.8, 0.9, 0.0, 0.2, np.array([0.02, 0.05])
    found, wanted = (jax.grad(f, range(5))(*arguments) for f in (solved, exact))
    np.testing.assert_allclose(np.hstack(found), np.hstack(wanted), 1e-6)


def test_the_time_of_a_jump():
    def below(onset):
        process = Diffusion(lambda x, t: jnp.where(t > onset, 2.0, 0.0), 1.0, time_dependent=True)
        return surrogate.law_at_time(process, Gaussian(0.0, 1.0), 0.2, 0.5).cumulative

    np.testing.assert_allclose(jax.jacfwd(below)(0.1), 2 * norm.pdf(0.5, 0.2, 1.2**0.5), 1e-6)


@pytest.mark.slow
def test_a_critical_start_against_differences_of_the_solver_without_time():
    def start(growth, time_dependent):
        mean = (lambda x, t: growth * x) if time_dependent else (lambda x: growth * x)
        chain = GaussianChain(mean, 1.0, time_dependent=time_dependent)
        return surrogate.critical_start(chain, 0.7, (-1.0, 1.2), bracket=(0.3, 1.0), tolerance=1e-8)

    step = 1e-4
    difference = (start(1.5 + step, False) - start(1.5 - step, False)) / (2 * step)
    assert jax.grad(start)(1.5, True) == pytest.approx(difference, rel=1e-5)


def test_what_differences_cannot_give_is_refused():
    chain = GaussianChain(lambda x: x, 1.0)

    def chance(end):
        return surrogate.exit_time_distribution(chain, 0.0, (-1, lambda t: end), 2).right

    with pytest.raises(ValueError, match="jit and vmap"):
        jax.jit(chance)(1.0)
    with pytest.raises(ValueError, match="cannot follow the window's end"):
        jax.grad(lambda c: surrogate.mean_exit_time(chain, 0.0, (-1, lambda t: 1 if t < c else 2)))(
            1.5
        )
    assert np.isnan(jax.hessian(chance)(1.0))
