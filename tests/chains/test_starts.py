"""Starts that stand for a symmetric law, and going on from earlier runs."""

import numpy as np
import pytest
from scipy import stats

from calibration import PerRun, draw_spins, simulate
from tests.chains import enumeration as exact
from tests.chains.statistics import LEVEL, REJECTED, fit, fit_to


@pytest.mark.parametrize("start", [0.7, "monochrome", "balanced", "empty", lambda rng: 0.7])
@pytest.mark.parametrize("dynamics", ["glauber", "sw"])
def test_no_colour_is_favoured(dynamics, start):
    options = {"q": 4, "n": 10**6 + 1, "start_from": "spins", "steps": 0, "runs": 800, "rng": 1}
    leaders = np.argmax(simulate(dynamics, start=start, **options).final, axis=1)
    assert fit(np.bincount(leaders, minlength=4), [1 / 4] * 4) > LEVEL


def test_the_product_start_is_a_mixture_over_the_dominant_colour():
    states = simulate("glauber", q=3, n=4, start=0.6, steps=0, runs=5000, rng=1).final
    cells = [(a, b, 4 - a - b) for a in range(5) for b in range(5 - a)]
    laws = [stats.multinomial(4, np.roll([0.6, 0.2, 0.2], k)).pmf(cells) for k in range(3)]
    samples = [tuple(state.tolist()) for state in states]
    assert fit_to(samples, dict(zip(cells, np.mean(laws, axis=0), strict=True))) > LEVEL
    assert fit_to(samples, dict(zip(cells, laws[0], strict=True))) < REJECTED


FORMS = {
    "the result": lambda runs: runs,
    "its final states": lambda runs: runs.final,
    "copies of them": lambda runs: PerRun(state.tolist() for state in runs.final),
    "a function": lambda runs: lambda rng: runs.final[rng.integers(100)],
}


@pytest.mark.parametrize("form", FORMS)
def test_going_on_with_the_same_seed_keeps_the_ordered_phase_its_width(form):
    """Repeated random numbers would push each run the same way at every step, to 4.25√n."""
    options = {"q": 4, "n": 1e6, "runs": 100, "every": None, "rng": 1, "workers": 1}
    runs = simulate("sw", start="monochrome", steps=60, **options)
    for _ in range(25):
        runs = simulate("sw", start=FORMS[form](runs), steps=1, **options)
    assert runs.order_parameter[:, -1].std() / 1000 == pytest.approx(1.27, rel=0.3)


def test_one_state_goes_on_with_fresh_random_numbers():
    options = {"q": 3, "n": 1e6, "steps": 1, "record": "giant_activated", "rng": 1, "workers": 1}
    state, moves = 1.5, 0
    for _ in range(300):
        runs = simulate("cm", start=state, **options)
        state, moves = runs.final[0], moves + runs.recorded["giant_activated"][0, 1]
    assert stats.binomtest(int(moves), 300, 1 / 3).pvalue > LEVEL


def test_a_run_that_returns_to_a_state_does_not_repeat_itself():
    options = {"q": 2, "n": 3, "beta": 1.5, "steps": 10, "every": None, "rng": 1, "workers": 1}
    runs, visited = simulate("glauber", start=0.5, **options), []
    for _ in range(500):
        runs = simulate("glauber", start=runs, **options)
        visited.append(tuple(runs.final[0].tolist()))
    assert fit_to(visited, exact.potts(3, 2, 0.5)) > LEVEL
    assert fit_to(visited, exact.potts(3, 2, 0.0)) < REJECTED


def test_going_on_is_reproducible_whatever_the_workers():
    def twice(workers):
        options = {"q": 3, "n": 1000, "steps": 2, "runs": 200, "rng": 1, "workers": workers}
        return simulate("sw", start=simulate("sw", start=1.5, **options), **options)

    assert np.array_equal(twice(1).order_parameter, twice(3).order_parameter)
    assert twice(1).seed == 1


def test_one_seed_gives_each_run_its_own_configuration():
    runs = simulate("glauber", q=2, n=1000, start=[500, 500], steps=0, runs=2)
    first, second = (draw_spins(runs, run, rng=1) for run in range(2))
    assert np.mean(first == second) == pytest.approx(0.5, abs=0.07)
