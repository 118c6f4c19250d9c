"""One heat-bath update, written out for a given energy so that it can be compiled.

A vertex is lifted, and put back with colour j with odds exp(n·U) at the shares that result. There
is no branch: every colour is tested, and a mask applies the change to the one that was drawn.
"""

from __future__ import annotations

import itertools
import math
import threading
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from calibration.dynamics.mean_field.compiler.calculus import (
    Interval,
    bounds,
    derivatives,
    is_smooth,
)
from calibration.dynamics.mean_field.compiler.expressions import (
    Expression,
    Term,
    apply,
    dependents,
    equals,
    reduced,
    substituted,
    where,
)
from calibration.dynamics.mean_field.compiler.routines import Routine
from calibration.dynamics.mean_field.compiler.unrolling import unrolled
from calibration.dynamics.mean_field.energy import Energy, is_real
from calibration.dynamics.mean_field.order import OrderParameter

# The rows of a tile. The counts begin at COUNTS, and the weights of the colours follow them.
ORDER, CLOCK, LOW, HIGH, FIRST_UNIFORM, SECOND_UNIFORM, COUNTS = range(7)

_RULES: dict[Any, UpdateRule] = {}
_COMPILING = threading.RLock()  # threads that need the same routine wait for one compilation


def update_rule(energy: Energy, order: OrderParameter) -> UpdateRule:
    """Energies that differ only in their numbers share a rule, and so its machine code."""
    with _COMPILING:
        if (energy.formula, order) not in _RULES:
            _RULES[energy.formula, order] = UpdateRule(energy, order)
        return _RULES[energy.formula, order]


class UpdateRule:
    def __init__(self, energy: Energy, order: OrderParameter) -> None:
        self.order, colours = order, energy.colours
        self.beta, self.n = Expression("beta"), Expression("n")
        self.shares = _variables(colours)
        self.rows = _variables(COUNTS + 2 * colours)
        self.counts, self.weights = self.rows[COUNTS:-colours], self.rows[-colours:]

        constants = [
            np.array(_variables(value.size), object).reshape(value.shape)
            if is_real(value)
            else value
            for value in energy.numbers
        ]
        self.numbers = [x for array in constants if array.dtype == object for x in array.flat]
        arguments = [np.array(self.shares), np.array(self.beta)]
        self.energy = unrolled(energy.formula.jaxpr, constants, arguments)[0].item()
        self.is_smooth = is_smooth(self.energy, self.shares)
        self._routines: dict[Any, Routine] = {}

    def values(self, energy: Energy, n: int, betas: NDArray) -> dict[Expression, Any]:
        """Of the variables that are not rows of a tile."""
        numbers = (float(x) for value in energy.numbers if is_real(value) for x in value.flat)
        return dict(zip(self.numbers, numbers, strict=True)) | {self.n: float(n), self.beta: betas}

    @cached_property
    def gradient(self) -> list[Term]:
        return [derivatives([self.energy], share)[0] for share in self.shares]

    @cached_property
    def hessian(self) -> list[list[Term]]:
        return [derivatives(self.gradient, share) for share in self.shares]

    @cached_property
    def is_pair_interaction(self) -> bool:
        entries = list(itertools.chain(*self.hessian)) if self.is_smooth else self.shares
        return dependents(entries, self.shares).isdisjoint(entries)

    def couplings(self, values: dict[Expression, Any]) -> NDArray:
        """At each β, the most that a log-weight can change when no count moves by more than 1.

        It is infinite for an energy whose second derivatives have no bound on the simplex.
        """
        n, unbounded = values[self.n], np.full(len(values[self.beta]), math.inf)
        if not self.is_smooth:
            return unbounded
        box = values | dict.fromkeys(self.shares, Interval(0.0, 1 + 1 / n))
        with np.errstate(all="ignore"):
            energy, *entries = bounds([self.energy, *itertools.chain(*self.hessian)], box)
            sizes = np.array([entry.magnitude + np.zeros_like(unbounded) for entry in entries])
            most = sizes.reshape(len(self.shares), len(self.shares), -1).sum(axis=1).max(axis=0)
            return np.where(np.isfinite(most + energy.magnitude), most / n, unbounded)

    def routine(self, changes: Callable[..., dict], width: int, *options: bool) -> Routine:
        """The machine code for one of the three methods below."""
        with _COMPILING:
            key = changes.__name__, width, options
            if key not in self._routines:
                self._routines[key] = Routine(self.rows, changes(*options), width)
            return self._routines[key]

    def find_weights(self, by_gradient: bool) -> dict[Expression, Term]:
        """The odds of each colour for one more vertex, and the order parameter."""
        weights = dict(zip(self.weights, self._odds(self.counts, by_gradient), strict=True))
        return weights | {self.rows[ORDER]: self.order.of_columns(self.counts)}

    def update(self, by_gradient: bool) -> dict[Expression, Term]:
        """For any energy. If it gives no law, the clock becomes NaN."""
        _, counts = self._lifted()
        weights = self._odds(counts, by_gradient)
        is_law = apply("lt", 0.0, reduced("add", weights))
        return self._put_back(counts, weights, where(is_law, 1.0, math.nan))[1]

    def update_pair(self) -> dict[Expression, Term]:
        """A vertex of colour i multiplies the odds of j by exp(H_ij/n), so they are rescaled."""
        old, counts = self._lifted()
        weights = self._rescaled(self.weights, old, -1.0)
        new, changes = self._put_back(counts, weights, 1.0)
        return changes | dict(zip(self.weights, self._rescaled(weights, new, 1.0), strict=True))

    def _odds(self, counts: Sequence[Term], by_gradient: bool) -> list[Term]:
        """A difference of n·U loses the digits of n. The gradient half way does not.

        That is exact for a pair interaction, and otherwise off by a term of order 1/n².
        """
        vertex, logs = 1 / self.n, []
        shares = {share: count * vertex for share, count in zip(self.shares, counts, strict=True)}
        for j, share in enumerate(self.shares):
            term = self.gradient[j] if by_gradient else self.n * self.energy
            added = (counts[j] + (0.5 if by_gradient else 1.0)) * vertex
            logs += substituted([term], shares | {share: added})
        highest = reduced("max", logs)
        return [apply("exp", log - highest) for log in logs]

    @cached_property
    def _inside(self) -> Term:
        order, low, high = self.rows[ORDER], self.rows[LOW], self.rows[HIGH]
        return apply("and", apply("lt", low, order), apply("lt", order, high))

    def _drawn(self, masses: Sequence[Term], uniform: Term) -> list[Term]:
        """For each colour, whether it is the one drawn. Outside the window, none is."""
        *sums, total = itertools.accumulate(masses)
        level = where(self._inside, uniform * total, -1.0)
        reached = [self._inside, *(apply("le", below, level) for below in sums)]
        return [*(apply("xor", *pair) for pair in itertools.pairwise(reached)), reached[-1]]

    def _lifted(self) -> tuple[list[Term], list[Term]]:
        old = self._drawn(self.counts, self.rows[FIRST_UNIFORM])
        return old, [where(mask, c - 1, c) for mask, c in zip(old, self.counts, strict=True)]

    def _put_back(
        self, counts: Sequence[Term], weights: Sequence[Term], tick: Term
    ) -> tuple[list[Term], dict[Expression, Term]]:
        new, clock = self._drawn(weights, self.rows[SECOND_UNIFORM]), self.rows[CLOCK]
        counts = [where(mask, c + 1, c) for mask, c in zip(new, counts, strict=True)]
        return new, dict(zip(self.counts, counts, strict=True)) | {
            self.rows[ORDER]: self.order.of_columns(counts),
            clock: where(self._inside, clock + tick, clock),
        }

    def _rescaled(self, weights: Sequence[Term], drawn: Sequence[Term], sign: float) -> list[Term]:
        rescaled, indicators = [], [where(mask, 1.0, 0.0) for mask in drawn]
        for weight, row in zip(weights, self.hessian, strict=True):
            factor = 1.0
            for indicator, entry in zip(indicators, row, strict=True):
                if not equals(entry, 0):
                    factor = apply("fma", indicator, apply("expm1", sign * entry / self.n), factor)
            rescaled.append(weight * factor)
        return rescaled


def _variables(count: int) -> list[Expression]:
    return [Expression(index) for index in range(count)]
