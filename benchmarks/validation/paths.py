"""The table of docs/sample-paths.md: `python -m benchmarks.validation.paths`."""

import numpy as np
from scipy import stats

import surrogate
from surrogate import Diffusion

RUNS = 100_000
SHORTENINGS = (1, 4)  # of each case's longest step


def wright_fisher(up: float, down: float) -> Diffusion:
    return Diffusion(lambda x: (up * (1 - x) - down * x) / 2, lambda x: np.sqrt(x * (1 - x)))


SLOW_CIR = Diffusion(lambda x: 0.1 * (0.04 - x), lambda x: 0.3 * np.sqrt(x))
MIRRORED_CIR = Diffusion(lambda x: 0.1 * (0.96 - x), lambda x: 0.3 * np.sqrt(1 - x))
RISING = Diffusion(lambda x, t: t - x, 0.7, time_dependent=True)
# Each has a process, a start, a window, its reflecting end and its longest step.
CASES = {
    "saddle": (Diffusion(lambda x: 0.5 * x, 0.7), 0.3, (-2, 2), None, 0.2),
    "saddle, as a LinearDiffusion": (surrogate.LinearDiffusion(0.5, 0.7), 0.3, (-2, 2), None, 0.2),
    "ends that meet": (RISING, 0.0, (lambda t: t / 2 - 1, lambda t: 1 - t / 2), None, 0.16),
    "CIR, reflected at 0": (SLOW_CIR, 0.02, (0, 0.06), "left", 0.04),
    "its mirror image": (MIRRORED_CIR, 0.98, (0.94, 1), "right", 0.04),
    "CIR, 0 out of reach": (Diffusion(lambda x: 1 - x, np.sqrt), 1.0, (0, 2), None, 0.06),
    "CIR, absorbed at 0": (Diffusion(lambda x: 0.3 - x, np.sqrt), 0.5, (0, 3), None, 0.16),
    "Wright–Fisher": (wright_fisher(0, 0), 0.3, (0, 1), None, 0.16),
    "Wright–Fisher with mutation": (wright_fisher(0.7, 0.4), 0.3, (0, 1), None, 0.16),
    "geometric": (Diffusion(lambda x: x, lambda x: x), 1.0, (0, 2), None, 0.06),
    "noise x^(3/4)": (Diffusion(lambda x: 0.2 * x, lambda x: x**0.75), 0.5, (0, 2), None, 0.06),
    "noise x^(1/4)": (Diffusion(lambda x: 0.4 - x, lambda x: x**0.25), 0.5, (0, 2), None, 0.06),
}


def biases() -> None:
    """Of the sampled mean exit time, as a share of the solved one."""
    for name, (process, start, window, reflecting, longest) in CASES.items():
        question = process, start, window
        exact = surrogate.mean_exit_time(*question, reflecting=reflecting, tolerance=1e-6)
        cells = []
        for dt in longest / np.array(SHORTENINGS):
            exits = surrogate.sample_exits(
                *question, runs=RUNS, dt=dt, reflecting=reflecting, rng=1
            )
            shares = exits.exit_time / exact
            cells.append(f"{shares.mean() - 1:+.1%}")
        row = [name, f"{exact:.4g}", f"{longest:g}", *cells, f"{stats.sem(shares):.1%}"]
        print("| " + " | ".join(row).replace("-", "−") + " |", flush=True)


if __name__ == "__main__":
    biases()
