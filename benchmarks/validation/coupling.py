"""The tables of docs/coupling.md: python -m benchmarks.validation.coupling [TABLE ...]"""

import dataclasses
import sys
from collections import Counter
from collections.abc import Iterable

import calibration
import surrogate
from calibration.experiments.couple.summary import WORDS, Coupling
from surrogate.processes import Process

SEED = 2027


def rates() -> None:
    header("Chain", "q", "Mean error × √n/log n, by n", "Slope", "Growth g", "Verdict")
    cases = [
        ("CM", "cm", (2.5, 3, 4, 10), {}),
        ("CM to the exit from ±10", "cm", (3,), {"window": 10}),
        ("SW", "sw", (3, 4, 10), {}),
        ("SW from spins", "sw", (3, 4, 10), {"start_from": "spins"}),
        ("Glauber", "glauber", (3, 4, 10), {}),
    ]
    for label, name, qs, options in cases:
        for q in qs:
            result = calibration.couple(name, q=q, rng=SEED, **options)
            row(label, q, listed(result.scaled_error), f"{result.slope:.3f}", *verdict(result))


def controls() -> None:
    header("Chain", "q", "Surrogate", "Mean error", "Least of any coupling", "Growth g", "Verdict")
    for name, build, q in [("CM", surrogate.chayes_machta, 3), ("SW", surrogate.swendsen_wang, 10)]:
        z = build(q)
        wrong = {
            "printed h₁": build(q, as_printed="h1"),
            "variance + 10%": scaled_variance(z, 1.1),
            "variance − 10%": scaled_variance(z, 0.9),
            "σₜ² = s∞": dataclasses.replace(z, excess=0.0),
            "σₜ² = s₀": dataclasses.replace(z, variance=z.variance + z.excess, excess=0.0),
        }
        for label, process in wrong.items():
            control(name, q, label, process)
    sde = surrogate.glauber(3)
    for label, factor in [("variance + 10%", 1.1), ("variance − 10%", 0.9)]:
        control(
            "Glauber", 3, label, dataclasses.replace(sde, volatility=factor**0.5 * sde.volatility)
        )


def reliability() -> None:
    """The verdicts of 100 seeds, with the least evidence that the rule accepts."""
    header("Surrogate", *WORDS.values())
    ladder = {"q": 3, "n": [1e6, 1e7, 1e8], "runs": 30}
    cases = {
        "right": {},
        "right, to the exit from ±10": {"window": 10},
        "variance + 10%": {"surrogate": scaled_variance(surrogate.chayes_machta(3), 1.1)},
    }
    for label, options in cases.items():
        results = (calibration.couple("cm", rng=seed, **ladder, **options) for seed in range(100))
        seen = Counter(result.holds for result in results)
        row(label, *(seen[holds] for holds in WORDS))


def hypotheses() -> None:
    header("Quantity", "By n")
    common = {"q": 3, "n": [1e6, 1e8, 1e10], "rng": SEED}
    good = calibration.check_good_set("cm", **common)
    for name in ("giant", "second", "squares", "cubes", "isolated", "variance"):
        row(f"`k_{name}`", listed(getattr(good, f"k_{name}")))
    local = calibration.check_local_limits("cm", **common)
    row("`activation_error` × √n", listed(local.activation_error * local.n**0.5))
    row("`giant_error` × √n", listed(local.giant_error * local.n**0.5))
    marginals = calibration.compare_marginals("cm", **common)
    row("`largest_wasserstein`", listed(marginals.largest_wasserstein))
    row("`largest_floor`", listed(marginals.largest_floor))
    balance = calibration.check_minority_balance("glauber", q=3, n=[1e4, 1e5, 1e6], rng=SEED)
    row("`q95_spread` (Glauber)", listed(balance.q95_spread))


def control(name: str, q: float, label: str, process: Process) -> None:
    result = calibration.couple(name, q=q, surrogate=process, rng=SEED)
    errors = f"{result.mean_error[-1]:.2g}", f"{result.least_mean_error[-1]:.2g}"
    row(name, q, label, *errors, *verdict(result))


def scaled_variance(z: surrogate.LinearChain, factor: float) -> surrogate.LinearChain:
    return dataclasses.replace(z, variance=factor * z.variance, excess=factor * z.excess)


def verdict(result: Coupling) -> tuple[str, str]:
    low, high = result.growth_interval
    left_out = "" if result.judged.all() else f", on {result.judged.sum()} sizes"
    return f"{low:.3f} to {high:.3f}", WORDS[result.holds] + left_out


def listed(values: Iterable[float]) -> str:
    return ", ".join(f"{value:.3g}" for value in values)


def header(*names: str) -> None:
    print()
    row(*names)
    row(*["---"] * len(names))


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


if __name__ == "__main__":
    tables = {table.__name__: table for table in (rates, controls, reliability, hypotheses)}
    for name in sys.argv[1:] or tables:
        tables[name]()
