"""The good set of Definitions 3.11 and 3.13 of [BGZ], for a chain on component sizes."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from calibration.chains.runs import Runs
from surrogate.landscape.saddle_point import Saddle


@dataclass(frozen=True)
class GoodSetConditions:
    n: int
    point: Saddle
    decay: float  # the share of the start's small components that a step leaves as they are

    recorded = ("second_largest", "r2", "r3", "isolated")

    def variance(self, runs: Runs) -> NDArray:
        """Of the next activation, per vertex: (u/q)·R₂⁻/n, by run and time."""
        chance = 1 / self.point.q
        return chance * (1 - chance) * runs.recorded["r2"] / self.n

    def expected_variance(self, times: NDArray) -> NDArray:
        """σₜ²."""
        return self.point.s_inf + (self.point.s_0 - self.point.s_inf) * self.decay**times

    def constants(self, runs: Runs) -> dict[str, NDArray]:
        """For each condition, the least K that meets it, by run and time."""
        n, recorded = self.n, runs.recorded
        root, log = math.sqrt(n), math.log(n)
        variance_gap = abs(self.variance(runs) - self.expected_variance(runs.times))
        with np.errstate(divide="ignore"):
            return {
                "k_giant": abs(runs.order_parameter - self.point.theta_star * n) / (root * log),
                "k_second": recorded["second_largest"] / log,
                "k_squares": recorded["r2"] / n,
                "k_cubes": recorded["r3"] / n,
                "k_isolated": n / recorded["isolated"],
                "k_variance": variance_gap * root / log**2,
            }
