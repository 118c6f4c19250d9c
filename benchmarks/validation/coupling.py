"""The tables of docs/coupling.md: python -m benchmarks.validation.coupling [rates|controls]"""

from __future__ import annotations

import dataclasses
import sys

import calibration
import surrogate

SEED = 2027
LONGER = {"glauber": 5}  # sweeps


def rates() -> None:
    print("| Chain | q | mean · √n/log n, by n | median · √n, by n | slope | growth g | verdict |")
    for name, options in [("cm", {}), ("sw", {}), ("sw", {"start_from": "spins"}), ("glauber", {})]:
        for q in (2.5, 3, 4, 10) if name == "cm" else (3, 4, 10):
            result = calibration.couple(name, q=q, steps=LONGER.get(name), rng=SEED, **options)
            scaled = ", ".join(f"{value:.2g}" for value in result.scaled_error)
            medians = ", ".join(f"{value:.3g}" for value in result.median_error * result.n**0.5)
            label = " ".join([name, *options.values()])
            print(f"| {label} | {q} | {scaled} | {medians} | {fit(result)} |", flush=True)


def controls() -> None:
    print("| Chain | q | Surrogate | mean error | least of any coupling | slope | g | verdict |")
    for name, build in [("cm", surrogate.chayes_machta), ("sw", surrogate.swendsen_wang)]:
        for q in (3, 10):
            z = build(q)
            wrong = {
                "printed h₁": build(q, as_printed="h1"),
                "variance + 10%": scaled_variance(z, 1.1),
                "variance − 10%": scaled_variance(z, 0.9),
                "constant σₜ²": dataclasses.replace(z, excess=0.0),
            }
            for label, process in wrong.items():
                control(name, q, label, process)
    z = surrogate.glauber(3)
    louder = dataclasses.replace(z, volatility=1.1**0.5 * z.volatility)
    control("glauber", 3, "variance + 10%", louder)


def control(name: str, q: float, label: str, process: surrogate.processes.Process) -> None:
    result = calibration.couple(name, q=q, surrogate=process, rng=SEED)
    errors = f"{result.mean_error[-1]:.2g} | {result.least_mean_error[-1]:.2g}"
    print(f"| {name} | {q} | {label} | {errors} | {fit(result)} |", flush=True)


def scaled_variance(z: surrogate.LinearChain, factor: float) -> surrogate.LinearChain:
    return dataclasses.replace(z, variance=factor * z.variance, excess=factor * z.excess)


def fit(result) -> str:
    low, high = result.growth_interval
    word = result.verdict.partition(":")[0] + ("" if result.judged.all() else ", sizes left out")
    return f"{result.slope:.3f} | {low:.3f} to {high:.3f} | {word}"


if __name__ == "__main__":
    for table in sys.argv[1:] or ["rates", "controls"]:
        {"rates": rates, "controls": controls}[table]()
