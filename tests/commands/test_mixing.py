import pytest

import calibration

MODES = {
    "passage": "mixing -q 3 -n 30 --runs 5",
    "exact": "mixing -q 3 -n 12 --exact",
    "distance": "mixing -q 3 -n 30 --runs 5 --distance",
}


def test_passage_times(cli):
    document = cli("mixing -q 3 -n 1e3 -n 8e3 --beta u --runs 10 --seed 1 --json").json
    same = calibration.mixing("sw", q=3, n=[1000, 8000], beta="u", runs=10, rng=1)
    rows = document["results"]
    assert [row["mean_time"] for row in rows] == same.mean_time.tolist()
    assert [row["predicted_time"] for row in rows] == pytest.approx([121.3325, 242.665], rel=1e-5)
    assert [(row["q"], row["n"], row["standard_error"] > 0) for row in rows] == [
        (3, 1000, True),
        (3, 8000, True),
    ]
    assert document["summary"]["slope"] == same.growth.slope
    assert "proxy" in document["summary"]["note"]


def test_exact(cli):
    document = cli("mixing -q 3 -n 10 -n 20 --exact --json").json
    for row, n in zip(document["results"], [10, 20], strict=True):
        same = calibration.exact_mixing("sw", q=3, n=n)
        assert (row["n"], row["mixing_time"]) == (n, same.mixing_time)
        assert row["spectral_gap"] == pytest.approx(same.spectral_gap)
    assert "sorting hides" in cli(MODES["exact"]).out


@pytest.mark.parametrize(
    ("dynamics", "text", "start"),
    [("sw", "6,4,2", [6, 4, 2]), ("cm", "5:2,1:2", {5: 2, 1: 2}), ("cm", "1.2", 1.2)],
)
def test_exact_curve_from_a_start(cli, dynamics, text, start):
    row = cli(MODES["exact"], "--dynamics", dynamics, "--start", text, "--json").json["results"][0]
    operator = calibration.transition_operator(dynamics, q=3, n=12)
    assert row["distance"] == pytest.approx(operator.distances(start, row["times"]))


@pytest.mark.parametrize("mode", MODES)
def test_reported_seed_reruns_and_every_format_works(cli, mode, tmp_path):
    first = cli(MODES[mode], "-n", 14, "--json").json
    seed = first["parameters"].get("seed", 0)
    assert cli(MODES[mode], "-n", 14, "--json", "--seed", seed).json == first
    table = cli(MODES[mode], "-n", 14, "--csv", "--plot", tmp_path / "figure.png")
    assert len(table.out.splitlines()) == 3
    assert (tmp_path / "figure.png").stat().st_size > 10_000


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("-q 3 -n 20 -n 500 --exact", "from 2 to 151"),
        ("-q 3 -n 20 --exact --distance", "together"),
        ("-q 3 -n 20 --exact --start-from graph", "spins"),
        ("-q 3 -n 20 --epsilon 0.1", "epsilon cannot be used"),
        ("-q 3 -n 20 --beta-offset nan", "beta_offset"),
        ("-q 2.5 -n 20 --exact", "whole number"),
        ("-q 3 -n 1e7 --beta 2 --distance --as-printed", "as_printed needs"),
        ("-q 3 -n 1e7 --method waiting", "past the limit"),
    ],
)
def test_refusals(cli, line, message):
    outcome = cli(f"mixing {line}")
    assert outcome.status == 2
    assert message in outcome.err


def test_simplex_plot_marks_every_fixed_point():
    ax = calibration.plot_simplex(2.8, paths=[[[5, 3, 2], [6, 2, 2]]])
    marks = {c.get_label(): len(c.get_offsets()) for c in ax.collections}
    assert (marks["stable"], marks["unstable"]) == (4, 3)
