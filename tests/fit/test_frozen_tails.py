"""Runs that a window has stopped give the parameters of runs that went on."""

import math

import numpy as np
import pytest

import calibration
import surrogate
from calibration import fit
from tests.fit.test_fit import CHAIN, lazy_paths, scores

BOUND = 3.5  # standard errors


def frozen(paths, stops):
    """`paths`, each constant from the first time at which `stops` holds."""
    first = np.where(stops.any(axis=1), stops.argmax(axis=1), paths.shape[1] - 1)
    times = np.minimum(np.arange(paths.shape[1]), first[:, None])
    return np.take_along_axis(paths, times, axis=1)


def worst(found):
    return max(map(abs, scores(found, found.predicted).values()))


LAZY = lazy_paths(np.random.default_rng(1), runs=5000, steps=20)
OWN_WINDOWS = np.random.default_rng(2).uniform(3, 12, (len(LAZY), 1))


@pytest.mark.parametrize(
    "stops",
    [abs(LAZY) > 4, abs(LAZY) > 12, LAZY > 1, (LAZY < -2) | (LAZY > 9), abs(LAZY) > OWN_WINDOWS],
    ids=["narrow", "wide", "one end", "uneven", "a window for each run"],
)
def test_a_lazy_chain(stops):
    paths = frozen(LAZY, stops)
    found = fit(CHAIN, paths=paths)
    assert worst(found) < BOUND
    tails_counted = np.mean(np.diff(paths) != 0)
    assert 0.4 - tails_counted > BOUND * found.standard_errors["move_probability"]


def test_the_last_rests_of_runs_that_were_not_stopped_are_data():
    found = fit(CHAIN, paths=LAZY)
    assert worst(found) < BOUND
    moved = np.diff(LAZY) != 0
    last_rests_dropped = moved.sum() / np.sum(20 - moved[:, ::-1].argmax(axis=1))
    assert last_rests_dropped - 0.4 > BOUND * found.standard_errors["move_probability"]


@pytest.mark.parametrize("end", [5, 40])
def test_a_chain_that_moves_at_every_step(end):
    rng, z = np.random.default_rng(1), [np.zeros(3000)]
    for _ in range(20):
        z.append(rng.normal(1.2 * z[-1], math.sqrt(2)))
    paths = frozen(np.transpose(z), abs(np.transpose(z)) > end)
    found = fit(surrogate.LinearChain(1.2, 2.0), paths=paths)
    assert worst(found) < BOUND
    tails_counted = np.sum(paths[:, 1:] * paths[:, :-1]) / np.sum(paths[:, :-1] ** 2)
    assert 1.2 - tails_counted > BOUND * found.standard_errors["growth"]


@pytest.mark.parametrize(("rate", "end"), [(0.04, 2.0), (0.3, 3.0), (0.3, 20.0)])
def test_a_diffusion_that_stops_between_records(rate, end):
    """The oracle is a fine walk, with an end moved in by the mean overshoot of its steps."""
    rng, dt, z, records = np.random.default_rng(1), 1 / 200, np.zeros(2000), [np.zeros(2000)]
    for _ in range(16):
        for _ in range(200):
            moved = z + rate * z * dt + rng.normal(0, 0.7 * math.sqrt(dt), len(z))
            out = abs(moved) > end - 0.5826 * 0.7 * math.sqrt(dt)
            z = np.where(out | (abs(z) == end), np.sign(z) * end, moved)
        records.append(z)
    paths, process = np.transpose(records), surrogate.LinearDiffusion(rate, 0.7)
    found = fit(process, paths=paths)
    assert worst(found) < BOUND
    before, after = (part[np.diff(paths) != 0] for part in (paths[:, :-1], paths[:, 1:]))
    growth = before @ after / (before @ before)
    variance = np.var(after - growth * before) * 2 * math.log(growth) / (growth**2 - 1)
    last_move_whole = {"rate": math.log(growth), "volatility": math.sqrt(variance)}
    assert max(map(abs, scores(found, last_move_whole).values())) > BOUND


@pytest.mark.parametrize(
    ("dynamics", "n", "start", "window", "runs"),
    [
        ("cm", 1e8, 1.1507, (24_900_000, 25_100_000), 200),
        ("sw", 1e8, 1.1507, (24_900_000, 25_100_000), 200),
        ("glauber", 1e5, 0.5, (49_400, 50_600), 400),
    ],
)
def test_what_simulate_stops(cli, tmp_path, dynamics, n, start, window, runs):
    place = {"q": 3, "n": n}
    run = {"start": start, "steps": 60, "runs": runs, "window": window, "rng": 1, "workers": 1}
    paths = calibration.simulate(dynamics, **place, **run).order_parameter
    found = fit(dynamics, **place, paths=paths)
    assert worst(found) < BOUND
    # This is all that a file of schema 1 says: nothing in it marks where a run was stopped.
    lines = (f"{n:.0f},{i},{t:.1f},{paths[i, t]}" for i, t in np.ndindex(paths.shape))
    (tmp_path / "runs.csv").write_text("\n".join(["n,run,time,order_parameter", *lines]))
    read = cli(f"fit --dynamics {dynamics} -q 3 -n {n} --json --paths", tmp_path / "runs.csv")
    assert read.json["results"][0]["estimates"] == pytest.approx(found.estimates)
