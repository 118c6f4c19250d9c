"""The table of docs/simulation.md: `verify` at the calibrated offset and at the printed one.

A right sampler fails the rule of 3 standard errors now and then. A row that fails is printed as it
is, and followed by a row with a new seed and three times the runs.
"""

import argparse
import math

from calibration import verify
from calibration.experiments.verify import Verification

CHAINS = {
    "CM": ("cm", None, 1e8, 0.004),
    "SW from a graph": ("sw", "graph", 1e8, 0.004),
    "SW from spins": ("sw", "spins", 1e8, 0.004),
    "Glauber": ("glauber", None, 1e6, 0.01),
}
PRINTED_RUNS = 300


def cells(result: Verification) -> list[str]:
    measured = f"{result.ordered_fraction:.4f} ± {result.standard_error:.4f}"
    return [f"{result.offset:.4f}", measured, "yes" if result.agrees else "no"]


def print_row(name: str, right: Verification, printed: Verification | None) -> None:
    q, n, runs = (right.parameters[key] for key in ("q", "n", "runs"))
    row = [name, f"{q:g}", f"1e{math.log10(n):.0f}", f"{runs:,}", f"{right.expected_ordered:.4f}"]
    row += cells(right) + (cells(printed) if printed else [""] * 3)
    print("| " + " | ".join(row) + " |", flush=True)


def main(workers: int | None) -> None:
    print(
        "| Chain | q | n | Runs | 1 − ξ | c* | Ordered | Agrees | Printed c* | Ordered | Agrees |"
    )
    print("| --- " * 11 + "|")
    for q in (3, 5):
        for name, (dynamics, start_from, n, error) in CHAINS.items():
            options = {"q": q, "n": n, "start_from": start_from, "workers": workers}
            printed = verify(dynamics, runs=PRINTED_RUNS, as_printed=True, rng=1, **options)
            p = printed.expected_ordered
            runs = 100 * math.ceil(min(1.08 * p * (1 - p), 0.25) / error**2 / 100)
            right = verify(dynamics, runs=runs, rng=1, **options)
            print_row(name, right, printed)
            if not right.agrees:
                print_row(f"{name}, again", verify(dynamics, runs=3 * runs, rng=2, **options), None)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workers", type=int)
    main(parser.parse_args().workers)
