"""A reversible chain with few states: its laws, distances, gap and slowest start."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import softmax

from calibration.operators import evolution
from calibration.operators.krylov import Krylov
from surrogate.checks import real_array, real_number, require

ALL_STARTS = 3500  # the most states for which every one is tried as a start
QUICK_STATES = 1001  # up to here, dense squaring takes under a second


class Operator(ABC):
    """`matrix[i, j]` is the chance to go from `states[i]` to `states[j]` in one update.

    Times are in steps, or in sweeps for a chain that updates one vertex at a time.
    """

    n: int
    states: np.ndarray
    start_from: str  # "spins" or "graph"
    projection: str  # what a state keeps of a configuration

    def __repr__(self) -> str:
        return f"{type(self).__name__} at n = {self.n}, on {len(self.states)} states"

    @cached_property
    @abstractmethod
    def matrix(self) -> evolution.Matrix: ...

    @abstractmethod
    def log_weights(self) -> np.ndarray:
        """Of each state at equilibrium, up to a constant."""

    @abstractmethod
    def law(self, start: Any) -> np.ndarray:
        """The law on the states of a start, which is given as to `simulate`."""

    def described(self, state: np.ndarray) -> list[int]:
        """A state, as a result shows it."""
        return state.tolist()

    @property
    def updates_per_step(self) -> int:
        return 1

    @cached_property
    def stationary(self) -> np.ndarray:
        return softmax(self.log_weights())

    @property
    def tries_every_start(self) -> bool:
        return len(self.states) <= ALL_STARTS

    @cached_property
    def spectral_gap(self) -> float:
        """1 − λ₂; for Glauber n times that, so its inverse is the relaxation time in sweeps."""
        gap = evolution.spectral_gap(self.matrix, self.stationary)
        require(gap > 1e-20, "the spectral gap is below 1e-20, too small to resolve; lower n")
        return self.updates_per_step * gap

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

    @cached_property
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


class SingleSiteOperator(Operator):
    """A chain that updates one vertex at a time. Its matrix is sparse, so it can be far larger."""

    start_from = "spins"

    @staticmethod
    def most_states(colours: int) -> int:
        """The sparse factors fill in faster with each dimension."""
        return {3: 100_000, 4: 20_000}.get(colours, ALL_STARTS)

    @abstractmethod
    def landmarks(self) -> np.ndarray:
        """Rows of shares, laid out as the states are, near which the slowest start should lie."""

    @property
    def updates_per_step(self) -> int:
        return self.n

    @cached_property
    def _evolution(self) -> evolution.Squaring | Krylov:
        too_slow_for_krylov = self.spectral_gap / self.n < Krylov.smallest_gap
        if len(self.states) <= QUICK_STATES or (self.tries_every_start and too_slow_for_krylov):
            return self._squaring
        return Krylov(self.matrix, self.stationary, self.n, self._gap_above(Krylov.smallest_gap))

    def _slowest(self, epsilon: float) -> tuple[int, int, evolution.Curve]:
        if isinstance(self._evolution, Krylov):
            nearest = [
                np.abs(self.states - self.n * shares).sum(axis=1).argmin()
                for shares in self.landmarks()
            ]
            found = self._evolution.slowest(np.unique(nearest), epsilon)
            if not self.tries_every_start or self._evolution.mixed_everywhere(found[0], epsilon):
                return found
        return super()._slowest(epsilon)
