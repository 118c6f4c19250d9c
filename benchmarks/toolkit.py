"""The 1-D toolkit, beside nested quad, PyDDM, diffrax and sdeint on the same drift functions."""

import logging
import math
import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import partial

import diffrax
import jax
import lineax
import numpy as np
import pyddm
import sdeint
from scipy.integrate import quad

import surrogate
from benchmarks.timing import Row, best_time, one_time

SIGMA, START, END = 0.7, 0.3, 2.0
DRIFTS = {"saddle": lambda x: 0.5 * x, "double well": lambda x: x - x * x * x}
RUNS, STEPS, DT = 10_000, 1000, 0.002


def nested_quad(drift: Callable) -> tuple[float, float]:
    def integral(function: Callable, low: float, high: float) -> float:
        return quad(function, low, high, epsabs=1e-10, epsrel=1e-10)[0]

    def potential(x: float) -> float:
        return 2 / SIGMA**2 * integral(drift, 0, x)

    def scale(low: float, high: float) -> float:
        return integral(lambda y: math.exp(-potential(y)), low, high)

    p = scale(-END, START) / scale(-END, END)
    below = integral(lambda y: scale(-END, y) * math.exp(potential(y)), -END, START)
    above = integral(lambda y: scale(y, END) * math.exp(potential(y)), START, END)
    return p, 2 / SIGMA**2 * ((1 - p) * below + p * above)


def statistics_row(name: str, drift: Callable) -> Row:
    def ours() -> tuple[float, float]:
        return surrogate.exit_probability(*arguments), surrogate.mean_exit_time(*arguments)

    arguments = surrogate.Diffusion(drift, SIGMA), START, (-END, END)
    np.testing.assert_allclose(ours(), nested_quad(drift), rtol=1e-10)
    baseline = best_time(partial(nested_quad, drift), 20)
    task = f"probability and mean time to 1e-10, {name}"
    return Row(task, best_time(ours, 200), "nested quad", baseline, 10)


def pyddm_density(drift: Callable, method: str) -> tuple:
    model = pyddm.gddm(
        drift=lambda x: drift(x),
        noise=SIGMA,
        bound=END,
        starting_position=START / END,
        mixture_coef=0,
        dx=0.005,
        dt=0.005,
        T_dur=10.0,
    )
    return model.t_domain(), getattr(model, method)().pdf("correct")


def density_rows(name: str, drift: Callable) -> Iterator[Row]:
    """PyDDM's errors are measured against our density at 1e-10, which is also the one timed."""
    logging.getLogger("pyddm").setLevel(logging.ERROR)
    process = surrogate.Diffusion(drift, SIGMA)
    for method, label in [
        ("solve_numerical_c", "default"),
        ("solve_numerical_cn", "Crank–Nicolson"),
    ]:
        theirs = partial(pyddm_density, drift, method)
        times, density = theirs()
        ours = partial(surrogate.exit_time_distribution, process, START, (-END, END), times)
        exact = ours().right_density
        error = abs(density - exact).max()
        equal = partial(ours, tolerance=min(error, 0.1))
        assert abs(equal().right_density - exact).max() <= error
        task = f"exit-time density at {len(times)} times to {error:.0e}, {name}"
        yield Row(task, best_time(equal), f"PyDDM, {label}", best_time(theirs, 2), 2)
    yield Row(f"the same to 1e-10, {name}", best_time(ours))


def many_starts_row(
    name: str, process: surrogate.Diffusion | surrogate.GaussianChain, times: np.ndarray
) -> Row:
    def solve(start: float | np.ndarray) -> None:
        surrogate.exit_time_distribution(process, start, (-END, END), times)

    starts = np.linspace(-END, END, 2002)[1:-1]
    task = f"exit-time law from 2,000 starts at {len(times)} times, {name}"
    one = best_time(partial(solve, START))
    return Row(task, best_time(partial(solve, starts), 3), "20 times one start", 20 * one, 1)


def path_rows(name: str, drift: Callable) -> Iterator[Row]:
    @jax.jit
    def with_diffrax(key: jax.Array) -> jax.Array:
        noise = lineax.DiagonalLinearOperator(jax.numpy.full(RUNS, SIGMA))
        terms = diffrax.MultiTerm(
            diffrax.ODETerm(lambda t, y, _: drift(y)),
            diffrax.ControlTerm(lambda *_: noise, diffrax.UnsafeBrownianPath((RUNS,), key)),
        )
        start, mode = jax.numpy.full(RUNS, START), diffrax.ForwardMode()
        euler = diffrax.Euler(), 0, STEPS * DT, DT
        return diffrax.diffeqsolve(terms, *euler, start, adjoint=mode, max_steps=STEPS + 1).ys

    def with_sdeint() -> np.ndarray:
        noise, times = np.array([[SIGMA]]), DT * np.arange(STEPS + 1)
        return sdeint.itoEuler(lambda y, t: drift(y), lambda y, t: noise, np.array([START]), times)

    options = {"steps": STEPS, "dt": DT, "runs": RUNS, "every": STEPS, "rng": 1}
    ours = partial(surrogate.sample_paths, surrogate.Diffusion(drift, SIGMA), START, **options)
    each, task = best_time(ours) / (RUNS * STEPS), f"a path-step of {RUNS:,} paths, {name}"
    with jax.enable_x64(True):
        theirs = best_time(lambda: with_diffrax(jax.random.key(1)).block_until_ready(), 3)
    yield Row(task, each, "diffrax Euler", theirs / (RUNS * STEPS), 2)
    yield Row(task, each, "sdeint Euler", best_time(with_sdeint) / STEPS, 100)


def first_call(call: str) -> float:
    """In a new process, after the imports."""
    script = (
        "import time, jax; from surrogate import Diffusion, exit_probability, mean_exit_time, "
        "exit_time_distribution, sample_paths; jax.config.update('jax_enable_x64', True); "
        "z = lambda a: Diffusion(lambda x, a: a * x, 0.7, args=(a,)); began = time.perf_counter(); "
        f"{call}; print(time.perf_counter() - began)"
    )
    return float(subprocess.check_output([sys.executable, "-c", script]))


def rows() -> Iterator[Row]:
    for name, drift in DRIFTS.items():
        yield statistics_row(name, drift)
        yield from density_rows(name, drift)
        yield many_starts_row(name, surrogate.Diffusion(drift, SIGMA), np.linspace(0.1, 10, 100))
        yield from path_rows(name, drift)
    yield many_starts_row("chain", surrogate.GaussianChain(np.sin, 0.2), np.arange(1, 101))

    def loop() -> None:
        for a in np.linspace(0.1, 0.9, 100):
            process = surrogate.Diffusion(lambda x, a: a * x, SIGMA, args=(a,))
            surrogate.mean_exit_time(process, START, (-END, END))

    yield Row("mean time for a new value of `args`, first pass", one_time(loop) / 100)
    case = "z(.5), 0.3, (-2, 2)"
    for task, call in {
        "probability and mean time": f"exit_probability({case}), mean_exit_time({case})",
        "density": f"exit_time_distribution({case}, [t / 200 for t in range(2001)])",
        "10⁷ path-steps": "sample_paths(z(.5), .3, steps=1000, dt=.002, runs=10_000, every=1000)",
        "gradient of the mean time": "jax.grad(lambda a: mean_exit_time(z(a), 0.3, (-2, 2)))(.5)",
    }.items():
        yield Row(f"first call: {task}", first_call(call))
