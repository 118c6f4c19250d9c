import csv
import io

import pytest

from calibration import simulate, verify

SIMULATE = "simulate -q 3 -n 1e4 --start 1.2 --steps 6 --every 2 --runs 3 --seed 1"
VERIFY = "verify --dynamics sw -q 3 -n 1e6 --runs 30 --seed 1"


def test_simulate_gives_what_the_function_gives(cli):
    expected = simulate(
        "cm", q=3, n=1e4, start=1.2, steps=6, every=2, runs=3, rng=1
    ).order_parameter
    document = cli(SIMULATE, "-n", "1e12", "--json").json
    assert [result["n"] for result in document["results"]] == [10**4, 10**12]
    assert document["results"][0]["order_parameter"] == expected.tolist()
    assert {
        "seed": 1,
        "convention": "linear",
        "time_unit": "steps",
        "start": 1.2,
    }.items() <= document["parameters"].items()
    rows = csv.DictReader(io.StringIO(cli(SIMULATE, "--csv").out))
    assert [int(row["order_parameter"]) for row in rows] == expected.ravel().tolist()
    assert str(expected[:, -1].max()) in cli(SIMULATE).out


def test_simulate_takes_a_state_a_window_and_records(cli):
    line = "simulate --dynamics Glauber -q 3 -n 100 --start [50,30,20] --steps 0.5 --every 0.25"
    document = cli(f"{line} --record colour-counts --window 0 inf --json").json
    assert document["results"][0]["recorded"]["colour_counts"][0][0] == [50, 30, 20]
    assert document["summary"] == {"n = 100": {"below": 0, "above": 0, "undecided": 1}}
    first = next(csv.DictReader(io.StringIO(cli(f"{line} --record colour-counts --csv").out)))
    assert [first[f"colour_counts.{colour}"] for colour in range(3)] == ["50", "30", "20"]


def test_a_ramp_of_beta(cli):
    rows = list(csv.DictReader(cli(SIMULATE, "--beta", 3, "--beta-end", 2.4, "--csv").out.split()))
    betas = [3 - 0.1 * step for step in range(6)]
    expected = simulate("cm", q=3, n=1e4, start=1.2, steps=6, every=2, runs=3, beta=betas, rng=1)
    assert [
        int(row["order_parameter"]) for row in rows
    ] == expected.order_parameter.ravel().tolist()
    assert [float(row["beta"]) for row in rows[:4]] == pytest.approx([3, 2.9, 2.7, 2.5])


def test_verify_gives_what_the_function_gives(cli):
    expected = verify("sw", q=3, n=1e6, runs=30, rng=1).to_dict()
    (result,) = cli(VERIFY, "--json").json["results"]
    for key in (
        "offset",
        "ordered_fraction",
        "standard_error",
        "undecided",
        "expected_ordered",
        "barriers",
    ):
        assert result[key] == expected[key]
    assert expected["verdict"] in cli(VERIFY).out
    (row,) = csv.DictReader(io.StringIO(cli(VERIFY, "--csv").out))
    assert float(row["ordered_fraction"]) == expected["ordered_fraction"]


@pytest.mark.parametrize("line", [SIMULATE, VERIFY])
def test_plots(line, cli, tmp_path):
    assert cli(line, "-n", "1e5", "--plot", tmp_path / "figure.svg").status == 0
    assert "<svg" in (tmp_path / "figure.svg").read_text()


@pytest.mark.parametrize(
    "line",
    [
        *(
            f"{SIMULATE} {more}"
            for more in [
                "--start hot",
                "--start -1",
                "--start [1,2",
                "--start null",
                "--steps nan",
                "--steps 1e15",
                "--every 0",
                "--record mass",
                "--window 9 1",
                "--dynamics sw -q 2.5",
                "-n 1e13",
                "--beta 1e5",
                "--scheduler=",
            ]
        ),
        *(
            f"{VERIFY} {more}"
            for more in [
                "-q 2",
                "--offset nan",
                "--max-steps -1",
                "--runs 1e15",
                "--beta x",
                "--start-from air",
                "--convention self-counting",
            ]
        ),
    ],
)
def test_nonsense_gets_a_short_message(line, cli):
    outcome = cli(line)
    assert (outcome.status, outcome.out) == (2, "")
    assert 0 < len(outcome.err) < 1000
