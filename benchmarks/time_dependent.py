"""Exit-time densities with collapsing ends, and with a drift that depends on time, beside PyDDM."""

import logging
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
import pyddm

import surrogate
from benchmarks.timing import Row, best_time, one_time

DEFAULT_STEP, FINE_STEP = 0.005, 0.001  # PyDDM's dx and dt
SMALL_ERROR = 1e-5


class Model(NamedTuple):
    theirs: dict
    process: surrogate.Diffusion
    window: tuple


def bound(t: float) -> float:
    return np.exp(-t / 2)


MODELS = {
    "collapsing ends": Model(
        {"drift": 1.0, "bound": bound},
        surrogate.Diffusion(lambda x: 1.0, 1.0),
        (lambda t: -bound(t), bound),
    ),
    "a drift that depends on time": Model(
        {"drift": lambda x, t: t - x, "bound": 1.0},
        surrogate.Diffusion(lambda x, t: t - x, 1.0, time_dependent=True),
        (-1.0, 1.0),
    ),
}
METHODS = {"solve_numerical_c": "implicit, in C", "solve_numerical_cn": "Crank–Nicolson"}


def their_density(model: Model, method: str, step: float, duration: float) -> np.ndarray:
    grid = {"dx": step, "dt": step, "T_dur": duration}
    solver = pyddm.gddm(noise=1.0, mixture_coef=0, **grid, **model.theirs)
    return getattr(solver, method)().pdf("correct")


def our_density(model: Model, step: float, duration: float, tolerance: float = 1e-10) -> np.ndarray:
    times = np.linspace(0, duration, round(duration / step) + 1)
    question = model.process, 0.0, model.window, times
    return surrogate.exit_time_distribution(*question, tolerance=tolerance).right_density


def our_time(model: Model, step: float, duration: float, error: float) -> float:
    """At the loosest tolerance, of the powers of ten, that is within `error` of our best."""
    ours = partial(our_density, model, step, duration)
    exact = ours()
    tolerance = next(x for x in 0.1 ** np.arange(1, 9) if abs(ours(x) - exact).max() <= error)
    return best_time(partial(ours, tolerance), 20)


def coarse_row(name: str, model: Model, step: float, duration: float) -> Row:
    """Beside PyDDM's quickest method, at its own times and its own error."""
    theirs = partial(their_density, model, "solve_numerical_c", step, duration)
    error = abs(theirs() - our_density(model, step, duration)).max()
    task = f"exit-time density up to t = {duration:g}, to {error:.0e}, {name}"
    ours, label = our_time(model, step, duration, error), f"PyDDM in C, dx = dt = {step}"
    return Row(task, ours, label, best_time(theirs, 10), 2)


def fine_row(name: str, model: Model, duration: float = 2.0) -> Row:
    """PyDDM's time is extrapolated, from the rates at which its error falls and its time grows."""
    steps, estimates = np.array([2 * FINE_STEP, FINE_STEP]), {}
    exact = [our_density(model, step, duration) for step in steps]
    for method, label in METHODS.items():
        runs = [partial(their_density, model, method, step, duration) for step in steps]
        errors = [abs(run() - best).max() for run, best in zip(runs, exact, strict=True)]
        times = [one_time(run) for run in runs]
        halvings = np.log(errors[1] / SMALL_ERROR) / np.log(errors[0] / errors[1])
        estimates[label] = times[1] * (times[1] / times[0]) ** halvings
    label = min(estimates, key=estimates.__getitem__)
    task = f"the same up to t = {duration:g}, to {SMALL_ERROR:.0e}, {name}"
    ours = our_time(model, DEFAULT_STEP, duration, SMALL_ERROR)
    return Row(task, ours, f"PyDDM, {label}, extrapolated", estimates[label], 100)


def rows() -> Iterator[Row]:
    logging.getLogger("pyddm").setLevel(logging.ERROR)
    for name, model in MODELS.items():
        for step, duration in (DEFAULT_STEP, 2.0), (DEFAULT_STEP, 10.0), (DEFAULT_STEP / 2, 2.0):
            yield coarse_row(name, model, step, duration)
        yield fine_row(name, model)
        best = partial(our_density, model, DEFAULT_STEP, 2.0)
        yield Row(f"the same to 1e-10, {name}", best_time(best))
