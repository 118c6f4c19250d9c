"""c* and ĉ*: the offsets at which a chain splits between the phases as equilibrium does."""

from calibration.dynamics import Dynamics, PottsDynamics, resolve
from surrogate.backend import Real, namespace
from surrogate.checks import real_array, require
from surrogate.exits.limit import limit_offset
from surrogate.landscape.saddle_point import supported_q
from surrogate.misprints import AsPrinted


def critical_offset(
    dynamics: str | Dynamics,
    q: Real,
    *,
    convention: str | None = None,
    start_from: str | None = None,
    ordered_probability: Real = None,
    beta: Real = None,
    beta_offset: Real = 0.0,
    as_printed: AsPrinted = False,
) -> Real:
    """The c for which the start λ* + c/√n (or m* + c/√n) ends ordered with probability 1 − ξ.

    `ordered_probability` sets another target, and then `beta` may be anywhere in (β_u, β_s).
    `beta_offset` is b in β_c + b/n. The numbers may be arrays, and JAX can differentiate in each.

    >>> f"{critical_offset('cm', q=3):.10f}"
    '1.0358270092'
    >>> critical_offset("glauber", q=[3, 4]).round(4)
    array([ 0.1905, -0.031 ])
    """
    model = resolve(dynamics, convention=convention, start_from=start_from, as_printed=as_printed)
    q = supported_q(q) if isinstance(model, PottsDynamics) else q
    beta_c = model.critical_beta(q)
    at_critical = beta is None or (isinstance(beta, str) and beta.lower() == "c")
    beta = beta_c if at_critical else real_array("beta", beta)
    process = model.surrogate(q, beta)
    if ordered_probability is not None:
        p = real_array("ordered_probability", ordered_probability, 0, 1, strict=True)
        xp = namespace(p)
        return limit_offset(process, xp.log(p) - xp.log1p(-p))
    valid = require(
        abs(beta - beta_c) <= 1e-14 * beta_c,
        "away from beta_c one phase has all the weight, so no offset is critical: "
        "leave beta out, or give an ordered_probability",
    )
    return limit_offset(process, valid * model.limit_log_odds(q, beta_offset))
