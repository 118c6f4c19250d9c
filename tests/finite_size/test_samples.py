import pickle
from collections import Counter

import numpy as np
import pytest
from scipy.stats import chisquare

from calibration import equilibrium_start, simulate, weights
from tests.finite_size.enumeration import STATES
from tests.finite_size.true_chain import interval_distance


def p_value(counts, exact):
    states = sorted(exact, key=exact.get)
    expected = np.array([exact[state] for state in states]) * counts.total()
    bins = np.r_[0, np.flatnonzero(expected >= 10)[1:]]
    observed = np.add.reduceat([counts[state] for state in states], bins)
    return chisquare(observed, np.add.reduceat(expected, bins)).pvalue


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
    n, beta, rng = 8, 2.2, np.random.default_rng(1)
    draw = equilibrium_start(model, q=q, n=n, beta=beta, convention=convention)
    samples = [draw(rng) for _ in range(4000)]
    parts = (s[s > 0] if model == "potts" else np.repeat(*s.T) for s in samples)
    counts = Counter(tuple(sorted(sizes.tolist(), reverse=True)) for sizes in parts)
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


def test_samples_beyond_the_exact_law_are_refused():
    with pytest.raises(ValueError, match="samples need n <= 100000"):
        equilibrium_start("cm", q=3, n=1e6)
