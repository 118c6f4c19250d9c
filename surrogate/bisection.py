"""Bisection, with the root differentiated implicitly."""

from collections.abc import Callable

import numpy as np

from surrogate.backend import Real, iterate, namespace
from surrogate.checks import first_failing, require

HALVINGS = 60  # leaves 1e-18 of the bracket


def bisect(function: Callable[[Real], Real], bracket: tuple[Real, Real]) -> Real:
    """The root of an elementwise `function` that changes sign between the ends of `bracket`.

    It is differentiable in everything that `function` closes over.

    >>> float(bisect(lambda x: x**2 - 4, (0.0, 3.0)))
    2.0
    """
    at_low, at_high = (function(end) for end in bracket)
    xp = namespace(at_low, at_high)
    low, high, at_low, at_high = xp.broadcast_arrays(*bracket, at_low, at_high)
    ok = xp.sign(at_low) * xp.sign(at_high) <= 0
    valid = require(
        ok,
        lambda: (
            f"the bracket ({first_failing(ok, low)}, {first_failing(ok, high)}) holds no root: "
            f"the function is {first_failing(ok, at_low)} and {first_failing(ok, at_high)} at its "
            "ends; widen it"
        ),
    )
    direction = xp.where(at_low <= at_high, 1.0, -1.0)

    def solve(residual: Callable[[Real], Real], low: Real) -> Real:
        width = high - low

        def halve(index: int, low: Real) -> Real:
            middle = low + width * 0.5 ** (index + 1)
            value = direction * residual(middle)
            return xp.where(value <= 0, middle, xp.where(value > 0, low, np.nan))

        return iterate(xp, halve, low, HALVINGS)

    if xp is np:
        root = solve(function, low * 1.0)
        require(~np.isnan(root), "the function is NaN inside the bracket")
        return root[()]
    import jax

    high = jax.lax.stop_gradient(high)
    return valid * jax.lax.custom_root(
        function, low.astype(float), solve, lambda linear, y: y / linear(xp.ones_like(y))
    )
