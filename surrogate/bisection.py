"""Bisection to the last digit, with the root differentiated implicitly."""

from collections.abc import Callable
from typing import Any

import numpy as np

from surrogate.backend import Real, iterate, namespace, repeat_while
from surrogate.checks import first_failing, require

Bracket = tuple[Real, Real]

# A bracket's length is halved this often, and then the number of floats in it. The second kind of
# halving ends within 64 steps on any scale, but from a bracket that holds 0 it would first try
# tiny numbers, where many functions are all rounding error.
LENGTH_HALVINGS = 50
POLE = 1e6  # a function that grows so much towards its change of sign has no root there


def bisect(function: Callable[[Real], Real], bracket: Bracket) -> Real:
    """The root of an elementwise `function` that changes sign between the ends of `bracket`.

    It is differentiable in everything that `function` closes over.

    >>> float(bisect(lambda x: x**2 - 4, (0.0, 1e30)))
    2.0
    """
    at_low, at_high = (function(end) for end in bracket)
    xp = namespace(at_low, at_high)
    low, high, at_low, at_high = xp.broadcast_arrays(
        *(xp.asarray(value, dtype=float) for value in (*bracket, at_low, at_high))
    )
    valid = require(xp.isfinite(low) & xp.isfinite(high), "the bracket's ends must be finite")
    ok = xp.sign(at_low) * xp.sign(at_high) <= 0
    valid *= require(
        ok,
        lambda: (
            f"the bracket ({first_failing(ok, low)}, {first_failing(ok, high)}) holds no root: "
            f"the function is {first_failing(ok, at_low)} and {first_failing(ok, at_high)} at its "
            "ends; widen it"
        ),
    )
    if xp is np:
        return _root(np, function, low, high, at_low, at_high)[()]
    import jax

    ends = jax.lax.stop_gradient((low, high, at_low, at_high))
    return valid * jax.lax.custom_root(
        function,
        ends[0],
        lambda residual, _: _root(xp, residual, *ends),
        lambda linear, y: y / linear(xp.ones_like(y)),
    )


def _root(
    xp: Any, function: Callable[[Real], Real], low: Real, high: Real, at_low: Real, at_high: Real
) -> Real:
    direction = xp.where(at_low <= at_high, 1.0, -1.0)
    half = high / 2 - low / 2

    def halve_length(index: int, negative: Real) -> Real:
        middle = negative + half * 0.5**index
        return xp.where(direction * function(middle) < 0, middle, negative)

    def narrowed(negative: Real, positive: Real, middle: Real) -> Bracket:
        """The ends are named by the function's sign. A zero replaces both, and a NaN neither."""
        value = direction * function(middle)
        return xp.where(value <= 0, middle, negative), xp.where(value >= 0, middle, positive)

    def halve_count(state: tuple[Bracket, Real]) -> tuple[Bracket, Real]:
        ends = state[0]
        new = narrowed(*ends, _middle_float(xp, *ends))
        return new, ((new[0] != ends[0]) | (new[1] != ends[1])).any()

    negative = iterate(xp, halve_length, low, LENGTH_HALVINGS)
    beyond = negative + half * 0.5 ** (LENGTH_HALVINGS - 1)
    beyond = xp.clip(beyond, xp.minimum(low, high), xp.maximum(low, high))
    ends = narrowed(negative, high, xp.where((at_low == 0) & (negative == low), low, beyond))
    ends = repeat_while(xp, lambda state: state[1], halve_count, (ends, xp.asarray(True)))[0]

    root = _middle_float(xp, *ends)
    size = abs(function(root))
    valid = require(~xp.isnan(size), "the function is NaN inside the bracket")
    ok = ~(size / POLE > xp.maximum(abs(at_low), abs(at_high))) | (at_low == at_high)
    return (root * valid) * require(
        ok, lambda: f"the function changes sign at a pole, {first_failing(ok, root)}, not at a root"
    )


def _middle_float(xp: Any, a: Real, b: Real) -> Real:
    """The float with as many others between it and `a` as between it and `b`, or 0 if between."""
    # Floats of one sign are in the order of the integers that have the same bits.
    i, j = (xp.asarray(abs(end)).view(xp.int64) for end in (a, b))
    size = xp.asarray(i + (j - i) // 2).view(xp.float64)
    return size * xp.sign(xp.sign(a) + xp.sign(b))
