"""A β that changes during a run."""

import json
import math
from functools import partial

import numpy as np
import pytest
from scipy.integrate import solve_ivp
from scipy.special import softmax

from calibration import Chain, Glauber, draw_edges, simulate
from calibration.chains.glauber import GlauberChain
from calibration.chains.schedules import Ramp
from tests.chains import enumeration as exact
from tests.chains.statistics import LEVEL, REJECTED, fit, fit_to

KINDS = [("cm", None), ("sw", "graph"), ("sw", "spins"), ("glauber", None)]


class Walk(Chain):
    """A user's chain, which knows nothing of schedules: each step adds β."""

    def __init__(self, n, beta):
        self.n, self.rise = n, beta

    def start(self, value, rng):
        return value

    def step(self, state, rng):
        return state + self.rise

    def order_parameter(self, state):
        return state


class Walking(Glauber):
    def chain(self, q, n, beta):
        return Walk(n, beta)


class Doubled(Glauber):
    """Its chain could follow a schedule by itself, but would then miss the factor."""

    def chain(self, q, n, beta):
        return GlauberChain(q, n, 2 * beta, self.convention)


def finals(runs):
    return [tuple((s if s.ndim == 1 else np.repeat(*s.T)).tolist()) for s in runs.final]


def law_after(start, kernel, parameters):
    law = {start: 1.0}
    for parameter in parameters:
        law = exact.then(law, partial(kernel, parameter))
    return law


@pytest.mark.parametrize("schedule", [[2.7] * 4, lambda t: 2.7, Ramp(2.7, "2.7")])
@pytest.mark.parametrize(("dynamics", "start_from"), [*KINDS, (Doubled(), None)])
def test_a_constant_schedule_gives_the_runs_of_a_number(dynamics, start_from, schedule):
    options = {"q": 3, "n": 1000, "start": 0.5, "steps": 4, "runs": 10, "start_from": start_from}
    plain, scheduled = (simulate(dynamics, beta=b, rng=1, **options) for b in (2.7, schedule))
    assert np.array_equal(plain.order_parameter, scheduled.order_parameter)
    assert finals(plain) == finals(scheduled)


CLUSTER_STEPS = {
    ("cm", None): lambda p, sizes: exact.chayes_machta_step(sizes, 3, p),
    ("sw", "graph"): lambda p, sizes: exact.then(
        exact.colouring(sizes, 3), lambda counts: exact.percolation(counts, p)
    ),
    ("sw", "spins"): lambda p, counts: exact.then(
        exact.percolation(counts, p), lambda sizes: exact.colouring(sizes, 3)
    ),
}


@pytest.mark.parametrize("convention", ["linear", "exponential"])
@pytest.mark.parametrize("kind", CLUSTER_STEPS)
def test_cluster_steps_under_a_schedule_at_five_vertices(kind, convention):
    betas = np.array([0.5, 4.5, 3.0])
    start, state = ([3, 0, 2], (3, 0, 2)) if kind[1] == "spins" else ({1: 1, 2: 2}, (1, 2, 2))
    options = {"start_from": kind[1], "convention": convention, "every": None, "rng": 1}
    runs = simulate(kind[0], q=3, n=5, start=start, steps=3, runs=6000, beta=betas, **options)
    p = betas / 5 if convention == "linear" else 1 - np.exp(-betas / 5)
    assert fit_to(finals(runs), law_after(state, CLUSTER_STEPS[kind], p)) > LEVEL
    assert fit_to(finals(runs), law_after(state, CLUSTER_STEPS[kind], p[[1, 0, 2]])) < REJECTED


@pytest.mark.parametrize("convention", ["linear", "exponential", "self-counting"])
@pytest.mark.parametrize("dynamics", ["glauber", Doubled()])
def test_each_update_of_a_short_run_takes_the_beta_of_its_own_time(dynamics, convention):
    factor = 1 if dynamics == "glauber" else 2

    def beta(time):
        return 2.4 + 2.3 * np.cos(9 * time)

    options = {"q": 3, "n": 5, "start": [3, 0, 2], "every": None, "convention": convention}
    runs = simulate(dynamics, steps=2, runs=8000, beta=lambda t: beta(t) / factor, rng=1, **options)

    def fits(lag):
        shares = beta((np.arange(10) - lag) / 5) / 5
        couplings = -np.log(1 - shares) if convention == "linear" else shares

        def update(coupling, counts):
            return exact.glauber_update(counts, coupling, convention == "self-counting")

        return fit_to(finals(runs), law_after((3, 0, 2), update, couplings))

    assert fits(lag=0) > LEVEL
    assert fits(lag=1) < REJECTED


@pytest.mark.parametrize(
    ("n", "side_by_side"), [(10**4, 32), (10**4, 1), (10**6, 1)], ids=["lanes", "tables", "batches"]
)
def test_glauber_under_a_schedule_against_the_birth_and_death_chain(n, side_by_side):
    chain, rng = GlauberChain(2, n, 2.5, "exponential"), np.random.default_rng(1)
    first, stops, betas = round(0.85 * n), np.array([700, 1400, 2100]), np.array([2.0, 3.0, 2.4])
    low, high = first - 60, first + 25
    states = [np.array([first, n - first])] * side_by_side
    calls = (chain.advance_all(states, stops, (low, high), rng, betas) for _ in range(4800))
    ends = [state[0] for _ in range(4800 // side_by_side) for state in next(calls)[0]]
    observed = np.bincount(np.array(ends) - low, minlength=high - low + 1)
    right, wrong = (
        fit(observed, exact.two_colour_law(n, np.repeat(order, 700) / n, first, 2100, low, high))
        for order in (betas, betas[::-1])
    )
    assert right > LEVEL
    assert wrong < REJECTED


def test_a_function_of_time_follows_the_flow_within_the_noise():
    def beta(time):
        return 3 + math.sin(2 * time)  # written for one number

    def flow(lag):
        def velocity(time, x):
            return softmax(beta(time - lag) * x) - x

        return solve_ivp(velocity, (0, 3), [0.6, 0.3, 0.1], t_eval=[1, 2, 3], rtol=1e-10, atol=0).y[
            0
        ]

    runs = simulate("glauber", q=3, n=1e10, start=[6e9, 3e9, 1e9], steps=3, beta=beta, rng=1)
    shares = runs.order_parameter[0, 1:] / 1e10
    assert np.abs(shares - flow(lag=0)).max() < 3e-5  # 3/√n
    assert np.abs(shares - flow(lag=0.0015)).max() > 3e-5


def walk(beta, steps=6, **options):
    return simulate(Walking(), q=3, n=100, start=0.0, steps=steps, beta=beta, **options)


@pytest.mark.parametrize(
    ("beta", "rises"),
    [
        ([1, 2, 3, 4, 5, 6], [1, 2, 3, 4, 5, 6]),
        ((5, 1), [5, 5, 5, 1, 1, 1]),
        (lambda t: t, [0, 1, 2, 3, 4, 5]),
        (lambda t: 1 if t < 2 else 3, [1, 1, 3, 3, 3, 3]),
        (lambda t: t + np.max(np.append(t, 3)), [3, 4, 5, 6, 8, 10]),  # not meant for an array
        (Ramp(6, 0), [6, 5, 4, 3, 2, 1]),
    ],
)
def test_the_beta_of_each_step(beta, rises):
    runs = walk(beta)
    assert np.diff(runs.order_parameter[0]).tolist() == rises
    assert runs.betas.tolist() == [rises[0], *rises]
    assert [row["beta"] for row in runs.rows()] == [rises[0], *rises]
    assert (runs.parameters["beta"], runs.chain.rise) == (rises[0], rises[-1])
    json.dumps(runs.to_dict(), allow_nan=False)


def test_a_window_stops_a_run_in_the_middle_of_a_schedule():
    runs = walk(lambda t: 1 + t, steps=200, every=50, window=(None, 5000))
    assert runs.exit_time[0] == 100
    assert runs.order_parameter[0].tolist() == [0, 1275, 5050, 5050, 5050]


def test_a_run_that_stopped_has_the_edges_of_its_own_last_beta():
    options = {"q": 2, "n": 30, "start": "empty", "steps": 2, "window": (None, 2), "rng": 1}
    runs = simulate("sw", beta=[30, 0], **options)  # its first step makes two cliques
    assert runs.exit_time[0] == 1
    assert len(draw_edges(runs)) == sum(math.comb(size, 2) for size in np.repeat(*runs.final[0].T))


def test_a_ramp_between_thresholds():
    runs = simulate("cm", q=3, n=1000, start=1.5, steps=2, beta=Ramp("s", "c"))
    assert runs.betas[1:] == pytest.approx([3, (3 + 4 * math.log(2)) / 2])


@pytest.mark.parametrize("dynamics", ["sw", "glauber", Doubled()])
def test_workers_do_not_change_a_scheduled_run(dynamics):
    options = {
        "q": 3,
        "n": 300,
        "start": 0.5,
        "steps": 5,
        "runs": 100,
        "beta": Ramp(1, 3),
        "rng": 1,
    }
    one, three = (simulate(dynamics, workers=workers, **options) for workers in (1, 3))
    assert np.array_equal(one.order_parameter, three.order_parameter)


@pytest.mark.parametrize("beta", [[1, 2], lambda t: 1 + t, Ramp(1, 2)])
@pytest.mark.parametrize("dynamics", ["cm", "glauber"])
def test_a_run_of_no_steps(dynamics, beta):
    assert simulate(dynamics, q=3, n=9, start="monochrome", steps=0, beta=beta).times.tolist() == [
        0
    ]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"beta": np.ones(5)}, "one value for each step"),
        ({"beta": np.ones(41), "dynamics": "glauber"}, "40 updates"),
        ({"beta": np.ones((2, 2))}, "one axis"),
        ({"beta": []}, "beta is empty"),
        ({"beta": [1, math.nan]}, "beta must be"),
        ({"beta": lambda t: 1 - t}, "beta must be .* at least 0"),
        ({"beta": [1, 11]}, "below n"),
        ({"beta": lambda t: None}, r"beta\(0\) must be"),
        ({"beta": [1, 2], "beta_offset": 1}, "beta_offset"),
        ({"beta": Ramp(1, 2), "steps": 1e13, "every": None}, "GB"),
    ],
)
def test_refusals(options, words):
    with pytest.raises(ValueError, match=words):
        simulate(**{"dynamics": "cm", "q": 3, "n": 10, "start": 0.5, "steps": 4} | options)
