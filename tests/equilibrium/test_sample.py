"""`sample` as a user meets it: its means, and its result as a start."""

import json
import math

import numpy as np
import pytest
from scipy.stats import binomtest, norm

from calibration import ChayesMachta, draw_edges, draw_spins, sample, simulate, weights
from tests.chains.statistics import LEVEL
from tests.finite_size.enumeration import potts_states


@pytest.mark.parametrize("model", ["potts", "random-cluster"])
def test_the_mean_energy_of_both_models_is_that_of_enumeration(model):
    n, beta = 24, 3.3

    def exact(beta):
        law = potts_states(4, beta, n, "linear")
        return -sum(p * sum(math.comb(k, 2) for k in parts) for parts, p in law.items()) / n

    drawn = sample(model, q=4, n=n, beta=beta, convention="linear", runs=4000, rng=1)
    value, error, *_ = drawn.mean("energy")
    assert (value, error) == (drawn.mean_energy, drawn.mean_energy_error)
    assert 2 * norm.sf(abs(value - exact(beta)) / error) > LEVEL
    assert abs(value - exact(1.05 * beta)) > 8 * error


def test_the_coin_adds_no_noise_even_for_a_phase_that_it_never_chose():
    """At β_c + 45/n the disordered phase has a weight of 6·10⁻⁴, which shows in the mean."""
    n, beta = 10**10, 3 * math.log(3)
    odds = ((4 - beta) / (4 - beta / 3)) * 4 * math.exp(45 / 6)
    xi = 1 / (1 + odds)
    drawn = sample(q=4, n=n, beta_offset=45, runs=50, rng=1)
    assert drawn.ordered.all()
    mean = drawn.mean(lambda counts: counts.max() / n)
    assert mean.disordered.value == pytest.approx(1 / 4, abs=1e-4)
    assert mean.value == pytest.approx(3 / 4 - xi / 2, abs=8e-6)
    assert mean.standard_error < 2e-6 < xi / 100


def test_standard_errors_cover_at_their_rate():
    n, beta = 20, 3.3
    law = potts_states(4, beta, n, "exponential")
    truth = sum(p * parts[0] for parts, p in law.items())
    means = [sample(q=4, n=n, beta=beta, runs=80, rng=seed).mean() for seed in range(150)]
    scores = np.abs([(mean.value - truth) / mean.standard_error for mean in means])
    assert binomtest(int(np.sum(scores < 1)), 150, 0.6827).pvalue > 1e-3
    assert binomtest(int(np.sum(scores < 2)), 150, 0.6827).pvalue < 1e-8


def test_a_function_may_return_an_array_and_the_colours_are_symmetric():
    mean = sample(q=3, n=1e8, beta=4.0, runs=600, rng=1).mean(lambda counts: counts / 1e8)
    assert mean.disordered is mean.ordered is None
    np.testing.assert_allclose(mean.value, 1 / 3, atol=4 * math.sqrt(2 / 9 / 600))


@pytest.mark.parametrize(("model", "dynamics"), [("potts", "glauber"), ("random-cluster", "sw")])
def test_a_sample_is_a_start_and_gives_spins_and_edges(model, dynamics):
    drawn = sample(model, q=3, n=500, runs=5, rng=1)
    runs = simulate(dynamics, q=3, n=500, start=drawn, steps=1, record="energy", rng=1)
    np.testing.assert_array_equal(runs.order_parameter[:, 0], drawn.order_parameter)
    spins, edges = draw_spins(drawn, 3, rng=2), draw_edges(drawn, 3, rng=2)
    assert np.bincount(spins).max() >= drawn.order_parameter[3]
    assert len(edges) > 100
    np.testing.assert_array_equal(*spins[edges.T])


def test_a_seed_repeats_the_sample_at_each_of_several_sizes():
    small, large = sample("CM", q=3, n=[1e3, 1e9], runs=3, rng=7)
    again = sample("random-cluster", q=3, n="1e9", runs=3, rng=large.parameters["seed"])
    assert (small.method, large.method) == ("exact", "subcritical and metropolis")
    assert json.dumps(again.to_dict()) == json.dumps(large.to_dict())
    assert large.colour_counts is None
    assert list(large.to_frame().order_parameter) == list(large.order_parameter)
    assert len(large.plot().lines) == 1


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: sample(q=2.5, n=1e9), "whole"),
        (lambda: sample(q=3, n=1e13), "n must"),
        (lambda: sample(q=3, n=100, runs=0), "runs must"),
        (lambda: sample(q=3, n=100, runs=1e12), "GB"),
        (lambda: sample(q=3, n=100, runs=2).mean("heat"), "quantity must"),
        (lambda: sample(q=3, n=100, runs=2).mean(lambda state: None), "NaN or None"),
    ],
)
def test_refusals_name_the_cause(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_a_dynamics_is_asked_and_not_recognized():
    class Same(ChayesMachta):
        pass

    class WithoutLaw(ChayesMachta):
        equilibrium = None

        def ordered_log_odds(self, q, beta, n):
            return math.log(3)

    place = {"q": 3, "n": 1e8}
    first, second = (sample(model, **place, runs=3, rng=1) for model in ("cm", Same()))
    np.testing.assert_array_equal(first.order_parameter, second.order_parameter)
    given = weights(WithoutLaw(), **place)
    assert (given.method, given.xi_n) == ("given", pytest.approx(1 / 4))
    with pytest.raises(ValueError, match=r"has no `equilibrium\(q, n, beta\)`"):
        sample(WithoutLaw(), **place)
