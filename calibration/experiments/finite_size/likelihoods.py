"""The likelihoods of paths and of exit sides under a linear surrogate."""

import math
from collections.abc import Mapping
from typing import Any

import jax.numpy as jnp
import numpy as np
from numpy.typing import NDArray
from scipy.special import chdtrc, logit, ndtr, ndtri

from calibration.experiments.finite_size.maximum import maximise
from calibration.experiments.finite_size.observations import FEWEST_MOVES, Exits, Moves
from calibration.experiments.finite_size.probit import probit_line
from surrogate.checks import require
from surrogate.exits.limit import escape_noise, limit_offset
from surrogate.processes import LinearChain, LinearDiffusion, Process

Estimates = dict[str, tuple[float, float]]  # a value and its standard error
MISFIT = 1e-6  # the p-value below which paths are not taken for those of a linear process


def parameters_of(process: Process) -> dict[str, float]:
    """What the paths of a linear process can tell."""
    if isinstance(process, LinearDiffusion):
        return {"rate": float(process.rate), "volatility": float(process.volatility)}
    if not isinstance(process, LinearChain):
        raise ValueError(f"fit needs a linear surrogate; got a {type(process).__name__}")
    values = {"growth": float(process.growth), "variance": float(process.variance)}
    if process.excess != 0:
        values["first_variance"] = float(process.variance_at(0.0, 0))
    if process.move_probability < 1:
        values["move_probability"] = float(process.move_probability)
    return values


def fit_paths(template: Process, moves: Moves, every: float, steps: int) -> Estimates:
    """The likelihood needs only a few sums for each time, so its cost does not grow with the runs."""
    time, x, y, stays = moves
    require(x @ x > 0, "every move starts at the saddle itself, so none can identify the growth")
    slope, count = x @ y / (x @ x), len(x)
    residual = y - slope * x
    variance = residual @ residual / count
    require(variance > 1e-20 * (y @ y) / count, "the paths have no noise to fit")
    _require_linear(x, residual)

    slope_error, spread = math.sqrt(variance / (x @ x)), math.sqrt(2 / count)
    if isinstance(template, LinearDiffusion):
        require(slope > 0, "successive values are not correlated: record the paths more often")
        volatility = math.sqrt(variance / every)
        rough = {
            "rate": (math.log(slope) / every, slope_error / slope / every),
            "volatility": (volatility, volatility * spread / 2),
        }
    else:
        require(every == 1, f"a chain must be recorded at every step; got every = {every:g}")
        share = count / (count + stays)
        rough = {
            "growth": (slope, slope_error),
            "variance": (variance, variance * spread),
            "first_variance": (variance, variance * math.sqrt(2 / max(np.sum(time == 0), 1))),
            "move_probability": (share, share * math.sqrt((1 - share) / count)),
        }
    guess = {name: rough[name] for name in parameters_of(template)}
    require(
        stays > 0 or "move_probability" not in guess,
        "the paths move at every step, which this surrogate does not: they may be of another "
        "dynamics, or not recorded at every step",
    )
    decay = float(getattr(template, "decay", 0.0))
    if "first_variance" in guess:
        early = (decay ** np.arange(time.max() + 1))[time]
        for name, weight in (("first_variance", early), ("variance", 1 - early)):
            require(
                weight @ weight >= FEWEST_MOVES / 2,
                f"too few moves are early or late enough to identify {name}: "
                + ("add runs" if weight is early else "record longer paths"),
            )
    terms = (None, x * x, x * residual, residual**2)
    sums = _padded(np.array([np.bincount(time, term) for term in terms]))
    return maximise(_path_likelihood, guess, (sums, slope, stays, decay, every), steps)


def _path_likelihood(values: Mapping[str, Any], data: Any) -> Any:
    (count, xx, xr, rr), slope, stays, decay, every = data
    if "rate" in values:
        growth = jnp.exp(values["rate"] * every)
        exponent = 2 * values["rate"] * every + 1e-300
        chain = LinearChain(growth, values["volatility"] ** 2 * every * jnp.expm1(exponent) / exponent)
    else:
        excess = values.get("first_variance", values["variance"]) - values["variance"]
        chain = LinearChain(values["growth"], values["variance"], excess, decay)
    miss, variance = chain.mean_at(1.0) - slope, chain.variance_at(0.0, jnp.arange(len(count)))
    total = -jnp.sum(count * jnp.log(variance) + (rr - 2 * miss * xr + miss**2 * xx) / variance) / 2
    if (share := values.get("move_probability")) is not None:
        total += count.sum() * jnp.log(share) + stays * jnp.log1p(-share)
    return total


def _require_linear(x: NDArray, residual: NDArray) -> None:
    """A score test for a constant, a square and a cube in the mean of a move."""
    x = x / np.abs(x).max()
    design = np.array([np.ones(len(x)), x, x * x, x * x * x])
    scores = design @ residual
    statistic = scores @ np.linalg.pinv(design @ design.T, 1e-12) @ scores / np.mean(residual**2)
    require(
        chdtrc(3, statistic) > MISFIT,
        f"the mean move is not proportional to the distance from the saddle (χ² = {statistic:.0f} "
        "on 3 degrees of freedom): narrow `window`, or check q, n and beta",
    )


def fit_exits(template: Process, exits: Exits, log_odds: float, steps: int) -> Estimates:
    """The surrogate's exit curve, shifted and stretched along the offsets."""
    x, left, right, _ = exits
    target, trials = 1 / (1 + math.exp(-log_odds)), left + right
    mean = np.average(x, weights=trials)
    spread = math.sqrt(np.average((x - mean) ** 2, weights=trials))
    line = probit_line((x - mean) / spread, right, trials, target)
    require(
        line.slope > 3 * math.sqrt(line.covariance[1, 1]),
        "the data cannot identify the critical offset: the side hardly depends on the start, so "
        "spread the starts wider or add runs",
    )
    probabilities = ndtr(ndtri(target) + np.array([-0.1, 0.0, 0.1]))
    low, critical, high = limit_offset(template, logit(probabilities))
    stretch = spread / line.slope / ((high - low) / 0.2)
    guess = {
        "offset": (mean + spread * line.root, spread * line.error_at(line.root) / line.slope),
        "stretch": (stretch, stretch * math.sqrt(line.covariance[1, 1]) / line.slope),
    }
    slope, variance = template.start_law
    data = escape_noise(template, variance, 12), slope, critical, _padded(np.array([x, left, right]))
    return maximise(_exit_likelihood, guess, data, steps)


def _exit_likelihood(values: Mapping[str, Any], data: Any) -> Any:
    noise, slope, critical, (x, left, right) = data
    lead = slope * (critical + (x - values["offset"]) / values["stretch"])
    return jnp.vdot(jnp.stack([right, left]), noise.log_probability_below(jnp.stack([lead, -lead])))


def _padded(rows: NDArray) -> NDArray:
    """With zeros up to one of a few lengths, since each new length compiles."""
    length = 64 * 4 ** max(math.ceil(math.log(rows.shape[1] / 64, 4)), 0)
    return np.pad(rows.astype(float), ((0, 0), (0, length - rows.shape[1])))
