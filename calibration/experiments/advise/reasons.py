"""Which case of the theorems a start is in, and why, in words."""

from collections.abc import Mapping

from calibration.experiments.advise.burn_in import TRAP, Cloud
from calibration.setting import Setting
from surrogate import fixed_points, thresholds


def verdict(
    setting: Setting,
    clouds: Mapping[Cloud, float],
    trap: tuple[str, float] | None,
    plateau: float,
    error: float,
    epsilon: float,
    start_beta: object,
) -> tuple[str, str]:
    """`trap` is the phase that gets more than epsilon too much, and the barrier out of it."""
    if start_beta == setting.beta:
        return "fast", "The start is the equilibrium itself."
    doubt = ""
    if abs(plateau - epsilon) < error:
        doubt = f" At this n the split may be off by {error:.2g}, so use `calibrate` to be sure."
    case = _case(setting, start_beta is not None)
    if trap is not None and trap[1] >= TRAP:
        return "slow", (
            f"The {trap[0]} phase gets {plateau:.3g} more than its weight, and leaving it takes a "
            f"time of order exp({trap[1]:.3g}) ({case}).{doubt}"
        )
    if bottleneck := _bottleneck(setting, [c.theta for c in clouds if clouds[c] > epsilon]):
        return "polynomial", f"{bottleneck}, which takes a time of order n^(1/3)."
    if trap is not None:
        return "fast", (
            f"The {trap[0]} phase gets {plateau:.3g} more than its weight, but at this n the "
            f"barrier out of it is only {trap[1]:.2g}. At larger n this start is slow ({case})."
        )
    points = fixed_points(setting.q, setting.beta)
    if len(points) == 3:
        return "fast", (
            f"Each phase gets its weight but for {plateau:.2g}, which is below epsilon, in a time "
            f"of order log n ({case}).{doubt}"
        )
    phase = "disordered" if points[0].stability == "stable" else "ordered"
    return "fast", f"Only the {phase} phase is stable, and nothing holds this start up ({case})."


def _bottleneck(setting: Setting, thetas: list[float]) -> str | None:
    """The point where the drift vanishes to second order, if the start has to pass one."""
    q, beta, width = setting.q, setting.beta, setting.n ** (-1 / 3)
    beta_u, beta_c, beta_s = map(float, thresholds(q))
    shallow = beta_u - width**2 <= beta < (beta_u + beta_c) / 2
    if shallow and max(thetas, default=-1) > fixed_points(q, beta_u)[-1].theta - width:
        return "At beta_u the chain must diffuse past the vanishing ordered phase"
    flat = setting.dynamics.time_unit == "sweeps" and (beta_c + beta_s) / 2 < beta <= beta_s + width
    if flat and min(thetas, default=2) < 2 * width:
        return "At beta_s the chain must diffuse out of the vanishing disordered phase"
    return None


def _case(setting: Setting, gibbs: bool) -> str:
    beta_u, _, beta_s = thresholds(setting.q)
    glauber = setting.dynamics.time_unit == "sweeps"
    if setting.beta <= beta_u:
        return "beta is not above beta_u"
    if setting.beta >= beta_s and not glauber:
        return "beta is not below beta_s"
    if setting.beta > beta_s:
        item = 4
    else:  # within O(1/n) of β_c counts as β_c
        item = 2 if abs(setting.beta_offset) < 100 else 1 if setting.beta_offset < 0 else 3
    return f"[BGZ] Theorem 1.{1 + glauber + 2 * gibbs}, case {item}"
