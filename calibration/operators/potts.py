"""The exact operators of the three built-in chains, on sorted colour counts or component sizes."""

import math
from abc import abstractmethod
from functools import cached_property
from typing import Any

import numpy as np

from calibration.chains.starts import graph_start, is_name, is_number, spin_start
from calibration.equilibrium.conventions import coupling
from calibration.operators import evolution, kernels
from calibration.operators.integer_partitions import CODES, MAX_N, Partitions, largest_total
from calibration.operators.operator import Operator, SingleSiteOperator
from surrogate.checks import real_number, whole_number
from surrogate.landscape.branch import LARGEST_Q
from surrogate.landscape.simplex import MOST_COLOURS, simplex_fixed_points

DENSE_STATES = 2000
LARGEST_BETA = 100  # beyond it, whole rows of a matrix underflow


class PartitionOperator(Operator):
    """A state is a row of sizes in decreasing order, which add up to n."""

    def __init__(self, q: float, n: int, beta: float, convention: str) -> None:
        width, limit = self.shape(q)
        self.q, self.convention = q, convention
        self.n = whole_number(f"n for the exact operator at q = {q:g}", n, 2, limit)
        self.beta = real_number("beta for an exact operator", beta, 0, LARGEST_BETA)
        self.coupling = coupling(self.beta, self.n, convention)
        self.p = -math.expm1(-self.coupling)
        self.partitions = Partitions([self.n], min(width, self.n))
        self.states = self.partitions.parts

    @abstractmethod
    def shape(self, q: float) -> tuple[int, int]:
        """The most parts that a state can have, and the largest n."""

    def described(self, state: np.ndarray) -> list[int]:
        return state[state > 0].tolist()

    def point_mass(self, sizes: np.ndarray) -> np.ndarray:
        return 1.0 * (self.partitions.keys == CODES[sizes].sum())


class ChayesMachtaOperator(PartitionOperator):
    start_from = "graph"
    projection = "the component sizes, not of the edges"

    def shape(self, q: float) -> tuple[int, int]:
        real_number("q", q, 1, LARGEST_Q)
        return MAX_N, largest_total(MAX_N, DENSE_STATES)

    @cached_property
    def matrix(self) -> evolution.Matrix:
        return kernels.chayes_machta_matrix(self.q, self.n, self.p)

    def log_weights(self) -> np.ndarray:
        graphs = kernels.log_graph_law(self.partitions, self.p)
        return graphs + self.partitions.lengths * math.log(self.q)

    def law(self, start: Any) -> np.ndarray:
        if is_number(start):
            p = real_number("start (λ₀)", start, 0, self.n) / self.n
            return np.exp(kernels.log_graph_law(self.partitions, p))
        return self.point_mass(np.repeat(*graph_start(start, self.n, np.random.default_rng(0)).T))


class SortedCountsOperator(PartitionOperator):
    """A chain whose equilibrium is the Potts measure."""

    start_from = "spins"
    projection = "the sorted colour counts: sorting hides the slow exchange between ordered phases"

    def log_weights(self) -> np.ndarray:
        energy = self.coupling * (self.states**2).sum(axis=1) / 2
        return kernels.log_colourings(self.partitions, round(self.q)) + energy

    def law(self, start: Any) -> np.ndarray:
        q = round(self.q)
        start = 1 / q if is_name(start) and start.strip().lower() == "empty" else start
        if is_number(start):
            share = real_number("start (m₀)", start, 0, 1)
            return np.exp(kernels.log_product_law(self.partitions, q, share))
        return self.point_mass(spin_start(start, q, self.n, np.random.default_rng(0)))


class SwendsenWangOperator(SortedCountsOperator):
    def shape(self, q: float) -> tuple[int, int]:
        colours = whole_number("q", q, 2, LARGEST_Q)
        return colours, min(largest_total(colours, DENSE_STATES), 300)

    @cached_property
    def matrix(self) -> evolution.Matrix:
        return kernels.swendsen_wang_matrix(self.states, round(self.q), self.p)


class GlauberOperator(SortedCountsOperator, SingleSiteOperator):
    def shape(self, q: float) -> tuple[int, int]:
        colours = whole_number("q", q, 2, MOST_COLOURS)
        return colours, largest_total(colours, self.most_states(colours))

    @property
    def counts_itself(self) -> bool:
        return self.convention == "self-counting"

    @cached_property
    def matrix(self) -> evolution.Matrix:
        q = round(self.q)
        return kernels.glauber_matrix(self.partitions, q, self.coupling, self.counts_itself)

    def log_weights(self) -> np.ndarray:
        unused = self.q - self.states.shape[1]
        marks = np.exp(self.coupling * self.states).sum(axis=1) + unused
        return super().log_weights() + self.counts_itself * np.log(marks)

    def landmarks(self) -> np.ndarray:
        width = self.states.shape[1]
        corners = np.tri(width) / np.arange(1, width + 1)[:, None]
        fixed = [point.shares[:width] for point in simplex_fixed_points(round(self.q), self.beta)]
        return np.vstack([corners, fixed])
