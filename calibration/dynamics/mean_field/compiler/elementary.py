"""Elementary functions as plain arithmetic, which runs on vectors. The C library's would not."""

from __future__ import annotations

import math
import sys
from collections.abc import Callable, Sequence

from calibration.dynamics.mean_field.compiler.expressions import Term, apply, where

LARGEST_EXPONENT = 708.0  # beyond ± this, exp gives infinity or 0
LOG_TWO_HIGH = 6.93147180369123816490e-01  # its last bits are zero, so its multiples are exact
LOG_TWO_LOW = 1.90821492927058770002e-10  # the rest of ln 2


def exp(x: Term) -> Term:
    """2ᵏ·exp(r) with |r| ≤ ln 2/2, where 13 terms of Taylor's series leave 2·10⁻¹⁶."""
    k = apply("floor", apply("fma", x, 1 / math.log(2), 0.5))
    r = apply("fma", k, -LOG_TWO_LOW, apply("fma", k, -LOG_TWO_HIGH, x))
    value = _polynomial([1 / math.factorial(j) for j in range(13)], r) * apply("two_to", k)
    value = where(apply("lt", x, -LARGEST_EXPONENT), 0.0, value)
    return where(apply("lt", LARGEST_EXPONENT, x), math.inf, value)


def log(x: Term) -> Term:
    """k·ln 2 + 2·artanh(s), where x = 2ᵏ(1 + s)/(1 − s) with |s| < 0.172."""
    k = apply("binade", x * math.sqrt(2))
    mantissa = x * apply("two_to", 0.0 - k)
    s = (mantissa - 1) / (mantissa + 1)
    value = k * math.log(2) + s * _polynomial([2 / (2 * j + 1) for j in range(10)], s * s)
    value = where(apply("lt", x, sys.float_info.min), -math.inf, value)
    value = where(apply("lt", math.exp(LARGEST_EXPONENT), x), math.inf, value)
    return where(apply("le", 0.0, x), value, math.nan)


def tanh(x: Term) -> Term:
    """To an absolute 10⁻¹⁶, which is all that an energy needs."""
    return 1 - 2 / (exp(2.0 * x) + 1)


def power(base: Term, exponent: Term) -> Term:
    half = 0.5 * exponent
    odd = where(apply("eq", apply("floor", exponent), exponent), -1.0, math.nan)
    sign = where(
        apply("lt", base, 0.0), where(apply("eq", apply("floor", half), half), 1.0, odd), 1.0
    )
    return where(apply("eq", exponent, 0.0), 1.0, sign * exp(exponent * log(apply("abs", base))))


def _polynomial(coefficients: Sequence[float], x: Term) -> Term:
    value = coefficients[-1]
    for coefficient in coefficients[-2::-1]:
        value = apply("fma", value, x, coefficient)
    return value


ELEMENTARY: dict[str, Callable[..., Term]] = {
    "exp": exp,
    "log": log,
    "tanh": tanh,
    "pow": power,
    "square": lambda x: x * x,
    "max": lambda x, y: where(apply("lt", x, y), y, x),
    "min": lambda x, y: where(apply("lt", y, x), y, x),
}
