"""The likelihood of paths under a linear surrogate.

It needs only a few sums for each time, so the cost of maximising it does not grow with the runs.
"""

import math
from collections.abc import Mapping
from typing import Any

import jax.numpy as jnp
import numpy as np
from numpy.typing import NDArray
from scipy.special import chdtrc

from calibration.experiments.fit.maximum import Estimates, maximise, padded
from calibration.experiments.fit.observations import FEWEST_MOVES, Moves
from surrogate.checks import require
from surrogate.processes import LinearChain, LinearDiffusion, Process

MISFIT = 1e-6  # the p-value below which paths are not taken for those of the model
POWERS = np.add.outer(np.arange(6), np.arange(6))
BENDS = {"constant": 0, "square": 2, "cube": 3}  # terms in the mean of a move, by their power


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


def fit_paths(template: Process, moves: Moves, every: float, steps: int, bent: bool) -> Estimates:
    """If `bent`, the terms that vanish as n → ∞ are fitted too, and left out of the result.

    They are the BENDS of a move's mean, and a tilt of its precision with the distance.
    """
    time, x, y, stays = moves
    count, unit = len(x), np.abs(x).max()
    require(unit > 0, "every move starts at the saddle itself, so none can identify the growth")
    slope = x @ y / (x @ x)
    require(
        slope > 0.5 or abs(parameters_of(template).get("growth", 1)) < 1,
        "successive values are hardly related: each row must be one run, recorded often enough",
    )
    sums = _sums(time, x / unit, y - slope * x)
    powers = [0, 1, 2, 3] if bent else [1]
    coefficients, errors, variance = _regress(sums, powers, noise_floor=1e-20 * (y @ y) / count)
    growth, growth_error = slope + coefficients[1] / unit, errors[1] / unit

    spread = math.sqrt(2 / count)
    if isinstance(template, LinearDiffusion):
        require(growth > 0, "the data cannot identify the rate: add runs")
        volatility = math.sqrt(variance / every)
        rough = {
            "rate": (math.log(growth) / every, growth_error / growth / every),
            "volatility": (volatility, volatility * spread / 2),
        }
    else:
        require(every == 1, f"a chain must be recorded at every step; got every = {every:g}")
        share = count / (count + stays)
        rough = {
            "growth": (growth, growth_error),
            "variance": (variance, variance * spread),
            "first_variance": (variance, variance * math.sqrt(2 / max(np.sum(time == 0), 1))),
            "move_probability": (share, share * math.sqrt((1 - share) / count)),
        }
    guess = {name: rough[name] for name in parameters_of(template)}
    decay = float(getattr(template, "decay", 0.0))
    _require_identified(guess, stays, sums[0][0], decay)
    if bent:
        guess |= {name: (coefficients[k], errors[k]) for name, k in BENDS.items()}
        guess["tilt"] = 0.0, 3 * spread
    data = [padded(rows) for rows in sums], slope, unit, stays, decay, every
    found = maximise(_likelihood, guess, data, steps)
    return {name: found[name] for name in parameters_of(template)}


def _sums(time: NDArray, u: NDArray, residual: NDArray) -> list[NDArray]:
    """For each time, the sums of uᵏ, of uᵏ·residual and of uᵏ·residual². Moves come by time."""
    firsts = np.flatnonzero(np.diff(time, prepend=-1))
    tables = [np.zeros((count, time[-1] + 1)) for count in (11, 6, 2)]
    for table, term in zip(tables, (np.ones(len(u)), residual.copy(), residual**2), strict=True):
        for row in table:
            row[time[firsts]] = np.add.reduceat(term, firsts)
            term *= u
    return tables


def _regress(
    sums: list[NDArray], powers: list[int], noise_floor: float
) -> tuple[dict[int, float], dict[int, float], float]:
    """Least squares on these powers of u, if the other powers up to two higher add nothing."""
    uu, ur, rr = (rows.sum(axis=1) for rows in sums)

    def solve(used: list[int]) -> tuple[NDArray, NDArray, float]:
        inverse = np.linalg.pinv(uu[POWERS[np.ix_(used, used)]], 1e-13)
        return inverse @ ur[used], np.diag(inverse), rr[0] - ur[used] @ inverse @ ur[used]

    coefficients, spreads, squares = solve(powers)
    variance, wider = squares / uu[0], list(range(powers[-1] + 3))
    require(variance > noise_floor, "the paths have no noise to fit")
    statistic = (squares - solve(wider)[2]) / variance
    require(
        chdtrc(len(wider) - len(powers), max(statistic, 0)) > MISFIT,
        f"the mean move is not proportional to the distance from the saddle (χ² = {statistic:.0f}):"
        " narrow `window`, or check q, n and beta",
    )
    errors = np.sqrt(variance * spreads)
    return (
        dict(zip(powers, coefficients, strict=True)),
        dict(zip(powers, errors, strict=True)),
        variance,
    )


def _require_identified(guess: Estimates, stays: int, counts: NDArray, decay: float) -> None:
    require(
        stays > 0 or "move_probability" not in guess,
        "the paths move at every step, which this surrogate does not: they may be of another "
        "dynamics, or not recorded at every step",
    )
    if "first_variance" in guess:
        early = decay ** np.arange(len(counts))
        for name, weight in (("first_variance", early), ("variance", 1 - early)):
            require(
                counts @ weight**2 >= FEWEST_MOVES / 2,
                f"too few moves are early or late enough to identify {name}: "
                + ("add runs" if weight is early else "record longer paths"),
            )


def _likelihood(values: Mapping[str, Any], data: Any) -> Any:
    (uu, ur, rr), slope, unit, stays, decay, every = data
    if "rate" in values:
        exponent = 2 * values["rate"] * every + 1e-300
        variance = values["volatility"] ** 2 * every * jnp.expm1(exponent) / exponent
        chain = LinearChain(jnp.exp(exponent / 2), variance)
    else:
        excess = values.get("first_variance", values["variance"]) - values["variance"]
        chain = LinearChain(values["growth"], values["variance"], excess, decay)
    constant, square, cube = (values.get(name, 0.0) for name in BENDS)
    mean = jnp.array([constant, chain.mean_at(unit) - slope * unit, square, cube])
    tilt, variance = values.get("tilt", 0.0), chain.variance_at(0.0, jnp.arange(uu.shape[1]))

    # Moves are weighted by 1 + tilt·u, whose logarithm is summed as a series.
    uu_tilted, ur_tilted = uu[:7] + tilt * uu[1:8], ur[:4] + tilt * ur[1:5]
    squares = jnp.einsum("i,j,ijt->t", mean, mean, uu_tilted[POWERS[:4, :4]])
    misfit = (rr[0] + tilt * rr[1] - 2 * mean @ ur_tilted + squares) / variance
    log_tilts = jnp.cumprod(jnp.full(10, -tilt)) / -np.arange(1, 11) @ uu[1:]
    total = jnp.sum(log_tilts - uu[0] * jnp.log(variance) - misfit) / 2
    total -= 2 * tilt**2  # keeps the precision positive when moves are few
    if (share := values.get("move_probability")) is not None:
        total += uu[0].sum() * jnp.log(share) + stays * jnp.log1p(-share)
    return total
