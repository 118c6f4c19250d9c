"""The β, the sizes and the starts at which a chain is tested, all from its barriers."""

from bisect import bisect_left
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.optimize import brentq

from calibration.chains.protocol import LARGEST_N
from calibration.dynamics import Dynamics, ask
from calibration.reduction.split import Split
from calibration.setting import Setting
from surrogate.checks import require

# Off β_c, the lighter phase keeps this share of its barrier. Much less would put its escape times
# past the exact laws when q is near 2, and much more would leave it some weight.
KEPT_BARRIER = 0.7
FEWEST_PER_COLOUR = 2  # vertices in a unit of size: at large q a high barrier is not yet a large n
ESCAPE_BARRIERS = (6, 24)  # the ends of a ladder of escape times
SHORTEST_ESCAPE_LADDER = 1.5  # the least ratio of its ends


@dataclass(frozen=True)
class Plan:
    dynamics: Dynamics
    q: float

    @cached_property
    def betas(self) -> dict[str, float]:
        """One β in each regime, and the thresholds between them."""
        beta_u, beta_c, beta_s = map(float, ask(self.dynamics, "thresholds")(self.q))
        below, above = self._lowered(beta_u, beta_c), self._lowered(beta_s, beta_c)
        return {
            "below u": 0.95 * beta_u,
            "u": beta_u,
            "below c": below,
            "just below c": (below + beta_c) / 2,
            "c": beta_c,
            "just above c": (above + beta_c) / 2,
            "above c": above,
            "s": beta_s,
            "above s": 1.2 * beta_s,
        }

    def setting(self, regime: str, n: float) -> Setting:
        return Setting.of(self.dynamics, q=self.q, n=n, beta=self.betas[regime])

    def size(self, barrier: float, regime: str = "c") -> int:
        """The n at which the lower barrier is this, or more if n would be small against q."""
        unit = max(1 / self._barrier(self.betas[regime]), FEWEST_PER_COLOUR * self.q)
        return min(round(barrier * unit), LARGEST_N)

    def escape_sizes(self, regime: str) -> list[int]:
        """Three sizes within the exact equilibrium law, which shooting needs."""
        low, high = self._escape_range(regime)
        require(
            high >= SHORTEST_ESCAPE_LADDER * low,
            f"the exact law ends at n = {high:g}, where the barrier is only "
            f"{high * self._barrier(self.betas[regime]):.2g}: too low for a ladder of escape times",
        )
        return np.linspace(low, high, 3).round().astype(int).tolist()

    def mixing_sizes(self, barrier: float) -> list[int]:
        """Two sizes: one within the exact law if that has a barrier, and one at this barrier."""
        low, high = self._escape_range("c")
        if high >= SHORTEST_ESCAPE_LADDER * low:
            return [high, self.size(barrier)]
        return [self.size(barrier), self.size(4 * barrier)]

    def product_start(self, regime: str, n: int, log_odds: float) -> float:
        """The λ₀ or m₀ from which the log-odds of ending ordered are these."""
        setting = self.setting(regime, n)
        return setting.start_at(setting.checked_offset(Split(setting).offset_for(log_odds)))

    def _escape_range(self, regime: str) -> tuple[int, int]:
        low, high = (self.size(barrier, regime) for barrier in ESCAPE_BARRIERS)
        return low, bisect_left(
            range(1, high + 1), True, key=lambda n: not self.setting(regime, n).equilibrium.exact
        )

    def _barrier(self, beta: float) -> float:
        return min(self.dynamics.phases(self.q, beta).barriers)

    def _lowered(self, spinodal: float, beta_c: float) -> float:
        """The β towards this spinodal at which the lighter phase has KEPT_BARRIER left."""
        wanted = KEPT_BARRIER * self._barrier(beta_c)
        ends = sorted([beta_c, spinodal + (beta_c - spinodal) / 100])
        return brentq(lambda beta: self._barrier(beta) - wanted, *ends)
