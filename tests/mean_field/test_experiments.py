"""A `MeanField` in each experiment, on each executor, and on the command line."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pytest
from scipy import sparse
from scipy.sparse.linalg import spsolve

import calibration
from examples import blume_capel, cubic_potts, p_spin, potts_in_a_field
from tests.mean_field import models, oracles, released_example

SEEDED = {"rng": 1, "workers": 1}
MODEL = models.model_of(models.blume_capel)


@pytest.mark.parametrize(
    "model",
    [
        blume_capel.model,
        p_spin.model,
        cubic_potts.model,
        potts_in_a_field.model,
        models.model_of(models.lopsided),
    ],
    ids=lambda model: model.name,
)
def test_verify_agrees_on_the_true_chain_and_rejects_a_wrong_start(model):
    assert calibration.verify(model, n=1000, runs=2000, **SEEDED).agrees
    wrong = calibration.critical_offset(model, n=1000) + 0.4
    assert calibration.verify(model, n=1000, runs=2000, offset=wrong, **SEEDED).agrees is False


def test_potts_in_a_field_has_the_constants_that_were_derived_by_hand():
    ours, by_hand = potts_in_a_field.model, released_example.PottsInAField(0.2)
    assert ours.critical_beta() == pytest.approx(by_hand.critical_beta(10), rel=1e-12)
    offset = calibration.critical_offset(by_hand, q=10, beta_offset=1)
    assert calibration.critical_offset(ours, beta_offset=1) == pytest.approx(offset, rel=1e-8)


def test_calibrate_finds_the_start_of_an_exact_solve():
    n, found = 300, calibration.calibrate(MODEL, n=300, tolerance=0.002, **SEEDED)
    (saddle, direction), beta = MODEL.saddle(), MODEL.critical_beta()
    laws = [saddle + (found.offset + shift) * direction / n**0.5 for shift in (0, 0.05)]
    chances = oracles.chances_of_ending_high(
        models.blume_capel, beta, n, MODEL.spins, (0.1, 0.85), laws
    )
    assert (
        abs(chances[0] - found.expected_ordered) < 0.006 < abs(chances[1] - found.expected_ordered)
    )


def test_mixing_gives_the_escape_time_and_the_gap_of_the_matrix():
    n, beta = 100, MODEL.critical_beta()
    counts = oracles.all_counts(n, 3)
    matrix, m = oracles.transition_matrix(models.blume_capel, counts, beta), counts[2] - counts[0]
    before = m > 10
    system = sparse.eye_array(before.sum()) - matrix[before][:, before]
    sweeps = spsolve(system.tocsc(), np.ones(before.sum()))[m[before].argmax()] / n
    found = calibration.mixing(MODEL, n=n, runs=1000, **SEEDED)
    assert found.log_mean_time == pytest.approx(np.log(sweeps), abs=0.08)

    counts = oracles.all_counts(12, 3)
    matrix = oracles.transition_matrix(models.blume_capel, counts, beta).toarray()
    operator = MODEL.operator(3, 12, beta)
    assert operator.matrix.shape == (49, 49)
    for value in np.linalg.eigvals(operator.matrix.toarray()):
        assert abs(np.linalg.eigvals(matrix) - value).min() < 1e-8


@pytest.mark.slow
def test_advice_holds_on_the_true_chain():
    slow = calibration.advise(MODEL, n=2000, start=0.0)
    fast = calibration.advise(MODEL, n=2000, start=slow.recommended_start)
    assert (slow.mixing, fast.mixing) == ("slow", "fast")
    options = {"n": 2000, "distance": True, "steps": fast.burn_in, "runs": 2000, **SEEDED}
    assert calibration.mixing(MODEL, start=slow.recommended_start, **options).final_distance < 0.07
    assert calibration.mixing(MODEL, start=0.0, **options).final_distance > 0.55


@pytest.mark.slow
def test_no_advice_is_given_for_a_start_that_a_third_phase_traps():
    model, options = potts_in_a_field.model, {"n": 1e4, "beta": 25.0}
    run = calibration.simulate(model, start=0.01, steps=60, **options, **SEEDED)
    assert run.final[0].argmax() != 0
    with pytest.raises(ValueError, match="falls into a third kind of phase"):
        calibration.advise(model, start=0.01, **options)
    assert calibration.advise(model, start=0.5, **options).mixing == "fast"


def test_the_surrogate_follows_its_own_coordinate_and_couple_points_to_that_check():
    found = calibration.compare_marginals(MODEL, n=20_000, steps=2, runs=2000, **SEEDED)
    assert found.largest_wasserstein < 0.15
    with pytest.raises(ValueError, match="compare_marginals"):
        calibration.couple(MODEL, n=1000)


def runs_of_a_lambda(**options):
    cost = 0.97
    model = calibration.MeanField(lambda x, b: models.blume_capel(x, b, cost), (-1, 0, 1), (1, 5))
    options |= {"n": 500, "start": 0.5, "steps": 3, "runs": 200, "record": "energy", "rng": 1}
    return calibration.simulate(model, beta=[2.0, 2.5, 3.0], **options).recorded["energy"]


def test_threads_give_the_same_runs():
    assert np.array_equal(runs_of_a_lambda(workers=1), runs_of_a_lambda(workers=3))


@pytest.mark.slow
def test_a_lambda_travels_to_processes_and_to_a_cluster():
    from distributed import Client

    expected = runs_of_a_lambda(workers=1)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        assert np.array_equal(runs_of_a_lambda(executor=pool), expected)
        found = calibration.calibrate(blume_capel.model, n=500, rng=1, executor=pool)
        assert found.offset == calibration.calibrate(blume_capel.model, n=500, **SEEDED).offset
        found = calibration.mixing(blume_capel.model, n=200, rng=1, executor=pool)
        assert found.mean_time == calibration.mixing(blume_capel.model, n=200, **SEEDED).mean_time
    with Client(
        n_workers=1, threads_per_worker=2, dashboard_address=None, host="127.0.0.1"
    ) as client:
        assert np.array_equal(runs_of_a_lambda(executor=client), expected)


def test_a_command_takes_a_model_from_a_file(cli):
    outcome = cli("verify -n 1000 --seed 1 --json --dynamics", f"{p_spin.__file__}:model")
    assert outcome.json["results"][0]["agrees"] is True
