import numpy as np
import pytest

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


def test_the_reported_seed_repeats_a_calibration(cli):
    first = cli(LINES["calibrate"], "--json").json
    assert cli(LINES["calibrate"], "--json", "--seed", first["parameters"]["seed"]).json == first
