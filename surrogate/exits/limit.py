"""The side on which an unstable linear process escapes to infinity: the window's limit γ → ∞.

Z, discounted by its growth, converges to Z₀ plus noise, and the sign of that sum is the side. The
noise is Gaussian given the move times, so its law is a mixture of centred Gaussians.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from surrogate.backend import Real, is_traced, namespace, reused
from surrogate.bisection import bisect
from surrogate.checks import choice, first_failing, real_array, require
from surrogate.exits.move_times import move_time_rule
from surrogate.processes import Gaussian, LinearChain, LinearDiffusion, Process

RULE_SIZES = (6, 12, 24, 48, 96, 192, 384)
TRACED_RULE_SIZES = (40, 48)  # a trace cannot stop early; these reach probabilities of 1e-200
TOLERANCE = 1e-10


class Mixture(NamedTuple):
    """Centred Gaussians, along the last axis."""

    weights: Real
    deviations: Real

    def log_probability_below(self, x: Real) -> Real:
        xp = namespace(self, x)
        if xp is np:
            from scipy.special import log_ndtr
        else:
            from surrogate.exits.normal import log_ndtr
        logs = log_ndtr(x[..., None] / self.deviations)
        largest = xp.max(logs, axis=-1)
        return largest + xp.log(xp.sum(self.weights * xp.exp(logs - largest[..., None]), axis=-1))


def limit_probability(process: Process, start: Real, side: str, log: bool = False) -> Real:
    """The probability of escaping on `side`, from a point, an array of points or a Gaussian."""
    mean, variance = start if isinstance(start, Gaussian) else (start, 0.0)
    mean, variance = real_array("start", mean), real_array("the start's variance", variance, 0)
    lead = mean if choice("side", side, ("left", "right")) == "right" else -mean
    return _right_probability(process, lead, variance, log)


@reused
def _right_probability(process: Process, lead: Real, variance: Real, log: bool) -> Real:
    xp = namespace(process, lead, variance)
    sign = xp.where(lead > 0, -1.0, 1.0)

    def probability(noise: Mixture) -> Real:
        # Sum the smaller tail, so that the logarithm of the larger keeps its digits too.
        log_smaller = noise.log_probability_below(sign * lead)
        logarithm = xp.where(lead > 0, xp.log1p(-xp.exp(log_smaller)), log_smaller)
        return xp.where(log, logarithm, xp.exp(logarithm))[()]

    return _refined(probability, process, variance, xp is not np, floor=1e-300)


@reused
def limit_offset(process: Process, log_odds: Real) -> Real:
    """The offset from which log(P(right)/P(left)) is `log_odds`."""
    slope, variance = process.start_law
    xp = namespace(process, log_odds)
    sign = xp.where(log_odds > 0, -1.0, 1.0)
    log_smaller = -xp.logaddexp(0.0, -sign * log_odds)

    def offset(noise: Mixture) -> Real:
        reach = xp.sqrt(-2 * log_smaller) * xp.max(noise.deviations, axis=-1)  # Chernoff's bound
        lead = bisect(lambda x: noise.log_probability_below(x) - log_smaller, (-reach, reach))
        return sign * lead / slope

    return _refined(offset, process, variance, xp is not np, floor=1e-12)


def _refined(
    compute: Callable[[Mixture], Real],
    process: Process,
    start_variance: Real,
    traced: bool,
    floor: float,
) -> Real:
    """compute(noise) on ever larger rules, until two in a row agree."""
    sizes = TRACED_RULE_SIZES if traced else RULE_SIZES
    noise = escape_noise(process, start_variance, sizes[0])
    value = compute(noise)
    if noise.weights.shape[-1] == 1:
        return value
    for size in sizes[1:]:
        coarse, value = value, compute(escape_noise(process, start_variance, size))
        ok = abs(value - coarse) <= TOLERANCE * abs(value) + floor
        if not is_traced(ok) and np.all(ok):
            break
    return value * require(
        ok,
        lambda: (
            f"the average over move times has not converged to {TOLERANCE:g} near "
            f"{first_failing(ok, value)}: the start is too deep in the tail"
        ),
    )


def escape_noise(process: Process, start_variance: Real, size: int) -> Mixture:
    """The law of the discounted limit of Z about its start's mean, on a rule of `size` nodes."""
    xp = namespace(process, start_variance)
    if isinstance(process, LinearDiffusion):
        rate = real_array("without a window, the rate", process.rate, 0, strict=True)
        variance = start_variance + process.volatility**2 / (2 * rate)
        return Mixture(np.ones(1), xp.sqrt(variance)[..., None])
    if isinstance(process, LinearChain):
        rho = real_array("without a window, the growth", process.growth, 1, strict=True)
        variance = start_variance + process.variance / ((rho - 1) * (rho + 1))
        nodes, weights = move_time_rule(rho**-2, process.decay, process.move_probability, size)
        return Mixture(weights, xp.sqrt(variance[..., None] + process.excess[..., None] * nodes))
    raise ValueError(
        f"a {type(process).__name__} needs a window: only linear processes have the limit γ → ∞"
    )
