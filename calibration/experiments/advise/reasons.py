"""Whether a start is fast at this n, what the theorems say of it as n → ∞, and why, in words."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from scipy.special import expit

from calibration.dynamics import ask, offers
from calibration.dynamics.origin import Origin
from calibration.reduction.split import COEXISTENCE, Split
from calibration.setting import Setting

# Leaving a phase takes about 2π·exp(barrier) times as long as sliding off the saddle, and reaching
# one about ten times as long. So a lower barrier than this holds nothing up.
TRAP = 2.0


class Verdict(NamedTuple):
    mixing: str  # "fast", "polynomial" or "slow", to within epsilon at this n
    in_the_limit: str  # the same, to within a distance that tends to 0 as n → ∞
    reason: str


def verdict(
    setting: Setting, origins: Sequence[Origin], ordered: float, error: float, epsilon: float
) -> Verdict:
    """`ordered` is the predicted chance of ending ordered, and `error` is its error."""
    origin = origins[0]
    case = _citation(setting, origin)
    neck = _bottleneck(setting, [each.law.median for each in origins if each.weight > epsilon])
    if not setting.has_saddle:
        if neck:
            return Verdict("polynomial", "polynomial", neck)
        phase = setting.profile.stable[0].name
        reason = f"Only the {phase} phase is stable, and nothing holds this start up{case}."
        return Verdict("fast", "fast", reason)

    excess = ordered - float(expit(setting.ordered_log_odds))
    plateau, barrier = abs(excess), setting.barriers[excess > 0]
    too_much = (
        f"The {'ordered' if excess > 0 else 'disordered'} phase gets {plateau:.3g} more than its "
        "weight"
    )
    doubt = ""
    if abs(plateau - epsilon) < error:
        doubt = f" At this n the split may be off by {error:.2g}, so use `calibrate` to be sure."
    if plateau >= epsilon and barrier >= TRAP:
        reason = f"{too_much}, and leaving it takes a time of order exp({barrier:.3g}){case}."
        return Verdict("slow", "slow", reason + doubt)
    if neck:
        return Verdict("polynomial", "polynomial", neck)
    if plateau >= epsilon:
        reason = f"{too_much}, but at this n the barrier out of it is only {barrier:.2g}."
        return Verdict("fast", "slow", f"{reason} At larger n this start is slow{case}.")
    if _keeps_a_plateau(setting, origin, plateau):
        reason = (
            f"To reach a distance that tends to 0, this start is exponentially slow{case}. But its "
            f"plateau of {plateau:.3g} is under epsilon, which it reaches in a time of order log n."
        )
        return Verdict("fast", "slow", reason + doubt)
    reason = (
        f"Each phase gets its weight but for {plateau:.2g}, which is below epsilon, in a time of "
        f"order log n{case}."
    )
    return Verdict("fast", "fast", reason + doubt)


def tilt(setting: Setting) -> float:
    """How far β has moved the phases from coexistence, in log-odds."""
    log_odds = setting.ordered_log_odds
    return min(abs(log_odds), abs(log_odds - setting.dynamics.limit_log_odds(setting.q)))


def _coexisting(setting: Setting) -> bool:
    """Whether β counts as β_c, as it does within O(1/n) of it."""
    return setting.has_saddle and tilt(setting) <= COEXISTENCE


def _keeps_a_plateau(setting: Setting, origin: Origin, plateau: float) -> bool:
    """Whether a start like this one would miss the split by a fixed amount as n → ∞.

    At one n, a miss counts as vanishing if it is of the size of the expansion's own terms.
    """
    small = 1 / math.sqrt(max(min(setting.barriers), 1))
    if not _coexisting(setting):
        return plateau > small**2
    if origin.start is None:  # at another β, one phase has all the weight in the limit
        return plateau > 0
    split, log_odds = Split(setting), setting.ordered_log_odds
    best = split.offset_for(log_odds)
    allowed = abs(best - split.limit_offset_for(log_odds)) + small * split.width
    return abs(setting.offset_of(origin.start) - best) > allowed


def _bottleneck(setting: Setting, shares: list[float]) -> str | None:
    """The point where a phase vanishes, if β is near that and a start has to pass it.

    The drift is then flat to second order, and the window of its noise has the width n^(−1/3).
    """
    if not offers(setting.dynamics, "thresholds"):
        return None
    dynamics, q, width = setting.dynamics, setting.q, setting.n ** (-1 / 3)
    beta_u, beta_c, beta_s = map(float, ask(dynamics, "thresholds")(q))
    for name, edge, phase, side in (("u", beta_u, "ordered", 1), ("s", beta_s, "disordered", -1)):
        beyond = (setting.beta - edge) * math.copysign(1, edge - beta_c)
        if not -abs(edge - beta_c) / 2 < beyond <= width:  # also if there is no such edge
            continue
        for point in ask(dynamics, "profile")(q, edge).points:
            # Where a phase and its saddle annihilate, the window in β is only n^(−2/3) wide.
            flat = beyond <= width**2 if point.name == "spinodal" else point.rate == 0
            if flat and any(side * (share - point.share) > -width for share in shares):
                return (
                    f"At beta_{name} the chain must diffuse past the vanishing {phase} phase, "
                    "which takes a time of order n^(1/3)."
                )
    return None


def _citation(setting: Setting, origin: Origin) -> str:
    if not offers(setting.dynamics, "theorem_case"):
        return ""
    case = ask(setting.dynamics, "theorem_case")
    return f" ({case(setting.q, setting.beta, _coexisting(setting), origin)})"
