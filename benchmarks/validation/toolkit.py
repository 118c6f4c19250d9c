"""The tables of docs/toolkit.md: `python -m benchmarks.validation.toolkit [section ...]`."""

import logging
import math
import sys

import numpy as np
import pyddm
from scipy import special

import surrogate
from surrogate import Diffusion, exit_probability, mean_exit_time
from tests.toolkit import oracles


def report(name: str, pairs: list[tuple[float, float]]) -> None:
    error = max(abs(found / float(exact) - 1) for found, exact in pairs)
    print(f"{name}: {len(pairs)} values, largest relative error {error:.1e}", flush=True)


def closed_forms() -> None:
    """Random cases, none of which the solvers were tuned on."""
    rng = np.random.default_rng(1)
    brownian, linear, geometric, neutral, mutating = [], [], [], [], []
    for _ in range(100):
        a, sigma = rng.choice([-1, 1]) * 10 ** rng.uniform(-2, 1.3), rng.uniform(0.7, 2)
        low, high = -rng.uniform(0.1, 3), rng.uniform(0.1, 3)
        x = rng.uniform(low, high)
        case = a, sigma, x, low, high

        def solved(*arguments: object) -> list[float]:
            solvers = exit_probability, mean_exit_time, surrogate.exit_time_variance
            return [solver(*arguments) for solver in solvers]

        exact = [oracles.brownian_probability(*case), *oracles.brownian_moments(*case)]
        process = Diffusion(lambda x, a: a, sigma, (a,))
        brownian += zip(solved(process, x, (low, high)), exact, strict=True)
        process = Diffusion(lambda x, a, s: (a + s**2 / 2) * x, lambda x, a, s: s * x, (a, sigma))
        geometric += zip(solved(process, math.exp(x), np.exp([low, high])), exact, strict=True)
        process = Diffusion(lambda x, a: a * x, sigma, (a,))
        found = exit_probability(process, x, (low, high)), mean_exit_time(process, x, (low, high))
        linear += zip(found, oracles.linear_exits(*case), strict=True)

        gap, rates = 10 ** rng.uniform(-7, -0.3), tuple(rng.uniform(0, 0.9, 2))
        x = rng.choice([gap, 1 - gap])
        time = -2 * (x * math.log(x) + (1 - x) * math.log1p(-x))
        neutral.append((mean_exit_time(wright_fisher(0, 0), x, (0, 1)), time))
        probability = special.betainc(1 - rates[0], 1 - rates[1], x)
        mutating.append((exit_probability(wright_fisher(*rates), x, (0, 1)), probability))
    report("Brownian motion with drift", brownian)
    report("Ornstein–Uhlenbeck", linear)
    report("geometric Brownian motion", geometric)
    report("Wright–Fisher, mean time", neutral)
    report("Wright–Fisher with mutation, probability", mutating)


def wright_fisher(up: float, down: float) -> Diffusion:
    return Diffusion(lambda x: (up * (1 - x) - down * x) / 2, lambda x: np.sqrt(x * (1 - x)))


def densities() -> None:
    logging.getLogger("pyddm").setLevel(logging.ERROR)
    for name, drift, end in [("saddle", lambda x: 0.5 * x, 2), ("well", lambda x: x - x**3, 1.2)]:
        for step in 0.01, 0.005, 0.0025, 0.00125:
            grid = {"dx": step, "dt": step, "T_dur": 10, "mixture_coef": 0}
            model = pyddm.gddm(drift, 0.7, bound=end, starting_position=0.3 / end, **grid)
            process, times = Diffusion(drift, 0.7), model.t_domain()
            ours = surrogate.exit_time_distribution(process, 0.3, (-end, end), times).right_density
            gap = abs(model.solve().pdf("correct") - ours).max() / ours.max()
            print(f"PyDDM, {name}, dx = dt = {step}: {gap:.1e} of the peak", flush=True)


def tails() -> None:
    """Random drifts, starts and times, most of them far in a tail."""
    rng, pairs = np.random.default_rng(1), []
    for _ in range(100):
        drift, start = rng.normal() * 10 ** rng.uniform(-1, 1.5), 10 ** rng.uniform(-6, -0.01)
        times = 10 ** rng.uniform(-4, 3, 10)
        process = Diffusion(lambda x, a: a, 1.0, (drift,))
        law = surrogate.exit_time_distribution(process, start, (0, 1), times, log=True)
        exact = [oracles.log_wiener_density(t, drift, start) for t in times]
        pairs += zip(law.left_density, exact, strict=True)
    report("Wiener series, density", [(math.exp(a - b), 1) for a, b in pairs if b > -745])
    report("Wiener series, logarithm beyond underflow", [(a, b) for a, b in pairs if b <= -745])


if __name__ == "__main__":
    sections = {f.__name__: f for f in (closed_forms, tails, densities)}
    for section in sys.argv[1:] or sections:
        sections[section]()
