import logging
import multiprocessing
import os
import shutil
import signal
import socket
import subprocess
import sys
import threading
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial
from itertools import count
from pathlib import Path

import numpy as np
import pytest

import calibration
from calibration import progress, simulate
from calibration.chains.replicas import replicate
from calibration.cli import scheduler

LINE = "simulate --dynamics sw -q 3 -n 1e6 --start 1.15 --steps 5 --runs 20 --seed 1 --json"
CALLS = count()


def paths(start=1.15, **options):
    return simulate(
        "sw", q=3, n=1e6, start=start, steps=5, runs=200, rng=1, **options
    ).order_parameter


def local_cluster(**options):
    from distributed import LocalCluster

    quiet = {"dashboard_address": None, "silence_logs": logging.CRITICAL, "threads_per_worker": 1}
    return LocalCluster(host="127.0.0.1", protocol="tcp://", scheduler_port=0, **quiet, **options)


def test_threads_do_not_change_the_result():
    alone = paths(workers=1)
    assert len(np.unique(alone, axis=0)) == len(alone)
    assert np.array_equal(paths(workers=3), alone)
    with ThreadPoolExecutor(2) as pool:
        assert np.array_equal(paths(executor=pool), alone)


def test_processes_do_not_change_the_result():
    alone = paths(workers=1)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        assert np.array_equal(paths(executor=pool), alone)


def test_a_dask_cluster_does_not_change_the_result(cli):
    with local_cluster(n_workers=2, processes=False) as cluster:
        assert cli(LINE, "--scheduler", cluster.scheduler_address).json == cli(LINE).json


def die_once(marker, rng):
    if next(CALLS) == 40 and not marker.exists():
        marker.touch()
        os.kill(os.getpid(), signal.SIGKILL)
    return 1.15


@pytest.mark.slow
def test_a_killed_worker_does_not_change_the_result(tmp_path):
    alone = paths(workers=1)
    with (
        local_cluster(n_workers=2) as cluster,
        scheduler.executor_at(cluster.scheduler_address) as executor,
    ):
        assert np.array_equal(paths(partial(die_once, tmp_path / "dead"), executor=executor), alone)
    assert (tmp_path / "dead").exists()


def test_a_missing_scheduler_is_reported(cli, monkeypatch):
    monkeypatch.setattr(scheduler, "CONNECT_SECONDS", 0.2)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        outcome = cli(LINE, "--scheduler", f"tcp://127.0.0.1:{deaf.getsockname()[1]}")
    assert outcome.status == 2
    assert "no Dask scheduler" in outcome.err


def test_an_error_in_one_run_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        replicate(lambda index, rng: 1 / (index - 70), 100, rng=1)


@pytest.mark.parametrize(("dynamics", "start"), [("sw", 1.5), ("glauber", 0.6)])
def test_ctrl_c_ends_a_run_that_would_take_years(dynamics, start):
    options = {"q": 3, "n": 1e6, "every": None, "workers": 1}
    simulate(dynamics, start=start, steps=1, **options)
    threads = []

    def press_ctrl_c_soon(rng):
        threads.append(threading.current_thread())
        threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT)).start()
        return start

    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        simulate(dynamics, start=press_ctrl_c_soon, steps=1e12, **options)
    signal.signal(signal.SIGINT, previous)
    threads[0].join(60)
    assert not threads[0].is_alive()


@pytest.mark.parametrize("terminal", [True, False])
def test_progress_shows_on_a_terminal_only(terminal, capsys, monkeypatch):
    monkeypatch.setattr(progress, "QUIET_SECONDS", 0.01)
    monkeypatch.setenv("TTY_COMPATIBLE", str(int(terminal)))
    monkeypatch.setenv("TERM", "xterm")
    replicate(lambda index, rng: threading.Event().wait(0.1), 3, workers=1, label="naps")
    out, err = capsys.readouterr()
    assert (out, "naps" in err) == ("", terminal)


@pytest.mark.slow
def test_it_runs_where_no_cache_can_be_written(tmp_path):
    """Files stand in the way of each cache folder, which stops the superuser too."""
    root = Path(calibration.__file__).parent.parent
    for package in ("calibration", "surrogate"):
        shutil.copytree(root / package, tmp_path / package, ignore=lambda *_: ["__pycache__"])
    for module in list(tmp_path.rglob("__init__.py")):
        (module.parent / "__pycache__").touch()
    blocked = str(tmp_path / "calibration" / "__pycache__")
    environment = os.environ | dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], blocked)
    code = (
        "import calibration as c; print(c.__file__);"
        "print(c.simulate('glauber', q=3, n=99, start=1, steps=0).order_parameter)"
    )
    out = subprocess.check_output(
        [sys.executable, "-c", code], cwd=tmp_path, env=environment, text=True
    )
    assert out.split() == [str(tmp_path / "calibration" / "__init__.py"), "[[99]]"]
    assert not list(tmp_path.rglob("*.nbi"))
