"""What a chain's control variates must supply."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from calibration.chains.protocol import Chain, Window
from calibration.control_variates.watching import Watched, watch

RUNS_AT_ONCE = 512  # every look at these is held in memory


class ControlVariates(ABC):
    """A chain, with quantities of mean zero that follow the side on which a run ends."""

    chain: Chain
    spacing: int = 1  # ticks between the looks that the variates need

    @abstractmethod
    def first_states(self, start: float, runs: int, rng: np.random.Generator) -> Sequence[Any]:
        """Draws of the product start."""

    @abstractmethod
    def variates(self, start: float, states: Sequence[Any], watched: Watched) -> NDArray:
        """A row for each run from those states. Every column has mean zero.

        The first is near 1 for an ordered end and 0 for a disordered one, less a constant. The
        others are corrections to it, which are fitted.
        """

    def run(
        self,
        start: float,
        runs: int,
        window: Window,
        max_steps: int,
        rng: np.random.Generator,
        **parallel: Any,
    ) -> tuple[NDArray, NDArray]:
        """By run, the side on which it left the window (−1, +1, or 0), and its variates."""
        plan = self.spacing, max_steps * self.chain.ticks_per_step, window
        sides, variates = [], []
        for done in range(0, runs, RUNS_AT_ONCE):
            states = self.first_states(start, min(RUNS_AT_ONCE, runs - done), rng)
            watched = watch(self.chain, states, *plan, rng=rng, **parallel)
            ends = watched.at_end("order_parameter")
            sides.append(np.select([ends >= window[1], ends <= window[0]], [1, -1]))
            variates.append(self.variates(start, states, watched))
        return np.concatenate(sides), np.vstack(variates)
