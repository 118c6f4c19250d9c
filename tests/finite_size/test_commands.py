import numpy as np
import pytest

import calibration
from tests.finite_size.test_fit import PATHS, SIDES, STARTS

LINES = {
    "weights": "weights -q 3 -n 100",
    "calibrate": "calibrate --dynamics sw -q 5 -n 500 --tolerance 0.1",
    "advise": "advise -q 3 -n 1000 --start 1.2",
    "fit": "fit -q 3 --paths {paths}",
}
KEYS = {
    "weights": "xi_n",
    "calibrate": "start offset standard_error expected_ordered",
    "advise": "mixing reason ordered_probability distance_plateau burn_in barriers recommended_start",
    "fit": "estimates standard_errors",
}
COMMON = "-q -n --beta --beta-offset --convention --start-from --dynamics "
OWN = {
    "weights": "--model",
    "calibrate": "--tolerance --seed --workers",
    "advise": "--start --start-beta --epsilon",
    "fit": "--paths --exits --every --window",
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


@pytest.mark.parametrize("command", LINES)
def test_nonsense_in_each_option_gets_a_short_message(cli, command, line):
    for option in (COMMON + OWN[command]).split():
        for value in ("nan", "-1e9", "what", "inf", ""):
            outcome = cli(line, option, value)
            assert (outcome.status, outcome.out) == (2, ""), (option, value)
            assert 0 < len(outcome.err) < 1500


def test_weights_at_several_sizes(cli):
    small, large = cli("weights --model random-cluster -q 3 -n 50 -n 1e9 --json").json["results"]
    assert sum(small["probability"]) == pytest.approx(1)
    assert (small["method"], large["method"]) == ("exact", "extrapolated")
    assert large["xi_n"] == pytest.approx(0.3919435, abs=1e-6)


def test_the_reported_seed_repeats_a_calibration(cli):
    first = cli(LINES["calibrate"], "--json").json
    assert cli(LINES["calibrate"], "--json", "--seed", first["parameters"]["seed"]).json == first


def test_fit_reads_exits_from_csv(cli, tmp_path):
    np.savetxt(tmp_path / "exits.csv", np.c_[STARTS, SIDES], delimiter=",")
    (result,) = cli("fit -q 3 --json --exits", tmp_path / "exits.csv").json["results"]
    expected = calibration.fit("cm", q=3, starts=STARTS, sides=SIDES)
    assert result["estimates"] == pytest.approx(expected.estimates)


@pytest.mark.parametrize(
    ("text", "message"), [("", "empty"), ("1,2\n3\n", "ragged"), ("1,nan\n", "NaN"), ("a,b", "unreadable")]
)
def test_fit_names_what_is_wrong_with_a_file(cli, tmp_path, text, message):
    (tmp_path / "paths.csv").write_text(text)
    outcome = cli("fit -q 3 --paths", tmp_path / "paths.csv")
    assert outcome.status == 2
    assert message in outcome.err
