"""Chains and windows that depend on time."""

import itertools
import math

import numpy as np
import pytest
from scipy import integrate, stats

import surrogate
from surrogate import Gaussian, GaussianChain
from surrogate import exit_time_distribution as distribution


def shift(t):
    return 0.7 * np.sin(t)


@pytest.mark.parametrize(
    ("start", "reflecting"), [(0.5, None), (Gaussian(0.2, 1.0), None), (Gaussian(0.2, 1.0), "left")]
)
def test_a_chain_after_a_shift(start, reflecting):
    still = GaussianChain(np.sin, lambda x, t: 1 + 0.1 * x**2 + 0.5**t)
    moving = GaussianChain(
        lambda x, t: np.sin(x - shift(t)) + shift(t + 1),
        lambda x, t: still.variance(x - shift(t), t),
        time_dependent=True,
    )
    window, options = (lambda t: shift(t) - 1, lambda t: shift(t) + 1), {"reflecting": reflecting}
    for solver in (
        surrogate.exit_probability,
        surrogate.mean_exit_time,
        surrogate.exit_time_variance,
    ):
        exact = solver(still, start, (-1, 1), **options)
        assert solver(moving, start, window, **options) == pytest.approx(exact, rel=1e-8)
    times, points = [0, 1, 7], np.array([-0.9, 0.3, 4.0])
    exact = distribution(still, start, (-1, 1), times, **options)
    np.testing.assert_allclose(distribution(moving, start, window, times, **options), exact, 1e-8)
    found = surrogate.law_at_time(moving, start, 3, points + shift(3), window, **options)
    exact = surrogate.law_at_time(still, start, 3, points, (-1, 1), **options)
    np.testing.assert_allclose(found[1:3], exact[1:3], 1e-8)


def test_runs_that_rest_are_cut_by_an_end_that_comes_and_goes():
    """The chance to be inside is a sum over the moves made, of Gaussian chances of a box."""
    highs, chance = [2.0, 0.6, 1.5, 0.2], 0.4
    exact = 0.0
    for moves in itertools.product([0, 1], repeat=3):
        # The start and each move begin a stay, which must be below every end that it sees.
        stays = np.split(highs, np.flatnonzero(moves) + 1)
        x = np.linspace(-9, min(stays[0]), 1201)
        density = stats.norm.pdf(x, 0.1, 0.5)
        for stay in stays[1:]:
            y = np.linspace(-9, min(stay), 1201)
            x, density = (
                y,
                integrate.simpson(np.exp(-((y[:, None] - x) ** 2) / 2) * density, x=x)
                / math.sqrt(2 * math.pi),
            )
        exact += np.where(moves, chance, 1 - chance).prod() * integrate.simpson(density, x=x)
    window = -math.inf, lambda t: np.interp(t, range(4), highs)
    law = distribution(GaussianChain(lambda x: x, 1.0, chance), Gaussian(0.1, 0.25), window, 3)
    assert law.undecided == pytest.approx(exact, abs=2e-7)  # −9 cuts off about 1e-7
    assert law.right == pytest.approx(1 - exact, abs=2e-7)


def test_a_kink_and_a_logarithm():
    kinked = GaussianChain(lambda x, t: np.clip(2 * x, -1, 1), 1.0, time_dependent=True)
    assert surrogate.exit_probability(kinked, 0.3, (-2, 3)) == pytest.approx(0.18675003, abs=1e-8)
    walk = GaussianChain(lambda x, t: x, 0.01, time_dependent=True)
    law = distribution(walk, 0.0, (-2, 2), [1, 2], log=True)
    np.testing.assert_allclose(law.right, stats.norm.logsf([20, 20 / 2**0.5]), 1e-9)


def test_a_chain_that_rests_refuses_a_reflecting_end_that_moves():
    with pytest.raises(ValueError, match="reflecting end that does not move"):
        surrogate.mean_exit_time(
            GaussianChain(np.sin, 1.0, 0.5), 0.5, (shift, 2), reflecting="left"
        )
