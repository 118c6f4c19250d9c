import json
import math
from collections import Counter
from dataclasses import dataclass

import numpy as np
import pytest
from scipy import stats

import calibration
from calibration import critical_offset, simulate, verify
from tests.finite_size.test_calibrate import Magnets
from tests.mean_field.oracles import random_polynomial


@pytest.mark.parametrize(
    ("dynamics", "start_from"), [("cm", None), ("sw", "graph"), ("sw", "spins"), ("glauber", None)]
)
def test_the_start_for_n_agrees_and_the_printed_one_does_not(dynamics, start_from):
    place = {"q": 4, "n": 3000, "start_from": start_from}
    right, printed = (verify(dynamics, as_printed=flag, rng=1, **place) for flag in (False, True))
    expected = 1 - calibration.weights(dynamics, **place).xi_n
    assert right.expected_ordered == printed.expected_ordered == pytest.approx(expected, abs=1e-5)
    assert right.offset == pytest.approx(critical_offset(dynamics, **place))
    assert stats.binomtest(round(1000 * right.ordered_fraction), 1000, expected).pvalue > 1e-4
    assert (right.agrees, printed.agrees, right.undecided) == (True, False, 0)
    count = round(1000 * printed.ordered_fraction)
    assert stats.binomtest(count, 1000, printed.predicted_ordered).pvalue > 1e-4


@pytest.mark.parametrize(
    ("arguments", "agrees"),
    [
        ("--dynamics sw -q 20 -n 100 --offset -5", False),
        ("--dynamics sw -q 10 -n 1000 --offset 2", False),
        ("--dynamics sw -q 20 -n 1e6 --offset 5", False),  # the light phase gets 34 times too much
        ("-q 3 -n 1e8 --runs 1", None),
        ("-q 2.3 -n 1e6", True),
    ],
)
def test_verdicts_that_a_flat_allowance_gets_wrong(cli, arguments, agrees):
    (result,) = cli(f"verify {arguments} --seed 1 --json").json["results"]
    assert result["agrees"] is agrees


def test_the_commands_start_from_one_start(cli):
    (table,) = cli("constants -q 3 -n 2e4 --json").json["results"]
    (result,) = cli("verify -q 3 -n 2e4 --seed 1 --json").json["results"]
    assert result["start"] == pytest.approx(table["start_cm"], rel=1e-12)
    assert result["agrees"]


def test_the_limits_bias_is_named_as_the_cause():
    result = verify("sw", q=5, n=600, offset=critical_offset("sw", 5), runs=2000, rng=1)
    assert result.agrees is False
    assert "only as n → ∞" in result.verdict


@dataclass
class Coin(calibration.Chain):
    """One step decides, with a chance that ignores the start."""

    n: int
    chance: float

    def start(self, value, rng):
        return self.n / 2

    def step(self, state, rng):
        return self.n * (rng.random() < self.chance)

    def order_parameter(self, state):
        return state


class Coins(Magnets):
    """Its phases are equally heavy, and it supplies no correction."""

    def __init__(self, chance):
        self.chance = chance

    def chain(self, q, n, beta):
        return Coin(n, self.chance)


def verdicts(chance, runs, repeats):
    options = {"q": 2, "n": 100, "runs": runs, "workers": 1}
    return Counter(verify(Coins(chance), **options, rng=seed).agrees for seed in range(repeats))


def test_the_verdicts_on_coins_of_known_bias():
    assert verdicts(0.5, 300, 40)[True] >= 38
    assert verdicts(0.65, 300, 40)[True] == 0
    assert verdicts(0.5, 40, 40)[True] == 0  # so few runs would often pass the biased coin too


def test_a_dynamics_without_a_correction_gets_no_allowance():
    result = verify(Coins(0.55), q=2, n=100, runs=4000, rng=1)
    assert (result.agrees, result.allowance) == (False, 0)
    assert "does not predict" in result.verdict


def test_several_sizes_are_drawn_against_the_predicted_line(ax):
    results = verify("sw", q=5, n=[1000, 1e5], runs=1500, rng=1)
    assert results.agrees.tolist() == [True, True]
    line = results.plot(ax).get_lines()[-1]
    x, y = ax.containers[0][0].get_data()
    assert x == pytest.approx([1000**-0.5, 1e5**-0.5])
    assert np.interp(x, *line.get_data()) == pytest.approx(2.3079 + 17.622 * x, abs=1e-3)
    assert y == pytest.approx(2.3079 + 17.622 * x, abs=0.4)  # four standard errors


@pytest.mark.slow
@pytest.mark.parametrize(
    ("dynamics", "start_from", "n"),
    [("cm", None, 1e8), ("sw", "graph", 1e8), ("sw", "spins", 1e8), ("glauber", None, 2e5)],
)
def test_agreement_at_large_n(dynamics, start_from, n):
    options = {"q": 5, "n": n, "start_from": start_from, "rng": 2}
    assert verify(dynamics, runs=4000 if n == 1e8 else 600, **options).agrees
    assert verify(dynamics, runs=200, as_printed=True, **options).agrees is False


@pytest.mark.parametrize(
    ("dynamics", "q", "n"), [("cm", 2.5, 1e7), ("cm", 30, 1e6), ("sw", 3, 1e6), ("glauber", 5, 2e4)]
)
def test_a_settled_run_does_not_come_back(dynamics, q, n):
    result = verify(dynamics, q=q, n=n, offset=0, runs=1, rng=1)
    options = {"q": q, "n": n, "every": None, "steps": 1e5}
    first = simulate(dynamics, start=result.start, window=result.window, runs=100, rng=1, **options)
    phases = result.setting.phases
    deep = [n * (0.1 * phases.saddle + 0.9 * end) for end in (phases.disordered, phases.ordered)]
    second = simulate(dynamics, start=first, window=deep, rng=2, **options)
    assert set(first.side) == {-1, 1}
    assert np.array_equal(first.side, second.side)


def test_the_interval_is_clopper_and_pearsons():
    result = verify("sw", q=3, n=1e6, runs=50, rng=1)
    exact = stats.binomtest(round(50 * result.ordered_fraction), 50).proportion_ci()
    assert result.interval == pytest.approx(exact)


def test_runs_at_the_cap_are_undecided_and_widen_the_interval():
    result = verify("sw", q=3, n=1e8, runs=200, max_steps=10, rng=1)
    assert 100 < result.undecided <= 200
    assert result.interval[1] - result.interval[0] > result.undecided / 200
    assert result.agrees is None
    assert "undecided" in result.verdict


def test_a_low_barrier_gives_no_verdict():
    result = verify("cm", q=3, n=1000, runs=50, rng=1)
    assert result.barriers == pytest.approx((1.13, 1.13), abs=0.01)
    assert result.agrees is None
    assert "barrier" in result.verdict


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"q": 2}, "q > 2"),
        ({"q": 3.5}, "whole number"),
        ({"beta": "s"}, "saddle"),
        ({"beta": 2.8}, "no offset is critical"),
        ({"offset": math.inf}, "offset"),
        ({"offset": -1e5}, "offset"),
        ({"max_steps": -1}, "max_steps"),
        ({"runs": 0}, "runs"),
    ],
)
def test_refusals(options, words):
    with pytest.raises(ValueError, match=words):
        verify("sw", **{"q": 3, "n": 1e8} | options)


def test_the_result_prints_exports_and_plots(ax):
    result = verify("sw", q=3, n=1e6, runs=20, rng=1)
    assert "ordered_fraction" in repr(result)
    assert json.loads(json.dumps(result.to_dict()))["parameters"]["seed"] == 1
    assert result.plot(ax).containers[0][0].get_ydata() == [result.ordered_fraction]


def test_the_window_allows_for_a_barrier_that_is_far_from_cubic():
    energy = random_polynomial(np.random.default_rng(3))
    model = calibration.MeanField(energy, (-1, 0.3, 1), (0, 2))
    assert verify(model, n=1000, runs=1500, rng=1).agrees
