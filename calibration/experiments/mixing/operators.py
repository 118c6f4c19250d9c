"""The exact transition operator of a small chain, on sorted colour counts or component sizes."""

import math
from functools import cached_property
from typing import Any

import numpy as np

from calibration.chains.starts import graph_start, is_number
from calibration.dynamics import ChayesMachta, Dynamics, Glauber, SwendsenWang, resolve
from calibration.experiments.mixing import evolution, kernels
from calibration.experiments.mixing.krylov import Krylov
from calibration.experiments.mixing.partitions import MAX_N, Partitions, largest_total
from calibration.experiments.mixing.projected_chain import ALL_STARTS, Operator
from calibration.setting import Setting
from surrogate.checks import real_number, require, whole_number
from surrogate.landscape.branch import LARGEST_Q
from surrogate.landscape.simplex import MOST_COLOURS, simplex_fixed_points

QUICK_STATES = 1001  # up to here, dense squaring takes under a second
DENSE_STATES = 2000
LARGEST_BETA = 100  # beyond it, whole rows of a matrix underflow


class SwendsenWangOperator(Operator):
    @classmethod
    def shape(cls, q: float) -> tuple[int, int]:
        colours = whole_number("q", q, 2, LARGEST_Q)
        return colours, min(largest_total(colours, DENSE_STATES), 300)

    @cached_property
    def matrix(self) -> evolution.Matrix:
        p = -math.expm1(-self._coupling)
        return kernels.swendsen_wang_matrix(self.states, round(self.setting.q), p)


class ChayesMachtaOperator(Operator):
    @classmethod
    def shape(cls, q: float) -> tuple[int, int]:
        real_number("q", q, 1, LARGEST_Q)
        return MAX_N, largest_total(MAX_N, DENSE_STATES)

    @cached_property
    def matrix(self) -> evolution.Matrix:
        p = -math.expm1(-self._coupling)
        return kernels.chayes_machta_matrix(self.setting.q, self.setting.n, p)

    def law(self, start: Any) -> np.ndarray:
        n = self.setting.n
        if is_number(start):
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
