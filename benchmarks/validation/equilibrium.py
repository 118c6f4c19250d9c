"""The tables of docs/equilibrium.md and docs/annealing.md.

python -m benchmarks.validation.equilibrium [refusals] [annealing]
"""

import sys

import numpy as np

import calibration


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


if __name__ == "__main__":
    parts = {"refusals": refusals}
    for name in sys.argv[1:] or parts:
        parts[name]()
