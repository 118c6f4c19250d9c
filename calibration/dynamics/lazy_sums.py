"""Sums over the future of a chain that moves at random times, averaged without sampling.

Such a sum X obeys X(t) = gain·X(t + 1) + source, with one gain and source if step t is a move and
another if it is a rest. Its sources are polynomials in the memory s = decayᵗ, so X is one too.

The variance of the chain's future is such a sum, linear in W = Σⱼ ρ^(−2j)·decay^(time of move j).
The split depends on W through a smooth function, so the moments E[X·Wᵏ] for small k suffice. They
obey the same recursion as X, and do not depend on t. That gives a linear system for them.
"""

from math import comb

import numpy as np

from surrogate.backend import Real, namespace
from surrogate.exits.move_times import move_time_rule

DEGREES = 3  # the sources are at most quadratic in s
MOMENTS = 6  # more change c₁ by under 1e-8 of itself

Polynomial = tuple[Real, ...]  # the coefficients of 1, s, s², …


class LazySums:
    """A sum is held as an array whose entry [..., j, k] is E[Wᵏ × its coefficient of sʲ]."""

    def __init__(self, growth: Real, decay: Real, move_probability: Real) -> None:
        self.xp = xp = namespace(growth, decay, move_probability)
        discount = growth**-2
        self.nodes, self.weights = move_time_rule(discount, decay, move_probability, MOMENTS)
        self._powers = self.nodes[..., None, :] ** np.arange(MOMENTS)[:, None]
        self._decay = decay[..., None, None] ** np.arange(DEGREES)[:, None]
        # A step turns W into discount·(1 + decay·W) if it moves, and into decay·W if it rests.
        p = move_probability[..., None, None]
        self._move = p * _moment_map(discount * decay, discount)
        self._rest = (1 - p) * _moment_map(decay, 0 * decay)
        moments = xp.sum(self._powers * self.weights[..., None, :], axis=-1)
        self.one = moments[..., None, :] * (np.arange(DEGREES) == 0)[:, None]

    def solve(
        self, move_gain: Real, move_source: Real, rest_gain: Real = 1.0, rest_source: Real = None
    ) -> Real:
        """The sum with these gains and sources. A source is a multiple of `one` or `later` sums."""
        xp = self.xp
        source = move_source @ self._move.mT
        if rest_source is not None:
            source = source + rest_source @ self._rest.mT
        gain = _scalar(move_gain) * self._move + _scalar(rest_gain) * self._rest
        system = xp.eye(MOMENTS) - self._decay[..., None] * gain[..., None, :, :]
        return xp.linalg.solve(system, source[..., None])[..., 0]

    def later(self, total: Real) -> Real:
        """X(t + 1), as a polynomial in the memory at time t."""
        return self._decay * total

    def times(self, polynomial: Polynomial, total: Real) -> Real:
        """The product, whose degree must be below DEGREES."""
        return sum(
            _scalar(coefficient) * (np.eye(DEGREES, k=-degree) @ total)
            for degree, coefficient in enumerate(polynomial)
        )

    def at_start(self, total: Real) -> Real:
        """E[X(0) | W] at each of the nodes, in the sense of the Gauss rule."""
        moments = total.sum(axis=-2)
        return self.xp.linalg.solve(self._powers, moments[..., None])[..., 0] / self.weights


def _moment_map(scale: Real, shift: Real) -> Real:
    """The matrix that takes the powers of W to those of scale·W + shift."""
    xp = namespace(scale, shift)
    ways = np.array([[comb(k, i) for i in range(MOMENTS)] for k in range(MOMENTS)])
    k, i = np.ogrid[:MOMENTS, :MOMENTS]
    shifts = xp.stack([shift**power for power in range(MOMENTS)], axis=-1)
    return ways * _scalar(scale) ** i * shifts[..., np.maximum(k - i, 0)]


def _scalar(value: Real) -> Real:
    return namespace(value).asarray(value)[..., None, None]
