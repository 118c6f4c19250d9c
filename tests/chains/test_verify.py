import json
import math

import numpy as np
import pytest
from scipy import stats

from calibration import simulate, verify

ORDERED = {("linear", 3): 1 - 0.39194, ("exponential", 3): 1 - 0.47032}


@pytest.mark.parametrize(
    ("dynamics", "start_from", "n", "runs"),
    [
        ("cm", None, 1e7, 400),
        ("sw", "graph", 1e7, 300),
        ("sw", "spins", 1e7, 300),
        ("glauber", None, 3e4, 100),
    ],
)
def test_the_calibrated_start_agrees_and_the_printed_one_does_not(dynamics, start_from, n, runs):
    options = {"q": 3, "n": n, "runs": runs, "start_from": start_from, "rng": 1}
    right, printed = verify(dynamics, **options), verify(dynamics, as_printed=True, **options)
    expected = ORDERED[right.parameters["convention"], 3]
    assert right.expected_ordered == printed.expected_ordered == pytest.approx(expected, abs=1e-5)
    assert abs(right.ordered_fraction - expected) < 3 * right.standard_error + 10 / math.sqrt(n)
    assert (right.agrees, printed.agrees, right.undecided) == (True, False, 0)
    assert abs(printed.ordered_fraction - printed.predicted_ordered) < 3.5 * printed.standard_error


@pytest.mark.slow
@pytest.mark.parametrize(
    ("dynamics", "start_from", "q", "n", "error"),
    [
        *(
            (d, s, q, 1e8, 0.008)
            for d, s in [("cm", None), ("sw", "graph"), ("sw", "spins")]
            for q in (3, 5)
        ),
        *(("glauber", None, q, 1e6, 0.02) for q in (3, 5)),
    ],
)
def test_agreement_at_large_n(dynamics, start_from, q, n, error):
    """benchmarks/validation/chains.py does this with errors half as large."""
    options = {"q": q, "n": n, "start_from": start_from, "rng": 2}
    runs = math.ceil(0.25 / error**2)
    result = verify(dynamics, runs=runs, **options)
    assert result.standard_error <= error
    assert result.agrees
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
