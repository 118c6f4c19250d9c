"""The full chains against explicit graphs and a plain Glauber loop."""

import subprocess
import sys
import time
from collections.abc import Iterator
from functools import partial

import numba
import numpy as np

import calibration
from benchmarks import timing, union_find
from benchmarks.plain_glauber import plain_glauber
from benchmarks.timing import Row
from calibration.chains.clusters import activate, colour, percolate
from calibration.random_graphs.histograms import merged
from calibration.random_graphs.sampler import component_sizes
from calibration.random_graphs.streams import new_stream
from calibration.setting import Setting

RNG = np.random.default_rng(1)
STREAM = new_stream(RNG)
cpu_time = partial(timing.best_time, repeats=3, clock=time.process_time)


@numba.njit
def chayes_machta_step(histogram, n, q, p, stream):
    inactive, active, _ = activate(histogram, 1 / q, stream)
    return merged(inactive, component_sizes(active, p, stream))


@numba.njit
def swendsen_wang_step(histogram, n, q, p, stream):
    return percolate(colour(histogram, q, stream)[0], p, stream)


STEPS = {
    "cm": (chayes_machta_step, union_find.chayes_machta_step),
    "sw": (swendsen_wang_step, union_find.swendsen_wang_step),
}


@numba.njit
def repeat(step, state, n, p, times, stream):
    for _ in range(times):
        step(state, n, 3, p, stream)


def step_time(dynamics, n, explicit=False):
    """A step from the q = 3 saddle. Each starts there afresh, since a run would leave it."""
    chain = Setting.of(dynamics, q=3, n=n).chain
    sizes, counts = chain.start(Setting.of(dynamics, q=3, n=n).start_at(0), RNG).T
    rest = np.repeat(sizes[:-1], counts[:-1]) if explicit else None
    state = np.column_stack([sizes, counts])
    if explicit:
        state = np.r_[rest, [sizes[-1]] * counts[-1]].astype(np.int32)
    times = max(10**7 // n, 9 if dynamics == "cm" else 2) if explicit else 3000
    call = partial(repeat, STEPS[dynamics][explicit], state, n, chain.p, times, STREAM)
    return cpu_time(call, repeats=1 if explicit and n > 10**6 else 3) / times


def saddle_rows() -> Iterator[Row]:
    for dynamics in STEPS:
        name, ours = dynamics.upper(), {}
        for power, target in [(3, 1), (4, 5), (6, 300), (7, 3000)]:
            ours[power] = step_time(dynamics, 10**power)
            theirs = step_time(dynamics, 10**power, explicit=True)
            yield Row(f"{name} step, n = 1e{power}", ours[power], "union-find", theirs, target)
        huge = step_time(dynamics, 10**12)
        yield Row(f"{name} step, n = 1e12", huge, "5 steps at 1e6", 5 * ours[6], 1)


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
    graph = cpu_time(partial(union_find.graph_sizes, 10**7, 1.386e-7, STREAM))
    for dynamics in STEPS:
        start = Setting.of(dynamics, q=3, n=1e10).start_at(-20)
        options = {"start": start, "steps": 10**4, "every": None, "window": (1000, None)}
        fall = partial(calibration.simulate, dynamics, q=3, n=1e10, runs=20, workers=1, **options)
        task = f"{dynamics.upper()} run, saddle to disorder, n = 1e10"
        yield Row(task, cpu_time(fall, repeats=1) / 20, "union-find G(1e7, 1.386/n)", graph, 1)

    sizes, times = [10**6, 10**8, 10**10, 10**12], []
    for n, runs in zip(sizes, [400, 50, 10, 2], strict=True):
        options = {"beta": "s", "start_from": "spins", "start": "balanced", "steps": 1}
        step = partial(calibration.simulate, "sw", q=3, n=n, runs=runs, workers=1, **options)
        times.append(cpu_time(step, repeats=1) / runs)
        yield Row(f"SW step at β_s from the uniform state, n = 1e{round(np.log10(n))}", times[-1])
    exponent = np.polyfit(np.log(sizes), np.log(times), 1)[0]
    yield Row("Its growth exponent in n", exponent, "limit", 0.7, 1, "")


def glauber_rows() -> Iterator[Row]:
    for q, power, target in [(3, 4, 2), (3, 6, 5), (3, 8, 60), (10, 6, 2), (10, 8, 15)]:
        setting = Setting.of("glauber", q=q, n=10**power)
        counts, updates = setting.chain.start(0.5, RNG), 10**7
        plain = cpu_time(partial(plain_glauber, counts, setting.chain.coupling, updates, STREAM))
        runs, sweeps = (100, 50) if power == 4 else (1, 10 ** (8 - power) * (1 + 4 * (power == 8)))
        options = {"start": 0.5, "steps": sweeps, "runs": runs, "workers": 1}
        ours = cpu_time(partial(calibration.simulate, "glauber", q=q, n=setting.n, **options))
        task, each = f"Glauber update, q = {q}, n = 1e{power}", ours / (runs * sweeps * setting.n)
        yield Row(task, each, "plain loop", plain / updates, target)


def core_rows() -> Iterator[Row]:
    for dynamics, n, runs in [("cm", 1e8, 400), ("sw", 1e4, 5000), ("glauber", 1e5, 40)]:
        verify = partial(calibration.verify, dynamics, q=3, n=n, runs=runs, rng=1)
        one, two = (timing.best_time(partial(verify, workers=w), repeats=3) for w in (1, 2))
        yield Row(f"verify {dynamics}, n = {n:.0e}, {runs} runs, two cores", two, "one", one, 1.7)


def rows() -> Iterator[Row]:
    yield from saddle_rows()
    yield memory_row()
    yield from critical_rows()
    yield from glauber_rows()
    yield from core_rows()
