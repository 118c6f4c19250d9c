"""What the built-in chains share: their parameters, and their two kinds of state."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from calibration.chains.protocol import LARGEST_N, Chain, Observables
from calibration.chains.starts import Counts, graph_start, spin_start
from calibration.equilibrium.conventions import coupling
from calibration.random_graphs.histograms import Histogram
from surrogate.checks import choice, real_number, whole_number

LARGEST_Q = 10**4
COMPONENT_OBSERVABLES: Observables = {
    "order_parameter": (0, int),
    "largest": (1, int),
    "second_largest": (2, int),
    "r2": (3, float),
    "r3": (4, float),
    "isolated": (5, int),
}


@dataclass
class PottsChain(Chain):
    """A chain on the complete graph whose `advance` is compiled."""

    has_colours: ClassVar[bool] = True
    has_edges: ClassVar[bool] = True  # and so makes sense at p = 1
    conventions: ClassVar[tuple[str, ...]] = ("linear", "exponential")

    q: Any
    n: int
    beta: float
    convention: str

    def __post_init__(self) -> None:
        if self.has_colours:
            self.q = whole_number("q (the number of colours)", self.q, 2, LARGEST_Q)
        else:
            self.q = real_number("q", self.q, 1)
        self.n = whole_number("n", self.n, 1, LARGEST_N)
        self.beta = real_number("beta", self.beta, 0)
        self.convention = choice("convention", self.convention, self.conventions)
        certain = self.has_edges and self.convention == "linear" and self.beta == self.n
        self.coupling = math.inf if certain else coupling(self.beta, self.n, self.convention)
        self.p = -math.expm1(-self.coupling)

    def step(self, state: Any, rng: np.random.Generator) -> Any:
        return self.advance(state, np.array([1]), (-math.inf, math.inf), rng)[0]

    @cached_property
    def ticks_per_call(self) -> int:
        """About a second's worth at worst, which is when every class is critical."""
        classes = self.q if self.has_colours else 1
        draws = 2e6 / (1 + self.n / classes) ** 0.55  # of critical graphs
        return math.ceil(min(max(draws, 3) / classes, 4096))


class GraphChain(PottsChain):
    """The state is the histogram of component sizes, and the order parameter the largest size."""

    @property
    def bytes_per_state(self) -> float:
        return 1000 + 16 * min(math.sqrt(2 * self.n), 20 * math.log(self.n))

    def start(self, value: Any, rng: np.random.Generator) -> Histogram:
        return graph_start(value, self.n, rng)

    def order_parameter(self, state: Histogram) -> int:
        return int(state[-1, 0])


class SpinChain(PottsChain):
    """The state is the colour counts, and the order parameter the largest of them."""

    @property
    def bytes_per_state(self) -> float:
        return 1000 + 8 * self.q

    def start(self, value: Any, rng: np.random.Generator) -> Counts:
        return spin_start(value, self.q, self.n, rng)

    def order_parameter(self, state: Counts) -> int:
        return int(state.max())
