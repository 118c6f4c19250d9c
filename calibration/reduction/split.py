"""The split between the phases at a given n: the one prediction that every experiment uses."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from calibration.dynamics import ask, offers
from calibration.dynamics.expansion import Expansion
from calibration.offsets import critical_offset
from calibration.setting import Setting
from surrogate.backend import Real
from surrogate.bisection import bisect
from surrogate.checks import require
from surrogate.exits.limit import escape_noise, limit_offset, limit_probability
from surrogate.misprints import AsPrinted

CERTAIN = 200.0  # log-odds past which a phase counts as impossible; the solvers' tails end there
COEXISTENCE = 20.0  # moving β from β_c until the log-odds change by this leaves one phase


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
    that gives no `split_expansion` is not `corrected`: it has the limit's split, with no error.

    >>> split = Split(Setting.of("sw", q=3, n=8000))
    >>> offset = split.offset_for(math.log(0.6 / 0.4))
    >>> f"{offset:.5f} {split.ordered_probability(offset):.5f}"
    '1.85385 0.60000'
    """

    def __init__(self, setting: Setting) -> None:
        self.setting = setting
        self.corrected = offers(setting.dynamics, "split_expansion")

    def offset_for(self, log_odds: Real) -> Real:
        """The offset from which log(P(ordered)/P(disordered)) is `log_odds`."""
        limit = self.limit_offset_for(log_odds)
        return limit + self._shift(limit)

    def limit_offset_for(self, log_odds: Real) -> Real:
        """The same as n → ∞."""
        return limit_offset(self.setting.surrogate, np.clip(log_odds, -CERTAIN, CERTAIN))

    @cached_property
    def width(self) -> float:
        """The change of offset that moves the split by one standard deviation."""
        process = self.setting.surrogate
        slope, variance = process.start_law
        noise = escape_noise(process, variance, size=2)  # exact for a mean
        return math.sqrt(noise.weights @ noise.deviations**2) / slope

    def ordered_probability(self, offset: Real) -> Real:
        return self.limit_probability(self._limit_offset(offset))

    def limit_probability(self, offset: Real) -> Real:
        """What the surrogate gives as n → ∞."""
        process = self.setting.surrogate
        return limit_probability(process, process.initial(np.clip(offset, *self._range)), "right")

    def chance(self, offset: float) -> Chance:
        """`ordered_probability`, with its error."""
        limit = float(np.clip(self._limit_offset(offset), *self._range))
        error = self._expansion.error(limit, self.setting.n) if self.corrected else 0.0
        return Chance(*self.limit_probability(limit + np.array([0, -error, error])).tolist())

    def aiming_at(self, log_odds: float) -> Chance:
        """What the true chain can give from `offset_for(log_odds)`."""
        value = float(expit(log_odds))
        if not self.corrected:
            return Chance(value, value, value)
        _, low, high = self.chance(float(self.offset_for(log_odds)))
        return Chance(value, min(low, value), max(high, value))

    def critical_offset(self, as_printed: AsPrinted = False) -> float:
        """`calibration.critical_offset` for this n and a β near β_c, but at any barrier."""
        setting = self.setting
        model, q, b = setting.dynamics, setting.q, setting.beta_offset
        require(
            abs(model.limit_log_odds(q, b) - model.limit_log_odds(q)) <= COEXISTENCE,
            f"at beta = {setting.beta:.10g} and n = {setting.n} one phase has all the weight, "
            "so no offset is critical: leave beta at c, or give an offset",
        )
        limit = float(critical_offset(model, q, beta_offset=b, as_printed=as_printed))
        if as_printed or getattr(model, "as_printed", False):  # the paper has no correction
            return limit
        return self.between_the_phases(limit + self._shift(limit))

    def between_the_phases(self, offset: float) -> float:
        """`offset`, or the nearer phase's own start if a low barrier has put it beyond that."""
        if not offers(self.setting.dynamics, "profile"):
            return float(offset)
        low, *_, high = (self.setting.offset_of(p.start) for p in self.setting.profile.stable)
        return float(np.clip(offset, low, high))

    def line(self) -> tuple[float, float | None]:
        """c* and, if the dynamics gives it, c₁."""
        setting = self.setting
        limit = float(critical_offset(setting.dynamics, setting.q, beta_offset=setting.beta_offset))
        return limit, float(self._expansion.correction(limit)) if self.corrected else None

    @cached_property
    def _expansion(self) -> Expansion:
        setting = self.setting
        return ask(setting.dynamics, "split_expansion")(setting.q, setting.beta)

    @property
    def _range(self) -> tuple[float, float]:
        """The offsets beyond which the limit's split is certain."""
        reach = self.width * math.sqrt(2 * CERTAIN)
        return -reach, reach

    def _shift(self, limit: Real) -> Real:
        """c₁/√n. It is quadratic in c, and is held constant where its slope falls to −1/2."""
        if not self.corrected:
            return 0 * limit
        held = np.where(self._bend * limit < -1 / 4, -1 / (4 * self._bend), limit)
        return self._expansion.correction(held) / math.sqrt(self.setting.n)

    @cached_property
    def _bend(self) -> float:
        """The coefficient of c² in c₁/√n, which from spins is 0 but for rounding."""
        width = self.width
        middle, side = self._expansion.correction(np.array([0.0, width]))
        return (side - middle) / (width**2 * math.sqrt(self.setting.n)) or 1e-300

    def _limit_offset(self, offset: Real) -> Real:
        """The offset at which the limit has the same split."""
        if not self.corrected:
            return offset
        # The map has a slope of at least 1/2, which bounds how far the root can be.
        room = 3 * abs(self._shift(offset)) + self.width
        return bisect(lambda c: c + self._shift(c) - offset, (offset - room, offset + room))
