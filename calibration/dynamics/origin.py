"""Where a run comes from, and what a chain remembers of that beside its order parameter."""

from typing import NamedTuple


class Origin(NamedTuple):
    """A product start, or one phase of the equilibrium at another β. Just one of the two is set."""

    share: float  # the order parameter's mean, over n
    variance: float  # n times the variance of that share
    start: float | None = None
    beta: float | None = None


class Memory(NamedTuple):
    """A quantity that the order parameter does not show, and that forgets its past geometrically.

    Its distances from equilibrium are in standard deviations.
    """

    at_start: float
    on_arrival: float  # when the order parameter has just arrived in a phase
    rate: float  # it falls as exp(−rate·time)
