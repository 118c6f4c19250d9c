"""Argument checks. They raise on plain values, and give NaN where tracing forbids raising."""

import math
from collections.abc import Callable, Iterable
from decimal import Decimal, InvalidOperation

import numpy as np

from surrogate.backend import Real, is_traced, namespace
from surrogate.precision import refuse_32_bit_tracing


def require(ok: Real, message: str | Callable[[], str]) -> Real:
    """Raise unless `ok` holds everywhere. Returns a factor: 1, or NaN where a traced `ok` fails.

    Multiplying by the factor spoils the gradient too, where a `where` would make it zero.
    """
    if ok is True or ok is np.True_:
        return 1.0
    if is_traced(ok):
        return namespace(ok).where(ok, 1.0, math.nan)
    if not np.all(ok):
        raise ValueError(message if isinstance(message, str) else message())
    return 1.0


def first_failing(ok: Real, value: Real) -> str:
    """The entry of `value` at the first place where `ok` fails, for a message."""
    if is_traced(value):  # under grad alone, comparisons are concrete and values are not
        return "a traced value"
    ok, value = np.broadcast_arrays(ok, value)
    return f"{value[~ok][0]:.16g}"


def real_array(
    name: str, value: Real, low: float = -math.inf, high: float = math.inf, *, strict: bool = False
) -> Real:
    """`value` as float64, finite and within [low, high], or (low, high) if `strict`."""
    refuse_32_bit_tracing(value)
    xp = namespace(value)
    try:
        if value is None or (xp is np and np.iscomplexobj(value)):
            raise TypeError
        array = xp.asarray(value, dtype=float)
    except (TypeError, ValueError, OverflowError):
        raise ValueError(f"{name} must be a real number; got {value!r}") from None
    require(array.size > 0, f"{name} is empty")
    inside = (array > low) & (array < high) if strict else (array >= low) & (array <= high)
    ok = inside & xp.isfinite(array)
    return array * require(
        ok, lambda: f"{name} must be {_range(low, high, strict)}; got {first_failing(ok, array)}"
    )


def real_number(
    name: str, value: Real, low: float = -math.inf, high: float = math.inf, *, strict: bool = False
) -> float:
    """A single plain number, checked as by `real_array`."""
    array = real_array(name, value, low, high, strict=strict)
    require(array.ndim == 0, lambda: f"{name} must be a single number; got {value!r}")
    return float(array)


def whole_number(name: str, value: object, low: float = 0, high: float = math.inf) -> int:
    """An integer within [low, high], however it is written: 100000000, 1e8 or "1e8"."""
    try:
        number = Decimal(str(value))
        if number == number.to_integral_value() and low <= number <= high and abs(number) < 1e300:
            return int(number)
    except (InvalidOperation, ArithmeticError):
        pass
    bounds = f"at least {low:g}" if high == math.inf else f"from {low:g} to {high:g}"
    raise ValueError(f"{name} must be a whole number, {bounds}; got {value!r}")


def choice(name: str, value: object, options: Iterable[str]) -> str:
    """One of `options`, in any letter case and with _ or a space for -."""
    options = list(options)
    for option in options:
        if isinstance(value, str) and _plain(value) == _plain(option):
            return option
    raise ValueError(f"{name} must be one of {', '.join(options)}; got {value!r}")


def _plain(word: str) -> str:
    return word.strip().lower().translate(str.maketrans("_ –", "---"))


def _range(low: float, high: float, strict: bool) -> str:
    if high < math.inf:
        return f"in ({low:g}, {high:g})" if strict else f"in [{low:g}, {high:g}]"
    if low > -math.inf:
        return f"finite and {'above' if strict else 'at least'} {low:g}"
    return "finite"
