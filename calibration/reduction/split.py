"""The split between the phases at a given n: the one prediction that every experiment uses."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from calibration.dynamics import ask, offers
from calibration.offsets import critical_offset
from calibration.setting import Setting
from surrogate.backend import Real
from surrogate.bisection import bisect
from surrogate.exits.limit import limit_offset, limit_probability
from surrogate.misprints import AsPrinted


class Chance(NamedTuple):
    """A predicted probability, and the range that the neglected terms leave open."""

    value: float
    low: float
    high: float

    @property
    def error(self) -> float:
        return max(self.value - self.low, self.high - self.value)


class Split:
    """The chance of ending ordered, against the offset of a product start.

    The split that the limit has at the offset c is met at c + c₁(c)/√n, but for O(1/n). A dynamics
    that gives no `split_expansion` has the limit's split, and no estimate of its error.

    >>> split = Split(Setting.of("sw", q=3, n=8000))
    >>> offset = split.offset_for(math.log(0.6 / 0.4))
    >>> f"{offset:.5f} {split.ordered_probability(offset):.5f}"
    '1.85385 0.60000'
    """

    def __init__(self, setting: Setting) -> None:
        self.setting = setting
        self.corrected = offers(setting.dynamics, "split_expansion")
        if self.corrected:
            self._expansion = ask(setting.dynamics, "split_expansion")(setting.q, setting.beta)

    def offset_for(self, log_odds: Real) -> Real:
        """The offset from which log(P(ordered)/P(disordered)) is `log_odds`."""
        limit = limit_offset(self.setting.surrogate, log_odds)
        return limit + self._shift(limit)

    def ordered_probability(self, offset: Real) -> Real:
        return self.limit_probability(self._limit_offset(offset))

    def limit_probability(self, offset: Real) -> Real:
        """What the surrogate gives as n → ∞."""
        process = self.setting.surrogate
        return limit_probability(process, process.initial(offset), "right")

    def chance(self, offset: float) -> Chance:
        """`ordered_probability`, with its error."""
        limit = float(self._limit_offset(offset))
        error = self._offset_error(limit)
        return Chance(*self.limit_probability(limit + np.array([0, -error, error])).tolist())

    def critical_offset(self, as_printed: AsPrinted = False) -> float:
        """`calibration.critical_offset` for this n and a β near β_c, at any barrier."""
        setting = self.setting
        model, options = setting.dynamics, {"beta_offset": setting.beta_offset}
        limit = float(critical_offset(model, setting.q, as_printed=as_printed, **options))
        if as_printed or getattr(model, "as_printed", False):
            return limit
        return float(limit + self._shift(limit))

    def _shift(self, limit: Real) -> Real:
        """c₁/√n. It is quadratic in c, and is held constant before it can turn the curve back."""
        if not self.corrected:
            return 0 * limit
        held = np.where(self._bend * limit < -1 / 4, -1 / (4 * self._bend), limit)
        return self._expansion.correction(held) / math.sqrt(self.setting.n)

    @cached_property
    def _bend(self) -> float:
        """The coefficient of c² in c₁/√n."""
        width = self._expansion.width
        middle, side = self._expansion.correction(np.array([0.0, width]))
        return (side - middle) / (width**2 * math.sqrt(self.setting.n)) or math.ulp(1.0)

    def _limit_offset(self, offset: Real) -> Real:
        """The offset at which the limit has the same split."""
        if not self.corrected:
            return offset
        # The map has a slope of at least 1/2, which bounds how far the root can be.
        room = 3 * abs(self._shift(offset)) + self._expansion.width
        return bisect(lambda c: c + self._shift(c) - offset, (offset - room, offset + room))

    def _offset_error(self, limit: float) -> float:
        if not self.corrected:
            return 0.0
        score = abs(limit) / self._expansion.width
        return self._expansion.width * (1 + score**2) * 0.3 / min(self.setting.barriers)
