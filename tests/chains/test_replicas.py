import logging
import multiprocessing
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from functools import partial
from itertools import count

import numpy as np
import psutil
import pytest

from calibration import draw_spins, progress, simulate
from calibration.chains import memory
from calibration.chains.replicas import replicate

NO_PACKAGE = "sys.modules.update(calibration=None, surrogate=None)"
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


def test_a_dask_client_does_not_change_the_result():
    with local_cluster(n_workers=2, processes=False) as cluster, cluster.get_client() as client:
        assert np.array_equal(paths(executor=client), paths(workers=1))


@contextmanager
def dask_process(role, preparation, scheduler_file):
    """A scheduler or a worker of a local cluster, in a process of its own."""
    code = f"import sys; {preparation}; from distributed.cli.dask_{role} import main; main()"
    options = ["--scheduler-file", scheduler_file, "--host", "127.0.0.1", "--no-dashboard"]
    options += ["--dashboard-address", "127.0.0.1:0"]
    options += ["--port", "0"] if role == "scheduler" else ["--no-nanny", "--nthreads", "1"]
    with subprocess.Popen([sys.executable, "-c", code, *options]) as process:
        try:
            yield
        finally:
            process.terminate()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("worker", "words"),
    [
        ("pass", None),
        (NO_PACKAGE, "a worker cannot load the runs"),
        ("import calibration.chains.executors as e; e.source_digest = str", "another version"),
    ],
)
def test_only_the_workers_need_the_package(worker, words, tmp_path):
    from distributed import Client

    file = str(tmp_path / "scheduler.json")
    with (
        dask_process("scheduler", NO_PACKAGE, file),
        dask_process("worker", worker, file),
        Client(scheduler_file=file) as client,
        pytest.raises(ValueError, match=words) if words else nullcontext(),
    ):
        assert np.array_equal(paths(executor=client), paths(workers=1))


def die_once(marker, rng):
    if next(CALLS) == 40 and not marker.exists():
        marker.touch()
        os.kill(os.getpid(), signal.SIGKILL)
    return 1.15


@pytest.mark.slow
def test_a_killed_worker_does_not_change_the_result(tmp_path):
    alone = paths(lambda rng: 1.15, workers=1)
    with local_cluster(n_workers=2) as cluster, cluster.get_client() as executor:
        assert np.array_equal(paths(partial(die_once, tmp_path / "dead"), executor=executor), alone)
    assert (tmp_path / "dead").exists()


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


def test_the_memory_guard_knows_the_limit_on_the_process():
    resource = pytest.importorskip("resource")
    runs = simulate("glauber", q=3, n=2e7, start=0.5, steps=0)
    limits = resource.getrlimit(resource.RLIMIT_AS)
    resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + 10**8, limits[1]))
    try:
        with pytest.raises(ValueError, match="GB are free"):
            draw_spins(runs)
    finally:
        resource.setrlimit(resource.RLIMIT_AS, limits)


@pytest.mark.parametrize(
    "files",
    [
        {
            "membership": "0::/job/step",
            "job/step/memory.max": "max",
            "job/memory.max": "9000000",
            "job/memory.current": "5000000",
            "job/memory.stat": "anon 4000000\ninactive_file 1000000",
        },
        {
            "membership": "5:cpu,cpuacct:/docker/1\n4:memory:/docker/1",
            "memory/memory.limit_in_bytes": "9000000",
            "memory/memory.usage_in_bytes": "5000000",
            "memory/memory.stat": "inactive_file 1\ntotal_inactive_file 1000000",
        },
    ],
)
def test_the_memory_guard_knows_the_limit_of_a_container(files, tmp_path, monkeypatch):
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    monkeypatch.setattr(memory, "MEMBERSHIP", tmp_path / "membership")
    monkeypatch.setattr(memory, "CONTROL_GROUPS", tmp_path)
    assert memory.free_memory() == 5_000_000
