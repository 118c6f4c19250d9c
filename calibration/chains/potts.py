"""What the built-in chains share: their parameters, and their two kinds of state."""

import math
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from calibration.chains.memory import require_memory
from calibration.chains.protocol import (
    LARGEST_N,
    Chain,
    Floats,
    Observables,
    Ticks,
    Window,
    one_at_a_time,
)
from calibration.chains.starts import Counts, graph_start, spin_start
from calibration.equilibrium.conventions import coupling
from calibration.random_graphs.connected_graphs import Edges, connected_edges
from calibration.random_graphs.histograms import Histogram
from calibration.random_graphs.sampler import component_sizes
from calibration.random_graphs.streams import Stream, new_stream
from surrogate.checks import choice, real_number, whole_number

LARGEST_Q = 10**4
BYTES_PER_EDGE = 48  # with room to grow, and once more with the vertices' labels
LARGEST, R2 = 1, 3  # their places in a row
COMPONENT_OBSERVABLES: Observables = {
    "order_parameter": (0, int),
    "largest": (LARGEST, int),
    "second_largest": (2, int),
    "r2": (R2, float),
    "r3": (4, float),
    "isolated": (5, int),
}


@dataclass
class PottsChain(Chain):
    """A chain on the complete graph whose ticks are compiled.

    Its energy is minus the number of pairs of like spins, over n.
    """

    has_colours: ClassVar[bool] = True
    has_edges: ClassVar[bool] = True  # and so makes sense at p = 1
    conventions: ClassVar[tuple[str, ...]] = ("linear", "exponential")
    follows_schedules = True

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
        # About a second's worth at worst, which is when every class is critical.
        classes = self.q if self.has_colours else 1
        critical_graphs = 2e6 / (1 + self.n / classes) ** 0.55
        self.ticks_per_call = math.ceil(min(max(critical_graphs, 3) / classes, 4096))

    @abstractmethod
    def run(
        self, state: Any, stops: Ticks, strengths: Floats, window: Window, stream: Stream
    ) -> tuple[Any, int, Floats]:
        """`advance`, with the edges at `strengths[i]` up to `stops[i]`."""

    def strengths(self, betas: Floats | None, stops: Ticks) -> Floats:
        """What `run` needs to know of β up to each stop: here, the probability of an edge."""
        if betas is None:
            return np.full(len(stops), self.p)
        return betas / self.n if self.convention == "linear" else -np.expm1(-betas / self.n)

    def step(self, state: Any, rng: np.random.Generator) -> Any:
        return self.advance(state, np.array([1]), (-math.inf, math.inf), rng)[0]

    def advance(
        self, state: Any, stops: Ticks, window: Window, rng: np.random.Generator
    ) -> tuple[Any, int, Floats]:
        return self.run(state, stops, self.strengths(None, stops), window, new_stream(rng))

    def advance_all(
        self,
        states: Sequence[Any],
        stops: Ticks,
        window: Window,
        rng: np.random.Generator,
        betas: Floats | None = None,
    ) -> tuple[list[Any], Ticks, Floats]:
        plan = stops, self.strengths(betas, stops), window, new_stream(rng)
        return one_at_a_time(lambda state: self.run(state, *plan), states)

    def edges(self, state: Any, edge_probability: float | None, rng: np.random.Generator) -> Edges:
        p = self.p if edge_probability is None else edge_probability
        p, stream = real_number("edge_probability", p, 0, 1), new_stream(rng)
        histogram = self.components(state, p, stream)
        pairs = histogram[:, 1] @ histogram[:, 0].astype(float) ** 2 / 2
        most = math.ceil(self.n + p * pairs)  # on average
        require_memory(BYTES_PER_EDGE * most, f"up to {most:.3g} edges", "take a smaller n")
        return connected_edges(histogram, p, most, stream)

    @abstractmethod
    def components(self, state: Any, p: float, stream: Stream) -> Histogram:
        """Rows (size, count), for the vertices in the order of `spins`."""


class GraphChain(PottsChain):
    """The state is the histogram of component sizes, and the order parameter the largest size."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self.bytes_per_state += 16 * min(math.sqrt(2 * self.n), 20 * math.log(self.n))

    def start(self, value: Any, rng: np.random.Generator) -> Histogram:
        return graph_start(value, self.n, rng, self.random_graph)

    def random_graph(self, n: int, p: float, stream: Stream) -> Histogram:
        """G(n, p) is one step at q = 1. Drawn so, it needs no compiled code besides the steps'."""
        plan = np.array([1]), np.array([p]), (-math.inf, math.inf), stream
        return self.run_at(1, np.array([[1, n]]), *plan)[0]

    def run(
        self, state: Histogram, stops: Ticks, strengths: Floats, window: Window, stream: Stream
    ) -> tuple[Histogram, int, Floats]:
        return self.run_at(self.q, state, stops, strengths, window, stream)

    @staticmethod
    @abstractmethod
    def run_at(
        q: Any, state: Histogram, stops: Ticks, p: Floats, window: Window, stream: Stream
    ) -> tuple[Histogram, int, Floats]:
        """`run`, at any q."""

    def order_parameter(self, state: Histogram) -> int:
        return int(state[-1, 0])

    def energy(self, rows: Floats, betas: Floats | None) -> Floats:
        """Its mean when each component takes a uniform colour: a pair apart matches 1 time in q."""
        joined = (rows[..., LARGEST] ** 2 + rows[..., R2] - self.n) / 2
        pairs = self.n * (self.n - 1) / 2
        return -(joined + (pairs - joined) / self.q) / self.n

    def spins(self, state: Histogram, rng: np.random.Generator) -> NDArray[np.int64]:
        q, sizes = whole_number("q (the number of colours)", self.q, 1, 1e18), np.repeat(*state.T)
        return np.repeat(rng.integers(q, size=len(sizes)), sizes)

    def components(self, state: Histogram, p: float, stream: Stream) -> Histogram:
        return state


class SpinChain(PottsChain):
    """The state is the colour counts, and the order parameter the largest of them."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self.bytes_per_state += 8 * self.q

    def start(self, value: Any, rng: np.random.Generator) -> Counts:
        return spin_start(value, self.q, self.n, rng)

    def order_parameter(self, state: Counts) -> int:
        return int(state.max())

    def energy(self, rows: Floats, betas: Floats | None) -> Floats:
        counts = rows[..., -self.q :]  # a row ends with them
        return -np.sum(counts * (counts - 1), axis=-1) / (2 * self.n)

    def spins(self, state: Counts, rng: np.random.Generator) -> NDArray[np.int64]:
        return np.repeat(np.arange(self.q), state)

    def components(self, state: Counts, p: float, stream: Stream) -> Histogram:
        return np.concatenate([component_sizes(count, p, stream) for count in state])
