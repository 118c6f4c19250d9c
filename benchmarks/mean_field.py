"""`MeanField`: the wait for its constants, and its chain against the loops written by hand."""

import subprocess
import sys
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np

import calibration
from benchmarks import timing
from benchmarks.timing import Row
from examples.blume_capel import blume_capel
from examples.cubic_potts import cubic_potts
from examples.potts_in_a_field import potts_in_a_field
from tests.mean_field.released_example import PottsInAField

RUNS = 64
FIRST_CALL = "from examples.{} import model; import calibration; calibration.constants(model)"
cpu_time = partial(timing.best_time, repeats=2, clock=time.process_time)


def process_time(code):
    run = partial(subprocess.run, [sys.executable, "-c", code], check=True)
    return timing.best_time(partial(run, cwd=Path(__file__).parents[1]), repeats=1)


def constants_rows() -> Iterator[Row]:
    limit = 10 * process_time("import jax")
    for name, example in [("Blume–Capel", "blume_capel"), ("10 colours", "potts_in_a_field")]:
        first = process_time(FIRST_CALL.format(example))
        yield Row(f"First `constants`, whole process, {name}", first, "10 × `import jax`", limit, 1)

    costs = iter(np.linspace(0.95, 0.98, 10))

    def one_pass():
        calibration.critical_offset(blume_capel(next(costs)), n=1e4)

    def compiling_pass():
        jax.clear_caches()
        one_pass()

    ours, theirs = cpu_time(one_pass), cpu_time(compiling_pass)
    yield Row("A pass of a loop over a parameter", ours, "one that compiles", theirs, 2)


def update_time(dynamics, n, **options):
    """Of whole runs at β_c from the share 1/2, with their starts."""
    steps = max(10**5 / n, 0.2)
    options |= {"n": n, "start": 0.5, "steps": steps, "every": None, "rng": 1, "workers": 1}
    runs = options.pop("runs", RUNS)
    return cpu_time(partial(calibration.simulate, dynamics, runs=runs, **options)) / (
        runs * steps * n
    )


def ten_colours(log_weight):
    return calibration.MeanField(log_weight, [1] + [0] * 9, (0.5, 8))


def any_energy_rows() -> Iterator[Row]:
    models = {
        "Potts in a field": potts_in_a_field(10, 0.2),
        "cubic Potts": cubic_potts(10),
        "Σ x·ln(1 + x)": ten_colours(lambda x, beta: beta * x @ jnp.log(1 + x)),
    }
    for power in (2, 4, 6):
        by_hand = update_time(PottsInAField(0.2), 10**power, q=10, runs=4)
        for name, model in models.items():
            ours = update_time(model, 10**power)
            yield Row(
                f"Update, {name}, q = 10, n = 1e{power}",
                ours,
                "Potts in a field by hand",
                by_hand,
                2,
            )


def pair_rows() -> Iterator[Row]:
    matrix = np.eye(10) + np.random.default_rng(1).uniform(0, 0.05, (10, 10))
    models = {
        "Blume–Capel": (blume_capel(0.98), {}),
        "Potts in a field, q = 10": (potts_in_a_field(10, 0.2), {}),
        "a full 10 × 10 matrix": (
            ten_colours(lambda x, beta: beta * x @ matrix @ x / 2),
            {"beta": 5},
        ),
    }
    for power in (4, 6):
        for name, (model, options) in models.items():
            ours = update_time(model, 10**power, **options)
            built_in = update_time("glauber", 10**power, q=model.fixed_q)
            yield Row(f"Update, {name}, n = 1e{power}", ours, "built-in Glauber", built_in, 0.5)


def rows() -> Iterator[Row]:
    yield from constants_rows()
    yield from any_energy_rows()
    yield from pair_rows()
