"""The tables of docs/equilibrium.md and docs/annealing.md.

python -m benchmarks.validation.equilibrium [refusals] [annealing]
"""

import sys

import numpy as np
from scipy.stats import kstwo

import calibration

RAMPS = [  # dynamics, q, n, the first and the last β, steps, runs
    ("sw", 3, 1e4, 2.8, 2.6, 400, 2000),
    ("sw", 3, 1e6, 2.8, 2.7, 500, 2000),
    ("sw", 3, 1e9, 2.7464, 2.744, 1200, 400),
    ("cm", 3, 1e6, 2.8, 2.7, 1500, 1000),
    ("cm", 3, 1e9, 2.8, 2.7, 1500, 400),
    ("glauber", 3, 1e6, 2.8, 2.4, 120, 200),
]


def refusals() -> None:
    """The least n past the exact law at which random-cluster states are drawn at β_c."""
    print("| q | Refused for n from 10⁶ to about |\n| --- | --- |")
    for q in (2.1, 2.2, 2.3, 2.5):
        served = (n for n in np.geomspace(1.01e6, 1e12, 300).round() if is_served(q, n))
        print(f"| {q} | {next(served):.1g} |")


def is_served(q: float, n: float) -> bool:
    try:
        calibration.equilibrium_start("random-cluster", q=q, n=n)
    except ValueError:
        return False
    return True


def annealing() -> None:
    """The predicted law of the time at which the ordered phase is lost, against true runs."""
    print("| Chain | n | Ramp | Quartiles, predicted | Measured | Runs | Largest gap | By chance |")
    print("| --- " * 8 + "|")
    for dynamics, q, n, first, last, steps, runs in RAMPS:
        ramp = calibration.Ramp(first, last)
        found = calibration.anneal(
            dynamics, q=q, n=n, beta=ramp, steps=steps, phase="ordered", runs=runs, rng=1
        )
        predicted, measured = (
            ", ".join(f"{time:.4g}" for time in times or ())
            for times in (found.predicted_times, found.measured_times)
        )
        print(
            f"| {dynamics} | {n:.0e} | {first} to {last} in {steps} | {predicted} | {measured} "
            f"| {runs} | {found.distance:.3f} | {kstwo.ppf(0.95, runs):.3f} |",
            flush=True,
        )


if __name__ == "__main__":
    parts = {"refusals": refusals, "annealing": annealing}
    for name in sys.argv[1:] or parts:
        parts[name]()
