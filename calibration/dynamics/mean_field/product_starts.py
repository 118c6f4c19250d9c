"""Product starts: for each value of the order parameter, a law for independent spins."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from calibration.chains.starts import is_name, is_number, not_a_start, whole_numbers
from calibration.dynamics.mean_field.measure import Measure
from calibration.dynamics.mean_field.search.crossing import Crossing
from surrogate.checks import choice, real_number

STRAIGHT_FOR = 0.75  # of the way to each phase, so that the start is linear wherever it is in doubt


@dataclass(frozen=True, eq=False)
class Starts:
    """The laws lie on a broken line, from the lowest spin through the phases to the highest.

    Through a saddle it is the line x* + t·d. That may soon leave the simplex or miss a phase, so
    it then turns towards the phase.
    """

    orders: NDArray[np.float64]  # at the corners, rising
    shares: NDArray[np.float64]
    disordered: NDArray[np.float64]

    @classmethod
    def through(cls, measure: Measure, corners: Sequence[NDArray], disordered: NDArray) -> Starts:
        """`corners` are shares with rising order parameters."""
        spins = measure.spins
        ends = [
            (spins == spin) * np.maximum(corner, np.finfo(float).tiny)
            for spin, corner in [(spins.min(), corners[0]), (spins.max(), corners[-1])]
        ]
        shares = np.array([ends[0] / ends[0].sum(), *corners, ends[1] / ends[1].sum()])
        orders = np.concatenate([[spins.min()], measure.order(shares[1:-1]), [spins.max()]])
        return cls(np.maximum.accumulate(orders), shares, disordered)

    @classmethod
    def across(cls, measure: Measure, crossing: Crossing) -> Starts:
        low, saddle, high = (place.shares for place in crossing[:3])
        turns = []
        for phase in (low, high):
            step = (
                STRAIGHT_FOR * (measure.order(phase) - measure.order(saddle)) * crossing.direction
            )
            inside = np.min(saddle[step < 0] / -step[step < 0], initial=1.0)
            turns.append(np.maximum(saddle + inside * step, 0))
        return cls.through(measure, [low, turns[0], saddle, turns[1], high], low)

    def shares_at(self, order: Any) -> NDArray:
        """For order parameters of any shape, with the colours along a new last axis."""
        return np.stack([np.interp(order, self.orders, share) for share in self.shares.T], axis=-1)

    def law(self, start: Any, n: int) -> NDArray:
        """The shares of independent spins, or whole counts, before the random symmetry."""
        colours = len(self.disordered)
        if is_name(start):
            name = choice("start", start, ("empty", "monochrome", "balanced"))
            if name == "monochrome":
                return n * (np.arange(colours) == self.shares[-1].argmax())
            return self.disordered if name == "empty" else (n + np.arange(colours)) // colours
        if is_number(start):
            low, high = self.orders[[0, -1]]
            return self.shares_at(real_number("start (the mean spin)", start, low, high))
        wanted = f"a mean spin, a name, or {colours} colour counts that sum to n = {n}"
        counts = whole_numbers(start, n, wanted)
        if counts.shape != (colours,) or counts.sum() != n:
            raise not_a_start(start, wanted)
        return counts
