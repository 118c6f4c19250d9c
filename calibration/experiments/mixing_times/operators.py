"""The exact transition operator of a small chain, on sorted colour counts or component sizes."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import softmax

from calibration.chains.starts import graph_start, spin_start
from calibration.dynamics import ChayesMachta, Dynamics, Glauber, SwendsenWang, resolve
from calibration.equilibrium.conventions import coupling
from calibration.experiments.mixing_times import evolution, kernels
from calibration.experiments.mixing_times.krylov import Krylov
from calibration.experiments.mixing_times.partitions import CODES, MAX_N, Partitions, largest_total
from calibration.setting import Setting
from surrogate.checks import real_array, real_number, require, whole_number
from surrogate.landscape.simplex import MOST_COLOURS, simplex_fixed_points

QUICK_STATES = 1001  # up to here, dense squaring takes under a second
DENSE_STATES = 2000
ALL_STARTS = 3500  # the most states for which every one is tried as a start
LARGEST_BETA = 100  # beyond it, whole rows of a matrix underflow


@dataclass(frozen=True, repr=False)
class Operator:
    """`matrix[i, j]` is the chance to go from `states[i]` to `states[j]` in one update.

    A state is a row of sizes in decreasing order. Times are in steps, or in sweeps for Glauber.
    """

    setting: Setting
    partitions: Partitions
    stationary: np.ndarray = field(init=False)
    updates_per_step = 1

    def __post_init__(self) -> None:
        vars(self)["stationary"] = softmax(self._log_weights())

    def __repr__(self) -> str:
        return f"Operator on {len(self.partitions)} states: {self.setting.parameters}"

    @classmethod
    def shape(cls, q: float) -> tuple[int, int]:
        """The most parts that a state can have, and the largest n."""
        raise NotImplementedError

    @cached_property
    def matrix(self) -> evolution.Matrix:
        raise NotImplementedError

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
        start = 1 / q if isinstance(start, str) and start.lower() == "empty" else start
        if _is_number(start):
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


class SwendsenWangOperator(Operator):
    @classmethod
    def shape(cls, q: float) -> tuple[int, int]:
        colours = whole_number("q", q, 2, MOST_COLOURS)
        return colours, min(largest_total(colours, DENSE_STATES), 300)

    @cached_property
    def matrix(self) -> evolution.Matrix:
        p = -math.expm1(-self._coupling)
        return kernels.swendsen_wang_matrix(self.states, round(self.setting.q), p)


class ChayesMachtaOperator(Operator):
    @classmethod
    def shape(cls, q: float) -> tuple[int, int]:
        real_number("q", q, 1, MOST_COLOURS)
        return MAX_N, largest_total(MAX_N, DENSE_STATES)

    @cached_property
    def matrix(self) -> evolution.Matrix:
        p = -math.expm1(-self._coupling)
        return kernels.chayes_machta_matrix(self.setting.q, self.setting.n, p)

    def law(self, start: Any) -> np.ndarray:
        n = self.setting.n
        if _is_number(start):
            p = real_number("start (λ₀)", start, 0, n) / n
            return np.exp(kernels.log_graph_law(self.partitions, p))
        return self._point_mass(np.repeat(*graph_start(start, n, np.random.default_rng(0)).T))

    def _log_weights(self) -> np.ndarray:
        graphs = kernels.log_graph_law(self.partitions, -math.expm1(-self._coupling))
        return graphs + self.partitions.lengths * math.log(self.setting.q)


class GlauberOperator(Operator):
    @classmethod
    def shape(cls, q: float) -> tuple[int, int]:
        colours = whole_number("q", q, 2, MOST_COLOURS)
        # The sparse factors fill in faster with each dimension.
        return colours, largest_total(colours, {3: 100_000, 4: 20_000}.get(colours, ALL_STARTS))

    @property
    def updates_per_step(self) -> int:  # type: ignore[override]
        return self.setting.n

    @cached_property
    def matrix(self) -> evolution.Matrix:
        q = round(self.setting.q)
        return kernels.glauber_matrix(self.partitions, q, self._coupling, self._counts_itself)

    @cached_property
    def _evolution(self) -> evolution.Squaring | Krylov:
        gap = self.spectral_gap / self.setting.n
        if len(self.states) <= QUICK_STATES or (
            self.tries_every_start and gap < Krylov.smallest_gap
        ):
            return self._squaring
        gap = self._gap_above(Krylov.smallest_gap)
        return Krylov(self.matrix, self.stationary, self.setting.n, gap)

    def _slowest(self, epsilon: float) -> tuple[int, int, evolution.Curve]:
        if isinstance(self._evolution, Krylov):
            found = self._evolution.slowest(self._landmarks(), epsilon)
            if not self.tries_every_start or self._evolution.mixed_everywhere(found[0], epsilon):
                return found
        return super()._slowest(epsilon)

    def _landmarks(self) -> np.ndarray:
        q, n = round(self.setting.q), self.setting.n
        width = min(q, n)
        corners = np.tri(width) / np.arange(1, width + 1)[:, None]
        fixed = [point.shares[:width] for point in simplex_fixed_points(q, self.setting.beta)]
        nearest = [np.abs(self.states - n * s).sum(axis=1).argmin() for s in [*corners, *fixed]]
        return np.unique(nearest)

    @property
    def _counts_itself(self) -> bool:
        return self.setting.dynamics.convention == "self-counting"

    def _log_weights(self) -> np.ndarray:
        unused = self.setting.q - self.states.shape[1]
        marks = np.exp(self._coupling * self.states).sum(axis=1) + unused
        return super()._log_weights() + self._counts_itself * np.log(marks)


OPERATORS: dict[type, tuple[type[Operator], str]] = {
    SwendsenWang: (SwendsenWangOperator, "spins"),
    ChayesMachta: (ChayesMachtaOperator, "graph"),
    Glauber: (GlauberOperator, "spins"),
}


def transition_operator(
    dynamics: str | Dynamics,
    *,
    q: float,
    n: float,
    beta: float | str = "c",
    beta_offset: float = 0.0,
    convention: str | None = None,
) -> Operator:
    """The exact chain on sorted colour counts (SW, Glauber) or on component sizes (CM).

    >>> operator = transition_operator("sw", q=2, n=2, beta=1.0)
    >>> operator.states.tolist(), operator.matrix.round(12).tolist()
    ([[2, 0], [1, 1]], [[0.75, 0.25], [0.5, 0.5]])
    """
    model = resolve(dynamics, convention=convention)
    require(
        type(model) in OPERATORS, f"exact operators exist for cm, sw, glauber; got {model.name}"
    )
    kind, start_from = OPERATORS[type(model)]
    setting = Setting.of(model, q=q, n=n, beta=beta, beta_offset=beta_offset, start_from=start_from)
    width, limit = kind.shape(setting.q)
    whole_number(f"n for the exact {model.name} operator at q = {setting.q:g}", setting.n, 2, limit)
    real_number("beta for an exact operator", setting.beta, 0, LARGEST_BETA)
    return kind(setting, Partitions([setting.n], min(width, setting.n)))


def _is_number(start: Any) -> bool:
    return not isinstance(start, str | Mapping | list | tuple) and np.ndim(start) == 0
