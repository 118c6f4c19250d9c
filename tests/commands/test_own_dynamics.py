"""--dynamics FILE.py:NAME, and --scheduler."""

import socket
import sys
from pathlib import Path

import pytest
from distributed import LocalCluster

from calibration.cli import scheduler

WALK = """
from __future__ import annotations

from dataclasses import dataclass

import numba

import calibration

print("what a file prints must not reach the results")


@numba.njit
def stride(size):
    return 2 * size


@dataclass
class Walk(calibration.Chain):
    n: int

    def start(self, value, rng):
        return value

    def step(self, state, rng):
        return state + stride(int(rng.integers(1, 9)))

    def order_parameter(self, state):
        return state


class Walking(calibration.SwendsenWang):
    def chain(self, q, n, beta):
        return Walk(n)


class Plain(calibration.SwendsenWang):
    pass


walking, plain, number = Walking(), Plain(), 3
"""
SIMULATE = "simulate -q 3 -n 1000 --start 0 --steps 5 --runs 4 --seed 1 --json"


@pytest.fixture(autouse=True)
def in_a_folder_with_a_model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    Path("my-model.py").write_text(WALK)
    yield
    sys.modules.pop("my-model", None)


@pytest.mark.parametrize(
    "line",
    [
        "verify -q 3 -n 1e5 --runs 4 --seed 1",
        "weights -q 3 -n 100",
        "advise -q 3 -n 1e5 --start 1.2",
        "calibrate -q 5 -n 500 --tolerance 0.1 --seed 1",
        "couple -q 3 -n 1000 --runs 2 --seed 1",
        "mixing -q 3 -n 30 --runs 5 --seed 1",
    ],
)
def test_a_subclass_in_a_file_gives_what_its_parent_does(cli, line):
    own = cli(line, "--json", "--dynamics", "my-model.py:plain").json
    assert own["results"] == cli(line, "--json", "--dynamics", "sw").json["results"]
    assert own["parameters"]["dynamics"] == "my-model.py:plain"


def test_a_cluster_runs_a_file_that_its_workers_do_not_have(cli):
    local = {"host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": None}
    with LocalCluster(n_workers=1, threads_per_worker=1, **local) as cluster:
        line = f"{SIMULATE} --dynamics my-model.py:walking"
        there = cli(line, "--scheduler", cluster.scheduler_address).json
    assert there == cli(line, "--workers", 2).json
    (result,) = there["results"]
    assert all(path[-1] % 2 == 0 and 10 <= path[-1] <= 80 for path in result["order_parameter"])


def test_a_missing_scheduler_is_reported(cli, monkeypatch):
    monkeypatch.setattr(scheduler, "CONNECT_SECONDS", 0.2)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        outcome = cli(SIMULATE, "--scheduler", f"tcp://127.0.0.1:{deaf.getsockname()[1]}")
    assert outcome.status == 2
    assert "no Dask scheduler" in outcome.err


@pytest.mark.parametrize(
    ("option", "text", "message"),
    [
        ("my-model.py", None, "must be FILE.py:NAME"),
        ("my-model:walking", None, "must be FILE.py:NAME"),
        ("absent.py:model", None, "no file absent.py"),
        ("my-model.py:running", None, "does not define running; it has walking, plain"),
        ("my-model.py:number", None, "which lacks"),
        ("my-model.py:Walking", None, "an instance"),
        ("slip.py:model", "x = 1\nmodel = 1 / 0", "slip.py, line 2: ZeroDivisionError"),
        ("slip.py:model", "model = (", "SyntaxError"),
        ("slip.py:model", "raise SystemExit(0)", "line 1: SystemExit"),
        ("json.py:model", "model = 1", "rename json.py"),
    ],
)
def test_a_file_that_cannot_be_used_gets_its_cause(cli, option, text, message):
    if text is not None:
        Path(option.partition(":")[0]).write_text(text)
    outcome = cli(SIMULATE, "--dynamics", option)
    assert (outcome.status, outcome.out) == (2, "")
    assert message in outcome.err
