"""The runs of a diffusion that are still inside at one time, and the elements that hold them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.polynomial import chebyshev
from numpy.typing import NDArray

from surrogate.exits.time_dependent.polynomials import series_at


class Mesh(NamedTuple):
    """It covers the part of the window where the runs are. An end that is not `walled` is free."""

    edges: NDArray
    walled: NDArray  # whether each end is the window's


@dataclass(frozen=True)
class Piecewise:
    """A Chebyshev series on each element, and zero outside them."""

    edges: NDArray
    series: NDArray

    def __call__(self, x: NDArray) -> NDArray:
        index = self.edges[1:-1].searchsorted(x)
        low, high = self.edges[index], self.edges[index + 1]
        values = series_at(self.series[index], (x - low) / (high - low))
        return values * ((x >= low) & (x <= high))


class HeatKernel(NamedTuple):
    """The gauge g = −y²/2t − ln(t)/2, which is all that is steep soon after a start from a point.

    y is the distance from the start in units of the volatility, as a Chebyshev series in the
    place between the mesh's two ends.
    """

    distance: NDArray
    distance_slope: NDArray

    def distance_at(self, place: NDArray) -> NDArray:
        return chebyshev.chebval(2 * place - 1, self.distance)

    def slope_at(self, place: NDArray) -> NDArray:
        return chebyshev.chebval(2 * place - 1, self.distance_slope)

    @property
    def end_distances(self) -> NDArray:
        even, odd = self.distance[::2].sum(), self.distance[1::2].sum()
        return np.array([odd - even, odd + even])


class Snapshot(NamedTuple):
    """With a `kernel`, the density is exp(g)·profile/D. Without, it goes as profile/D."""

    time: float
    mesh: Mesh
    profile: Callable[[NDArray], NDArray]
    log_scale: float = 0.0  # without a kernel, the logarithm of the chance to be inside
    kernel: HeatKernel | None = None
    hazard: float = 0.0  # the rate at which the runs are leaving
    glide: NDArray = np.zeros((2, 2))  # each free end's velocity and acceleration
