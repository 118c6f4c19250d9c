"""Inverting a Laplace transform by the trapezoid rule on a hyperbola that opens to the left."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from surrogate.backend import Real, is_traced, namespace
from surrogate.exits.staging import frozen, staged
from surrogate.exits.start_rule import NEVER

# The arms lean at 22.5°, midway between upright, where e^(st) does not decay, and 45°, where the
# transform of a Gaussian starts to grow. That angle is also the half-width of the rule's strip.
STRIP = math.pi / 8
LEAN = math.tan(STRIP)
ROUNDING = 4e-16  # of a term, for each panel that its transform has crossed, in quadrature
FEW = 100  # values for each contour, up to which a matrix product saves nothing


class Contours(NamedTuple):
    """s(u) = vertex + radius·(i sinh u − LEAN·(cosh u − 1)), for |u| up to `length`."""

    vertex: Real
    radius: Real
    length: Real

    def at(self, u: Real) -> Real:
        xp = namespace(self, u)
        return self.vertex + self.radius * (1j * xp.sinh(u) - LEAN * (xp.cosh(u) - 1))

    def nodes(self, count: int) -> tuple[Real, Real]:
        """A row for each contour: the vertex, of weight 0, and `count` nodes on the upper arm."""
        xp, rows = namespace(self), Contours(*(field[:, None] for field in self))
        step = rows.length / count
        u = step * np.maximum(np.arange(count + 1) - 0.5, 0)
        slope = rows.radius * (xp.cosh(u) + 1j * LEAN * xp.sinh(u))  # ds/du, over i
        return rows.at(u), slope * step / np.pi * (u > 0)

    def pole_shares(self, count: int) -> Real:
        """What the rule misses of a pole at s = 0, and 1 less that. Their logarithms, as rows."""
        xp = namespace(self)
        # The pole is at u = i·height.
        sine = (self.vertex / self.radius + LEAN) * math.cos(STRIP)
        height = xp.arcsin(xp.clip(sine, -1, 1)) - STRIP
        odds = 2 * np.pi * height * count / self.length
        odds = xp.where(abs(height) < STRIP, odds, -NEVER * xp.sign(height))
        return -xp.logaddexp(0.0, xp.array([odds, -odds]))


class Transforms(NamedTuple):
    """Of several laws, a row for each, at the nodes of one contour."""

    ratios: Real  # over the value at the vertex
    log_vertex: Real
    log_total: Real  # at s = 0
    panels: Real  # how many have added their rounding errors


class Inverse(NamedTuple):
    """Logarithms, with the density, the mass before t and the mass after t as rows."""

    values: Real
    errors: Real


def inverted(
    contours: Contours,
    count: int,
    transforms: Callable[[Real, Real], Transforms],
    laws: Real,
    which: Real,
    times: Real,
) -> Inverse:
    """Each of the `laws` at its time, on the contour `which`. transforms(laws, which) has them."""
    are_few = len(laws) <= FEW * len(contours.vertex)
    if are_few or is_traced(transforms(laws[:1], which[:1]), times, contours):
        return _one_by_one(contours, transforms(laws, which), which, times, count=count)
    s, weights = contours.nodes(count)
    shares = contours.pole_shares(count)
    result = np.empty((2, 3, len(laws)))
    for index in range(len(s)):  # the laws and times on one contour share a matrix product
        (own,) = np.nonzero(which == index)
        (rows, row), (columns, column) = (
            np.unique(x[own], return_inverse=True) for x in (laws, times)
        )
        found = transforms(rows, np.full(len(rows), index))
        growth = np.exp(np.outer(columns, s[index] - s[index, 0]))
        terms = np.concatenate([found.ratios * each for each in _weights(s[index], weights[index])])
        # Read as pairs of floats, a real matrix product gives the real part of the complex one.
        sums = list((terms.conj().view(float) @ growth.view(float).T).reshape(3, -1))
        sizes = abs(terms[: len(rows)]), np.exp(np.outer(s[index].real - s[index, 0].real, columns))
        sums += [sizes[0] @ sizes[1], sizes[0][:, -1:] * sizes[1][-1]]
        sums = [each.take(row * len(columns) + column) for each in sums]
        found = Transforms(None, *(field[row] for field in found[1:]))
        contour = Contours(*(field[index] for field in contours))
        result[..., own] = _combined(np, sums, found, contour, shares[:, index, None], times[own])
    return Inverse(*result)


@staged("count")
def _one_by_one(
    xp: Any, contours: Contours, found: Transforms, which: Real, times: Real, *, count: int
) -> Inverse:
    s, weights = contours.nodes(count)
    terms = found.ratios * xp.exp((s - s[:, :1])[which] * times[:, None])
    sums = [xp.real(terms * each[which]).sum(1) for each in _weights(s, weights)]
    sizes = abs(frozen(terms * weights[which]))
    own = Contours(*(field[which] for field in contours))
    shares = contours.pole_shares(count)[:, which]
    return _combined(xp, [*sums, sizes.sum(1), sizes[:, -1]], found, own, shares, times)


def _weights(s: Real, weights: Real) -> list[Real]:
    """For the density, for its integral, and for the rule less the one with twice the step."""
    return [
        weights,
        weights / (s + (weights == 0)),
        weights * 1j * (-1.0) ** np.arange(s.shape[-1]),
    ]


def _combined(
    xp: Any, sums: list[Real], found: Transforms, contour: Contours, shares: Real, times: Real
) -> Inverse:
    density, integral, coarse_error, size, last_term = sums
    log_unit = found.log_vertex + contour.vertex * times
    # Halving the step squares the relative error.
    error = 10 * coarse_error**2 / size + 3 * last_term + ROUNDING * (10 + found.panels**0.5) * size
    log_error = frozen(xp.log(error) + log_unit)
    log_mass_error = log_error - xp.log(xp.hypot(contour.vertex, contour.radius / 8))

    def plus_pole(value: Real, log_pole: Real) -> Real:
        top = frozen(xp.maximum(log_unit, log_pole))
        return _log(xp, value * xp.exp(log_unit - top) + xp.exp(log_pole - top)) + top

    values = [
        _log(xp, density) + log_unit,
        plus_pole(integral, found.log_total + shares[0]),
        plus_pole(-integral, found.log_total + shares[1]),
    ]
    return Inverse(xp.array(values), xp.array([log_error, log_mass_error, log_mass_error]))


def _log(xp: Any, x: Real) -> Real:
    return xp.where(x > 0, xp.log(xp.where(x > 0, x, 1.0)), NEVER)
