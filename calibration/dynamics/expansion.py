"""The 1/√n term of the split between the phases, from the cumulants of a start and of a move.

Write ε = 1/√n, and Z for the distance from the saddle in units of √n. Bent by a quadratic term, as
Y = Z + ε(bend·Z²/2 + shift), it grows on average by exactly ρ a move. So W = lim Y/ρ^moves exists,
and a run ends ordered if W > 0. Edgeworth's expansion of W gives the chance of that.
docs/mathematics.md has the derivation.
"""

from typing import NamedTuple

from surrogate.backend import Real, namespace

# A run that arrives in a phase crosses straight back with a chance of about exp(−barrier). Below
# this barrier that is about 1% or more, and "the phase that a run ends in" means little.
LOW_BARRIER = 5.0


class Expansion(NamedTuple):
    """The cumulants of W from the offset c, but for O(1/n).

    Its mean is slope·c + ε(mean_constant + mean_square·c²), its variance is
    variance + ε·variance_slope·c, and its third cumulant is ε·third. A chain that moves at random
    times has a mixture of such laws. The last axis runs over it, from `weights` to `third`.
    """

    barrier: Real  # the lower one, per vertex: the remainder is of order 1/(n·barrier)
    weights: Real
    slope: Real
    mean_constant: Real
    mean_square: Real
    variance: Real
    variance_slope: Real
    third: Real
    grain: Real = 0.0  # for a chain whose remainder also has a part grain/n

    @classmethod
    def single(cls, barrier: Real, *cumulants: Real) -> "Expansion":
        """The mixture of one law, from the fields after `weights`."""
        xp = namespace(*cumulants)
        fields = xp.broadcast_arrays(1.0, *cumulants)
        return cls(barrier, *(value[..., None] for value in fields))

    @property
    def width(self) -> Real:
        """The change of offset that moves the split by one standard deviation of W."""
        xp = namespace(self)
        return xp.sqrt(xp.sum(self.weights * self.variance / self.slope**2, axis=-1))

    def least_n(self, offset: Real) -> Real:
        """The n from which the expansion holds around this offset.

        A start t deviations from the saddle is about t²/2 down the free energy. That must be
        within the upper half of the barrier.
        """
        xp = namespace(self, offset)
        return xp.ceil(xp.maximum(LOW_BARRIER, (offset / self.width) ** 2) / self.barrier)

    def error(self, offset: Real, n: Real) -> Real:
        """The size of the O(1/n) remainder, as a change of the offset.

        The next term of Edgeworth's series is of order 1/(n·barrier), and grows in the tails. Its
        factor 1/4 was measured on the true chains; docs/finite-size.md shows how well it covers.
        """
        # A start that is beyond the barrier is in a phase, and further out is no less certain.
        squared_score = namespace(self, offset).minimum(
            (offset / self.width) ** 2, 2 * n * self.barrier
        )
        return self.width * ((1 + squared_score) / (4 * self.barrier) + self.grain) / n

    def correction(self, offset: Real) -> Real:
        """c₁: the split that the limit has at `offset` is met at offset + c₁/√n."""
        xp = namespace(self, offset)
        c = xp.asarray(offset)[..., None]
        mean = self.slope * c
        squared_score = mean**2 / self.variance
        # Each law's 1/√n term, written as a shift of its mean.
        shift = (
            self.mean_constant
            + self.mean_square * c**2
            - mean * self.variance_slope * c / (2 * self.variance)
            + self.third * (squared_score - 1) / (6 * self.variance)
        )
        # A law counts by its density at W = 0.
        tail = (squared_score.min(axis=-1, keepdims=True) - squared_score) / 2
        density = self.weights * xp.exp(tail) / xp.sqrt(self.variance)
        return -xp.sum(density * shift / self.slope, axis=-1) / xp.sum(density, axis=-1)


class Start(NamedTuple):
    """The cumulants of Z at time 0, from the offset c.

    Its mean is slope·c + ε(bias + curvature·c²/2), its variance is variance + ε·variance_slope·c,
    and its third cumulant is ε·third.
    """

    slope: Real
    curvature: Real
    bias: Real
    variance: Real
    variance_slope: Real
    third: Real


class Move(NamedTuple):
    """The cumulants of the next order parameter, in vertices, from a share x near the saddle.

    Its mean is n·F(x) + bias, its variance n·v(x), and its third cumulant n·third.
    """

    growth: Real  # ρ = F′
    curvature: Real  # F″
    bias: Real
    variance: Real  # v
    variance_slope: Real  # v′
    third: Real


class Future(NamedTuple):
    """The bend of Y, and what all later moves add to it.

    Given Z, W − Y has variance `variance + ε·variance_slope·Z` and third cumulant ε·third.
    """

    bend: Real
    shift: Real
    variance: Real
    variance_slope: Real
    third: Real


def chain_expansion(start: Start, move: Move, barrier: Real) -> Expansion:
    """For an order parameter that is a Markov chain, and moves at every step.

    A start that is biased by b vertices is made up for by lowering it by b/n:

    >>> start, move = Start(1.0, 0.0, 3.0, 1.0, 0.0, 0.0), Move(2.0, 0.0, 0.0, 1.0, 0.0, 0.0)
    >>> float(chain_expansion(start, move, barrier=0.1).correction(0.5))
    -3.0
    """
    rho, v = move.growth, move.variance
    bend = -move.curvature / (rho * (rho - 1))
    variance_slope = (move.variance_slope + 2 * bend * rho * v) / (rho * (rho - 1))
    future = Future(
        bend=bend,
        shift=(move.bias + bend * v / 2) / (rho - 1),
        variance=v / (rho**2 - 1),
        variance_slope=variance_slope,
        third=(move.third + 3 * bend * v**2 + 3 * variance_slope * v) / (rho**3 - 1),
    )
    return Expansion.single(barrier, *cumulants_of_limit(start, future))


def cumulants_of_limit(start: Start, future: Future) -> tuple[Real, ...]:
    """The fields of an `Expansion` after its weights."""
    slope, variance, bend = start.slope, start.variance, future.bend
    return (
        slope,
        start.bias + bend * variance / 2 + future.shift,
        (start.curvature + bend * slope**2) / 2,
        variance + future.variance,
        start.variance_slope + (2 * bend * variance + future.variance_slope) * slope,
        start.third + 3 * (bend * variance + future.variance_slope) * variance + future.third,
    )
