"""The evidence in docs/finite-size.md: python -m benchmarks.validation.finite_size [part ...]"""

import math
import sys

import numpy as np
from scipy.special import ndtr, ndtri

import calibration
import surrogate
from calibration.reduction.settling import settle
from calibration.setting import Setting
from tests.finite_size.theorems import CASES, EPSILON, simulated
from tests.finite_size.true_chain import measure


def fresh(dynamics=("sw", "cm", "glauber")):
    """Fresh runs from a start calibrated to 0.005."""
    for name in dynamics:
        for q, n in ((5, 5000), (3, 20_000)):
            found = calibration.calibrate(name, q=q, n=n, tolerance=0.005, rng=1, workers=1)
            p, setting = found.expected_ordered, Setting.of(name, q=q, n=n)
            split = settle(setting, found.start, runs=10_000, rng=2, workers=1)
            error = math.hypot(split.standard_error, found.standard_error)
            print(
                f"{name} q={q} n={n} c*={found.surrogate_offset:.3f} "
                f"offset={found.offset:.3f}±{found.offset_error:.3f} target={p:.4f} "
                f"fresh={split.ordered_fraction:.4f} z={(split.ordered_fraction - p) / error:+.2f} "
                f"runs/limit={found.runs * found.standard_error**2 / (p * (1 - p)):.3f}",
                flush=True,
            )
            if abs(split.ordered_fraction - p) > 3 * error:  # chance, or a fault? More runs tell.
                more = [settle(setting, found.start, runs=10_000, rng=s) for s in range(3, 14)]
                pooled = np.mean([s.ordered_fraction for s in (split, *more)])
                error = math.hypot(split.standard_error / math.sqrt(12), found.standard_error)
                print(f"  with 11 more batches: fresh={pooled:.4f} z={(pooled - p) / error:+.2f}")


def coverage(dynamics=("sw", "cm", "glauber"), q=5, n=5000):
    """How often 200 calibrations to 0.03 cover the offset of one to 0.0015."""
    for name in dynamics:
        truth = calibration.calibrate(name, q=q, n=n, tolerance=0.0015, rng=1000, workers=1)
        p = truth.expected_ordered
        slope = truth.standard_error / truth.offset_error / math.exp(-(ndtri(p) ** 2) / 2)
        slope *= math.sqrt(2 * math.pi)  # of the probit of the split, in the offset
        found = [
            calibration.calibrate(name, q=q, n=n, tolerance=0.03, rng=seed, workers=1)
            for seed in range(200)
        ]
        offsets, errors, runs = np.transpose([(f.offset, f.standard_error, f.runs) for f in found])
        misses = ndtr(ndtri(p) + slope * (offsets - truth.offset)) - p
        covered = sum(f.start_interval[0] < truth.start < f.start_interval[1] for f in found)
        print(
            f"{name} q={q} n={n} start covered={covered} "
            f"probability covered={np.sum(abs(misses) < 1.96 * errors)} "
            f"mean miss={misses.mean():+.4f} spread/SE={np.std(misses / errors):.2f} "
            f"most runs/limit={np.max(runs * errors**2) / (p * (1 - p)):.2f}",
            flush=True,
        )


def fits():
    """Fits to true chains at q = 3, beside the derived values and those of the printed h₁."""
    for name, n, lengths in (
        ("cm", 1e8, {"steps": 40, "runs": 10_000}),
        ("sw", 1e8, {"steps": 20, "runs": 5000}),
        ("glauber", 1e6, {"steps": 80, "runs": 100, "every": 1}),
    ):
        start = Setting.of(name, q=3, n=n).start_at(0)
        runs = calibration.simulate(name, q=3, n=n, start=start, **lengths, rng=1, workers=1)
        every = lengths.get("every", 1)
        found = calibration.fit(name, q=3, n=n, paths=runs.order_parameter, every=every)
        for key, value in found.estimates.items():
            error, derived = found.standard_errors[key], found.predicted[key]
            print(f"{name} {key} {value:.5f} ± {error:.5f}, derived {derived:.5f}")
    printed = surrogate.chayes_machta(3, as_printed="h1")
    print(f"printed: variance {printed.variance:.4f}, first {printed.variance_at(0.0, 0):.4f}")


def theorems(dynamics=("sw", "cm", "glauber"), n=10_000, runs=1000):
    """Each case of the theorems on the true chain."""
    for name in dynamics:
        for case in CASES[name]:
            advice, true = simulated(name, case, n, runs)
            if case.mixing == "slow":
                found = f"plateau {advice.distance_plateau:.3f}, true {true.distance[-1]:.3f}"
            else:
                needed = true.first_below(EPSILON)
                found = (
                    f"burn-in {advice.burn_in:.4g}, true {needed:.4g}, ratio "
                    f"{advice.burn_in / needed:.2f}, distance then {true.at(advice.burn_in):.3f}"
                )
            print(name, *case, advice.mixing, found, sep=" | ", flush=True)


def splits():
    """The split that `advise` predicts, and the limit surrogate's, against the true chain's."""
    for name in ("sw", "cm", "glauber"):
        for q, n in ((3, 8000), (4, 2000), (20, 300)):
            setting = Setting.of(name, q=q, n=n)
            start = setting.start_at(calibration.critical_offset(name, q, ordered_probability=0.6))
            advice = calibration.advise(name, q=q, n=n, start=start)
            true = settle(setting, start, runs=5000, rng=3, workers=1)
            print(
                f"{name} q={q} n={n} limit=0.6 advise={advice.ordered_probability:.3f} "
                f"true={true.ordered_fraction:.3f}±{true.standard_error:.3f}",
                flush=True,
            )


def survey(cases=100):
    """The burn-in over the time that the true chain needs, at random settings."""
    rng, ratios = np.random.default_rng(2), []
    while len(ratios) < cases:
        name, q = str(rng.choice(["cm", "sw", "glauber"])), int(rng.choice([3, 4, 6, 12]))
        n, epsilon = int(10 ** rng.uniform(2, 4)), rng.uniform(0.15, 0.3)
        edges = [0, *map(float, surrogate.thresholds(q)), 2 * q]
        betas = np.interp(rng.choice([*rng.uniform(0, 4, 6), 1, 2, 3], 2, False), range(5), edges)
        product = rng.uniform(1 / q, 1) if name == "glauber" else rng.exponential(1.5)
        start = {"start": product} if rng.random() < 0.7 else {"start_beta": float(betas[1])}
        place = {"q": q, "n": n, "beta": float(betas[0]), **start}
        burn_in = calibration.advise(name, **place, epsilon=epsilon).burn_in
        if not burn_in or burn_in > {"cm": 1500, "sw": 300, "glauber": 3e5 / n}[name]:
            continue  # nothing to measure, or too long to simulate
        needed = measure(name, 1.5 * burn_in, 800, **place).first_below(epsilon)
        ratios.append(burn_in / needed if needed else math.inf)
        if not 1 <= ratios[-1] <= 2:
            print(name, place, f"epsilon={epsilon:.3f} burn-in {burn_in:.3g}, true {needed:.3g}")
    within = sum(1 <= ratio <= 2 for ratio in ratios)
    print(f"{within} of {cases} from 1 to 2; median {np.median(ratios):.2f}")


if __name__ == "__main__":
    for part in (fresh, coverage, fits, theorems, splits, survey):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part()
