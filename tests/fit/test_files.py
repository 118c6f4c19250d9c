"""Files as people save them give the data that they were made from."""

from pathlib import Path

import numpy as np
import pandas
import pytest

import calibration
from calibration.cli.saved_runs import read_exits, read_paths
from tests.fit.test_fit import PATHS, SIDES, STARTS

COUNTS = np.rint(25_000_000 + 10_000 * PATHS).astype(int)
FILE = Path("data.csv")
SIMULATE = "simulate --dynamics glauber -q 3 -n 1000 --start 0.5 --steps 2 --every 0.5 --runs 3"


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved(text, encoding="utf-8"):
    FILE.write_bytes(text.encode(encoding))
    return FILE


def assert_exits(path):
    read = read_exits(path)
    np.testing.assert_allclose(read["starts"], STARTS, rtol=1e-14)
    np.testing.assert_array_equal(np.where(read["sides"] > 0, 1, -1), SIDES)
    assert read["sides"].dtype == bool or set(read["sides"]) == {-1, 1}


EXPORTS = {
    "pandas": {},
    "pandas without an index": {"index": False},
    "pandas without a header": {"header": False},
    "bare": {"header": False, "index": False},
    "R's write.csv": {"quoting": 2},
    "R's write.csv2": {"quoting": 2, "sep": ";", "decimal": ","},
    "R's write.table": {"quoting": 2, "sep": " ", "index_label": False},
    "a German spreadsheet": {"sep": ";", "decimal": ",", "index": False, "lineterminator": "\r\n"},
    "quoted decimal commas": {"decimal": ",", "index": False},
    "tabs": {"sep": "\t", "decimal": ","},
}


@pytest.mark.parametrize(
    ("export", "named"),
    [(export, True) for export in EXPORTS]
    + [(export, False) for export in EXPORTS if "R" not in export],
)
def test_exports_of_a_data_frame(export, named):
    exits = pandas.DataFrame(np.c_[STARTS, SIDES], columns=["start", "side"] if named else None)
    assert_exits(saved(exits.to_csv(**EXPORTS[export])))
    for paths in (PATHS, COUNTS):
        frame = pandas.DataFrame(paths).add_prefix("V") if named else pandas.DataFrame(paths)
        read = read_paths(saved(frame.to_csv(**EXPORTS[export])))
        np.testing.assert_allclose(read["paths"], paths, rtol=1e-12)
        assert read["every"] == 1


@pytest.mark.parametrize(
    ("header", "line"),
    [
        ("", "{0:25}   {1}"),
        ("\ufeffMy runs, 2 days, q is 3, all cold\r\n\r\nStart;Side\r\n", "{0};{1};\r"),
        ("# side, run, start\n", '"{1}", seen, {0}'),
        ("start\tside\n(offset)\t\n", "{0}\t{2}"),
        ("start,side\n", "{0},{3:d}"),
        ("", "{0},{3}"),
        ("name,offset,outcome\n", "run {4},{0},{2}"),
    ],
)
def test_exits_as_people_type_them(header, line):
    words = np.where(SIDES > 0, "Ordered", "disordered")
    rows = zip(STARTS, SIDES, words, (SIDES > 0).tolist(), range(200), strict=True)
    assert_exits(saved(header + "\n".join(line.format(*row) for row in rows)))


@pytest.mark.parametrize("mark", [",", " ", "\xa0"])
def test_thousands_are_not_decimals(mark):
    lines = ("\t".join(f"{count:,}".replace(",", mark) for count in row) for row in COUNTS)
    np.testing.assert_array_equal(read_paths(saved("\n".join(lines)))["paths"], COUNTS)


def test_a_header_of_times_gives_their_spacing():
    frame = pandas.DataFrame(PATHS, columns=np.arange(13) / 4)
    assert read_paths(saved(frame.to_csv()))["every"] == 0.25
    with pytest.raises(ValueError, match=r"0\.25 apart"):
        read_paths(FILE, every=1)


@pytest.mark.parametrize("name", ["exits.csv", "exits.npy"])
def test_the_command_gives_what_the_function_gives(cli, name):
    np.savetxt("exits.csv", np.c_[STARTS, SIDES], delimiter=",")
    np.save("exits.npy", np.c_[STARTS, SIDES])
    (result,) = cli("fit -q 3 --json --exits", name).json["results"]
    expected = calibration.fit("cm", q=3, starts=STARTS, sides=SIDES)
    assert result["estimates"] == pytest.approx(expected.estimates)


def test_what_simulate_prints_is_read_back(cli):
    line = f"{SIMULATE} -n 2000 --seed 1 --record colour_counts"
    saved(cli(line, "--csv").out)
    for result in cli(line, "--json").json["results"]:
        read = read_paths(FILE, n=result["n"])
        assert (read["paths"].tolist(), read["every"]) == (result["order_parameter"], 0.5)
        counts = read_paths(FILE, n=result["n"], counts=True)["paths"]
        assert counts.tolist() == result["recorded"]["colour_counts"]
    for n, message in (None, "choose one"), (500, "-n is 500"):
        with pytest.raises(ValueError, match=message):
            read_paths(FILE, n=n)
    assert read_paths(saved(cli(SIMULATE, "--csv").out))["n"] == 1000


@pytest.mark.parametrize(
    ("option", "text", "message"),
    [
        ("--paths", "", "empty"),
        ("--paths", "a,b\n", "empty"),
        ("--paths", "1,2\n3,4\n5\n", "line 3 lacks a value"),
        ("--paths", ",2,7\n3,4,1\n", "line 1 lacks a value"),
        ("--paths", "5,,7\n3,,1\n", "line 1 lacks a value"),
        ("--paths", "4\n5\n", "one column"),
        ("--paths", "1,nan\n", "line 1 holds 'nan'"),
        ("--paths", "# title\n1,b", "line 2 holds 'b'"),
        ("--paths", "#N/A,1\n1,2", "line 1 holds"),
        ("--paths", '1,2\n3,4\n5,"6\n', "unclosed quote"),
        ("--paths", "1\0,\0002\0", "not UTF-8"),
        ("--paths", "5,014\t5,120\n4,987\t4,800\n", "decimals or thousands"),
        ("--paths", "0,0.1,0.3\n1,1.3,1.2\n2,2.1,2.9\n3,3.5,4.4\n", "may count the rows"),
        ("--paths", "run,order_parameter\n0,5\n0,7\n", "must have the columns"),
        ("--paths", "run,time,order_parameter\n0,0,5\n0,1,7\n1,0,4\n", "one value at each time"),
        ("--paths", "run,time,beta,order_parameter\n0,0,2.8,5\n0,1,2.7,7\n", "beta changes"),
        ("--exits", "0,1\n1,-1\n2,1\n", "may be a header or data"),
        ("--exits", "0.5,1,7\n0.7,-1,8\n", "two columns"),
        ("--exits", "0.5,undecided\n0.7,ordered\n0.6,undecided\n", "one-sided"),
    ],
)
def test_a_file_that_is_wrong_or_ambiguous_gets_its_cause(cli, option, text, message):
    outcome = cli("fit -q 3", option, saved(text))
    assert outcome.status == 2
    assert message in outcome.err
