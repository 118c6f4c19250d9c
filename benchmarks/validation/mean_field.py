"""The tables of docs/mean-field.md: `python -m benchmarks.validation.mean_field [TABLE]`."""

import sys
from collections import Counter

import numpy as np

import calibration
from examples import blume_capel, cubic_potts, p_spin, potts_in_a_field
from tests.mean_field import models
from tests.mean_field.test_constants import remainders
from tests.mean_field.test_search import compare_with_a_grid

SIZES = {
    models.three_spin: (1000, 4000, 16_000),
    models.blume_capel: (200, 800, 3200),
    models.lopsided: (200, 800, 3200),
    models.cubic_potts: (1200, 2400, 4800),
}
VERDICTS = (
    "a transition",
    "no transition",
    "continuous",
    "take turns",
    "no single saddle",
    "spins",
)


def exact():
    print("| Model | n | n × miss, from c* + c₁/√n | from c* |\n| --- | --- | --- | --- |")
    for energy, sizes in SIZES.items():
        misses = [n * remainders(energy, n) for n in sizes]
        columns = [", ".join(f"{miss[i]:.3g}" for miss in misses) for i in (0, 1)]
        print(f"| {energy.__name__} | {', '.join(map(str, sizes))} | {' | '.join(columns)} |")


def calibrated():
    print("| n | n × (calibrated − predicted offset) |\n| --- | --- |")
    model = potts_in_a_field.model
    for n, repeats in [(500, 1), (1000, 1), (2000, 1), (8000, 8)]:
        found = [
            calibration.calibrate(model, n=n, tolerance=1e-4, rng=1 + i) for i in range(repeats)
        ]
        miss = np.mean([each.offset for each in found]) - calibration.critical_offset(model, n=n)
        error = np.linalg.norm([each.offset_error for each in found]) / repeats
        print(f"| {n} | {n * miss:.1f} ± {n * error:.1f} |")


def verified():
    print("| Model | Ended ordered | 1 − ξₙ | Agrees |\n| --- | --- | --- | --- |")
    examples = [module.model for module in (p_spin, blume_capel, cubic_potts, potts_in_a_field)]
    for model in [*examples, models.model_of(models.lopsided)]:
        check = calibration.verify(model, n=2000, runs=20_000, rng=1)
        measured = f"{check.ordered_fraction:.4f} ± {check.standard_error:.4f}"
        print(f"| {model.name} | {measured} | {check.expected_ordered:.4f} | {check.agrees} |")


def random_energies():
    """It stops at the first phase that the grid has and the search lacks."""
    verdicts = (compare_with_a_grid(seed) for seed in range(100))
    print(Counter(next((kind for kind in VERDICTS if kind in v), v) for v in verdicts))


if __name__ == "__main__":
    tables = {table.__name__: table for table in (exact, calibrated, verified, random_energies)}
    for name in sys.argv[1:] or tables:
        tables[name]()
