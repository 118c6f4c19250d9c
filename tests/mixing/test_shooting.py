import math

import numpy as np
import pytest

import calibration
import surrogate
from calibration.dynamics.mean_field.model import MeanField
from calibration.reduction.passage import slow_passage
from calibration.setting import Setting
from tests.mixing.oracles import exact_passage_time, three_spin_log_time

slow = pytest.mark.slow
THREE_SPIN = MeanField(
    lambda x, beta: beta * (x[1] - x[0]) ** 3, spins=(-1, 1), beta_range=(0.3, 2)
)


def errors_from(result, log_time):
    return abs(result.log_mean_time - log_time) / result.log_standard_error


def exact_log_time(dynamics, start, **case):
    """To the same edge as the product's, since that is what defines the passage."""
    spins = {"start_from": "spins"} if dynamics == "sw" else {}
    setting = Setting.of(dynamics, **case, **spins)
    rising = start == "empty"
    edge = slow_passage(setting, setting.beta, start).window[rising]
    operator = calibration.transition_operator(dynamics, **case)
    return math.log(exact_passage_time(operator, edge, rising))


@pytest.mark.parametrize(
    ("dynamics", "start", "case"),
    [
        ("glauber", "monochrome", {"q": 3, "n": 500, "beta": 2.9}),
        ("glauber", "empty", {"q": 30, "n": 24, "convention": "self-counting"}),
        ("cm", "monochrome", {"q": 40.5, "n": 20}),
        ("cm", "empty", {"q": 60, "n": 20, "convention": "exponential"}),
        ("sw", "monochrome", {"q": 50, "n": 18}),
    ],
)
def test_shooting_equals_the_exact_operator_s_passage_time(dynamics, start, case):
    spins = {"start_from": "spins"} if dynamics == "sw" else {}
    found = calibration.mixing(dynamics, start=start, method="shooting", rng=1, **case, **spins)
    assert errors_from(found, exact_log_time(dynamics, start, **case)) < 3.5
    wrong = case | {"beta": 1.02 * found.parameters["beta"]}
    assert errors_from(found, exact_log_time(dynamics, start, **wrong)) > 3.5


def test_relaxation_time_and_bound_against_the_exact_ones():
    case = {"q": 50, "n": 20}
    exact = calibration.exact_mixing("glauber", **case)
    found = calibration.mixing("glauber", **case, runs=400, rng=1)
    error = found.log_mixing_bound_error
    assert found.method == "shooting"
    assert abs(found.log_relaxation_time - math.log(exact.relaxation_time)) < 3.5 * error
    assert abs(found.log_mean_time - math.log(exact.relaxation_time)) > 3.5 * error
    assert math.log(exact.mixing_time / 3) < found.log_mixing_bound < math.log(exact.mixing_time)


@pytest.mark.parametrize("start", ["monochrome", "empty"])
def test_two_colours_at_a_barrier_above_100(start):
    n, beta = 2500, float(THREE_SPIN.critical_beta(2))
    found = calibration.mixing(THREE_SPIN, n=n, start=start, rng=1)
    ends = (n, n // 2) if start == "monochrome" else (n // 2, round(0.96 * n))
    exact = three_spin_log_time(n, beta, *ends)
    assert exact > 100
    assert errors_from(found, exact) < 3.5
    assert found.log_predicted_time == pytest.approx(exact, abs=0.03)
    assert errors_from(found, three_spin_log_time(n, 1.002 * beta, *ends)) > 3.5


@slow
def test_errors_cover_at_their_stated_rate():
    n = 300
    exact = three_spin_log_time(n, float(THREE_SPIN.critical_beta(2)), n, n // 2)
    found = [calibration.mixing(THREE_SPIN, n=n, runs=50, rng=seed) for seed in range(200)]
    scores = np.array([errors_from(each, exact) for each in found])
    assert 180 <= np.sum(scores < 1.96) <= 198  # 3 standard deviations of the count
    assert np.sum(2 * scores < 1.96) < 180


@slow
@pytest.mark.parametrize("dynamics", ["cm", "sw", "glauber"])
@pytest.mark.parametrize("start", ["monochrome", "empty"])
def test_shooting_equals_waiting(dynamics, start):
    case = {"q": 6, "n": round(5 / surrogate.barriers(6).ordered), "start": start, "rng": 1}
    shot = calibration.mixing(dynamics, **case, method="shooting")
    waited = calibration.mixing(dynamics, **case, method="waiting", runs=100)
    error = math.hypot(shot.log_standard_error, waited.log_standard_error)
    assert abs(shot.log_mean_time - waited.log_mean_time) < 3.5 * error
    assert abs(shot.log_mean_time + math.log(2) - waited.log_mean_time) > 3.5 * error


@pytest.mark.parametrize("dynamics", ["cm", "sw", "glauber"])
def test_a_time_past_the_largest_float_is_a_result(dynamics):
    found = calibration.mixing(dynamics, q=10, n=[2e4, 8e4], runs=50, rng=1)
    assert found.log_mean_time[1] > 5000
    assert np.all(errors_from(found, found.log_predicted_time) < 3.5)
    assert np.all(errors_from(found, found.log_predicted_time + math.log(2)) > 3.5)
    assert found.growth.slope == pytest.approx(surrogate.barriers(10).ordered, rel=1e-3)
    assert found.to_dict()["mean_time"] == [None, None]


def test_a_start_near_the_saddle_is_held_only_by_chance():
    case = {"q": 10, "n": 2000, "runs": 100, "rng": 1}
    start = surrogate.saddle(10).lambda_star + 1e-3
    near, far = (calibration.mixing("sw", start=s, **case) for s in (start, "monochrome"))
    assert errors_from(near, near.log_predicted_time) < 3.5
    assert errors_from(near, far.log_mean_time) > 3.5


def test_the_method_follows_the_cost():
    found = calibration.mixing("sw", q=10, n=[30, 300, 3e5], runs=20, rng=1)
    assert found.method == ["waiting", "shooting", "predicted"]
    assert calibration.mixing("sw", q=10, n=300, max_steps=5, runs=2).method == "waiting"
    with pytest.raises(ValueError, match="barrier of at least 4"):
        calibration.mixing("sw", q=10, n=30, method="Shooting")


def test_shots_do_not_depend_on_workers():
    one, two = (calibration.mixing("cm", q=10, n=200, runs=50, rng=5, workers=w) for w in (1, 2))
    assert one.log_mean_time == two.log_mean_time
