"""Spikes, jumps, kinks and vanishing noise, which lie between the solvers' nodes."""

import math
import subprocess
import sys

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import integrate, stats

import surrogate
from surrogate import Diffusion, Gaussian, GaussianChain, exit_probability, mean_exit_time
from tests.toolkit import oracles

INF = math.inf
GEOMETRIC = Diffusion(lambda x: 0 * x, lambda x: x)


def close(value, rel=1e-10):
    return pytest.approx(value, rel=rel, abs=0)


def box(height, low, high):
    return Diffusion(lambda x: height * ((x > low) & (x < high)), 1.0)


def test_every_spike_wider_than_a_two_thousandth_is_found():
    assert exit_probability(box(-100, 0.7371, 0.7571), 0.3, (-2, 2)) == close(0.032456018, 1e-8)
    for low in np.random.default_rng(1).uniform(-2, 1.99, 100):
        edges = [-2, low, low + 0.002, 2]
        exact = oracles.stepped_probability(edges, [0, -900, 0], [1, 1, 1], 0.3)
        assert exit_probability(box(-900, *edges[1:3]), 0.3, (-2, 2)) == close(exact)
        assert exact != close(0.575, 1e-6)  # which it is without the spike


def test_a_smooth_spike_is_found():
    def log_slope(x):
        return 0.2 * math.sqrt(math.pi) * stats.norm.cdf(x, 0.7371, 0.001 / math.sqrt(2))

    below, inside, above = (
        integrate.quad(lambda x: math.exp(log_slope(x)), *ends, epsabs=1e-13)[0]
        for ends in [(-2, 0.3), (0.72, 0.75), (0.75, 2)]
    )
    spike = Diffusion(lambda x: -100 * np.exp(-(((x - 0.7371) / 0.001) ** 2)), 1.0)
    assert exit_probability(spike, 0.3, (-2, 2)) == close(below / (below + 0.42 + inside + above))


def test_a_spike_is_seen_by_every_question():
    z, edges = box(-100, 0.7371, 0.7571), [-2, 0.7371, 0.7571, 2]

    def exact(x):
        return oracles.stepped_probability(edges, [0, -100, 0], [1, 1, 1], x)

    inside = integrate.quad(lambda x: exact(x) * stats.norm.pdf(x), -2, 2, points=edges[1:3])[0]
    assert exit_probability(z, Gaussian(0, 1), (-2, 2)) == close(inside + stats.norm.sf(2), 1e-9)
    assert surrogate.exit_time_distribution(z, 0.3, (-2, 2), 500).right == close(exact(0.3), 1e-9)
    assert surrogate.law_at_time(z, 0.3, 500, 0.0, (-2, 2)).right == close(exact(0.3), 1e-8)
    assert surrogate.critical_start(z, exact(0.3), (-2, 2)) == close(0.3, 1e-9)


def test_a_thin_layer_of_low_noise_holds_runs_back():
    low, high, start = 0.7371, 0.7401, 0.3
    z = Diffusion(lambda x: 0 * x, lambda x: np.where((x > low) & (x < high), 0.01, 1.0))
    green = (start + 2) * (2 - (low + high) / 2) / 4
    assert mean_exit_time(z, start, (-2, 2)) == close(4 - start**2 + 2 * green * 0.003 * 9999)


@pytest.mark.parametrize(
    ("mean", "variance"),
    [
        (lambda x: np.clip(2 * x, -1, 1), lambda x, t: 1.0),
        (np.sign, lambda x, t: 1.0 + (x > 1) * 0.5**t),
    ],
)
def test_a_chain_with_kinks_or_jumps_agrees_with_a_lattice(mean, variance):
    coarse, fine = (oracles.lattice_exits(mean, variance, 1, 0.3, -2, 3, n, 400) for n in (40, 80))
    exact, chain = (4 * fine - coarse) / 3, GaussianChain(mean, variance)
    assert exit_probability(chain, 0.3, (-2, 3)) == close(exact[:, 1].sum(), 2e-5)
    assert mean_exit_time(chain, 0.3, (-2, 3)) == close(np.arange(401) @ exact.sum(1), 2e-5)
    law = surrogate.exit_time_distribution(chain, 0.3, (-2, 3), [7])
    assert law.left_density == close(exact[7:8, 0], 2e-5)


def test_the_clipped_chain_to_eight_digits():
    chain = GaussianChain(lambda x: np.clip(2 * x, -1, 1), 1.0)
    assert exit_probability(chain, 0.3, (-2, 3)) == close(0.18675003, 5e-8)


def test_a_zero_of_the_volatility_is_not_crossed():
    assert exit_probability(GEOMETRIC, 1, (-INF, 2)) == close(0.5)
    assert exit_probability(GEOMETRIC, [-0.5, 0, 1], (-1, 2), side="left") == close([0.5, 0, 0])
    with pytest.raises(ValueError, match="infinite"):
        mean_exit_time(GEOMETRIC, 1, (-1, 2))
    shifted = Diffusion(lambda x: (x - 0.3) / 4, lambda x: x - 0.3)
    assert exit_probability(shifted, 1.3, (-1, 2.3)) == close(math.sqrt(0.5))
    assert mean_exit_time(Diffusion(lambda x: x, abs), 1, (-1, 2)) == close(2 * math.log(2))
    law = stats.norm(0.5, 0.5)
    exact = law.sf(2) + law.expect(lambda x: x / 2, lb=0, ub=2)
    assert exit_probability(GEOMETRIC, Gaussian(0.5, 0.25), (-1, 2)) == close(exact)


def test_trapped_runs_stay_undecided():
    t, y = np.array([0.1, 1, 100]), np.array([-0.5, 0.5])
    law = surrogate.exit_time_distribution(GEOMETRIC, 1, (-1, 2), t)
    exact = stats.invgauss(2 / math.log(2), scale=math.log(2) ** 2).cdf(t) / 2
    assert (law.left.tolist(), law.right, law.undecided) == (
        [0] * 3,
        close(exact),
        close(1 - exact),
    )
    free = surrogate.law_at_time(GEOMETRIC, 1, 1, y)
    assert free.cumulative == pytest.approx(stats.lognorm(1, scale=math.exp(-0.5)).cdf(y), abs=1e-9)
    branching = Diffusion(lambda x: 0 * x, lambda x: np.sqrt(abs(x)))  # extinct with exp(−2x/t)
    extinct = surrogate.law_at_time(branching, 1, 1, [-0.5, 0]).cumulative
    assert extinct == pytest.approx([0, math.exp(-2)], abs=1e-9)


@pytest.mark.parametrize(
    "root", [np.sqrt, lambda x: np.sqrt(abs(x)), lambda x: np.sqrt(np.maximum(x, 0))]
)
def test_a_drift_away_from_a_zero_makes_it_a_wall(root):
    assert mean_exit_time(Diffusion(lambda x: 0.2, root), 0.5, (-1, 2)) == close(1.5 / 0.2)


def test_a_drift_through_a_zero_makes_it_a_gate():
    z, left = Diffusion(lambda x: 0.2, lambda x: np.sqrt(abs(x))), 0.5**1.4
    assert exit_probability(z, -0.5, (-1, 2), side="left") == close(left)
    assert mean_exit_time(z, -0.5, (-1, 2)) == close((2 - 3 * left + 0.5) / 0.2)  # Wald's identity


def test_a_function_for_one_number_is_not_taken_for_a_constant():
    for drift, plain in [
        (lambda v: np.max(np.append(v, 0)), lambda x: np.maximum(x, 0)),
        (lambda v: v * np.max(np.append(v, 0)), lambda x: x * np.maximum(x, 0)),
        (lambda v: -v if np.all(v > 0) else v, lambda x: -abs(x)),
    ]:
        for kind, options in (Diffusion, {"dt": 0.1}), (GaussianChain, {}):
            ours, theirs = kind(drift, 0.7), kind(plain, 0.7)
            assert mean_exit_time(ours, 0.3, (-2, 2)) == close(mean_exit_time(theirs, 0.3, (-2, 2)))
            paths = [
                surrogate.sample_paths(z, -0.3, steps=4, runs=5, rng=1, **options).values
                for z in (ours, theirs)
            ]
            np.testing.assert_allclose(*paths)
    rectified = Diffusion(lambda v: np.max(np.append(v, 0)), 0.7)
    assert exit_probability(rectified, 0.3, (-2, 2)) == close(0.871114, 1e-6)


def test_float32_functions_are_solved_to_their_own_precision():
    exact = oracles.linear_exits(0.5, 0.7, 0.3, -2, 2)
    z = Diffusion(lambda x: 0.5 * np.float32(x), 0.7)
    assert (exit_probability(z, 0.3, (-2, 2)), mean_exit_time(z, 0.3, (-2, 2))) == close(
        exact, 1e-6
    )
    assert surrogate.exit_time_distribution(z, 0.3, (-2, 2), 200).right == close(exact[0], 1e-5)
    chains = GaussianChain(lambda x: np.tanh(np.float32(x)), 1.0), GaussianChain(np.tanh, 1.0)
    rounded, plain = (mean_exit_time(chain, 0.3, (-2, 2)) for chain in chains)
    assert rounded == close(plain, 1e-6)
    found = surrogate.linearize(lambda m: np.tanh(2 * np.float32(m) - 0.2) - m + 0.1, 1.0, (-1, 1))
    assert (found.saddle, found.process.rate) == close((0.1, 1), 1e-3)


def test_plain_calls_do_not_import_jax():
    script = """
import sys, numpy as np, surrogate as s
for z in s.Diffusion(np.sign, np.cosh), s.GaussianChain(np.sin, 1.0):
    s.exit_time_variance(z, s.Gaussian(0, 1), (-1, 2)), s.critical_start(z, 0.3, (-1, 2))
    s.exit_time_distribution(z, 0, (-1, 2), 3), s.law_at_time(z, 0, 3, 1, (-1, 2))
s.linearize(np.sin, 1.0, (-1, 1))
sys.exit("jax" in sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def sign_drift(c, where=jnp.where):
    return exit_probability(Diffusion(lambda x: where(x > c, 1.0, -1.0), 1.0), 0.3, (-2, 2))


@pytest.mark.slow
@pytest.mark.usefixtures("x64")
class TestTheDerivativeInThePlaceOfAJump:
    def test_of_a_drift(self):
        def exact(c):
            return oracles.stepped_probability([-2, c, 2], [-1, 1], [1, 1], 0.3)

        assert jax.grad(sign_drift)(0.1) == close(-0.66276673, 1e-8)
        for c in 0.0, 0.3:  # on an edge of the first mesh, and on the start
            slope = (exact(c + 1e-7) - exact(c - 1e-7)) / 2e-7
            assert jax.grad(sign_drift)(c) == close(slope, 1e-6)

    def test_of_a_volatility_under_jit(self):
        def time(c):
            z = Diffusion(lambda x: 0 * x, lambda x: 1.5 + 0.5 * jnp.sign(x - c**2))
            return mean_exit_time(z, 0.0, (-2, 2))

        # Moving the jump turns a speed density of 1/2 into one of 2, under Green's function.
        assert jax.jit(jax.grad(time))(0.5) == close(2 * 0.5 * 1.5 * (2 - 0.25) / 2, 1e-9)

    def test_of_a_chain(self):
        def chance(c):
            return exit_probability(GaussianChain(lambda x: 1.0 * (x > c), 1.0), 0.3, (-2, 2))

        assert jax.grad(chance)(0.5) == close((chance(0.500001) - chance(0.499999)) / 2e-6, 1e-7)

    def test_is_refused_where_jax_cannot_see_the_comparison(self):
        with pytest.raises(ValueError, match=r"write it with jax\.numpy"):
            jax.grad(sign_drift)(0.1, np.where)
