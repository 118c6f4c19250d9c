"""The table of docs/simulation.md: `verify` at the calibrated offset and at the printed one."""

import argparse
import math

from calibration import verify

CHAINS = {
    "CM": ("cm", None, 1e8, 0.004),
    "SW from a graph": ("sw", "graph", 1e8, 0.004),
    "SW from spins": ("sw", "spins", 1e8, 0.004),
    "Glauber": ("glauber", None, 1e6, 0.01),
}
PRINTED_RUNS = 300


def main(workers: int | None) -> None:
    print(
        "| Chain | q | n | Runs | c* | Ordered | 1 − ξ | Agrees | Printed c* | Ordered | Agrees |"
    )
    print("| --- " * 11 + "|")
    for q in (3, 5):
        for name, (dynamics, start_from, n, error) in CHAINS.items():
            options = {"q": q, "n": n, "start_from": start_from, "rng": 1, "workers": workers}
            printed = verify(dynamics, runs=PRINTED_RUNS, as_printed=True, **options)
            p = printed.expected_ordered
            runs = 100 * math.ceil(min(1.08 * p * (1 - p), 0.25) / error**2 / 100)
            right = verify(dynamics, runs=runs, **options)
            cells = [name, q, f"1e{math.log10(n):.0f}", f"{runs:,}"]
            for result in (right, printed):
                measured = f"{result.ordered_fraction:.4f} ± {result.standard_error:.4f}"
                cells += [f"{result.offset:.4f}", measured]
                cells += [f"{p:.4f}"] * (result is right) + [result.agrees]
            print("| " + " | ".join(map(str, cells)) + " |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workers", type=int)
    main(parser.parse_args().workers)
