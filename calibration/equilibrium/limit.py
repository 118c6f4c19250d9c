"""The weights of the Potts model's phases as n → ∞, by Laplace's method."""

import math

import numpy as np

from surrogate.backend import Real, namespace
from surrogate.checks import choice, real_array
from surrogate.landscape.branch import critical_beta, height
from surrogate.landscape.drifts import activation_variance
from surrogate.landscape.saddle_point import supported_q
from surrogate.landscape.stability import FixedPoint
from surrogate.misprints import AsPrinted, misprints

CONVENTIONS = ("linear", "exponential", "self-counting")


def limit_log_odds(
    q: Real, convention: str, beta_offset: Real = 0.0, as_printed: AsPrinted = False
) -> Real:
    """log((1 − ξ)/ξ), which keeps its digits where ξ is tiny."""
    convention = choice("convention", convention, CONVENTIONS)
    q, b = supported_q(q), real_array("beta_offset", beta_offset)
    xp = namespace(q, b)
    beta, z = critical_beta(q), xp.log1p(q - 2)
    q_minus_beta = -height(z, q)  # with all its digits when q is near 2
    energy_gap = (q - 2) ** 2 / (2 * q * (q - 1))
    if "xi" in misprints(as_printed):
        log_r = (q - 2) / 2 * xp.log(q_minus_beta / (q - beta / (q - 1)))
        exponent = beta**2 * (q - 2) * (q**2 - 4 * q + 2) / (4 * q * (q - 1) ** 2)
        return log_r - z + exponent + b * energy_gap
    # At β_c the two phases are equally stiff along the order parameter.
    ordered = _log_prefactor(1 - 1 / q, 1 - beta / (q * (q - 1)), q, beta, convention)
    disordered = _log_prefactor(1 / q, q_minus_beta / q, q, beta, convention)
    return xp.log(q) + ordered - disordered + b * energy_gap


def laplace_log_weight(point: FixedPoint, q: float, beta: float, convention: str) -> float:
    """The log of what stands before exp(nΨ₁) in the weight of a fixed point and its copies.

    It holds for real q in both models, and is infinite where the point is degenerate.
    """
    copies = q if point.theta > 0 else 1.0
    gap = np.float64(abs(1 - beta * (1 - point.theta) / q))
    if gap == 0 or point.glauber_slope == 0:
        return math.inf
    across = _log_prefactor(point.m, gap, q, beta, convention)
    return float(math.log(copies) + across - math.log(abs(point.glauber_slope)) / 2)


def phase_variance(point: FixedPoint, q: float, beta: float, model: str) -> float:
    """1/|Ψ″| along the order parameter of the "potts" or the "random-cluster" model.

    In a phase it is n times the variance of the largest colour's share, or of the giant's.
    """
    if model == "random-cluster" and point.theta == 0:
        return 0.0
    if point.glauber_slope == 0:
        return math.inf
    colour = point.m * (1 - point.m) / -point.glauber_slope
    if model == "potts":
        return abs(colour)
    # The colour's share is the giant's, and an independent part of the other components.
    colouring = activation_variance(point.theta, q, 1 - beta * (1 - point.theta) / q)
    return abs(colour - colouring) / (1 - 1 / q) ** 2


def _log_prefactor(m: Real, gap: Real, q: Real, beta: Real, convention: str) -> Real:
    """The part that is due to the convention and to the q − 2 directions among the other colours.

    Each of those has the stiffness `gap`, which is 1 − β times another colour's share.
    """
    xp = namespace(m, gap, q, beta)
    other = (1 - m) / (q - 1)
    by_convention = {
        "exponential": 0.0,
        "linear": beta**2 / 4 * (m**2 + (q - 1) * other**2),
        "self-counting": xp.logaddexp(beta * m, beta * other + xp.log(q - 1)),
    }
    return by_convention[convention] - (q - 2) / 2 * xp.log(gap)
