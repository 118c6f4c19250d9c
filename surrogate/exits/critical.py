"""The start, or the parameter, that gives an exit probability."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.optimize import brentq

from surrogate.backend import Real, is_traced, namespace
from surrogate.bisection import bisect
from surrogate.checks import choice, first_failing, real_array, require
from surrogate.exits.staging import frozen
from surrogate.exits.statistics import exit_probability
from surrogate.exits.window import SIDES, checked_window
from surrogate.processes import Gaussian, Process


def critical_start(
    process: Process,
    probability: Real,
    window: Any,
    *,
    variance: Real = 0.0,
    bracket: Any = None,
    side: str = "right",
    tolerance: float = 1e-10,
) -> Real:
    """The point, or the mean of a Gaussian of this `variance`, that exits with `probability`.

    It is sought in `bracket`, which by default is the window.

    >>> from surrogate import Diffusion
    >>> f"{critical_start(Diffusion(lambda x: 0.5 * x, 0.7), 0.6665945766, (-2, 2)):.8f}"
    '0.30000000'
    """
    if bracket is None:
        require(
            window is not None and not any(checked_window(window, None).infinite),
            "without a finite window, give a bracket to search in",
        )
        margin = 40 * frozen(real_array("variance", variance, 0)) ** 0.5
        bracket = window[0] - margin, window[1] + margin

    def chance(start: Real, side: str) -> Real:
        law = Gaussian(start, variance) if np.any(frozen(variance != 0)) else start
        return exit_probability(process, law, window, side=side, tolerance=tolerance)

    return _root("start", chance, probability, side, bracket, tolerance)


def critical_parameter(
    family: Callable[[Real], Process],
    probability: Real,
    start: Real | Gaussian,
    window: Any,
    *,
    bracket: Any,
    side: str = "right",
    tolerance: float = 1e-10,
) -> Real:
    """The value in `bracket` at which the process family(value) exits with `probability`.

    >>> from surrogate import Diffusion
    >>> tilted = lambda h: Diffusion(lambda x: 0.5 * x + h, 0.7)
    >>> f"{critical_parameter(tilted, 0.5, 0.0, (-2, 1), bracket=(-1, 1)):.6f}"
    '-0.041076'
    """
    require(callable(family), f"family must be a function that builds a process; got {family!r}")

    def chance(value: Real, side: str) -> Real:
        single = np.ndim(value) == 0 and np.ndim(probability) == 0
        require(single, "probability and the bracket's ends must be single numbers")
        result = exit_probability(family(value), start, window, side=side, tolerance=tolerance)
        require(np.ndim(result) == 0, "start must be one point or one Gaussian")
        return result

    return _root("parameter", chance, probability, side, bracket, tolerance)


def _root(
    name: str,
    chance: Callable[[Real, str], Real],
    probability: Real,
    side: str,
    bracket: Any,
    tolerance: float,
) -> Real:
    target = real_array("probability", probability, 0, 1, strict=True)
    side = choice("side", side, SIDES)
    require(np.shape(frozen(bracket))[:1] == (2,), f"bracket must be two numbers; got {bracket!r}")
    low, high = (real_array("bracket", frozen(end)) for end in bracket)
    if namespace(target) is np and np.all(target > 0.5):  # the smaller side has the digits
        target, side = 1 - target, SIDES[side == "left"]

    def excess(x: Real) -> Real:
        return chance(x, side) / target - 1

    live = excess(low), excess(high)
    ends = frozen(live)
    ok = ~(ends[0] * ends[1] > 0)
    require(
        ok,
        lambda: (
            f"no {name} in the bracket ({first_failing(ok, low)}, {first_failing(ok, high)}) "
            f"gives P({side}) = {first_failing(ok, target)}: it is "
            f"{first_failing(ok, (ends[0] + 1) * target)} and "
            f"{first_failing(ok, (ends[1] + 1) * target)} at the ends; widen the bracket"
        ),
    )
    if is_traced(live) or np.ndim(live[0]):
        root = bisect(excess, (low, high))
    else:  # each value costs a solve, and Brent's safeguarded bisection needs a quarter as many
        root = np.float64(brentq(excess, low, high, xtol=1e-18 * abs(high - low), maxiter=1000))
    miss = frozen(excess(frozen(root)))
    ok = abs(miss) < max(1e-6, 100 * tolerance)
    return root * require(
        ok,
        lambda: (
            f"no {name} gives P({side}) = {first_failing(ok, target)}: the probability jumps over "
            f"it between two floats at {first_failing(ok, frozen(root))}"
        ),
    )
