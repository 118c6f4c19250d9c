"""A reversible chain on the partitions of n: its laws, distances, gap and slowest start."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import softmax

from calibration.chains.starts import is_name, is_number, spin_start
from calibration.equilibrium.conventions import coupling
from calibration.experiments.mixing import evolution, kernels
from calibration.experiments.mixing.krylov import Krylov
from calibration.experiments.mixing.partitions import CODES, Partitions
from calibration.setting import Setting
from surrogate.checks import real_array, real_number, require

ALL_STARTS = 3500  # the most states for which every one is tried as a start


@dataclass(frozen=True, repr=False)
class Operator:
    """`matrix[i, j]` is the chance to go from `states[i]` to `states[j]` in one update.

    A state is a row of sizes in decreasing order. Times are in steps, or in sweeps for Glauber.
    """

    setting: Setting
    partitions: Partitions
    updates_per_step = 1

    def __repr__(self) -> str:
        return f"Operator on {len(self.partitions)} states: {self.setting.parameters}"

    @classmethod
    def shape(cls, q: float) -> tuple[int, int]:
        """The most parts that a state can have, and the largest n."""
        raise NotImplementedError

    @cached_property
    def matrix(self) -> evolution.Matrix:
        raise NotImplementedError

    @cached_property
    def stationary(self) -> np.ndarray:
        return softmax(self._log_weights())

    @property
    def states(self) -> np.ndarray:
        return self.partitions.parts

    @property
    def tries_every_start(self) -> bool:
        return len(self.states) <= ALL_STARTS

    @cached_property
    def spectral_gap(self) -> float:
        """1 − λ₂; for Glauber n times that, so its inverse is the relaxation time in sweeps."""
        gap = evolution.spectral_gap(self.matrix, self.stationary)
        require(gap > 1e-20, "the spectral gap is below 1e-20, too small to resolve; lower n")
        return self.updates_per_step * gap

    def law(self, start: Any) -> np.ndarray:
        """The law on the states of a start, which is given as to `simulate`."""
        q, n = round(self.setting.q), self.setting.n
        start = 1 / q if is_name(start) and start.strip().lower() == "empty" else start
        if is_number(start):
            share = real_number("start (m₀)", start, 0, 1)
            return np.exp(kernels.log_product_law(self.partitions, q, share))
        return self._point_mass(spin_start(start, q, n, np.random.default_rng(0)))

    def distances(self, start: Any, times: Any) -> np.ndarray:
        """The total-variation distance from equilibrium at each time."""
        return self.along(self._evolution.curve(self.law(start)), times)

    def slowest(self, epsilon: float = 0.25) -> tuple[float, np.ndarray, evolution.Curve]:
        """The worst-case mixing time, the state that takes it, and its curve for `along`.

        Unless `tries_every_start`, only corners and fixed points are tried, for a lower bound.
        """
        time, state, curve = self._slowest(real_number("epsilon", epsilon, 1e-4, 1 - 1e-4))
        return time / self.updates_per_step, self.states[state], curve

    def along(self, curve: evolution.Curve, times: Any) -> np.ndarray:
        """The values of a curve at these times, which are rounded to whole updates."""
        times = real_array("times", times, 0, 1e18 / self.updates_per_step)
        updates = np.rint(times * self.updates_per_step).astype(np.int64)
        return np.reshape([curve(t) for t in updates.ravel().tolist()], times.shape)

    @property
    def _evolution(self) -> evolution.Squaring | Krylov:
        return self._squaring

    @cached_property
    def _squaring(self) -> evolution.Squaring:
        gap = self._gap_above(evolution.Squaring.smallest_gap)
        return evolution.Squaring(self.matrix, self.stationary, gap)

    def _slowest(self, epsilon: float) -> tuple[int, int, evolution.Curve]:
        return self._squaring.slowest(np.arange(len(self.states)), epsilon)

    def _gap_above(self, smallest: float) -> float:
        gap = self.spectral_gap / self.updates_per_step
        require(gap >= smallest, f"the gap, {gap:.3g} an update, is below {smallest:g}; lower n")
        return gap

    @property
    def _coupling(self) -> float:
        return coupling(self.setting.beta, self.setting.n, self.setting.dynamics.convention)

    def _log_weights(self) -> np.ndarray:
        energy = self._coupling * (self.states**2).sum(axis=1) / 2
        return kernels.log_colourings(self.partitions, round(self.setting.q)) + energy

    def _point_mass(self, sizes: np.ndarray) -> np.ndarray:
        return 1.0 * (self.partitions.keys == CODES[sizes].sum())
