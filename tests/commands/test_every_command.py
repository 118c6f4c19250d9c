"""What every command must do, whatever its options."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from typer.main import get_command

from calibration.cli.app import app
from calibration.cli.starts import parsed_start
from tests.fit.test_fit import PATHS, SIDES, STARTS

ROOT = Path(__file__).parents[2]
PROGRAM = Path(sys.executable).with_name("potts-surrogate")
SCHEMA = json.loads(Path(__file__).with_name("schema-1.json").read_text("utf-8"))
COMMANDS = get_command(app).commands
LINES = [
    "constants -q 3",
    "simulate -q 3 -n 100 --start 1.2 --steps 2",
    "verify -q 3 -n 1000 --runs 2",
    "couple -q 3 -n 1000 --runs 2",
    "weights -q 3 -n 100",
    "sample -q 3 -n 100 --runs 5",
    "calibrate --dynamics sw -q 5 -n 500 --tolerance 0.1",
    "fit -q 3 --paths paths.npy",
    "fit -q 3 --exits exits.npy",
    "advise -q 3 -n 1000 --start 1.2",
    "theorems -q 10 --dynamics sw --only GSV1(1)",
    "mixing -q 3 -n 30 --runs 5",
    "mixing -q 3 -n 12 --exact",
    "mixing -q 3 -n 30 --runs 5 --distance",
]
NONSENSE = ("nan", "inf", "-1e9", "1e400", "pear", "1,x", "")


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("paths.npy", PATHS)
    np.save("exits.npy", np.c_[STARTS, SIDES])


def test_every_command_is_tried():
    assert {line.split()[0] for line in LINES} == set(COMMANDS)


@pytest.mark.parametrize("line", LINES)
def test_nonsense_in_each_option_gets_a_short_message(cli, line):
    assert cli(line).status == 0
    for option in COMMANDS[line.split()[0]].params:
        # A word given to --scheduler would be looked up as a host.
        if option.is_flag or option.name == "executor":
            continue
        signed = option.name in ("offset", "beta_offset", "beta_end")
        for value in NONSENSE if signed else (*NONSENSE, "-1"):
            outcome = cli(line, option.opts[0], *[value] * option.nargs)
            assert (outcome.status, outcome.out) == (2, ""), (option.name, value)
            assert 0 < len(outcome.err) < 1500


@pytest.mark.parametrize("line", SCHEMA)
def test_schema_1_keeps_its_keys(cli, line):
    document = cli(line, "--json").json
    columns = cli(line, "--csv").out.partition("\n")[0].split(",")
    found = document | {"results": document["results"][0], "csv": columns}
    assert document["schema_version"] == 1
    for part, keys in SCHEMA[line].items():
        assert set(keys.split()) <= set(found[part]), part


def test_every_command_that_runs_chains_takes_a_scheduler():
    for command in COMMANDS.values():
        names = {option.opts[0] for option in command.params}
        assert ("--workers" in names) == ("--scheduler" in names)
        assert "--dynamics" in names


def test_the_version(cli):
    assert cli("--version").out.split() == [
        "potts-surrogate",
        cli(LINES[0], "--json").json["version"],
    ]


def test_a_code_page_without_greek_gets_the_whole_result(cli):
    line = "constants -q 3 -n 100"  # whose note has a square root
    windows = os.environ | {"PYTHONIOENCODING": "cp1252"}
    written = subprocess.run([PROGRAM, *line.split()], env=windows, capture_output=True, check=True)
    expected = cli(line).out
    assert written.stdout.decode("utf-8") == expected
    with pytest.raises(UnicodeEncodeError):
        expected.encode("cp1252")


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
@pytest.mark.parametrize("more", [">/dev/full", "--plot full.png"])
def test_a_full_disk_gets_one_line(more):
    Path("full.png").symlink_to("/dev/full")
    line = f"{shlex.quote(str(PROGRAM))} constants -q 3 {more}"
    outcome = subprocess.run(line, shell=True, capture_output=True, text=True)
    assert outcome.returncode == 1
    assert re.fullmatch("Error: .*No space left on device\n", outcome.stderr)


def test_the_constants_load_no_slow_library():
    code = (
        "import atexit, sys; from calibration.cli.app import main; "
        "atexit.register(lambda: print(*sys.modules)); main('constants -q 3 -n 2e4'.split())"
    )
    loaded = subprocess.check_output([sys.executable, "-c", code], encoding="utf-8").split()
    assert "numpy" in loaded
    assert not {"jax", "numba", "pandas", "matplotlib", "scipy.stats"} & set(loaded)


def test_a_size_past_the_limit_is_refused_before_the_others_run(cli):
    outcome = cli("verify -q 3 -n 1e12 -n 1e13 --runs 1e6")
    assert outcome.status == 2
    assert "1e+12" in outcome.err


@pytest.mark.parametrize(
    ("text", "start"),
    [
        ("1e-1", 0.1),
        ("Empty", "Empty"),
        ("50,30,20", [50, 30, 20]),
        ("[50, 30, 20]", [50, 30, 20]),
        ("{4: 2, 1: 2}", [[4, 2], [1, 2]]),
        ("1e6:1", [[10**6, 1]]),
    ],
)
def test_starts_as_people_type_them(text, start):
    assert parsed_start(text) == start


def test_a_closed_pipe_does_not_cost_the_figure():
    line = "simulate -q 3 -n 100 --start 1.2 --steps 2e4 --plot runs.png"
    command = [PROGRAM, *line.split()]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        process.stdout.readline()
        process.stdout.close()
    assert Path("runs.png").stat().st_size > 5000


@pytest.mark.slow
@pytest.mark.parametrize(
    "page", ["README.md", *sorted(f"docs/{p.name}" for p in ROOT.glob("docs/*.md"))]
)
def test_the_commands_in_the_manual_run(cli, page):
    shutil.copytree(ROOT / "examples", "examples")
    for line in re.findall(r"^potts-surrogate .*", (ROOT / page).read_text("utf-8"), re.MULTILINE):
        line, _, file = shlex.join(shlex.split(line, comments=True)[1:]).partition(" '>' ")
        outcome = cli("", *shlex.split(line))
        assert outcome.status == 0, outcome.err
        Path(file or "output").write_text(outcome.out, "utf-8")
