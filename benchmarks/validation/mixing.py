"""The tables of docs/mixing.md: `python -m benchmarks.validation.mixing [section ...]`."""

import sys
from typing import Any

import numpy as np
from scipy import sparse, stats

import calibration
import surrogate


def passage(dynamics: str, q: int, beta: float | str, sizes: list, runs: int) -> Any:
    result = calibration.mixing(dynamics, q=q, n=sizes, beta=beta, runs=runs, rng=1, workers=1)
    print(f"{dynamics}, q = {q}, beta = {beta}, {runs} runs: {result.growth}")
    columns = result.n, result.mean_time, result.standard_error, result.predicted_time
    for n, mean, error, predicted in zip(*columns, strict=True):
        print(f"  n = {n:<8.4g} {mean:.1f} ± {error:.1f}, predicted {predicted:.1f}", flush=True)
    return result


def balance() -> None:
    sizes = [("sw", 3, 100), ("sw", 4, 40), ("sw", 20, 25), ("cm", 2.5, 25), ("glauber", 3, 1000)]
    for dynamics, q, n in sizes:
        operator = calibration.transition_operator(dynamics, q=q, n=n)
        flows = (sparse.csr_array(operator.matrix) * operator.stationary[:, None]).tocoo()
        kept = flows.data > 1e-290
        back = flows.tocsr()[flows.col[kept], flows.row[kept]]
        error = np.abs(back / flows.data[kept] - 1).max()
        print(f"{dynamics}, q = {q}, n = {n}: {len(operator.states)} states, imbalance {error:.1e}")


def relaxation() -> None:
    sizes = np.arange(15, 26)
    gaps = [calibration.transition_operator("sw", q=20, n=n).spectral_gap for n in sizes]
    slope = np.polyfit(sizes, -np.log(gaps), 1)[0]
    print(f"q = 20: log-slope {slope:.4f}, barrier {surrogate.barriers(20).ordered:.4f}")


def bounded() -> None:
    passage("sw", 3, 2.6, [1e4, 1e6, 1e9, 1e12], 200)
    passage("sw", 5, 3.3, [1e4, 1e6, 1e9, 1e12], 200)


def spinodal() -> None:
    for q in (3, 5):
        times = passage("sw", q, "u", [1e5, 1e7, 1e9], 500).times[-1]
        levels = surrogate.bottleneck(q).passage_law(times, 1e9)[0]
        test = stats.kstest(levels, "uniform")
        print(f"  law at n = 1e9: KS distance {test.statistic:.3f}, p = {test.pvalue:.2f}")


def exponential() -> None:
    for q in (3, 5):
        sizes = np.round(np.array([2, 4, 6, 8]) / surrogate.barriers(q).ordered).tolist()
        passage("sw", q, "c", sizes, 50)


def logarithmic() -> None:
    for q in (3, 5):
        passage("sw", q, "s", [1e4, 1e6, 1e8], 200)
        passage("sw", q, 1.1 * q, [1e4, 1e6, 1e8, 1e10, 1e12], 200)


def ising() -> None:
    passage("sw", 2, 2.0, [1e4, 1e5, 1e6, 1e7], 400)


def uniform() -> None:
    passage("glauber", 3, 4.0, [1e4, 1e5, 1e6], 200)


def starts() -> None:
    ladder = [1e4, 1e6, 1e8]
    cases = [("cm", 3, ladder, 1000), ("sw", 3, ladder, 1000), ("glauber", 5, [1e4, 1e5, 1e6], 300)]
    for dynamics, q, sizes, runs in cases:
        for n, printed in [*((n, False) for n in sizes), (sizes[-2], True)]:
            r = calibration.equilibrium_distance(
                dynamics, q=q, n=n, as_printed=printed, runs=runs, rng=1, workers=1
            )
            print(
                f"{dynamics}, n = {n:g}, as printed {printed}: within 1/4 at {r.time_to_epsilon}, "
                f"ends at {r.final_distance:.3f} (time {r.times[-1]:g}), floor {r.floor_95:.3f}, "
                f"predicted plateau {r.predicted_plateau:.3f}",
                flush=True,
            )


if __name__ == "__main__":
    regimes = [bounded, spinodal, exponential, logarithmic, ising]
    sections = {
        section.__name__: section for section in [balance, relaxation, *regimes, uniform, starts]
    }
    for name in sys.argv[1:] or sections:
        sections[name]()
