"""Control variates for dynamics that update one vertex at a time, by Dynkin's formula.

For any function h of the colour counts, h(end) − E h(start) − Σ (mean change of h in the next
update) has mean zero. The sum runs over all the updates. Looking at evenly spaced ones, from a
uniform first, and weighting each by the spacing, leaves its mean as it is.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from calibration.chains.protocol import Chain
from calibration.control_variates.protocol import ControlVariates
from calibration.control_variates.sigmoids import mean_over_sum, sigmoids
from calibration.control_variates.watching import Watched
from surrogate.processes import LinearDiffusion, Process

LOOKS_PER_GROWTH = 8  # in the time that it takes the distance from the saddle to grow by e


@dataclass
class SingleSiteVariates(ControlVariates):
    """The chain's state is its colour counts. `process` follows √n·projection·(shares − saddle).

    `update_laws` gives the chance of each new colour, by row of counts and old colour. Its last
    new colour may stand for all the later ones too, if the projection is the same for them.
    """

    chain: Chain
    process: Process  # the linear surrogate
    saddle: NDArray
    projection: NDArray
    start_shares: Callable[[float], NDArray]  # the law of a spin, at a start beside this saddle
    update_laws: Callable[[NDArray], NDArray]

    def __post_init__(self) -> None:
        process = cast(LinearDiffusion, self.process)
        n, rate = self.chain.n, float(process.rate)
        self.spacing = math.ceil(self.chain.ticks_per_step / (LOOKS_PER_GROWTH * rate))
        width = float(process.volatility) * math.sqrt(n / (2 * rate))
        self._weights = self.projection / width
        self._shift = -n * self._weights @ self.saddle

    def first_states(self, start: float, runs: int, rng: np.random.Generator) -> Sequence[Any]:
        """All lie beside the one saddle. By symmetry, the order parameter has its usual law."""
        return list(rng.multinomial(self.chain.n, self.start_shares(start), runs))

    def variates(self, start: float, states: Sequence[Any], watched: Watched) -> NDArray:
        first = mean_over_sum(self._shift, self._weights, self.start_shares(start), self.chain.n)
        last = sigmoids(self._position(watched.at_end("colour_counts")))
        changes = self._mean_change(watched.at_looks("colour_counts").astype(np.int64))
        return last - first - self.spacing * watched.total(changes)

    def _position(self, counts: NDArray) -> NDArray:
        return self._shift + counts @ self._weights

    def _mean_change(self, counts: NDArray) -> NDArray:
        """Of the sigmoids in one update, by row of counts."""
        chances = counts[:, :, None] / self.chain.n * self.update_laws(counts)
        jumps = self._weights[: chances.shape[-1]] - self._weights[:, None]
        x = self._position(counts)
        here = sigmoids(x)
        change = np.zeros_like(here)
        for jump in np.unique(jumps[jumps != 0]):
            change += chances[:, jumps == jump].sum(axis=1)[:, None] * (sigmoids(x + jump) - here)
        return change
