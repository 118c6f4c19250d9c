"""`advise` against the true chains: python -m benchmarks.validation.advise [part ...]"""

import sys

import numpy as np

import calibration
import surrogate
from tests.finite_size.theorems import CASES, EPSILON, simulated
from tests.finite_size.true_chain import measure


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


def survey(cases=100, seed=2):
    """The burn-in and its estimate against the time that the true chain needs, at random."""
    rng, needs, estimates, advised = np.random.default_rng(seed), [], [], []
    while len(needs) < cases:
        name, q = str(rng.choice(["cm", "sw", "glauber"])), int(rng.choice([3, 4, 6, 12]))
        n, epsilon = int(10 ** rng.uniform(2, 4)), rng.uniform(0.15, 0.3)
        edges = [0, *map(float, surrogate.thresholds(q)), 2 * q]
        betas = np.interp(rng.choice([*rng.uniform(0, 4, 6), 1, 2, 3], 2, False), range(5), edges)
        product = rng.uniform(1 / q, 1) if name == "glauber" else rng.exponential(1.5)
        start = {"start": product} if rng.random() < 0.7 else {"start_beta": float(betas[1])}
        place = {"q": q, "n": n, "beta": float(betas[0]), **start}
        advice = calibration.advise(name, **place, epsilon=epsilon)
        burn_in = advice.burn_in
        if burn_in is None or burn_in > {"cm": 1500, "sw": 300, "glauber": 3e5 / n}[name]:
            continue  # too long to simulate
        needed = measure(name, max(1.5 * burn_in, 1), 800, **place).first_below(epsilon)
        needs.append(needed)
        estimates.append(advice.burn_in_estimate)
        advised.append(burn_in)
        if not needed <= burn_in <= 2 * needed:
            print(name, place, f"epsilon={epsilon:.3f} burn-in {burn_in:.3g}, true {needed:.3g}")
    needs, estimates, advised = np.array([needs, estimates, advised])
    within = np.sum((needs <= advised) & (advised <= 2 * needs))
    print(f"{within} of {cases} enough and at most twice that; {np.sum(advised < needs)} too short")
    long = estimates >= 3  # shorter times are mostly rounding
    levels = np.quantile(needs[long] / estimates[long], [0.025, 0.16, 0.5, 0.84, 0.975])
    print(f"needed/estimated in {long.sum()} settings, 2.5% to 97.5% quantiles: {levels.round(2)}")


def fresh_survey():
    """The same at other settings than those on which the range was measured."""
    survey(seed=3)


if __name__ == "__main__":
    for part in (survey, fresh_survey, theorems):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part()
