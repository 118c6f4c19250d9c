"""The exact equilibrium law of the order parameter, and exact samples."""

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import NDArray

from calibration.equilibrium.conventions import coupling
from calibration.equilibrium.partitions import Partition, explore
from surrogate import fixed_points
from surrogate.checks import require
from surrogate.landscape.stability import FixedPoint

LARGEST_EXACT = {"potts": 10**6, "random-cluster": 10**5}


@dataclass(frozen=True)
class Law:
    """The law of the largest colour count or component.

    Values less likely than 1e-20 times the likeliest of their phase may be left out.
    """

    values: NDArray
    log_probability: NDArray
    partition: Partition

    @cached_property
    def probability(self) -> NDArray:
        return np.exp(self.log_probability)

    def sample(self, rng: np.random.Generator) -> NDArray:
        """An exact draw: colour counts, or a row (size, count) for each size of component."""
        return self.partition.sample(int(rng.choice(self.values, p=self.probability)), rng)


@lru_cache(maxsize=8)
def equilibrium_law(model: str, q: float, beta: float, n: int, convention: str) -> Law:
    """The law of the order parameter of the "potts" or "random-cluster" model.

    >>> law = equilibrium_law("potts", 2, 0.0, 3, "linear")
    >>> law.values, law.probability
    (array([2, 3]), array([0.75, 0.25]))
    """
    limit = LARGEST_EXACT[model]
    require(n <= limit, f"the exact {model} law and its samples need n <= {limit:g}; got {n:g}")
    strength = coupling(beta, n, convention)
    partition = _partition(model, q, n, strength, convention == "self-counting")
    points = fixed_points(max(q, 1 + 1e-9), n * strength)
    modes = [round(n * _share(model, point)) for point in points if point.stability == "stable"]

    # Each phase is explored on its own scale, so the lighter one keeps its relative accuracy.
    cut = max(first_ordered(model, q, beta, n) or 0, partition.smallest)
    found = np.full(n + 1, np.nan)
    for first, last in ((partition.smallest, cut - 1), (cut, n)):
        seeds = [m for m in modes if first <= max(m, partition.smallest) <= last] or modes
        for seed in seeds:
            explore(partition, min(max(seed, first), last), first, last, found)
    values = np.flatnonzero(found > -np.inf)
    logs = found[values] - found[values].max()
    logs -= np.log(np.exp(logs).sum())
    values.flags.writeable = logs.flags.writeable = False  # the cache hands these out again
    return Law(values, logs, partition)


def first_ordered(model: str, q: float, beta: float, n: int) -> int | None:
    """The least order parameter that is not below the saddle, or None if there is no saddle."""
    for point in fixed_points(q, beta) if q > 2 else ():
        if point.name == "saddle":
            return math.ceil(n * _share(model, point) * (1 - 1e-13))  # θ*n can be a whole number
    return None


def _share(model: str, point: FixedPoint) -> float:
    return point.m if model == "potts" else point.theta


def _partition(model: str, q: float, n: int, strength: float, marked: bool) -> Partition:
    from calibration.equilibrium.colours import Colours  # these load numba
    from calibration.equilibrium.components import Components

    if model == "potts":
        require(q >= 2 and q == int(q), f"the Potts model needs a whole q of at least 2; got {q:g}")
        return Colours(int(q), n, strength, marked * strength)
    require(not marked, "the self-counting convention is for the Potts model only")
    return Components(q, n, strength)
