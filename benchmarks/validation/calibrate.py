"""The tables of docs/calibrate.md: python -m benchmarks.validation.calibrate [TABLE ...]"""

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
from calibration.reduction.settling import settle, settled_window
from examples import blume_capel, p_spin

SEED = 2027
FINEST = 1e-4  # the least tolerance that `calibrate` takes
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
        found = calibrate(dynamics, **place, tolerance=2 * FINEST, rng=SEED)
        plain = settle(found.setting, found.start, runs=250_000, rng=SEED + 1, workers=1)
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
    """How often the interval of a calibration to 0.002 holds the start of the finest one."""
    header("Chain", "q", "n", f"Covered, of {repeats}", "Spread / error", "Most runs", "Least gain")
    for label, dynamics, place in cases(3, 5, 10):
        truth = calibrate(dynamics, **place, tolerance=FINEST * 2, rng=SEED)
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
    watched = watch(setting.chain, states, 1, 10**5, settled_window(setting), rng=rng, workers=1)
    seconds = watched.following("second_largest")[variates.moves(watched)]
    return variates.of_component(seconds)[:, 0].sum() / runs


def aimed(dynamics: Any, probability: float) -> Any:
    """`dynamics` with another target: off β_c, the equilibrium's leaves nothing to aim at."""

    class Aimed(type(dynamics)):
        def ordered_log_odds(self, q: float, beta: float, n: int) -> float:
            return float(logit(probability))

    return Aimed(convention=dynamics.convention, start_from=dynamics.start_from)


def first_order() -> None:
    """(c(n) − c*)·√n = c₁ + O(1/√n), so c₁ is where the line through two sizes meets 1/√n = 0."""
    header("Chain", "q", "Convention", "β", "Measured c₁", "Derived c₁", "Difference")
    settings = [
        (3, "linear", None),
        (5, "linear", None),
        (5, "exponential", None),
        (5, "linear", 3.8),
    ]
    for q, convention, beta in settings:
        sizes = np.array([size_at(barrier, q, beta) for barrier in (20, 200)])
        for label in ("CM", "SW", "SW from spins"):
            dynamics = CHAINS[label]
            if beta is None:
                limit = calibration.critical_offset(dynamics, q, convention=convention)
                derived = calibration.critical_offset(dynamics, q, convention=convention, n=10**8)
            else:
                target = {"beta": beta, "ordered_probability": 0.6}
                limit = calibration.critical_offset(dynamics, q, **target)
                derived = calibration.critical_offset(dynamics, q, **target, n=10**8)
                dynamics = aimed(dynamics, 0.6)
            derived = (derived - limit) * 10**4
            place = {"q": q, "n": sizes, "convention": convention, "beta": beta or "c"}
            found, roots = calibrate(dynamics, **place, tolerance=FINEST, rng=SEED), np.sqrt(sizes)
            scaled, errors = (found.offset - limit) * roots, found.offset_error * roots
            (_, measured), covariance = np.polyfit(
                1 / roots, scaled, 1, w=1 / errors, cov="unscaled"
            )
            row(
                *(label, q, convention, beta or "β_c"),
                f"{measured:.3f} ± {math.sqrt(covariance[1, 1]):.3f}",
                f"{derived:.3f}",
                f"{measured / derived - 1:+.1%}",
            )


if __name__ == "__main__":
    tables = {table.__name__: table for table in (unbiased, neglected, coverage, first_order)}
    for name in sys.argv[1:] or tables:
        tables[name]()
