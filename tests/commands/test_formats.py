import numpy as np
import pytest

import calibration
from calibration.cli.tables import read_exits, read_paths
from tests.fit.test_fit import PATHS, SIDES, STARTS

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


def test_fit_reads_exits_from_csv(cli, tmp_path):
    np.savetxt(tmp_path / "exits.csv", np.c_[STARTS, SIDES], delimiter=",")
    (result,) = cli("fit -q 3 --json --exits", tmp_path / "exits.csv").json["results"]
    expected = calibration.fit("cm", q=3, starts=STARTS, sides=SIDES)
    assert result["estimates"] == pytest.approx(expected.estimates)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("1,2\n3\n", "ragged"),
        ("1,nan\n", "NaN"),
        ("1,b", "line 1 holds"),
        ("#N/A,1\n1,2", "line 1 holds"),
    ],
)
def test_fit_names_what_is_wrong_with_a_file(cli, tmp_path, text, message):
    (tmp_path / "paths.csv").write_text(text)
    outcome = cli("fit -q 3 --paths", tmp_path / "paths.csv")
    assert outcome.status == 2
    assert message in outcome.err


@pytest.mark.parametrize(
    ("header", "line"),
    [
        ("", "{} {}"),
        ("\ufeffMy runs\r\n\r\nStart;Side\r\n", "{};{};\r"),
        ("# side, run, start\n", '"{1}", seen, {0}'),
        ("start\tside\n", "{0}\t{2}"),
    ],
)
def test_exits_are_read_however_they_were_saved(tmp_path, header, line):
    words = np.where(SIDES > 0, "Ordered", "disordered")
    lines = "\n".join(line.format(*row) for row in zip(STARTS, SIDES, words, strict=True))
    (tmp_path / "exits.txt").write_text(header + lines, encoding="utf-8")
    np.testing.assert_array_equal(read_exits(tmp_path / "exits.txt"), [STARTS, SIDES])


def test_a_header_of_times_is_not_a_run_and_an_index_is_refused(tmp_path):
    np.savetxt(tmp_path / "paths.csv", np.r_[[range(13)], PATHS], delimiter=",")
    np.testing.assert_array_equal(read_paths(tmp_path / "paths.csv", None)[0], PATHS)
    np.savetxt(tmp_path / "paths.csv", np.c_[range(200), PATHS], delimiter=",")
    with pytest.raises(ValueError, match="counts the rows"):
        read_paths(tmp_path / "paths.csv", None)


def test_what_simulate_prints_is_read_back(cli, tmp_path):
    line = "simulate --dynamics glauber -q 3 -n 1000 --start 0.5 --steps 2 --every 0.5 --runs 3"
    (tmp_path / "runs.csv").write_text(cli(line, "--seed", 1, "--csv").out)
    paths, every = read_paths(tmp_path / "runs.csv", None)
    assert paths.tolist() == cli(line, "--seed", 1, "--json").json["results"][0]["order_parameter"]
    assert every == 0.5
