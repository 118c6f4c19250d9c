"""The tables of docs/mixing.md: `python -m benchmarks.validation.mixing [section ...]`."""

import sys

import numpy as np

import calibration
import surrogate


def passage(dynamics: str, q: int, beta: float | str, sizes: list, runs: int) -> None:
    result = calibration.mixing(dynamics, q=q, n=sizes, beta=beta, runs=runs, rng=1, workers=1)
    print(f"{dynamics}, q = {q}, beta = {beta}, {runs} runs: {result.growth}")
    columns = result.n, result.mean_time, result.standard_error, result.predicted_time
    for n, mean, error, predicted in zip(*columns, strict=True):
        print(f"  n = {n:<8.4g} {mean:.1f} ± {error:.1f}, predicted {predicted:.1f}", flush=True)


def bounded() -> None:
    passage("sw", 3, 2.6, [1e4, 1e6, 1e9, 1e12], 200)
    passage("sw", 5, 3.3, [1e4, 1e6, 1e9, 1e12], 200)


def spinodal() -> None:
    for q in (3, 5):
        passage("sw", q, "u", [1e5, 1e7, 1e9], 500)


def exponential() -> None:
    for q, runs in [(3, 100), (5, 200)]:
        sizes = np.round(np.array([2, 4, 6, 8]) / surrogate.barriers(q).ordered).tolist()
        passage("sw", q, "c", sizes, runs)


def relaxation() -> None:
    sizes = np.arange(15, 26)
    gaps = [calibration.transition_operator("sw", q=20, n=n).spectral_gap for n in sizes]
    slope = np.polyfit(sizes, -np.log(gaps), 1)[0]
    print(f"q = 20: log-slope {slope:.4f}, barrier {surrogate.barriers(20).ordered:.4f}")


def logarithmic() -> None:
    for q in (3, 5):
        passage("sw", q, "s", [1e4, 1e6, 1e8], 200)
        passage("sw", q, 1.1 * q, [1e4, 1e6, 1e8, 1e10, 1e12], 1000)


def ising() -> None:
    passage("sw", 2, 2.0, [1e4, 1e5, 1e6, 1e7], 500)


def uniform() -> None:
    passage("glauber", 3, 4.0, [1e4, 1e5, 1e6], 200)


def starts() -> None:
    ladders = {"sw": [1e4, 1e6, 1e8, 1e10], "cm": [1e4, 1e6, 1e8, 1e10], "glauber": [1e3, 1e4, 1e5]}
    for dynamics, sizes in ladders.items():
        options = {"q": 5, "runs": 500 if dynamics == "glauber" else 1000, "rng": 1, "workers": 1}
        for n, printed in [*((n, False) for n in sizes), (sizes[-2], True)]:
            r = calibration.equilibrium_distance(
                dynamics, n=n, as_printed=printed, epsilon=0.1, **options
            )
            print(
                f"{dynamics}, n = {n:g}, as printed {printed}: within 0.1 at {r.time_to_epsilon}, "
                f"ends at {r.final_distance:.3f} (time {r.times[-1]:g}), floor {r.floor_95:.3f}, "
                f"predicted plateau {r.predicted_plateau:.3f}",
                flush=True,
            )


if __name__ == "__main__":
    sections = [bounded, spinodal, exponential, relaxation, logarithmic, ising, uniform, starts]
    for section in sections:
        if section.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            section()
