import numpy as np
import pytest

import calibration
from calibration.equilibrium.laws import equilibrium_law
from calibration.experiments.mixing.cells import equilibrium_cells, limit_cells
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
    model = setting.dynamics
    cells = limit_cells(setting, model.model)
    law = equilibrium_law(model.model, q, setting.beta, setting.n, model.convention)
    places = np.searchsorted(cells.edges, law.values)
    exact = np.bincount(places, law.probability, len(cells.probabilities))
    assert np.abs(exact - cells.probabilities).sum() / 2 < 3 / np.sqrt(n)


def test_a_user_s_dynamics_is_measured_on_its_two_phases():
    options = {"q": 5, "n": 2e4, "distance": True, "steps": 30, "runs": 300, "rng": 1}
    good, poor = (calibration.mixing(Borrowed(), start=s, **options) for s in (None, 1.25))
    assert good.equilibrium == "phase weights"
    assert good.final_distance < 1.5 * good.floor_95 < poor.final_distance
    assert poor.final_distance == pytest.approx(poor.predicted_plateau, abs=2 * good.floor_95)


def test_no_plateau_is_predicted_without_a_barrier():
    assert calibration.mixing("sw", q=3, n=50, distance=True, runs=2).predicted_plateau is None


def test_floor_is_the_distance_of_exact_samples():
    setting = Setting.of("glauber", q=3, n=60)
    law = equilibrium_law("potts", 3, setting.beta, 60, "exponential")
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
    assert good.final_distance < 1.5 * good.floor_95 + 5 / np.sqrt(n)
    assert printed.final_distance > 1.5 * good.floor_95 + 5 / np.sqrt(n)
    assert printed.final_distance == pytest.approx(printed.predicted_plateau, abs=printed.floor_95)


@pytest.mark.parametrize(
    ("dynamics", "beta"),
    [("sw", 2), ("cm", 3.5), pytest.param("sw", "u", marks=pytest.mark.slow), ("glauber", 5)],
)
def test_default_start_and_horizon_reach_equilibrium(dynamics, beta):
    result = calibration.mixing(dynamics, q=3, n=3000, beta=beta, distance=True, runs=200, rng=1)
    assert result.distance[0] > 0.99
    assert result.final_distance < 1.5 * result.floor_95
