import json
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize, stats

from calibration import Chain, PerRun, simulate
from calibration.chains.runs import run_chain
from tests.chains import enumeration as exact
from tests.chains.statistics import LEVEL, REJECTED

KINDS = [("cm", None), ("sw", "graph"), ("sw", "spins"), ("glauber", None)]
COMPONENTS = ["largest", "second_largest", "r2", "r3", "isolated"]


def run(dynamics="cm", **options):
    return simulate(dynamics, **{"q": 3, "n": 1000, "start": 0.5, "steps": 5, "rng": 1} | options)


def test_records_have_a_row_for_each_run_and_a_column_for_each_time():
    runs = run("SW", n="1e3", steps="1e1", every="4", runs="3", start="1.2", record="colour_counts")
    assert runs.times.tolist() == [0, 4, 8]
    assert runs.order_parameter.shape == (3, 3)
    assert runs.order_parameter.dtype == np.int64
    assert np.all(runs.recorded["colour_counts"][:, 1:].sum(axis=2) == 1000)
    assert runs.undecided == 0
    json.dumps(runs.to_dict(), allow_nan=False)


def test_glauber_counts_time_in_sweeps():
    runs = run("glauber", n=1e10, beta=0, start="monochrome", steps=0.3, every=0.1)
    assert runs.times == pytest.approx([0, 0.1, 0.2, 0.3])
    shares = 1 / 3 + 2 / 3 * np.exp(-runs.times)
    assert runs.order_parameter[0] / 1e10 == pytest.approx(shares, abs=2e-5)


def test_the_records_of_a_given_histogram():
    runs = run(n=20, start={1: 3, 2: 1, 5: 3}, steps=0, record=COMPONENTS)
    assert [runs.recorded[name][0, 0] for name in COMPONENTS] == [5, 5, 57, 261, 3]


@pytest.mark.parametrize(("dynamics", "start_from"), KINDS)
def test_the_energy_of_a_given_state(dynamics, start_from):
    def like_pairs(counts):
        return sum(math.comb(count, 2) for count in counts)

    if dynamics == "glauber" or start_from == "spins":
        start, pairs = [5, 1, 2], like_pairs([5, 1, 2])
    else:
        start, colourings = {1: 1, 2: 2, 3: 1}, exact.colouring((1, 2, 2, 3), 3)
        pairs = sum(chance * like_pairs(counts) for counts, chance in colourings.items())
    runs = run(dynamics, start_from=start_from, n=8, start=start, steps=0, record="energy")
    assert runs.recorded["energy"][0, 0] == pytest.approx(-pairs / 8)


@pytest.mark.parametrize(("dynamics", "start_from"), KINDS)
def test_every_chain_has_the_mean_energy_of_the_potts_model(dynamics, start_from):
    options = {"n": 5, "beta": 2.5, "convention": "exponential", "steps": 60, "every": None}
    runs = run(dynamics, start_from=start_from, runs=2000, record="energy", **options)
    right, wrong = (
        stats.ttest_1samp(
            runs.recorded["energy"][:, -1],
            -sum(p * sum(c * (c - 1) for c in counts) for counts, p in law.items()) / 10,
        ).pvalue
        for law in (exact.potts(5, 3, 0.5), exact.potts(5, 3, 0.6))
    )
    assert right > LEVEL
    assert wrong < REJECTED


@pytest.mark.parametrize(("dynamics", "start_from"), KINDS[:3])
def test_the_vertices_that_go_with_the_giant(dynamics, start_from):
    start = "monochrome" if start_from == "spins" else {4000: 1, 1: 6000}
    options = {"n": 10**4, "steps": 1, "runs": 30, "record": ["with_giant", "largest"]}
    runs = run(dynamics, start_from=start_from, start=start, **options)
    counted = runs.recorded["with_giant"][:, 1]
    if start_from == "spins":
        assert np.array_equal(counted, runs.order_parameter[:, 1])
    else:  # a third of the isolated vertices, and under CM the giant only if it was activated
        allowed = [6000, 2000] if dynamics == "cm" else [6000]
        assert np.abs(counted[:, None] - allowed).min(axis=1).max() < 200


def test_a_users_chain_may_assign_its_attributes():
    class Counter(Chain):
        def __init__(self):
            self.n = self.ticks_per_step = 10
            self.ticks_per_call, self.bytes_per_state = 3, 8
            self.observables = {"order_parameter": (0, int)}

        def start(self, value, rng):
            return value

        def step(self, state, rng):
            return state + 1

        def order_parameter(self, state):
            return state

    assert run_chain(Counter(), 0, 2).order_parameter.tolist() == [[0, 10, 20]]


def test_the_giant_moves_when_it_is_activated():
    runs = run(n=1e12, start=1.5, steps=2000, record="giant_activated")
    activated = runs.recorded["giant_activated"][0, 1:]
    assert np.array_equal(activated, np.diff(runs.order_parameter[0]) != 0)
    assert activated.mean() == pytest.approx(1 / 3, abs=0.04)


@pytest.mark.parametrize(
    ("dynamics", "start", "share"),
    [
        ("cm", "empty", 0),
        ("cm", "monochrome", 1),
        ("sw", 1.5, optimize.brentq(lambda a: 1 - math.exp(-1.5 * a) - a, 0.1, 1)),
        ("glauber", 0.6, 0.6),
        ("glauber", 0.1, 0.45),
        ("glauber", "empty", 1 / 3),
        ("glauber", "balanced", 1 / 3),
        ("glauber", "monochrome", 1),
        ("glauber", [2e11, 7e11, 1e11], 0.7),
        ("glauber", lambda rng: 0.8, 0.8),
    ],
)
def test_starts(dynamics, start, share):
    first = run(dynamics, n=1e12, start=start, steps=0).order_parameter[0, 0]
    assert first / 1e12 == pytest.approx(share, abs=1e-5)


@pytest.mark.parametrize(("dynamics", "start_from"), KINDS)
def test_runs_go_on_from_their_final_states(dynamics, start_from):
    first = run(dynamics, start_from=start_from, runs=4)
    kept = [state.copy() for state in first.final]
    second = run(dynamics, start_from=start_from, start=first, rng=2)
    assert np.array_equal(second.order_parameter[:, 0], first.order_parameter[:, -1])
    assert all(map(np.array_equal, kept, first.final))


@pytest.mark.parametrize(("dynamics", "start_from"), KINDS)
def test_a_window_gives_the_side_and_the_first_time_outside(dynamics, start_from):
    spins = dynamics == "glauber" or start_from == "spins"
    start, steps = ([500, 250, 250], 0.5) if spins else ({500: 1, 1: 500}, 2)
    timing = {"steps": steps, "every": 1e-3} if dynamics == "glauber" else {"steps": 2}
    window = (485, 515) if dynamics == "glauber" else (440, 540)
    runs = run(dynamics, start_from=start_from, start=start, window=window, runs=200, **timing)
    sides = (runs.order_parameter >= window[1]) * 1 - (runs.order_parameter <= window[0])
    left = sides.any(axis=1)
    assert set(runs.side) == {-1, 0, 1}
    assert np.array_equal(runs.side, sides[:, -1])
    assert np.array_equal(runs.exit_time[left], runs.times[np.abs(sides).argmax(axis=1)][left])
    assert np.isinf(runs.exit_time[~left]).all()
    assert runs.undecided == np.sum(~left)


def test_a_start_outside_the_window_ends_at_time_zero():
    runs = run(start="monochrome", window=(None, 900))
    assert (runs.side[0], runs.exit_time[0]) == (1, 0)


def test_records_are_whole_across_many_compiled_calls():
    runs = run("glauber", steps=10, every=1e-3, record="colour_counts")
    moves = np.abs(np.diff(runs.recorded["colour_counts"][0], axis=0)).sum(axis=1)
    assert len(moves) == 10_000
    assert set(moves) == {0, 2}


@pytest.mark.parametrize("dynamics", ["cm", "sw"])
def test_every_edge_may_be_certain(dynamics):
    runs = run(dynamics, q=2, n=3, beta=3, start="empty", steps=300)
    assert runs.order_parameter[0, -1] == 3


@settings(max_examples=150)
@given(
    kind=st.sampled_from(KINDS),
    q=st.sampled_from([2, 3, 7, 100]),
    n=st.sampled_from([1, 2, 3, 50, 401, 10**4, 10**7]),
    beta=st.one_of(st.floats(0, 10), st.floats(0, 1e9)),
    start=st.one_of(st.floats(0, 1), st.sampled_from(["empty", "monochrome"])),
)
def test_no_vertex_is_lost(kind, q, n, beta, start):
    options = {"q": q, "n": n, "beta": beta, "start": start, "convention": "exponential"}
    steps = min(3, 3e4 / n) if kind[0] == "glauber" else 3
    runs = run(kind[0], start_from=kind[1], steps=steps, every=None, workers=1, **options)
    state = runs.final[0]
    assert state.min() >= 0
    assert (state if state.ndim == 1 else state.prod(axis=1)).sum() == n


def test_a_seed_that_was_drawn_reproduces_the_runs():
    first = run(rng=None, runs=3)
    assert np.array_equal(run(rng=first.seed, runs=3).order_parameter, first.order_parameter)
    assert not np.array_equal(run(rng=None, runs=3).order_parameter, first.order_parameter)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"dynamics": "sw", "q": 2.5}, "q .* whole number"),
        ({"dynamics": "glauber", "q": 2.5}, "q .* whole number"),
        ({"q": 0.5, "beta": 1}, "q must be"),
        ({"n": 10**12 + 1}, "n must be"),
        ({"n": 0}, "n must be"),
        ({"n": 2}, "beta must be"),
        ({"dynamics": "glauber", "n": 3, "beta": 3, "convention": "linear"}, "beta must be"),
        ({"start": 1001}, "start"),
        ({"start": math.nan}, "start"),
        ({"start": None}, "start"),
        ({"start": "hot"}, "start must be one of"),
        ({"start": {2: 3}}, "cover n = 1000"),
        ({"start": [500, 300, 200]}, "cover n = 1000"),
        ({"dynamics": "glauber", "start": 1.1}, r"start \(m₀\)"),
        ({"dynamics": "glauber", "start": [500, 500]}, "colour counts"),
        ({"dynamics": "glauber", "start": [1001, 0, -1]}, "colour counts"),
        ({"start": PerRun([1.0, 1.1]), "runs": 3}, "runs must be 2"),
        ({"steps": 2.5}, "steps"),
        ({"steps": -1}, "steps"),
        ({"every": 0}, "every"),
        ({"runs": 0}, "runs"),
        ({"steps": 1e13}, "GB"),
        ({"runs": 1e13}, "GB"),
        ({"record": "colour_counts"}, "record must be one of"),
        ({"window": (5, 5)}, "window"),
        ({"window": (0.1, 0.4)}, "in vertices"),
        ({"workers": 0}, "workers"),
        ({"executor": "threads"}, "executor"),
        ({"rng": -1}, "seed"),
    ],
)
def test_refusals(options, words):
    with pytest.raises(ValueError, match=words):
        run(**options)


@pytest.mark.parametrize(("beta", "levels"), [("c", 3), (1.0, 0)])
def test_plot(beta, levels, ax):
    run(runs=4, beta=beta).plot(ax)
    assert len(ax.lines) == 4 + levels
    assert ax.get_xlabel() == "time (steps)"
