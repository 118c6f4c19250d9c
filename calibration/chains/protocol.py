"""What the experiments need of a full chain."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

LARGEST_N = 10**12
Window = tuple[float, float]
Observables = Mapping[str, tuple[int | slice, type]]


class PerRun(tuple[Any, ...]):
    """A sequence of starts, one for each run.

    >>> PerRun([1.1, "empty", {1: 90, 10: 1}])
    PerRun(<3 starts>)
    """

    def __repr__(self) -> str:
        return f"PerRun(<{len(self)} starts>)"


class Chain(ABC):
    """A Markov chain on n vertices. A subclass sets `n` and writes the three abstract methods.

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

    @property
    def ticks_per_step(self) -> int:
        """Calls of `step` in a unit of time: n for a chain that updates one vertex at a time."""
        return 1

    @property
    def ticks_per_call(self) -> int:
        """The most that `advance` is asked for at once. Ctrl-C takes effect between calls."""
        return 64

    @property
    def bytes_per_state(self) -> float:
        """Of a typical final state, with Python's overhead for a run."""
        return 1000

    @property
    def observables(self) -> Observables:
        """The name, place and type of each quantity in a row of `advance`."""
        return {"order_parameter": (0, float)}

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
        self, state: Any, stops: NDArray[np.int64], window: Window, rng: np.random.Generator
    ) -> tuple[Any, int, NDArray[np.float64]]:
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
