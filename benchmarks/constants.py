"""The critical offset, beside the Monte Carlo bisection of [BGZ] Remark 2."""

import subprocess
import sys
from collections.abc import Iterator

import numpy as np

import calibration
import surrogate
from benchmarks.timing import COMMAND, Row, best_time

# In the baseline's favour: ±0.01 is taken as one standard error, and the window is the narrowest
# whose bias is below that.
RUNS = 230_000  # p(1 − p)/(0.01·dp/dc)², with dp/dc = 0.102
WINDOW = 12.0
COMMANDS = {
    "constants -q 3": 2,
    "advise -q 3 -n 1e8 --start 1.15": 1,
    "advise -q 3 -n 5000 --start 1.15": 1,  # at small n it loads the compiled exact law
}


def ordered_fraction(z: surrogate.LinearChain, offset: float, rng: np.random.Generator) -> float:
    """Only live runs are advanced, and each jumps straight to its next move."""
    mean, variance = z.initial(offset)
    x = rng.normal(mean, np.sqrt(variance), RUNS)
    excess = np.full(RUNS, z.excess / z.decay)
    rest_rate, ordered = -np.log1p(-z.move_probability), 0
    powers = z.decay ** np.arange(1, 200)
    while x.size:
        ordered += np.count_nonzero(x >= WINDOW)
        live = np.abs(x) < WINDOW
        x, excess = x[live], excess[live]
        excess *= powers[(rng.standard_exponential(x.size) / rest_rate).astype(np.intp)]
        x = z.growth * x + np.sqrt(z.variance + excess) * rng.standard_normal(x.size)
    return ordered / RUNS


def monte_carlo_offset(q: float) -> float:
    z, target = surrogate.chayes_machta(q), 1 - calibration.disordered_weight(q)
    rng, low, high = np.random.default_rng(0), -5.0, 5.0
    while high - low > 0.02:
        middle = (low + high) / 2
        low, high = (middle, high) if ordered_fraction(z, middle, rng) < target else (low, middle)
    return (low + high) / 2


def cold(*command: str) -> float:
    return best_time(lambda: subprocess.run(command, check=True, capture_output=True))


def rows() -> Iterator[Row]:
    assert abs(monte_carlo_offset(3) - calibration.critical_offset("cm", 3)) < 0.05
    name, baseline = "one c* to ±0.01 by Monte Carlo", best_time(lambda: monte_carlo_offset(3), 3)
    qs = np.geomspace(2.001, 1000, 1000)
    many = best_time(lambda: calibration.critical_offset("cm", qs))
    yield Row("c* for 1,000 values of q", many, name, baseline, 1)
    unseen = iter(np.linspace(3, 3.01, 10))  # a repeated q would find its saddle remembered
    one = best_time(lambda: calibration.critical_offset("cm", next(unseen)))
    yield Row("one c*", one, name, baseline, 2)
    jax = cold(sys.executable, "-c", "import jax")
    for line, target in COMMANDS.items():
        ours = cold(COMMAND, *line.split())
        yield Row(f"`{line}`, whole process", ours, "`import jax`", jax, target)
