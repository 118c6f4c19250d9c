"""The likelihood of paths under a linear surrogate."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from numpy.typing import NDArray
from scipy.special import chdtrc, exprel

from calibration.experiments.fit.maximum import Estimates, maximise, padded
from calibration.experiments.fit.moves import HIGHEST_POWER, Sums, sums_of
from calibration.experiments.fit.observations import FEWEST_MOVES, Paths, transitions_of
from calibration.experiments.fit.rests import move_probability
from surrogate.checks import require
from surrogate.processes import LinearChain, LinearDiffusion, Process

MISFIT = 1e-6  # the p-value below which paths are not taken for those of the model
PRODUCTS = np.add.outer(*[np.arange(HIGHEST_POWER + 1)] * 2)  # the power of uʲ·uᵏ
BENDS = {"constant": 0, "square": 2, "cube": 3}  # terms in the mean of a move, by their power


class Regression(NamedTuple):
    """Least squares of the residuals on some powers of u."""

    terms: dict[int, tuple[float, float]]  # for each power, its coefficient and standard error
    variance: float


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


def fit_paths(
    template: Process, paths: Paths, every: float, steps: int, bent: bool
) -> tuple[Estimates, int]:
    """The parameters that `template` has, and the number of transitions that they rest on.

    If `bent`, the terms that vanish as n → ∞ are fitted too, and left out of the result. They are
    the BENDS of a move's mean, and a tilt of its precision with the distance.
    """
    known = parameters_of(template)
    lazy, continuous = "move_probability" in known, "rate" in known
    require(continuous or every == 1, f"a chain must be recorded at every step; got {every = :g}")
    moves, moved, used = transitions_of(paths, lazy, continuous)
    sums, widening = sums_of(moves)
    require(
        sums.slope > 0.5 or abs(known.get("growth", 1)) < 1,
        "successive values are hardly related: each row must be one run, recorded often enough",
    )
    regression = _regress(sums, [0, 1, 2, 3] if bent else [1])
    found = {"move_probability": move_probability(moved, used)} if lazy else {}

    rough = _rough_estimates(sums, regression, every)
    require("rate" in rough or not continuous, "the data cannot identify the rate: add runs")
    guess = {name: rough[name] for name in known if name not in found}
    decay = float(getattr(template, "decay", 0.0))
    if "first_variance" in known:
        _require_early_and_late_moves(sums.powers[0], decay)
    if bent:
        guess |= {name: regression.terms[power] for name, power in BENDS.items()}
        # u has a deviation of about 1/3, so a slope in u is three times as unsure as a level.
        guess["tilt"] = 0.0, 3 * math.sqrt(2 / len(moves.before))
    sums = Sums(sums.slope, sums.unit, *map(padded, sums[2:]))
    found |= maximise(_log_likelihood, guess, (sums, decay, every), steps)
    if continuous:
        rate, error = found["rate"]
        found["rate"] = rate, error * widening
    return {name: found[name] for name in known}, int(used.sum())


def _regress(sums: Sums, powers: list[int]) -> Regression:
    """The regression on these powers, if the other powers up to two higher add nothing to it."""
    uu, ur, rr = (table.sum(axis=1) for table in (sums.powers, sums.residuals, sums.squares))

    def solve(used: list[int]) -> tuple[NDArray, NDArray, float]:
        inverse = np.linalg.pinv(uu[PRODUCTS[np.ix_(used, used)]], 1e-13)
        return inverse @ ur[used], np.diag(inverse), rr[0] - ur[used] @ inverse @ ur[used]

    coefficients, spreads, squares = solve(powers)
    variance, wider = squares / uu[0], list(range(powers[-1] + 3))
    require(variance > (1e-10 * sums.unit) ** 2, "the paths have no noise to fit")
    statistic = (squares - solve(wider)[2]) / variance
    require(
        chdtrc(len(wider) - len(powers), max(statistic, 0)) > MISFIT,
        f"the mean move is not proportional to the distance from the saddle (χ² = {statistic:.0f}):"
        " narrow `window`, or check q, n and beta",
    )
    errors = np.sqrt(variance * spreads)
    return Regression({k: (coefficients[i], errors[i]) for i, k in enumerate(powers)}, variance)


def _rough_estimates(sums: Sums, regression: Regression, every: float) -> Estimates:
    """Where the search starts, and its scales, for the parameters of a chain and a diffusion."""
    counts, variance = sums.powers[0], regression.variance
    correction, growth_error = np.divide(regression.terms[1], sums.unit)
    growth = sums.slope + correction
    relative_error = math.sqrt(2 / counts.sum())  # of a Gaussian's variance
    rough = {
        "growth": (growth, growth_error),
        "variance": (variance, variance * relative_error),
        "first_variance": (variance, variance * math.sqrt(2 / max(counts[0], 1))),
    }
    if growth > 0:
        volatility = math.sqrt(variance / every / exprel(2 * math.log(growth)))
        rough["rate"] = math.log(growth) / every, growth_error / growth / every
        rough["volatility"] = volatility, volatility * relative_error / 2
    return rough


def _require_early_and_late_moves(counts: NDArray, decay: float) -> None:
    early = decay ** np.arange(len(counts))
    for name, weight, remedy in (
        ("first_variance", early, "add runs"),
        ("variance", 1 - early, "record longer paths"),
    ):
        require(
            counts @ weight**2 >= FEWEST_MOVES / 2,
            f"too few moves are early or late enough to identify {name}: {remedy}",
        )


def _log_likelihood(values: Mapping[str, Any], data: Any) -> Any:
    """Each move is Gaussian, with a cubic in u for its mean, and the precision (1 + tilt·u)/σₜ²."""
    (slope, unit, uu, ur, rr), decay, every = data
    chain = _chain_of(values, decay, every)
    constant, square, cube = (values.get(name, 0.0) for name in BENDS)
    mean = jnp.array([constant, chain.mean_at(unit) - slope * unit, square, cube])  # of a residual
    tilt, variance = values.get("tilt", 0.0), chain.variance_at(0.0, jnp.arange(uu.shape[1]))

    def tilted(table: Any) -> Any:
        return table[:-1] + tilt * table[1:]

    # Σ (1 + tilt·u)(r − mean)², multiplied out, and Σ log(1 + tilt·u), as a series.
    means_squared = jnp.einsum("i,j,ijt->t", mean, mean, tilted(uu)[PRODUCTS[:4, :4]])
    misfit = tilted(rr)[0] - 2 * mean @ tilted(ur)[:4] + means_squared
    log_tilts = jnp.cumprod(jnp.full(len(uu) - 1, -tilt)) / -np.arange(1, len(uu)) @ uu[1:]
    prior = -2 * tilt**2  # keeps the precision positive when moves are few
    return jnp.sum(log_tilts - uu[0] * jnp.log(variance) - misfit / variance) / 2 + prior


def _chain_of(values: Mapping[str, Any], decay: float, every: float) -> LinearChain:
    """A diffusion that is recorded at equal intervals is a chain too."""
    if "rate" in values:
        exponent = 2 * values["rate"] * every + 1e-300
        variance = values["volatility"] ** 2 * every * jnp.expm1(exponent) / exponent
        return LinearChain(jnp.exp(exponent / 2), variance)
    excess = values.get("first_variance", values["variance"]) - values["variance"]
    return LinearChain(values["growth"], values["variance"], excess, decay)
