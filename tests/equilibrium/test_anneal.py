"""The surrogate under a schedule, against the true chains and against closed forms."""

import math

import numpy as np
import pytest
from scipy.integrate import solve_ivp
from scipy.optimize import brentq
from scipy.stats import kstwo

from calibration import Ramp, anneal, simulate
from tests.chains.statistics import LEVEL, REJECTED

slow = pytest.mark.slow


def p_value(loss_time, prediction):
    """Kolmogorov's, which is conservative where the times are whole numbers."""
    measured = np.mean(loss_time[:, None] <= prediction.times, axis=0)
    return kstwo.sf(np.abs(measured - prediction.lost).max(), len(loss_time))


@pytest.mark.parametrize(
    ("dynamics", "q", "n", "first", "last", "steps", "runs"),
    [
        ("sw", 3, 1e6, 2.77, 2.71, 300, 400),
        pytest.param("sw", 3, 1e9, 2.7464, 2.7440, 1200, 200, marks=slow),
        pytest.param("cm", 3, 1e6, 2.77, 2.71, 2400, 400, marks=slow),
        pytest.param("cm", 2.5, 1e9, 2.44, 2.38, 2000, 200, marks=slow),
        pytest.param("glauber", 10, 1e6, 4.6, 4.2, 60, 96, marks=slow),
    ],
)
def test_the_true_chain_loses_the_phase_as_predicted(dynamics, q, n, first, last, steps, runs):
    place = {"q": q, "steps": steps, "phase": "ordered"}
    found = anneal(dynamics, **place, n=n, beta=Ramp(first, last), runs=runs, rng=1)
    assert found.measured_lost == 1
    assert p_value(found.loss_time, found) > LEVEL
    late = (first - last) / 50
    wrong = anneal(dynamics, **place, n=n, beta=Ramp(first + late, last + late))
    assert p_value(found.loss_time, wrong) < REJECTED


def test_with_little_noise_the_phase_is_lost_when_the_mean_field_equation_says():
    def beta(t):
        return 2.8 - 0.2 * (t / 300) ** 2

    def drift(t, m):
        return 1 / (1 + 2 * np.exp(-beta(t) * (3 * m - 1) / 2)) - m

    start = brentq(lambda m: drift(0, m), 0.6, 0.9)
    solved = solve_ivp(
        drift, (0, 300), [start], events=lambda t, m: m[0] - 0.45, rtol=1e-10, atol=0
    )
    found = anneal("glauber", q=3, n=1e10, beta=beta, steps=300, level=0.45)
    assert found.predicted_times[1] == pytest.approx(solved.t_events[0][0], abs=300 / 20_000)
    assert found.path[-1] == pytest.approx(solved.y[0, -1], abs=1e-5)


def test_the_noise_is_that_of_the_heat_bath():
    process = anneal(
        "glauber", q=3, n=1e6, beta=[4 * math.log(2)], steps=1, phase="ordered"
    ).process
    shares = np.array([1 / 2, 2 / 3])  # the saddle and the ordered phase
    variance = 1e6 * process.volatility_at(shares, 0.5) ** 2
    np.testing.assert_allclose(variance, 2 * shares * (1 - shares), rtol=1e-3)


def test_the_path_follows_a_hysteresis_loop_of_the_true_chain():
    beta = np.concatenate([np.linspace(2.5, 3.3, 150), np.linspace(3.3, 2.5, 150)])
    found = anneal("sw", q=3, n=1e10, beta=beta, steps=300)
    true = simulate("sw", q=3, n=1e10, start="empty", beta=beta, steps=300, rng=1)
    shares = true.order_parameter[0] / 1e10
    np.testing.assert_allclose(found.path[150:], shares[150:], atol=1e-3)
    # On the way up, several giants compete at first, which the path does not know of.
    assert abs(np.argmax(shares > 0.3) - np.argmax(found.path > 0.3)) <= 3
    np.testing.assert_array_equal(found.betas, true.betas)
    assert found.path[65] < 1e-3 < 0.5 < found.path[235]  # both at β = 2.85


def test_the_symmetric_phase_is_measured_and_not_predicted():
    found = anneal("glauber", q=3, n=2000, beta=Ramp(2.5, 3.5), steps=200, runs=20, rng=1)
    assert found.predicted_times is found.distance is None
    assert "several directions" in found.reason
    assert found.measured_betas[0] > 2.78
    assert np.isnan(found.path[found.betas > 3.01]).all()
    np.testing.assert_allclose(found.path[found.betas < 2.99], 1 / 3)
    assert len(found.plot().lines) == 1


def test_a_phase_that_outlasts_the_schedule_has_no_quartiles():
    small, large = anneal("SW", q=3, n=[1e6, 1e8], beta=Ramp(3.0, 2.9), steps=20)
    assert small.predicted_lost < 1e-6 > large.predicted_lost
    assert large.to_dict()["predicted_times"] == [None] * 3


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"beta": 2.8}, "Ramp, an array or a function"),
        ({"beta": Ramp("c", 2.7)}, "give phase="),
        ({"phase": "disordered"}, "no disordered phase"),
        ({"level": 300_000}, "level must be a share"),
        ({"steps": 0}, "steps must"),
    ],
)
def test_refusals_name_the_cause(arguments, message):
    with pytest.raises(ValueError, match=message):
        anneal("sw", **{"q": 3, "n": 1e6, "beta": Ramp(3.2, 2.7), "steps": 10} | arguments)


def test_a_sudden_quench_of_a_lazy_chain_waits_for_its_one_move():
    """At β = 0.1 the first move that activates the giant breaks it up."""
    found = anneal("cm", q=4, n=1e5, beta=[5.0, 0.1], steps=20)
    assert found.method == "chain"
    np.testing.assert_allclose(found.lost[10:], 1 - 0.75 ** np.arange(11), atol=1e-4)
