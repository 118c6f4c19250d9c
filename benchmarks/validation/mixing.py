"""The tables of docs/mixing.md: `python -m benchmarks.validation.mixing [section ...]`."""

import math
import sys
from typing import Any

import numpy as np
from scipy import sparse, stats

import calibration
import surrogate
from calibration.reduction.arrival import arrival
from calibration.setting import Setting
from tests.mixing.oracles import exact_passage_time, three_spin_log_time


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


def spinodal() -> None:
    for q in (3, 5):
        times = passage("sw", q, "u", [1e3, 1e4, 1e6], 200).times[-1]
        levels = surrogate.bottleneck(q).passage_law(times, 1e6)[0]
        test = stats.kstest(levels, "uniform")
        print(f"  law at n = 1e6: KS distance {test.statistic:.3f}, p = {test.pvalue:.2f}")


def critical() -> None:
    passage("sw", 2, 2.0, [1e4, 1e5, 1e6], 400)
    passage("glauber", 2, 2.0, [1e2, 1e3, 1e4], 400)
    passage("glauber", 3, "s", [1e3, 1e4, 1e5], 200)


def size(q: float, barrier: float) -> int:
    return round(barrier / surrogate.barriers(q).ordered)


def shot(dynamics: Any, runs: int, rng: Any = 1, **case: Any) -> Any:
    return calibration.mixing(dynamics, method="shooting", runs=runs, rng=rng, workers=1, **case)


def waiting() -> None:
    """ln T by shooting, less ln T by waiting."""
    scores = []
    for dynamics, q in [("cm", 3.5), ("sw", 5), ("glauber", 5)]:
        for start in ("monochrome", "empty"):
            cells = []
            for barrier, waits in [(5, 100), (7, 30), (9, 12)]:
                case = {"q": q, "n": size(q, barrier), "start": start}
                ours = shot(dynamics, 200, **case)
                waited = calibration.mixing(
                    dynamics, method="waiting", runs=waits, rng=2, workers=1, **case
                )
                difference = ours.log_mean_time - waited.log_mean_time
                error = math.hypot(ours.log_standard_error, waited.log_standard_error)
                scores.append(difference / error)
                cells.append(f"{difference:+.2f} ± {error:.2f}")
            print(f"{dynamics}, q = {q}, from {start}: {' | '.join(cells)}", flush=True)
    print(f"χ² = {np.sum(np.square(scores)):.1f} on {len(scores)} degrees of freedom")


def coverage() -> None:
    """How often 1.96 standard errors cover the exact time, with the fewest shots allowed."""
    three_spin = calibration.MeanField(
        lambda x, beta: beta * (x[1] - x[0]) ** 3, spins=(-1, 1), beta_range=(0.3, 2)
    )
    beta = float(three_spin.critical_beta(2))
    cases: list[tuple[Any, dict[str, Any], float]] = [
        (three_spin, {"n": 2500}, three_spin_log_time(2500, beta, 2500, 1250))
    ]
    for dynamics, q, n in [("sw", 50, 18), ("glauber", 4, 130)]:
        case: dict[str, Any] = {"q": q, "n": n, "beta": 3.45 if dynamics == "glauber" else "c"}
        operator = calibration.transition_operator(dynamics, **case)
        setting = Setting.of(dynamics, start_from=operator.start_from, **case)
        exact = exact_passage_time(operator, arrival(setting, "disordered"), rising=False)
        cases.append((dynamics, case | {"start_from": operator.start_from}, math.log(exact)))
    for dynamics, case, exact in cases:
        seeds = range(1000 if dynamics == "glauber" else 200)  # its shots are the cheapest
        found = [shot(dynamics, 50, rng=seed, start="monochrome", **case) for seed in seeds]
        logs, errors = np.array([(each.log_mean_time, each.log_standard_error) for each in found]).T
        ratios = np.exp(logs - exact)
        print(
            f"{found[0].parameters['dynamics']}, {case}: exact ln T = {exact:.2f}, mean ratio "
            f"{ratios.mean():.3f} ± {stats.sem(ratios):.3f}, "
            f"covered {np.mean(abs(logs - exact) < 1.96 * errors):.1%}",
            flush=True,
        )


def kramers() -> None:
    """ln T from the ordered phase, less the prediction, up to the end of the exact law."""
    cases = [("cm", 2.5), *((name, q) for q in (3, 10) for name in ("cm", "sw", "glauber"))]
    for dynamics, q in cases:
        largest, runs = (10**6, 200) if dynamics == "glauber" else (10**5, 500)
        sizes = [n for barrier in (10, 30, 1000) if (n := size(q, barrier)) < 0.8 * largest]
        found = shot(dynamics, runs, q=q, n=[*sizes, largest])
        columns = found.n, found.log_mean_time - found.log_predicted_time, found.log_standard_error
        cells = (
            f"barrier {n * surrogate.barriers(q).ordered:.0f}: {excess:+.3f} ± {error:.3f}"
            for n, excess, error in zip(*columns, strict=True)
        )
        print(f"{dynamics}, q = {q}: {' | '.join(cells)}", flush=True)


if __name__ == "__main__":
    every = [waiting, coverage, kramers, spinodal, critical, balance, relaxation]
    sections = {section.__name__: section for section in every}
    for name in sys.argv[1:] or sections:
        sections[name]()
