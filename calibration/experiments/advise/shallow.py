"""The distance from equilibrium at an n so small that noise blurs the landscape.

Fixed points then say little. The order parameter is taken for a diffusion with the chain's drift
and its exact equilibrium law, and the law of that diffusion is evolved on a grid.
"""

from functools import partial

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import expm
from scipy.ndimage import median_filter
from scipy.special import exprel

import surrogate
from calibration.equilibrium.laws import LARGEST_EXACT, equilibrium_law
from calibration.experiments.advise.burn_in import DEEP, TRAP, Flow
from calibration.experiments.advise.splitting import from_graph
from calibration.setting import Setting
from surrogate.checks import require
from surrogate.landscape import drifts

FASTEST = 0.8  # relaxation rate per move; above it, steps are too long for a diffusion
CELLS = 256
STEPS_PER_DOUBLING = 32
DRAWS = 50_000


def shallow_curve(flow: Flow, setting: Setting, start: float | Setting) -> NDArray | None:
    """Rows (time, distance) from a product start or another equilibrium; None if n is not small."""
    q, n, graph = setting.q, setting.n, from_graph(setting)
    model, barrier = "random-cluster" if graph else "potts", n * surrogate.barriers(q).ordered
    if barrier >= DEEP or n > LARGEST_EXACT[model]:
        require(
            barrier > TRAP or abs(setting.beta_offset) > 10 * n**0.5,
            f"at q = {q:g} and n = {n:g} the barrier at beta_c is only {barrier:.2g}, too low for "
            f"the theorems, and the exact law needs n <= {LARGEST_EXACT[model]:g}",
        )
        return None
    least, width = 1 if graph else int(np.ceil(n / q)), int(np.ceil(n / CELLS))
    shares = (np.arange(least, n + 1, width) + (width - 1) / 2) / n

    def cells(values: NDArray, weights: NDArray) -> NDArray:
        return np.bincount((values - least) // width, weights, len(shares))

    def exact(q: float, beta: float, convention: str) -> NDArray:
        law = equilibrium_law(model, q, beta, n, convention)
        return cells(law.values, law.probability)

    target = exact(q, setting.beta, setting.dynamics.convention)
    variance = target @ (shares - target @ shares) ** 2
    if len(shares) < 3 or (width > 1 and variance < (width / n) ** 2):
        return None  # a narrow law, which is not blurred
    generator = _generator(flow, setting, shares, target)
    if flow.discrete and np.sort(np.linalg.eigvals(-generator).real)[1] > FASTEST:
        return None
    if isinstance(start, Setting):
        law = exact(q, start.beta, setting.dynamics.convention)
    elif graph:
        law = exact(1.0, min(start, n * (1 - 1e-9)), "linear")
    else:
        chances = [start] + [(1 - start) / (q - 1)] * (int(q) - 1)
        law = cells(flow.rng.multinomial(n, chances, DRAWS).max(axis=1), np.full(DRAWS, 1 / DRAWS))
    curve = _evolve(generator * flow.move_probability, law, target)
    curve[1:, 0] += 1 / flow.move_probability if flow.discrete else 0.1  # what it does not see
    return curve


def _generator(flow: Flow, setting: Setting, shares: NDArray, target: NDArray) -> NDArray:
    """Jumps between neighbouring cells, by Scharfetter and Gummel's rule for steep slopes."""
    q, beta, n, graph = setting.q, setting.beta, setting.n, from_graph(setting)
    step, unit = shares[1] - shares[0], 1.0 if graph else 1 - 1 / q
    middles = np.minimum(shares[:-1] + step / 2, 1 - 0.5 / n)
    energy = partial(drifts.cluster_free_energy if graph else drifts.free_energy, q=q)
    above, below = (energy(middles + h, beta=max(beta, 1e-9)) for h in (1e-6, -1e-6))
    rise = n * step * (above - below) / 2e-6

    # Einstein's relation gives the diffusivity. The median mends 0/0 at a fixed point.
    theta = 1 - (1 - middles) / unit
    drift = unit * flow.drift(theta)
    if flow.discrete:  # a map that contracts by ρ is a flow of rate −log ρ, not 1 − ρ
        drift /= exprel(np.log(np.maximum(1 + flow.slope(theta), 0.01)))
    rate = median_filter(abs(drift) / np.maximum(abs(rise), 1e-12), 3) / step

    known = np.minimum(target[1:], target[:-1]) > 1e-15
    rise[known] = np.diff(np.log(np.maximum(target, 1e-300)))[known]
    jumps = np.diag(rate / exprel(-rise), 1) + np.diag(rate / exprel(rise), -1)
    return jumps - np.diag(jumps.sum(axis=1))


def _evolve(generator: NDArray, law: NDArray, target: NDArray) -> NDArray:
    step, rows = 1 / 256, [(0.0, abs(law - target).sum() / 2)]
    kernel = expm(step * generator)
    while rows[-1][1] > 1e-7 and step < 1e9:
        for _ in range(STEPS_PER_DOUBLING):
            law = law @ kernel
            rows.append((rows[-1][0] + step, abs(law / law.sum() - target).sum() / 2))
        kernel, step = kernel @ kernel, 2 * step
    return np.array(rows)
