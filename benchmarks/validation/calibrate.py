"""The tables of docs/calibrate.md: python -m benchmarks.validation.calibrate [TABLE ...]"""

import dataclasses
import math
import sys
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from scipy.special import logit

import calibration
import surrogate
from benchmarks.validation.coupling import header, row
from calibration.control_variates.watching import watch
from calibration.experiments.calibrate.scores import Outcomes, equivalent_counts
from calibration.experiments.probit import probit_line, surrogate_line
from calibration.reduction.settling import MAX_STEPS, settle, settled_window
from calibration.reduction.split import Split
from calibration.setting import Setting
from examples import blume_capel, p_spin

SEED = 2027
FINE = 2e-4  # the tolerance of a calibration that serves as the truth
STRADDLE = 0.01  # on the probit scale; so narrow that the curve's bend does not show
CHAINS = {
    "CM": calibration.ChayesMachta(),
    "SW": calibration.SwendsenWang(),
    "SW from spins": calibration.SwendsenWang(start_from="spins"),
    "Glauber": calibration.Glauber(),
}

calibrate = partial(calibration.calibrate, workers=1)


def size_at(barrier: float, q: float, beta: float | None = None) -> int:
    """The n at which the lower barrier is this high."""
    return math.ceil(barrier / min(surrogate.barriers(q, beta)))


def cases(*qs: int) -> Iterator[tuple[str, Any, dict[str, Any]]]:
    """At a barrier of 10, where the variates are at their weakest."""
    for q in qs:
        for label, dynamics in CHAINS.items():
            yield label, dynamics, {"q": q, "n": size_at(10, q)}
    yield "Blume–Capel", blume_capel.model, {"n": 111}
    yield "Three spins", p_spin.model, {"n": 208}


def unbiased() -> None:
    """Plain runs from a start that was calibrated far more finely than they can resolve."""
    header("Chain", "q", "n", "Offset", "1 − ξₙ", "Plain counts", "Miss in errors", "Gain")
    for label, dynamics, place in cases(5, 10):
        found = calibrate(dynamics, **place, tolerance=FINE, rng=SEED)
        plain = settle(found.setting, found.start, runs=100_000, rng=SEED + 1, workers=1)
        error = math.hypot(plain.standard_error, found.standard_error)
        row(
            label,
            place.get("q", ""),
            place["n"],
            f"{found.offset:.4f} ± {found.offset_error:.4f}",
            f"{found.expected_ordered:.4f}",
            f"{plain.ordered_fraction:.4f} ± {plain.standard_error:.4f}",
            f"{(plain.ordered_fraction - found.expected_ordered) / error:+.1f}",
            f"{found.gain:,.0f}",
        )


def coverage(repeats: int = 200) -> None:
    """How often the interval of a calibration to 0.002 holds the start of a fine one."""
    header("Chain", "q", "n", f"Covered, of {repeats}", "Spread / error", "Most runs", "Least gain")
    for label, dynamics, place in cases(5, 10):
        truth = calibrate(dynamics, **place, tolerance=FINE, rng=SEED)
        found = [calibrate(dynamics, **place, tolerance=0.002, rng=seed) for seed in range(repeats)]
        covered = sum(low < truth.start < high for low, high in (f.start_interval for f in found))
        spread = math.sqrt(
            np.mean([((f.offset - truth.offset) / f.offset_error) ** 2 for f in found])
        )
        runs, gain = max(f.runs for f in found), min(f.gain for f in found)
        row(label, place.get("q", ""), place["n"], covered, f"{spread:.2f}", runs, f"{gain:,.0f}")


def neglected(runs: int = 20_000) -> None:
    """The variates leave out all but the largest component after a step. What does the next add?"""
    header("Chain", "q", "Barrier 5", "Barrier 10")
    for label in ("CM", "SW"):
        for q in (4, 10):
            row(
                label,
                q,
                *(f"{second_component(label, q, barrier, runs):.0e}" for barrier in (5, 10)),
            )


def second_component(label: str, q: int, barrier: float, runs: int) -> float:
    """The mean of its chance of ending ordered, summed over the moves of a run."""
    found = calibrate(CHAINS[label], q=q, n=size_at(barrier, q), rng=SEED)
    setting, rng = found.setting, np.random.default_rng(SEED)
    variates = setting.dynamics.control_variates(q, setting.n, setting.beta)
    states = variates.first_states(found.start, runs, rng)
    watched = watch(
        setting.chain, states, 1, MAX_STEPS, settled_window(setting), rng=rng, workers=1
    )
    seconds = watched.following("second_largest")[variates.moves(watched)]
    return variates.of_component(seconds)[:, 0].sum() / runs


def first_order(q: int = 5) -> None:
    """(c(n) − c*)·√n = c₁ + c₂/√n + c₃/n + …, and the last term still counts at a barrier of 20."""
    header("Chain", "Convention", "β", "Split", "Measured c₁", "Derived c₁", "Difference")
    shares = {20: 1 / 12, 100: 1 / 4, 1000: 1}  # of the runs, by barrier
    for label, convention, beta, runs in [
        ("CM", "linear", None, 300_000),
        ("SW", "linear", None, 100_000),
        ("SW from spins", "linear", None, 100_000),
        ("CM", "exponential", 3.75, 200_000),
        ("SW", "exponential", 3.75, 100_000),
    ]:
        dynamics = dataclasses.replace(CHAINS[label], convention=convention)
        split = 0.6 if beta else 1 - calibration.disordered_weight(q, convention=convention)
        limit = calibration.critical_offset(dynamics, q, beta=beta, ordered_probability=split)
        sizes = [size_at(barrier, q, beta) for barrier in shares]
        settings = [Setting.of(dynamics, q=q, n=n, beta=beta) for n in sizes]
        found = [
            measured_offset(setting, split, round(share * runs))
            for setting, share in zip(settings, shares.values(), strict=True)
        ]
        (offsets, errors), roots = np.transpose(found), np.sqrt(sizes)
        scaled, weights = (offsets - limit) * roots, 1 / (errors * roots)
        (*_, measured), covariance = np.polyfit(1 / roots, scaled, 2, w=weights, cov="unscaled")
        derived = (Split(settings[-1]).offset_for(logit(split)) - limit) * roots[-1]
        row(
            *(label, convention, beta or "β_c", f"{split:.3f}"),
            f"{measured:.3f} ± {math.sqrt(covariance[-1, -1]):.3f}",
            f"{derived:.3f}",
            f"{measured / derived - 1:+.1%}",
        )


def measured_offset(setting: Setting, split: float, runs: int) -> tuple[float, float]:
    """The offset with this split and its error, from a line through two starts on either side."""
    variates = setting.dynamics.control_variates(setting.q, setting.n, setting.beta)
    rng, batches = np.random.default_rng([SEED, setting.n]), []
    guess, (_, scale) = (
        Split(setting).offset_for(logit(split)),
        surrogate_line(setting.surrogate, split),
    )
    for x in (-STRADDLE, STRADDLE):
        start = setting.start_at(guess + scale * x)
        endings = variates.run(start, runs // 2, settled_window(setting), MAX_STEPS, rng, workers=1)
        batches.append(Outcomes(np.full(runs // 2, x), *endings))
    outcomes = Outcomes(*map(np.concatenate, zip(*batches, strict=True)))
    line = probit_line(*equivalent_counts(outcomes), split)
    return guess + scale * line.root, scale * line.error_at(line.root) / line.slope


if __name__ == "__main__":
    tables = {table.__name__: table for table in (unbiased, neglected, coverage, first_order)}
    for name in sys.argv[1:] or tables:
        tables[name]()
