"""The runs and the time that `calibrate` needs, against plain counts and against bisection."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from scipy.special import ndtr, ndtri

import calibration
from benchmarks.timing import Row, best_time
from calibration.experiments.calibrate.scores import Outcomes
from calibration.experiments.calibrate.search import find_root
from calibration.reduction.settling import settle
from examples import blume_capel, p_spin

TOLERANCE = 0.002
PLAIN_RUNS = 512  # are timed, and their time is scaled to the number that the tolerance takes


def cases() -> Iterator[tuple[str, Any, dict[str, Any]]]:
    """At barriers of 10 and of about 100."""
    chains = [
        ("CM", "cm", None),
        ("SW", "sw", None),
        ("SW from spins", "sw", "spins"),
        ("Glauber", "glauber", None),
    ]
    for q, n in ((3, 9000), (5, 6600)):
        for label, name, start_from in chains:
            yield f"{label}, q = {q}, n = {n:,}", name, {"q": q, "n": n, "start_from": start_from}
    yield "CM, q = 10, n = 1,400", "cm", {"q": 10, "n": 1400}
    for n in (120, 1200):
        yield f"Blume–Capel, n = {n:,}", blume_capel.model, {"n": n}
    yield "three spins, n = 210", p_spin.model, {"n": 210}


def rows() -> Iterator[Row]:
    for label, dynamics, place in cases():
        call = partial(
            calibration.calibrate, dynamics, **place, tolerance=TOLERANCE, rng=1, workers=1
        )
        found, task = call(), f"calibrate to {TOLERANCE}, {label}"
        variance = found.expected_ordered * (1 - found.expected_ordered)
        limit = variance / found.standard_error**2
        yield Row(task, found.runs, "p(1 − p)/SE²", limit, 25, "runs")
        plain = partial(settle, found.setting, found.start, runs=PLAIN_RUNS, rng=1, workers=1)
        baseline = best_time(plain, 2) / PLAIN_RUNS * variance * (ndtri(0.975) / TOLERANCE) ** 2
        seeds = iter(range(2, 5))  # a repeated seed would find its exact tables made already
        ours = best_time(lambda call=call, seeds=seeds: call(rng=next(seeds)), 2)
        yield Row("The same, in time", ours, "plain counts, scaled", baseline, 20)
    yield plain_search_row()


def plain_search_row() -> Row:
    """Real errors need many repeats, so here a run is a coin, and the guess is a little off."""
    p, error, rng = 0.8, 0.005, np.random.default_rng(1)
    limit = round(p * (1 - p) / error**2)

    def chance(x: Any) -> Any:
        return ndtr(ndtri(p) + x)

    def ours(shift: float) -> tuple[float, int]:
        def run(x: float, runs: int) -> Outcomes:
            sides = np.where(rng.random(runs) < chance(x - shift), 1, -1)
            return Outcomes(np.full(runs, x), sides, np.empty((runs, 0)))

        root = find_root(run, p, error)
        return root.line.root - shift, len(root.sides)

    def bisection(shift: float, halvings: int) -> tuple[float, int]:
        low, high = -1.0, 1.0
        for _ in range(halvings):
            middle = (low + high) / 2
            ordered = rng.binomial(limit, chance(middle - shift)) / limit
            low, high = (middle, high) if ordered < p else (low, middle)
        return (low + high) / 2 - shift, halvings * limit

    def cost(method: Callable[[float], tuple[float, int]]) -> float:
        misses, runs = np.transpose([method(shift) for shift in rng.uniform(-0.3, 0.3, 1000)])
        return np.mean(runs) * np.mean((chance(misses) - p) ** 2) / (p * (1 - p))

    best = min(cost(partial(bisection, halvings=count)) for count in range(4, 12))
    task = "calibration by plain counts, runs at the error actually made"
    return Row(task, cost(ours), "Monte Carlo bisection", best, 2, "× binomial limit")
