"""The full chains against explicit graphs and a plain Glauber loop."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from functools import cache, partial

import numba
import numpy as np

import calibration
from benchmarks import timing, union_find
from benchmarks.plain_glauber import plain_glauber
from benchmarks.timing import Row
from calibration.chains.clusters import chayes_machta_step, colour, percolate
from calibration.chains.schedules import Ramp
from calibration.random_graphs.streams import new_stream
from calibration.reduction.settling import settled_window
from calibration.setting import Setting

RNG = np.random.default_rng(1)
STREAM = new_stream(RNG)
cpu_time = partial(timing.best_time, repeats=3, clock=time.process_time)


@numba.njit
def cm_step(histogram, n, q, p, stream):
    return chayes_machta_step(histogram, 1 / q, p, stream)[0]


@numba.njit
def sw_step(histogram, n, q, p, stream):
    return percolate(colour(histogram, q, stream)[0], p, stream)


STEPS = {
    "cm": (cm_step, union_find.chayes_machta_step),
    "sw": (sw_step, union_find.swendsen_wang_step),
}


@numba.njit
def repeat(step, state, n, p, times, stream):
    for _ in range(times):
        step(state, n, 3, p, stream)


@cache
def step_time(dynamics, n, explicit=False):
    """A step from the q = 3 saddle. Each starts there afresh, since a run would leave it."""
    setting = Setting.of(dynamics, q=3, n=n)
    chain = setting.chain
    state = chain.start(setting.start_at(0), RNG)
    if explicit:
        state = np.repeat(*state.T).astype(np.int32)
    times = max(10**7 // n, 9 if dynamics == "cm" else 2) if explicit else 3000
    call = partial(repeat, STEPS[dynamics][explicit], state, n, chain.p, times, STREAM)
    return cpu_time(call, repeats=1 if explicit and n > 10**6 else 3) / times


def run_time(dynamics, n, runs=100, steps=30):
    """A step of whole runs from G(n, λ*/n), with the start and the records included.

    Runs leave the saddle slowly: after 30 steps at n = 10⁶, by a few per cent of n.
    """
    start = Setting.of(dynamics, q=3, n=n).start_at(0)
    options = {"start": start, "steps": steps, "runs": runs, "rng": 1, "workers": 1}
    return cpu_time(partial(calibration.simulate, dynamics, q=3, n=n, **options)) / (runs * steps)


def saddle_rows() -> Iterator[Row]:
    for dynamics in STEPS:
        name = dynamics.upper()
        for power, target in [(3, 1), (4, 5), (6, 300), (7, 3000)]:
            ours, theirs = (step_time(dynamics, 10**power, explicit) for explicit in (False, True))
            yield Row(f"{name} step, n = 1e{power}", ours, "union-find", theirs, target)
        huge, small = run_time(dynamics, 10**12), run_time(dynamics, 10**6)
        yield Row(f"{name} step in a run of 30, n = 1e12", huge, "5 such at 1e6", 5 * small, 1)
        # G(n, λ*/n) is nearer to critical than later states, and has more distinct sizes.
        huge, small = step_time(dynamics, 10**12), step_time(dynamics, 10**6, False)
        yield Row(f"{name} first step alone, n = 1e12", huge, "5 such at 1e6", 5 * small, 1)


def memory_row() -> Row:
    code = (
        "import calibration, resource;"
        "calibration.simulate('sw', q=3, n=1e12, start=1.15, steps=100, workers=1);"
        "print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3)"
    )
    # Through a shell's fork, because a child inherits the peak of the process that execs it.
    line = ["sh", "-c", '"$@"; exit $?', "sh", sys.executable, "-c", code]
    peak = float(subprocess.check_output(line))
    return Row("Peak memory of a process, SW at n = 1e12", peak, "limit", 500, 1, "MB")


def critical_rows() -> Iterator[Row]:
    graph = cpu_time(partial(union_find.graph_sizes, 10**7, 1.386e-7, STREAM), repeats=1)
    for dynamics in STEPS:
        # The disordered phase has a largest component near 4,000. Runs that turn ordered are
        # stopped there, and their time is charged to the others.
        setting = Setting.of(dynamics, q=3, n=1e10)
        window = (10**4, settled_window(setting)[1])
        options = {"start": setting.start_at(0), "steps": 10**4, "window": window, "rng": 1}
        fall = partial(calibration.simulate, dynamics, q=3, n=1e10, runs=20, workers=1, **options)
        fallen = np.sum(fall().side < 0)
        ours = timing.one_time(fall, time.process_time) / fallen
        task = f"{dynamics.upper()} run, saddle to disorder, n = 1e10"
        yield Row(task, ours, "union-find G(1e7, 1.386/n)", graph, 1)

    sizes, times = [10**6, 10**8, 10**10, 10**12], []
    for n, runs in zip(sizes, [200, 30, 6, 1], strict=True):
        options = {"beta": "s", "start_from": "spins", "start": "balanced", "steps": 1}
        step = partial(calibration.simulate, "sw", q=3, n=n, runs=runs, workers=1, **options)
        times.append(cpu_time(step, repeats=1) / runs)
        yield Row(f"SW step at β_s from the uniform state, n = 1e{round(np.log10(n))}", times[-1])
    exponent = np.polyfit(np.log(sizes), np.log(times), 1)[0]
    yield Row("Its growth exponent in n", exponent, "limit", 0.7, 1, "")


def glauber_rows() -> Iterator[Row]:
    for q, n, start, runs, sweeps, target in [
        (3, 30, 0.5, 64, 10**4, 4),
        (3, 10**2, 0.5, 64, 3000, 4),
        (3, 10**4, 0.5, 64, 30, 4),
        (3, 10**5, 0.5, 64, 3, 4),
        (3, 10**6, 0.5, 64, 1, 5),
        (10, 30, 0.5, 64, 10**4, 2.5),
        (10, 10**4, 0.5, 64, 30, 2.5),
        (10, 10**6, 0.5, 64, 0.3, 2.5),
        (3, 10**2, 0.5, 1, 3 * 10**4, None),
        (3, 10**4, 0.5, 1, 1000, 2),
        (3, 10**8, 0.5, 1, 50, 60),
        (3, 10**8, "monochrome", 1, 2, 60),
        (3, 10**12, 0.5, 1, 1, None),
        (10, 10**8, 0.5, 1, 10, 15),
    ]:
        updates = 2 * 10**6
        chain = Setting.of("glauber", q=q, n=min(n, 10**9)).chain  # the plain loop has 32 bits
        plain = partial(plain_glauber, chain.start(start, RNG), chain.coupling, updates, STREAM)
        options = {"start": start, "steps": sweeps, "every": None, "runs": runs, "workers": 1}
        ours = cpu_time(partial(calibration.simulate, "glauber", q=q, n=n, rng=1, **options))
        task = f"Glauber update, q = {q}, n = {size(n)}, " + ("one run" if runs == 1 else "64 runs")
        task += (start != 0.5) * " from one colour"
        yield Row(task, ours / (runs * sweeps * n), "plain loop", cpu_time(plain) / updates, target)


def schedule_rows() -> Iterator[Row]:
    """The ramp is so slight that both runs see the same states, and differ only by the schedule."""
    for dynamics, n, runs, steps in [
        ("cm", 10**3, 20, 1000),
        ("sw", 10**8, 20, 200),
        ("glauber", 30, 64, 10**4),
        ("glauber", 10**2, 64, 3000),
        ("glauber", 10**4, 64, 50),
        ("glauber", 10**4, 1, 1000),
        ("glauber", 10**9, 1, 10),
    ]:
        options = {"q": 3, "n": n, "start": "monochrome", "steps": steps, "runs": runs, "rng": 1}
        run = partial(calibration.simulate, dynamics, workers=1, **options)
        ramp, constant = (cpu_time(partial(run, beta=b)) for b in (Ramp(2.9, 2.9001), 2.9))
        task = f"A ramp in β: {dynamics}, n = {size(n)}, runs = {runs}"
        yield Row(task, ramp, "1.5 times a constant β", 1.5 * constant, 1)


def start_up_rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        run = partial(subprocess.check_output, env=os.environ | {"NUMBA_CACHE_DIR": folder})
        line = [timing.COMMAND, "verify", "-q", "3", "-n", "1e6", "--runs", "10"]
        verify = partial(run, line, stderr=subprocess.DEVNULL)
        yield Row("The first `verify` ever, with compiling", timing.one_time(verify))
        jax = timing.best_time(partial(run, [sys.executable, "-c", "import jax"]), repeats=2)
        yield Row("A later `verify` of ten runs", timing.best_time(verify, 2), "import jax", jax, 1)


def size(n):
    return str(n) if n < 100 else f"1e{round(np.log10(n))}"


def core_rows() -> Iterator[Row]:
    for dynamics, n, runs in [("cm", 1e8, 300), ("sw", 1e5, 1500), ("glauber", 3e4, 256)]:
        verify = partial(calibration.verify, dynamics, q=3, n=n, runs=runs, rng=1)
        one, two = (timing.best_time(partial(verify, workers=w), repeats=2) for w in (1, 2))
        yield Row(f"verify {dynamics}, n = {n:.0e}, {runs} runs, two cores", two, "one", one, 1.7)


def rows() -> Iterator[Row]:
    yield from saddle_rows()
    yield memory_row()
    yield from critical_rows()
    yield from glauber_rows()
    yield from schedule_rows()
    yield from core_rows()
    yield from start_up_rows()
