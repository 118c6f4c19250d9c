"""What the experiments need of a full chain."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from calibration.progress import checkpoint

LARGEST_N = 10**12
Window = tuple[float, float]
Ticks = NDArray[np.int64]
Floats = NDArray[np.float64]

# The place and the type of each quantity that can be recorded. A place is a column or a slice of
# the rows of `advance`, or a function of the rows and the `betas` of `advance_all`.
Place = int | slice | Callable[[Floats, Floats | None], Floats]
Observables = Mapping[str, tuple[Place, type]]
ORDER_PARAMETER_ALONE: Observables = {"order_parameter": (0, float)}


class PerRun(tuple[Any, ...]):
    """A sequence of starts, one for each run.

    >>> PerRun([1.1, "empty", {1: 90, 10: 1}])
    PerRun(<3 starts>)
    """

    origin: int = 0  # of final states: the seed that stands for all the runs that led to them

    def __repr__(self) -> str:
        return f"PerRun(<{len(self)} starts>)"


class Chain(ABC):
    """A Markov chain on n vertices. A subclass sets `n` and writes the three abstract methods.

    It may also set any of the attributes below, and override the other methods.

    >>> class Voter(Chain):
    ...     n = 100
    ...     def start(self, value, rng):
    ...         return rng.binomial(self.n, value)
    ...     def step(self, state, rng):
    ...         return rng.binomial(self.n, state / self.n)
    ...     def order_parameter(self, state):
    ...         return state
    >>> from calibration.chains.runs import run_chain
    >>> run_chain(Voter(), 0.5, 10**6, runs=20, every=None, window=(0, 100), rng=1).undecided
    0
    """

    n: int
    ticks_per_step: int = 1  # calls of `step` in a unit of time: n where a tick updates one vertex
    ticks_per_call: int = 64  # the most asked of `advance` at once; Ctrl-C acts between calls
    bytes_per_state: float = 1000  # of a typical final state, with Python's overhead for a run
    observables: Observables = ORDER_PARAMETER_ALONE
    side_by_side: int = 1  # the number of runs on which `advance_all` is quickest
    follows_schedules: bool = False  # whether `advance_all` takes `betas`

    @abstractmethod
    def start(self, value: Any, rng: np.random.Generator) -> Any:
        """A first state. Experiments pass the start parameter, a number such as λ₀ or m₀."""

    @abstractmethod
    def step(self, state: Any, rng: np.random.Generator) -> Any:
        """The state one tick later."""

    @abstractmethod
    def order_parameter(self, state: Any) -> float:
        """A number of vertices that tells the phases apart, and is higher in the ordered one."""

    def advance(
        self, state: Any, stops: Ticks, window: Window, rng: np.random.Generator
    ) -> tuple[Any, int, Floats]:
        """Run to the last of `stops`, or until the order parameter is not strictly in the window.

        Returns the state, the ticks made, and a row of observables for each stop, with the order
        parameter first. After an exit the rows repeat. Override this with compiled code for speed.
        """
        rows, ticks = np.empty((len(stops), 1)), 0
        for row, stop in zip(rows, stops, strict=True):
            while ticks < stop and window[0] < self.order_parameter(state) < window[1]:
                state = self.step(state, rng)
                ticks += 1
            row[0] = self.order_parameter(state)
        return state, ticks, rows

    def advance_all(
        self,
        states: Sequence[Any],
        stops: Ticks,
        window: Window,
        rng: np.random.Generator,
        betas: Floats | None = None,
    ) -> tuple[list[Any], Ticks, Floats]:
        """`advance` for several runs, each of the three results with the runs on its first axis.

        `betas[i]`, where given, replaces the chain's own β for the ticks that lead to `stops[i]`.
        """
        return one_at_a_time(lambda state: self.advance(state, stops, window, rng), states)

    def spins(self, state: Any, rng: np.random.Generator) -> NDArray[Any]:
        """The n spins of a state, in any order. `draw_spins` deals them to the vertices."""
        raise ValueError(f"{type(self).__name__} has no method `spins`, so its states give none")

    def edges(
        self, state: Any, edge_probability: float | None, rng: np.random.Generator
    ) -> NDArray[np.int64]:
        """The open edges of a state, on vertices in the order of `spins`."""
        raise ValueError(f"{type(self).__name__} has no method `edges`, so its states give none")


def one_at_a_time(
    advance: Callable[[Any], tuple[Any, int, Floats]], states: Sequence[Any]
) -> tuple[list[Any], Ticks, Floats]:
    """The results of `advance` on each state, gathered as `Chain.advance_all` returns them."""
    outcomes = []
    for state in states:
        checkpoint()
        outcomes.append(advance(state))
    ends, ticks, rows = zip(*outcomes, strict=True)
    return list(ends), np.array(ticks), np.array(rows)
