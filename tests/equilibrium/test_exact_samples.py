import pickle
from collections import Counter

import numpy as np
import pytest
from scipy.stats import chisquare

from calibration import equilibrium_start, sample, simulate, weights
from calibration.equilibrium.potts import PottsEquilibrium
from tests.finite_size.enumeration import STATES
from tests.finite_size.true_chain import interval_distance


def p_value(counts, exact):
    states = sorted(exact, key=exact.get)
    expected = np.array([exact[state] for state in states]) * counts.total()
    bins = np.r_[0, np.flatnonzero(expected >= 10)[1:]]
    observed = np.add.reduceat([counts[state] for state in states], bins)
    return chisquare(observed, np.add.reduceat(expected, bins)).pvalue


def parts_of(model, state):
    sizes = state[state > 0] if model == "potts" else np.repeat(*state.T)
    return tuple(sorted(sizes.tolist(), reverse=True))


@pytest.mark.parametrize(
    ("model", "q", "convention", "wrong"),
    [
        ("potts", 3, "linear", "exponential"),
        ("potts", 4, "self-counting", "exponential"),
        ("potts", 2, "exponential", "linear"),
        ("random-cluster", 2.5, "linear", "exponential"),
    ],
)
def test_whole_states_have_the_enumerated_law(model, q, convention, wrong):
    n, beta = 8, 2.2
    drawn = sample(model, q=q, n=n, beta=beta, convention=convention, runs=4000, rng=1)
    counts = Counter(parts_of(model, state) for state in drawn.final)
    assert p_value(counts, STATES[model](q, beta, n, convention)) > 1e-3
    assert p_value(counts, STATES[model](q, beta, n, wrong)) < 1e-6


def test_each_colour_leads_equally_often():
    draw, rng = equilibrium_start("potts", q=4, n=200, beta=5), np.random.default_rng(1)
    assert chisquare(np.bincount([draw(rng).argmax() for _ in range(400)])).pvalue > 1e-3


def test_samples_are_stationary_under_the_true_chain():
    """A step from wrong small components would move their count, and the giant with them."""
    place, runs = {"q": 5, "n": 3000}, 1000
    start = pickle.loads(pickle.dumps(equilibrium_start("sw", **place)))
    paths = simulate("sw", **place, start=start, steps=3, runs=runs, record=["isolated"], rng=1)
    law = weights("sw", **place)
    noise = 2 / np.sqrt(runs)
    assert (
        interval_distance(paths.order_parameter[:, 3], law.order_parameter, law.probability) < noise
    )
    before, after = paths.recorded["isolated"][:, [0, 3]].T
    assert interval_distance(after, np.sort(before), np.full(runs, 1 / runs)) < 1.5 * noise
    other = weights("sw", **place, convention="exponential")
    assert (
        interval_distance(paths.order_parameter[:, 3], other.order_parameter, other.probability)
        > noise
    )


@pytest.mark.parametrize(("model", "q"), [("potts", 4), ("random-cluster", 2.5)])
def test_draws_in_a_band_have_the_conditioned_law(model, q):
    n, beta = 14, 3.0
    band = PottsEquilibrium(model, q, n, beta, "linear").band(5, 8)
    counts = Counter(parts_of(model, s) for s in band.samples(8000, np.random.default_rng(1)))

    def conditioned(beta):
        law = {s: p for s, p in STATES[model](q, beta, n, "linear").items() if 5 <= s[0] <= 8}
        total = sum(law.values())
        return {state: p / total for state, p in law.items()}

    assert p_value(counts, conditioned(beta)) > 1e-3
    assert p_value(counts, conditioned(1.1 * beta)) < 1e-6
