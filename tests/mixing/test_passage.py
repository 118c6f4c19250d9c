import math

import numpy as np
import pytest

import calibration
import surrogate
from calibration.reduction.passage import slow_passage
from calibration.setting import Setting
from tests.mixing.oracles import Borrowed

slow = pytest.mark.slow


def close(result, bias):
    error = np.abs(result.mean_time - result.predicted_time)
    return np.all(error < 3.5 * result.standard_error + bias * result.predicted_time)


def slope_fits(growth, slope, bias=0.0):
    return abs(growth.slope - slope) < 3.5 * growth.standard_error + bias


@pytest.mark.parametrize(("q", "beta"), [(3, 2.6), (5, 3.3)])
def test_time_is_bounded_below_beta_u(q, beta):
    result = calibration.mixing("sw", q=q, n=[1e6, 1e9, 1e12], beta=beta, runs=10, rng=1)
    assert result.growth.law == "bounded"
    assert np.abs(result.mean_time - result.predicted_time).max() <= 0.5
    assert abs(result.growth.slope) < 0.05
    assert abs(result.growth.exponent) < 0.005


@pytest.mark.parametrize(
    ("dynamics", "q", "sizes"),
    [
        ("sw", 3, [3e4, 1e6]),
        pytest.param("sw", 5, [1e4, 1e6], marks=slow),
        pytest.param("cm", 3.5, [1e4, 3e5], marks=slow),
        pytest.param("glauber", 4, [2e3, 1e4], marks=slow),
    ],
)
def test_exponent_is_one_third_at_beta_u(dynamics, q, sizes):
    result = calibration.mixing(dynamics, q=q, n=sizes, beta="u", runs=120, rng=1)
    assert close(result, bias=0.05)
    assert slope_fits(result.growth, 1 / 3)
    assert result.growth.exponent == result.growth.slope
    assert not slope_fits(result.growth, 1 / 2 + 0.1 * (dynamics == "glauber"))


@slow
@pytest.mark.parametrize("offset", [-4, 2])
def test_scaling_window(offset):
    result = calibration.mixing("sw", q=3, n=1e6, beta="u", beta_offset=offset, runs=200, rng=1)
    assert close(result, bias=0.03)
    assert abs(result.mean_time - 1213) > 6 * result.standard_error


@slow
@pytest.mark.parametrize(
    ("dynamics", "start", "convention"),
    [
        ("sw", "monochrome", "linear"),
        ("sw", "empty", "exponential"),
        ("cm", "monochrome", "exponential"),
        ("glauber", "empty", "self-counting"),
    ],
)
def test_escape_is_exponential_at_beta_c(dynamics, start, convention):
    sizes = np.round(np.array([3, 5]) / surrogate.barriers(5).ordered)
    result = calibration.mixing(
        dynamics, q=5, n=sizes, start=start, convention=convention, method="waiting", rng=1
    )
    assert result.growth.law == "exponential"
    assert close(result, bias=0.25)  # the correction is of order 1/barrier
    assert slope_fits(result.growth, result.growth.predicted_slope)
    assert not slope_fits(result.growth, result.growth.predicted_slope / 2)


@pytest.mark.parametrize(
    ("dynamics", "q", "beta", "sizes"),
    [
        ("sw", 3, 3.3, [1e4, 1e8, 1e12]),
        ("sw", 5, 5.5, [1e4, 1e8, 1e12]),
        ("sw", 3, "s", [1e4, 1e7]),
        pytest.param("sw", 5, "s", [1e4, 1e8], marks=slow),
        pytest.param("cm", 2.5, 3.0, [1e5, 1e11], marks=slow),
        pytest.param("glauber", 3, 4.5, [1e4, 1e6], marks=slow),
        pytest.param("glauber", 3, 1.5, [1e4, 1e6], marks=slow),
    ],
)
def test_growth_is_logarithmic(dynamics, q, beta, sizes):
    result = calibration.mixing(dynamics, q=q, n=sizes, beta=beta, runs=100, rng=1)
    growth = result.growth
    assert growth.law == "logarithmic"
    assert slope_fits(growth, growth.predicted_slope, bias=1 / math.log(sizes[-1] / sizes[0]))
    assert not slope_fits(growth, 0)
    assert dynamics != "glauber" or close(result, bias=0.02)


@slow
def test_ising_exponent_is_one_quarter():
    result = calibration.mixing("sw", q=2, n=[1e4, 1e7], beta=2, runs=300, rng=1)
    assert result.growth.predicted_slope == 1 / 4
    assert slope_fits(result.growth, 1 / 4, bias=0.02)
    assert not slope_fits(result.growth, 1 / 3, bias=0.02)


def test_mean_passage_time_equals_that_of_the_exact_operator():
    options = {"q": 4, "n": 30, "start_from": "spins"}
    operator = calibration.transition_operator("sw", q=4, n=30)
    setting = Setting.of("sw", **options)
    edge = slow_passage(setting, setting.beta).window[0]
    result = calibration.mixing("sw", **options, runs=4000, rng=1)

    def deviations(edge):
        inside = operator.states[:, 0] > edge
        waiting = np.eye(inside.sum()) - operator.matrix[np.ix_(inside, inside)]
        exact = np.linalg.solve(waiting, np.ones(inside.sum()))[0]
        return abs(result.mean_time - exact) / result.standard_error

    assert deviations(edge) < 3.5 < deviations(edge - 1)


def test_a_numeric_beta_in_the_scaling_window_has_the_window_s_time():
    def predicted(**options):
        return calibration.mixing("sw", q=3, n=1e6, runs=2, max_steps=1, **options).predicted_time

    for offset in (-3, 1):
        beta = surrogate.thresholds(3).beta_u + offset * 1e-4
        assert predicted(beta=beta) == pytest.approx(predicted(beta="u", beta_offset=offset))


def test_the_bottleneck_predicts_nothing_beyond_its_reach():
    """Its formula would give 2.3 times the mean near q = 2, and 1.7 times at this offset."""
    assert np.isnan(calibration.mixing("cm", q=2.1, n=1e5, beta="u", runs=2, rng=1).predicted_time)
    result = calibration.mixing("sw", q=3, n=1e4, beta="u", beta_offset=-100, runs=50, rng=1)
    assert close(result, bias=0.05)


def test_a_user_s_dynamics_crosses_its_saddle():
    result = calibration.mixing(Borrowed(), q=5, n=[60, 180], start=5.0, runs=100, rng=1)
    assert result.target == ["disordered"] * 2
    assert slope_fits(result.growth, surrogate.barriers(5).ordered, bias=0.005)
    assert not slope_fits(result.growth, 0, bias=0.005)
    assert calibration.mixing(Borrowed(), q=5, n=60, start=0.5, runs=2).target == "ordered"
    with pytest.raises(ValueError, match="past the limit"):
        calibration.mixing(Borrowed(), q=5, n=1e4, start=5.0)
    with pytest.raises(ValueError, match="start, which borrowed needs"):
        calibration.mixing(Borrowed(), q=5, n=60)


def test_undecided_runs_leave_no_mean():
    result = calibration.mixing("sw", q=3, n=[1e3, 1e5], beta="u", runs=20, max_steps=300, rng=1)
    assert result.undecided[1] > 0
    assert result.to_dict()["mean_time"][1] is None
    assert result.growth is None


def test_a_hopeless_wait_is_refused_with_its_cost():
    with pytest.raises(ValueError, match=r"about e\^116.9 steps"):
        calibration.mixing("sw", q=3, n=1e5, method="waiting")


def test_past_the_exact_law_there_is_only_a_labelled_prediction():
    result = calibration.mixing("glauber", q=3, n=[1e7, 1e9])
    assert result.method == ["predicted"] * 2
    assert np.isnan(result.log_mean_time).all()
    assert np.diff(result.log_predicted_time) == pytest.approx(0.99e9 * 0.00112926, rel=1e-5)
    with pytest.raises(ValueError, match="exact equilibrium law"):
        calibration.mixing("glauber", q=3, n=1e7, method="shooting")


@pytest.mark.parametrize(
    ("dynamics", "q", "beta", "lowest", "highest"),
    [
        ("cm", 2.3, "c", 2e4, 1e5),
        ("sw", 3, 2.6, 1e3, 1e6),
        ("sw", 3, 2.745, 1e3, 1e7),
        ("sw", 3, 2.7465, 1e3, 1e5),
        ("glauber", 4, 3.21, 3e2, 1e5),
    ],
)
def test_no_prediction_jumps_as_n_grows(dynamics, q, beta, lowest, highest):
    """A jump would stand out among the changes between neighbouring sizes."""
    sizes = np.geomspace(lowest, highest, 40).round()
    logs = calibration.mixing(dynamics, q=q, n=sizes, beta=beta, method="predicted")
    logs = logs.log_predicted_time[np.isfinite(logs.log_predicted_time)]
    assert len(logs) > 15
    assert np.abs(np.diff(logs, 2)).max() < 0.03


@pytest.mark.parametrize(
    ("beta", "start", "target"),
    [
        ("c", 1.4, "disordered"),
        ("c", 1.2, "ordered"),
        (3.3, 1.5, "disordered"),
        (5.5, 1.2, "ordered"),
    ],
)
def test_a_numeric_start_has_its_own_passage(beta, start, target):
    n = 200 if beta == "c" else 1e6
    result = calibration.mixing("sw", q=5, n=n, beta=beta, start=start, runs=150, rng=1)
    assert (result.target, result.method) == (target, "waiting")
    assert close(result, bias=0.25 if beta == "c" else 0.05)


@pytest.mark.parametrize("parent", ["ChayesMachta", "SwendsenWang", "Glauber"])
@pytest.mark.parametrize(
    "mode",
    [{"n": 12, "exact": True}, {"n": 90, "distance": True}, {"n": 90}, {"n": 900, "beta": "s"}],
)
def test_an_empty_subclass_gives_its_parent_s_results(parent, mode):
    parent = getattr(calibration, parent)
    options = {"q": 10, **mode} | ({} if "exact" in mode else {"runs": 10, "rng": 1})
    child = calibration.mixing(type("Child", (parent,), {})(), **options)
    assert child.to_dict() == calibration.mixing(parent(), **options).to_dict()


def test_result_does_not_depend_on_workers():
    one, two = (
        calibration.mixing("cm", q=3, n=[50, 80], runs=20, rng=5, workers=w).times for w in (1, 2)
    )
    np.testing.assert_array_equal(one, two)


@pytest.mark.parametrize("dynamics", ["cm", "sw", "glauber"])
@pytest.mark.parametrize("beta", [0, "u", "c", "s", 6])
def test_a_small_chain_always_arrives(dynamics, beta):
    """Near q = 2 the saddle lies within the disordered phase's own fluctuations."""
    q = 2.1 if dynamics == "cm" else 3
    if (dynamics, beta) == ("cm", "s"):
        with pytest.raises(ValueError, match="already looks like the ordered phase"):
            calibration.mixing(dynamics, q=q, n=50, beta=beta)
    else:
        times = calibration.mixing(dynamics, q=q, n=50, beta=beta, runs=20, rng=1).times
        assert np.all(times < 1000)
        assert times.mean() > 0.5
