"""A chain seen along its order parameter, as n → ∞. Places are shares of n."""

from collections.abc import Callable
from typing import NamedTuple

from numpy.typing import NDArray


class Point(NamedTuple):
    """A fixed point of the drift.

    With its symmetric copies it has the weight exp(n·free_energy(share) + log_prefactor), by
    Laplace's method. Only the differences between the points' prefactors matter.
    """

    name: str  # "disordered", "saddle", "ordered", or "spinodal" where two of them merge
    share: float
    stability: str  # "stable", "unstable" or "semistable"
    rate: float  # a small displacement grows as exp(rate·time); infinite if one move decides
    variance: float  # 1/|Ψ″|, which in a phase is n times the variance of the share
    log_prefactor: float
    start: float  # the product start that looks most like this point


class Profile(NamedTuple):
    """The drift and the free energy Ψ between two bounds, and the fixed points in rising order.

    In continuous time, the drift is the mean change in a unit of time, and `move_probability` is
    None. In discrete time it is the mean change in a move, and a step is a move with that chance.
    """

    bounds: tuple[float, float]
    drift: Callable[[NDArray], NDArray]
    free_energy: Callable[[NDArray], NDArray]
    points: tuple[Point, ...]
    move_probability: float | None = None

    @property
    def stable(self) -> tuple[Point, ...]:
        """The phases."""
        return tuple(point for point in self.points if point.stability == "stable")

    @property
    def has_saddle(self) -> bool:
        return any(point.name == "saddle" for point in self.points)
