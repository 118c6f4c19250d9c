"""The interval that a process leaves, and the checks that every solver's arguments pass."""

import math
from typing import Any, NamedTuple

import numpy as np

from surrogate.backend import Real, is_traced, namespace
from surrogate.checks import choice, first_failing, real_array, real_number, require
from surrogate.processes import Gaussian, Process

SIDES = ("left", "right")


class Window(NamedTuple):
    low: Real
    high: Real
    reflects: tuple[bool, bool]
    infinite: tuple[bool, bool]  # a traced end counts as finite

    def beyond(self, x: Real) -> tuple[Real, Real]:
        """Whether x has left by the left, and by the right: by a finite end that absorbs."""
        left, right = (np.bool_(not (self.reflects[i] or self.infinite[i])) for i in (0, 1))
        return (x <= self.low) & left, (x >= self.high) & right

    def images(self, x: Real) -> list[Real]:
        """x, and its mirror image in a reflecting end: Gaussian mass behind that is folded back."""
        wall = self.low if self.reflects[0] else self.high
        return [x, 2 * wall - x] if any(self.reflects) else [x]

    def folded(self, x: Real) -> Real:
        """Whichever of those is not behind the reflecting end."""
        low, high, (left, right), _ = self
        return low + abs(x - low) if left else high - abs(high - x) if right else x

    @property
    def interior(self) -> Real:
        """Some point strictly inside."""
        match self.infinite:
            case True, True:
                return 0.0
            case True, False:
                return self.high - 1 - abs(self.high)
            case False, True:
                return self.low + 1 + abs(self.low)
        return (self.low + self.high) / 2


def is_infinite(value: Real) -> bool:
    return (isinstance(value, float) or not is_traced(value)) and math.isinf(value)


def checked_window(window: Any, reflecting: str | None) -> Window:
    try:
        low, high = (end if _is_traced_end(end) else float(end) for end in window)
    except (TypeError, ValueError):
        raise ValueError(f"window must be two numbers (low, high); got {window!r}") from None
    ok = low < high
    if ok is not True:
        for end in (low, high):
            ok &= namespace(end).isfinite(end) if is_traced(end) else True
        valid = require(
            ok,
            lambda: (
                "window must be (low, high) with low < high, and finite where traced; got "
                f"({first_failing(ok, low)}, {first_failing(ok, high)})"
            ),
        )
        low, high = (end if is_infinite(end) else end * valid for end in (low, high))
    side = None if reflecting is None else choice("reflecting", reflecting, SIDES)
    result = Window(
        low, high, (side == "left", side == "right"), (is_infinite(low), is_infinite(high))
    )
    if side is not None:
        require(not result.infinite[SIDES.index(side)], f"the reflecting {side} end is infinite")
    return result


def _is_traced_end(end: Real) -> bool:
    return not isinstance(end, float | int) and is_traced(end) and end.ndim == 0


def checked_start(start: Any, window: Window) -> Real | Gaussian:
    """An array of points, which may lie at an infinite end, or a Gaussian of positive variance."""
    if isinstance(start, Gaussian):
        mean = real_array("the start's mean", start.mean)
        variance = real_array("the start's variance", start.variance, 0)
        mean, variance = namespace(mean, variance).broadcast_arrays(mean, variance)
        if is_traced(variance) or variance.any():
            _check_unreflected(mean, window)
            return Gaussian(mean, variance)
        start = mean
    if isinstance(start, float) and not math.isnan(start):
        points: Real = np.float64(start)  # a scalar's arithmetic is far quicker than an array's
    elif any(window.infinite) and not is_traced(start) and _holds_infinity(start):
        points = np.asarray(start, float)
        require(~np.isnan(points), "start must be a real number; got nan")
    else:
        points = real_array("start", start)
    _check_unreflected(points, window)
    return points


def _holds_infinity(start: Any) -> bool:
    array = np.asarray(start)
    return array.dtype.kind == "f" and bool(np.isinf(array).any())


def _check_unreflected(x: Real, window: Window) -> None:
    if any(window.reflects):
        ok = x >= window.low if window.reflects[0] else x <= window.high
        require(
            ok, lambda: f"start must not be behind the reflecting end; got {first_failing(ok, x)}"
        )


def checked_tolerance(tolerance: float) -> float:
    if isinstance(tolerance, float) and 1e-12 <= tolerance <= 0.1:
        return tolerance
    return real_number("tolerance", tolerance, 1e-12, 0.1)


def check_single(process: Process) -> None:
    if not isinstance(process, Process):
        raise ValueError(
            "process must be a Diffusion, GaussianChain, LinearDiffusion or LinearChain; "
            f"got {process!r}"
        )
    for name, value in vars(process).items():
        if getattr(value, "ndim", 0):
            raise ValueError(
                f"the process's {name} must be a single number here; got shape {np.shape(value)}. "
                "For several processes at once, use a loop or jax.vmap"
            )
