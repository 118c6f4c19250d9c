"""ξ, and the offsets c* and ĉ* at which a chain splits between the phases as equilibrium does."""

from calibration.dynamics import Dynamics, ask, resolve
from calibration.dynamics.lookup import colours_of
from surrogate.backend import Real, namespace
from surrogate.checks import first_failing, real_array, require
from surrogate.exits.limit import limit_offset
from surrogate.misprints import AsPrinted


def disordered_weight(
    q: Real | Dynamics,
    *,
    convention: str | None = None,
    beta_offset: Real = 0.0,
    as_printed: AsPrinted = False,
) -> Real:
    """ξ at β = β_c + beta_offset/n, for the Potts model with q colours or for a model of your own.

    `convention` is "linear" (p = β/n, the default), "exponential" (p = 1 − exp(−β/n)) or
    "self-counting". `as_printed` (True or "xi") gives [BGZ] (6), which is wrong in all three.

    >>> f"{disordered_weight(3):.5f} {disordered_weight(3, convention='exponential'):.5f}"
    '0.39194 0.47032'
    """
    if hasattr(q, "limit_log_odds"):
        model = resolve(q, convention=convention, as_printed=as_printed)
        q = colours_of(model, None)
    else:  # Glauber has all the conventions
        convention = "linear" if convention is None else convention
        model = resolve("glauber", convention=convention, as_printed=as_printed)
    log_odds = model.limit_log_odds(q, real_array("beta_offset", beta_offset))
    xp = namespace(log_odds)
    return xp.exp(-xp.logaddexp(0.0, log_odds))


def critical_offset(
    dynamics: str | Dynamics,
    q: Real = None,
    *,
    n: Real = None,
    convention: str | None = None,
    start_from: str | None = None,
    ordered_probability: Real = None,
    beta: Real = None,
    beta_offset: Real = 0.0,
    as_printed: AsPrinted = False,
) -> Real:
    """The c for which the start λ* + c/√n (or m* + c/√n) ends ordered with probability 1 − ξ.

    It is the limit c* or, given `n`, c* + c₁/√n, whose error is of order 1/n.
    `ordered_probability` sets another target, and then `beta` may be anywhere in (β_u, β_s).
    `beta_offset` is b in β_c + b/n. The numbers may be arrays, and JAX can differentiate in each.

    >>> f"{critical_offset('cm', q=3):.10f} {critical_offset('cm', q=3, n=2e4):.4f}"
    '1.0358270092 1.6015'
    >>> critical_offset("glauber", q=[3, 4]).round(4)
    array([ 0.1905, -0.031 ])
    """
    model = resolve(dynamics, convention=convention, start_from=start_from, as_printed=as_printed)
    q = colours_of(model, q)
    beta, log_odds = _target(model, q, beta, beta_offset, ordered_probability)
    limit = limit_offset(model.surrogate(q, beta), log_odds)
    if n is None:
        return limit
    n = real_array("n", n, 1)
    if getattr(model, "as_printed", False):  # the paper has no correction
        return limit + 0 * n
    expansion = ask(model, "split_expansion")(q, beta)
    least = expansion.least_n(limit)
    ok = n >= least
    valid = require(ok, lambda: barrier_too_low(first_failing(ok, n), first_failing(ok, least)))
    return valid * (limit + expansion.correction(limit) / n**0.5)


def barrier_too_low(n: object, least_n: object) -> str:
    return (
        f"at n = {n} the barrier between the phases is too low for the expansion in 1/√n: "
        f"it takes n of at least {str(least_n).removesuffix('.0')}"
    )


def _target(
    model: Dynamics, q: Real, beta: Real, beta_offset: Real, probability: Real
) -> tuple[Real, Real]:
    """β, and the log-odds of ending ordered that the offset must give."""
    at_critical = beta is None or (isinstance(beta, str) and beta.lower() == "c")
    if probability is not None:
        p = real_array("ordered_probability", probability, 0, 1, strict=True)
        xp = namespace(p)
        beta = model.critical_beta(q) if at_critical else real_array("beta", beta)
        return beta, xp.log(p) - xp.log1p(-p)
    log_odds, beta_c = model.limit_log_odds(q, beta_offset), model.critical_beta(q)
    beta = beta_c if at_critical else real_array("beta", beta)
    valid = require(
        abs(beta - beta_c) <= 1e-14 * (1 + abs(beta_c)),
        "away from beta_c one phase has all the weight, so no offset is critical: "
        "leave beta out, or give an ordered_probability",
    )
    return beta, valid * log_odds
