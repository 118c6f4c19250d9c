"""The equilibrium of the Potts and random-cluster models on the complete graph."""

import math
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, partial

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, ndtri

from calibration.equilibrium.conventions import coupling
from calibration.equilibrium.fields import phase_sampler
from calibration.equilibrium.limit import phase_variance
from calibration.equilibrium.partitions import Partition, explore
from calibration.equilibrium.phase_weights import laplace_weight
from calibration.equilibrium.protocol import (
    LARGEST_ERROR,
    Cells,
    Equilibrium,
    Law,
    PhaseWeight,
    Sampler,
    mixture,
)
from surrogate import barriers, fixed_points
from surrogate.checks import require
from surrogate.landscape.stability import FixedPoint

LARGEST_EXACT = {"potts": 10**6, "random-cluster": 10**5}
SLOW_EXACT = 10**6  # up to here the random-cluster law takes seconds, and keeps seven digits
SOUND_SERIES = 1e-6  # an error in the log-odds, or in proportion to them, not worth an exact law


@dataclass(frozen=True)
class PottsEquilibrium(Equilibrium):
    """The "potts" model on colour counts, or the "random-cluster" model on component sizes.

    The order parameter is the largest count or size. A state is the q counts, or a row
    (size, count) for each size of component.

    >>> law = PottsEquilibrium("potts", 2, 3, 0.0, "linear").law
    >>> law.values, law.probability
    (array([2, 3]), array([0.75, 0.25]))
    """

    model: str
    q: float
    n: int
    beta: float
    convention: str

    def __post_init__(self) -> None:
        if self.model == "potts":
            whole = self.q >= 2 and self.q == int(self.q)
            require(whole, f"the Potts model needs a whole q of at least 2; got {self.q:g}")
        else:
            plain = self.convention != "self-counting"
            require(plain, "the self-counting convention is for the Potts model only")

    @property
    def exact(self) -> bool:
        return self.n <= LARGEST_EXACT[self.model]

    @cached_property
    def first_ordered(self) -> int | None:
        for point in fixed_points(self.q, self.beta) if self.q > 2 else ():
            if point.name == "saddle":
                return math.ceil(self.place(point) * (1 - 1e-13))  # θ*n can be a whole number
        return None

    @property
    def law(self) -> Law:
        self._require_exact()
        return _solve(self)[0]

    def band(self, low: float, high: float) -> Law:
        self._require_exact()
        _, partition, log_total = _solve(self)
        first, last = math.ceil(max(low, partition.smallest)), math.floor(min(high, self.n))
        found = np.full(self.n + 1, np.nan)
        explore(partition, first, first, last, found, depth=np.inf)
        values = np.flatnonzero(found > -np.inf)
        require(
            len(values) > last - first,
            f"from {first} to {last} the other parts have phases of their own, which the law omits",
        )
        return Law(values, found[values] - log_total, partition.samples)

    def asymptotic_weight(self) -> PhaseWeight:
        return laplace_weight(self.q, self.n, self.beta, self.convention)

    def phase_weight(self, tolerance: float = 0.0) -> PhaseWeight:
        """Past the exact law, a poor series is moved to meet that law where it ends.

        What it missed there fades faster than its own error, so the log-odds do not jump with n.
        """
        weight = super().phase_weight(tolerance)
        sound = SOUND_SERIES * max(abs(weight.log_odds), 1)
        if weight.error is None or weight.error <= max(tolerance, sound):
            return weight
        edge = replace(self, n=LARGEST_EXACT[self.model])
        series = edge.asymptotic_weight()
        missed = edge.phase_weight().log_odds - series.log_odds
        fading = min(weight.error / (series.error or 1), 1) ** 2
        return weight._replace(log_odds=weight.log_odds + missed * fading)

    def asymptotic_sampler(self, ordered: bool | None) -> Sampler:
        """Just past its limit the exact law is slow, but it serves where nothing else does."""
        try:
            sampler = _phases_sampler(self, ordered)
        except ValueError:
            if self.n > SLOW_EXACT:
                raise
        else:
            if sampler.error < LARGEST_ERROR or self.n > SLOW_EXACT:
                return sampler
        law = _solve(self)[0]
        return Sampler((law if ordered is None else law.split(self.first_ordered)[ordered]).samples)

    def asymptotic_cells(self, levels: NDArray) -> Cells:
        """One cell for the disordered phase, and Gaussian quantiles in the ordered one."""
        points = fixed_points(self.q, self.beta)
        places = [self.place(point) for point in points]
        if self.first_ordered is None:
            weight = float(points[-1].name == "ordered")
        else:
            weight = float(expit(self.phase_weight().log_odds))
        edges, cumulative, separated = [], [], True
        if points[0].stability == "stable":
            edges, cumulative = [self._disordered_top()], [1 - weight]
            separated = edges[0] < [*places, self.n / 2 + places[0] / 2][1]
        if points[-1].name == "ordered":
            variance = phase_variance(points[-1], self.q, self.beta, self.model)
            deviation = math.sqrt(self.n * variance)
            edges += list(np.floor(places[-1] + deviation * ndtri(levels)))
            cumulative += list(1 - weight + weight * np.asarray(levels))
            separated &= 20 * deviation < min(places[-1] - places[-2], self.n - places[-1])
        require(
            separated,
            f"at beta = {self.beta:g}, n = {self.n:g} is past the exact equilibrium law (n <= "
            f"{LARGEST_EXACT[self.model]:g}) and too small for its limit",
        )
        return Cells(np.array(edges), np.diff([0, *cumulative, 1]), "limit")

    def place(self, point: FixedPoint) -> float:
        """The order parameter at a fixed point."""
        return self.n * (point.m if self.model == "potts" else point.theta)

    def _require_exact(self) -> None:
        limit = LARGEST_EXACT[self.model]
        require(self.exact, f"exact {self.model} laws need n <= {limit:g}; got {self.n:g}")

    def _disordered_top(self) -> float:
        """What the order parameter exceeds with probability below 1e-5 in the disordered phase."""
        q, n, degree = self.q, self.n, self.beta / self.q
        if degree >= 1:
            return math.inf
        if self.model == "potts":
            return n / q + 6 * math.sqrt(n / (q - self.beta)) + 10
        return (math.log(n) + 12) / (degree - 1 - math.log(max(degree, 1e-300))) + 1


@lru_cache(maxsize=8)
def _solve(measure: PottsEquilibrium) -> tuple[Law, Partition, float]:
    """The exact law, the partition that it comes from, and the log of its total weight."""
    model, n = measure.model, measure.n
    strength = coupling(measure.beta, n, measure.convention)
    partition = _partition(model, measure.q, n, strength, measure.convention == "self-counting")
    points = fixed_points(max(measure.q, 1 + 1e-9), n * strength)
    modes = [round(measure.place(point)) for point in points if point.stability == "stable"]

    # Each phase is explored on its own scale, so the lighter one keeps its relative accuracy.
    cut = max(measure.first_ordered or 0, partition.smallest)
    found = np.full(n + 1, np.nan)
    for first, last in ((partition.smallest, cut - 1), (cut, n)):
        seeds = [m for m in modes if first <= max(m, partition.smallest) <= last] or modes
        for seed in seeds:
            explore(partition, min(max(seed, first), last), first, last, found)
    values = np.flatnonzero(found > -np.inf)
    top = found[values].max()
    log_sum = np.log(np.exp(found[values] - top).sum())
    logs = found[values] - top - log_sum
    values.flags.writeable = logs.flags.writeable = False  # the cache hands these out again
    return Law(values, logs, partition.samples), partition, top + log_sum


def _partition(model: str, q: float, n: int, strength: float, marked: bool) -> Partition:
    from calibration.equilibrium.colours import Colours  # these load numba
    from calibration.equilibrium.components import Components

    if model == "potts":
        return Colours(int(q), n, strength, marked * strength)
    return Components(q, n, strength)


@lru_cache(maxsize=8)
def _phases_sampler(measure: PottsEquilibrium, ordered: bool | None) -> Sampler:
    """Of one phase, or of each with its weight."""
    if measure.first_ordered is None:
        return _phase_sampler(measure, ordered=None)
    if ordered is not None:
        sampler = _phase_sampler(measure, ordered)
        barrier = measure.n * barriers(measure.q, measure.beta)[ordered]
        return sampler._replace(error=sampler.error + math.exp(-barrier))
    return mixture(measure.asymptotic_weight(), partial(_phases_sampler, measure))


def _phase_sampler(measure: PottsEquilibrium, ordered: bool | None) -> Sampler:
    """`ordered` is None where there is only one phase."""
    q, n, beta = measure.q, measure.n, measure.beta
    points = [p for p in fixed_points(max(q, 1 + 1e-9), beta) if p.stability == "stable"]
    point = points[bool(ordered)]
    if measure.model == "potts":
        return phase_sampler(point, int(q), n, beta, measure.convention)
    from calibration.equilibrium import giant_and_rest  # this loads numba

    strength = coupling(beta, n, measure.convention)
    if point.theta == 0:
        return giant_and_rest.disordered_sampler(q, n, strength)
    return giant_and_rest.ordered_sampler(q, n, strength, point.theta)
