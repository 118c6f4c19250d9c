"""ξ: the weight of the disordered phase at β_c, as n → ∞."""

from surrogate.backend import Real, namespace
from surrogate.checks import choice, real_array
from surrogate.landscape.branch import critical_beta, height
from surrogate.landscape.saddle_point import supported_q
from surrogate.misprints import AsPrinted, misprints

CONVENTIONS = ("linear", "exponential", "self-counting")


def disordered_weight(
    q: Real, *, convention: str = "linear", beta_offset: Real = 0.0, as_printed: AsPrinted = False
) -> Real:
    """ξ at β = β_c + beta_offset/n.

    `convention` is "linear" (p = β/n), "exponential" (p = 1 − exp(−β/n)) or "self-counting".
    `as_printed` (True or "xi") gives [BGZ] (6), which is wrong in every convention.

    >>> f"{disordered_weight(3):.5f} {disordered_weight(3, convention='exponential'):.5f}"
    '0.39194 0.47032'
    """
    log_odds = limit_log_odds(q, convention, beta_offset, as_printed)
    xp = namespace(log_odds)
    return xp.exp(-xp.logaddexp(0.0, log_odds))


def limit_log_odds(
    q: Real, convention: str, beta_offset: Real = 0.0, as_printed: AsPrinted = False
) -> Real:
    """log((1 − ξ)/ξ), which keeps its digits where ξ is tiny."""
    convention = choice("convention", convention, CONVENTIONS)
    q, b = supported_q(q), real_array("beta_offset", beta_offset)
    xp = namespace(q, b)
    beta = critical_beta(q)
    q_minus_beta = -height(xp.log1p(q - 2), q)
    log_r = (q - 2) / 2 * xp.log(q_minus_beta / (q - beta / (q - 1)))
    energy_gap = (q - 2) ** 2 / (2 * q * (q - 1))
    if "xi" in misprints(as_printed):
        exponent = beta**2 * (q - 2) * (q**2 - 4 * q + 2) / (4 * q * (q - 1) ** 2)
        return log_r - xp.log(q - 1) + exponent + b * energy_gap
    log_c = {
        "exponential": 0.0,
        "linear": beta**2 / 2 * energy_gap,
        "self-counting": (q - 2) / q * xp.log(q - 1),
    }[convention]
    return xp.log(q) + log_r + log_c + b * energy_gap
