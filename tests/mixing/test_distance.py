import numpy as np
import pytest

import calibration
import surrogate
from calibration.experiments.mixing.cells import LEVELS, equilibrium_cells
from calibration.setting import Setting
from tests.mixing.oracles import Borrowed


def test_curve_is_the_exact_one_on_the_same_cells():
    options = {"q": 4, "n": 40, "start_from": "spins"}
    result = calibration.equilibrium_distance(
        "sw", **options, start="monochrome", steps=20, runs=3000, rng=1
    )
    operator = calibration.transition_operator("sw", q=4, n=40)
    cell = np.searchsorted(
        equilibrium_cells(Setting.of("sw", **options)).edges, operator.states[:, 0]
    )
    laws = [np.linalg.matrix_power(operator.matrix, t)[0] for t in range(21)]
    exact = np.array(
        [np.abs(np.bincount(cell, law - operator.stationary)).sum() / 2 for law in laws]
    )
    assert np.abs(result.distance - exact).max() < 1.5 * result.floor_95
    assert np.abs(result.distance[1:] - exact[:-1]).max() > 1.5 * result.floor_95
    assert np.all(result.distance < operator.distances("monochrome", range(21)) + result.floor_95)


@pytest.mark.parametrize(
    ("dynamics", "q", "n", "beta"),
    [("cm", 4.5, 5e4, "c"), ("glauber", 5, 1e5, "c"), ("cm", 3, 5e4, 4), ("glauber", 3, 1e5, 2)],
)
def test_limit_cells_have_their_exact_probabilities(dynamics, q, n, beta):
    setting = Setting.of(dynamics, q=q, n=n, beta=beta)
    cells, law = setting.equilibrium.asymptotic_cells(LEVELS), setting.equilibrium.law
    places = np.searchsorted(cells.edges, law.values)
    exact = np.bincount(places, law.probability, len(cells.probabilities))
    assert np.abs(exact - cells.probabilities).sum() / 2 < 3 / np.sqrt(n)


def test_a_user_s_dynamics_is_measured_on_its_two_phases():
    options = {"q": 5, "n": 2e4, "distance": True, "steps": 90, "runs": 300, "rng": 1}
    good, poor = (calibration.mixing(Borrowed(), start=s, **options) for s in (None, 1.25))
    assert good.equilibrium == "phase weights"
    assert good.final_distance < 1.5 * good.floor_95 < poor.final_distance
    assert poor.final_distance == pytest.approx(poor.predicted_plateau, abs=2 * good.floor_95)


def test_a_user_s_dynamics_at_the_saddle_is_far_from_equilibrium():
    """The built-in chain, whose whole equilibrium law is known, is the reference."""
    options = {"q": 5, "n": 2e4, "distance": True, "steps": 90, "runs": 200, "rng": 1}
    own, built_in = (calibration.mixing(model, **options) for model in (Borrowed(), "sw"))
    assert own.distance[0] > 0.99
    assert built_in.time_to_epsilon / 2 < own.time_to_epsilon <= built_in.time_to_epsilon


@pytest.mark.parametrize(("q", "barrier"), [(3, 3), (3, 50), (10, 6), (10, 500)])
def test_guessed_cells_have_nearly_their_exact_probabilities(q, barrier):
    n = round(barrier / surrogate.barriers(q).ordered)
    cells = equilibrium_cells(Setting.of(Borrowed(), q=q, n=n))
    law = calibration.weights("sw", q=q, n=n)
    exact = np.bincount(np.searchsorted(cells.edges, law.order_parameter), law.probability, 5)
    assert np.abs(exact - cells.probabilities).sum() / 2 < 0.015


def test_the_limit_s_offset_leaves_a_plateau_that_the_default_start_removes():
    options = {"q": 3, "n": 8000, "distance": True, "runs": 600, "steps": 100, "rng": 1}
    start = surrogate.saddle(3).lambda_star + calibration.critical_offset("sw", 3) / np.sqrt(8000)
    limit, default = (calibration.mixing("sw", start=s, **options) for s in (start, None))
    assert limit.predicted_plateau == pytest.approx(0.10, abs=0.015)
    assert default.predicted_plateau < 0.01
    assert default.final_distance < 1.25 * default.floor_95 < limit.final_distance


def test_several_sizes():
    found = calibration.mixing("sw", q=3, n=[30, 20], distance=True, runs=20, rng=1)
    assert found.n.tolist() == [30, 20]
    exact = calibration.mixing("sw", q=3, n=[10, 30], exact=True)
    assert exact.mixing_time[1] == calibration.exact_mixing("sw", q=3, n=30).mixing_time


def test_no_plateau_is_predicted_without_a_barrier():
    assert calibration.mixing("sw", q=3, n=50, distance=True, runs=2).predicted_plateau is None


def test_floor_is_the_distance_of_exact_samples():
    setting = Setting.of("glauber", q=3, n=60)
    law = setting.equilibrium.law
    results = [
        calibration.equilibrium_distance(
            "glauber", q=3, n=60, start=law.sample, steps=1, runs=40, rng=i
        )
        for i in range(30)
    ]
    distances = [result.final_distance for result in results]
    assert abs(np.mean(distances) - results[0].floor) < 3.5 * np.std(distances) / np.sqrt(30)


@pytest.mark.parametrize(
    ("dynamics", "n"),
    [
        ("sw", 1e6),
        pytest.param("cm", 1e8, marks=pytest.mark.slow),
        pytest.param("glauber", 1e4, marks=pytest.mark.slow),
    ],
)
def test_calibrated_start_mixes_and_printed_start_stalls(dynamics, n):
    good, printed = (
        calibration.mixing(dynamics, q=5, n=n, distance=True, as_printed=wrong, runs=400, rng=1)
        for wrong in (False, True)
    )
    assert good.final_distance < 1.5 * good.floor_95
    assert printed.final_distance > 1.5 * good.floor_95
    assert printed.final_distance == pytest.approx(printed.predicted_plateau, abs=printed.floor_95)


@pytest.mark.parametrize(
    ("dynamics", "beta"),
    [("sw", 2), ("cm", 3.5), pytest.param("sw", "u", marks=pytest.mark.slow), ("glauber", 5)],
)
def test_default_start_and_horizon_reach_equilibrium(dynamics, beta):
    result = calibration.mixing(dynamics, q=3, n=3000, beta=beta, distance=True, runs=200, rng=1)
    assert result.distance[0] > 0.99
    assert result.final_distance < 1.5 * result.floor_95
