"""Whether the runs agree with the equilibrium weights, and if not, why not."""

from bisect import bisect_left
from typing import NamedTuple

from scipy.special import bdtr

from calibration.dynamics.expansion import LOW_BARRIER
from calibration.reduction.settling import Endings
from calibration.reduction.split import Chance, Split

LEVEL = 0.0027  # the chance of rejecting a right start: that of three standard errors
CLEAR_MISS = 0.15  # a start whose split is this far off is clearly wrong
POWER = 0.8  # the least chance of rejecting such a start, as is usual in designing a test


class Verdict(NamedTuple):
    agrees: bool | None
    text: str


def judge(endings: Endings, target: Chance, split: Split, offset: float) -> Verdict:
    """An exact binomial test of the count of ordered runs, against each value in `target`."""
    setting = split.setting
    barrier = min(setting.barriers)
    if barrier < LOW_BARRIER:
        return Verdict(
            None,
            f"the barrier is only {barrier:.2g}, so runs cross between the phases and the first "
            f"one reached means little: it takes n above {setting.n * LOW_BARRIER / barrier:.3g}",
        )
    fewest, most = _plausible_counts(endings.total, target)
    ordered, undecided = endings.ordered, endings.undecided
    counted = _lighter_count(endings, target.value)
    if ordered + undecided < fewest or ordered > most:
        return Verdict(False, f"differs from 1 − ξₙ: {counted}. {_cause(split, offset, target)}")
    if ordered < fewest or ordered + undecided > most:
        return Verdict(None, f"{undecided} runs are undecided, too many to tell: raise max_steps")
    if not _rules_out_a_clear_miss(endings, target.value, fewest, most):
        remedy = "raise runs" if 2 * target.error < CLEAR_MISS else "raise runs, or n"
        return Verdict(
            None, f"too few runs to tell this start from one that misses by {CLEAR_MISS}: {remedy}"
        )
    return Verdict(True, f"agrees with 1 − ξₙ: {counted}")


def _plausible_counts(runs: int, target: Chance) -> tuple[int, int]:
    """The fewest and the most ordered runs that the test accepts."""

    def quantile(level: float, probability: float) -> int:
        return bisect_left(range(runs), level, key=lambda k: bdtr(k, runs, probability))

    return quantile(LEVEL / 2, target.low), quantile(1 - LEVEL / 2, target.high)


def _rules_out_a_clear_miss(endings: Endings, expected: float, fewest: int, most: int) -> bool:
    """Whether such a start would probably have been rejected, and these runs speak against one."""
    runs, (low, high) = endings.total, endings.interval
    too_low, too_high = expected - CLEAR_MISS, expected + CLEAR_MISS
    below = too_low < 0 or (low > too_low and bdtr(fewest - 1, runs, too_low) >= POWER)
    above = too_high > 1 or (high < too_high and 1 - bdtr(most, runs, too_high) >= POWER)
    return below and above


def _lighter_count(endings: Endings, expected: float) -> str:
    if expected > 0.5:
        name, count, share = "disordered", endings.disordered, 1 - expected
    else:
        name, count, share = "ordered", endings.ordered, expected
    return (
        f"{count} of {endings.total} runs ended {name}, for an expected {share * endings.total:.4g}"
    )


def _cause(split: Split, offset: float, target: Chance) -> str:
    predicted = float(split.ordered_probability(offset))
    if not split.corrected:
        return (
            f"As n → ∞ this offset gives {predicted:.4g}, and at this n it has a bias of order "
            f"1/√n, which {split.setting.dynamics.name} does not predict: try a larger n, or "
            "`calibrate`."
        )
    if target.low <= predicted <= target.high:
        return (
            f"This start was predicted to agree. Chance alone does this in {LEVEL:.1%} of calls; "
            "if it persists, the chain is not the one that its dynamics describes."
        )
    if target.low <= split.limit_probability(offset) <= target.high:
        reason = "This offset is right only as n → ∞"
    else:
        reason = "This offset is not the critical one"
    return (
        f"{reason}: at this n it is predicted to end ordered with probability {predicted:.4g}, "
        f"a bias of {predicted - target.value:+.2g}."
    )
