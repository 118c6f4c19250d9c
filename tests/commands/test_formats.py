import csv
import re

import numpy as np
import pytest

import calibration
from tests.fit.test_fit import PATHS

LINES = {
    "weights": "weights -q 3 -n 100",
    "calibrate": "calibrate --dynamics sw -q 5 -n 500 --tolerance 0.1",
    "advise": "advise -q 3 -n 1000 --start 1.2",
    "fit": "fit -q 3 --paths {paths}",
}
KEYS = {
    "weights": "xi_n",
    "calibrate": "start offset standard_error expected_ordered",
    "advise": "mixing reason ordered_probability distance_plateau burn_in barriers "
    "recommended_start",
    "fit": "estimates standard_errors",
}


@pytest.fixture
def line(command, tmp_path):
    np.save(tmp_path / "paths.npy", PATHS)
    return LINES[command].format(paths=tmp_path / "paths.npy")


@pytest.mark.parametrize("command", LINES)
def test_each_format(cli, command, line, tmp_path):
    (result,) = cli(line, "--json", "--plot", tmp_path / "figure.png").json["results"]
    assert {"q", "n", *KEYS[command].split()} <= set(result)
    assert (tmp_path / "figure.png").stat().st_size > 5000
    column = "standard_error" if command == "fit" else KEYS[command].split()[0]
    assert column in cli(line).out
    assert column in cli(line, "--csv").out.splitlines()[0].split(",")


def test_weights_at_several_sizes(cli):
    small, large = cli("weights --model random-cluster -q 3 -n 50 -n 1e9 --json").json["results"]
    assert sum(small["probability"]) == pytest.approx(1)
    assert (small["method"], large["method"]) == ("exact", "extrapolated")
    assert large["xi_n"] == pytest.approx(0.3919435, abs=1e-6)


def test_sample_gives_what_the_function_gives(cli):
    line, drawn = (
        "sample -q 4 -n 300 --runs 5 --seed 1",
        calibration.sample(q=4, n=300, runs=5, rng=1),
    )
    (result,) = cli(line, "--json").json["results"]
    assert (result["order_parameter"], result["method"]) == (
        drawn.order_parameter.tolist(),
        "exact",
    )
    rows = csv.DictReader(cli(line, "--csv").out.splitlines())
    counts = [[int(row[f"colour_counts.{colour}"]) for colour in range(4)] for row in rows]
    assert counts == drawn.colour_counts.tolist()
    assert "mean_order_parameter" in cli(line).out


def test_constants_at_a_size_and_of_one_dynamics(cli):
    low, high = cli("constants -q 3 -n 100 -n 2e4 --json").json["results"]
    assert (low["start_sw"], high["n"]) == (None, 20_000)
    offset = calibration.critical_offset("sw", q=3, n=2e4)
    assert high["start_sw"] == pytest.approx(high["lambda_star"] + offset / 20_000**0.5)
    (own,) = cli("constants -q 3 -n 2e4 --dynamics sw --json").json["results"]
    assert (own["c1"], own["start"]) == pytest.approx((high["c1_sw"], high["start_sw"]))
    assert "too low" in cli("constants -q 3 -n 100").out


def test_a_table_rounds_to_the_error_and_json_does_not(cli):
    line = f"{LINES['calibrate']} --seed 1"
    (result,) = cli(line, "--json").json["results"]
    shown = dict(re.findall(r"^(offset\w*) +(\S+)$", cli(line).out, re.MULTILINE))
    assert shown["offset_error"] == f"{result['offset_error']:#.2g}"
    places = len(shown["offset_error"].partition(".")[2])
    assert shown["offset"] == f"{result['offset']:.{places}f}" != str(result["offset"])


def test_the_reported_seed_repeats_a_calibration(cli):
    first = cli(LINES["calibrate"], "--json").json
    assert cli(LINES["calibrate"], "--json", "--seed", first["parameters"]["seed"]).json == first
