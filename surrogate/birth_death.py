"""The law over time of a reversible diffusion, on cells of any widths.

Seen on cells, a diffusion is a birth–death process. Scharfetter and Gummel's rates keep its
equilibrium and its chances of crossing right, however steep the drift is against the cells.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg.lapack import dgtsv
from scipy.special import exprel, softmax

STEP_GROWTH = 1.03  # of one time step over the last; finer steps change a distance by under 1%


class BirthDeath(NamedTuple):
    """Each array but `edges` has an entry for each pair of neighbouring cells."""

    edges: NDArray
    diffusivity: NDArray  # half the variance in a unit of time
    rise: NDArray  # of the log of the equilibrium density, from one cell's middle to the next

    @property
    def middles(self) -> NDArray:
        return (self.edges[1:] + self.edges[:-1]) / 2

    @property
    def log_weights(self) -> NDArray:
        """Of the cells at equilibrium, up to a constant."""
        return np.append(0, np.cumsum(self.rise)) + np.log(np.diff(self.edges))

    def equilibrium_on(self, first: int, stop: int) -> NDArray:
        """Given one of these cells. Summing outwards from the mode keeps the digits."""
        rise = self.rise[first : stop - 1]
        mode = int(np.append(0, np.cumsum(rise)).argmax())
        logs = np.concatenate([-np.cumsum(rise[:mode][::-1])[::-1], [0], np.cumsum(rise[mode:])])
        return softmax(logs + np.log(np.diff(self.edges[first : stop + 1])))

    def chance_of_rising(self, first: int, last: int) -> NDArray:
        """From each cell, the chance of reaching the cell `last` before the lower cell `first`."""
        between = slice(first, last)
        log_flow = self.log_weights[:-1][between] + np.log(self._rates()[0][between] + 1e-300)
        chances = np.cumsum(softmax(-log_flow))
        return np.concatenate([np.zeros(first + 1), chances, np.ones(len(self.rise) - last)])

    def evolve(self, law: NDArray, first_step: float) -> Iterator[tuple[float, NDArray]]:
        """The time and the law, at time 0 and then without end after ever longer steps.

        The steps are implicit and of second order (BDF2), so the cells do not limit their length.
        """
        up, down = self._rates()
        out = np.append(up, 0) + np.append(0, down)
        time, step, ratio, earlier = 0.0, first_step, 0.0, law
        while True:
            yield time, law
            known = (1 + ratio) * law - ratio**2 / (1 + ratio) * earlier
            diagonal = (1 + 2 * ratio) / (1 + ratio) + step * out
            later = dgtsv(-step * up, diagonal, -step * down, known)[3]
            earlier, law = law, later / later.sum()
            time, step, ratio = time + step, step * STEP_GROWTH, STEP_GROWTH

    def _rates(self) -> tuple[NDArray, NDArray]:
        """Of a jump up across each inner edge, and of one down across it."""
        widths, speed = np.diff(self.edges), self.diffusivity / np.diff(self.middles)
        return speed / (widths[:-1] * exprel(-self.rise)), speed / (widths[1:] * exprel(self.rise))
