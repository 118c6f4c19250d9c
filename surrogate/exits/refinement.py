"""Raising the resolution until the answer stops moving."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from surrogate.backend import Real, is_traced, namespace
from surrogate.checks import first_failing, require
from surrogate.exits.staging import frozen
from surrogate.exits.survey import Survey
from surrogate.exits.window import Window

LEVELS = 12
UNDERFLOW = -740.0  # the logarithm of about the least positive float
LEAST_LOG = -660.0  # below it, sums that are not taken in logarithms lose their digits
SAFE_LOG = LEAST_LOG + 25  # from here on, what such sums lose is within the tolerance
ROUNDING_LIMIT = 1e-8  # cancellation in the tail of a law may cost this much, at any tolerance


class TimeQuestion(NamedTuple):
    """What is asked about the time of the exit."""

    times: Real
    level: int
    tolerance: float
    least: float  # the logarithm below which a value may be given as 0


class PositionQuestion(NamedTuple):
    """What is asked about the position of a process that starts from weighted points."""

    process: Any
    points: Real
    weights: Real
    window: Window
    survey: Survey
    places: Real
    level: int
    tolerance: float


class Estimate(NamedTuple):
    value: Real
    scale: Real  # what the tolerance is a share of
    final: Real = False  # the solver has bounded its own error, so no second level is needed


def allowed_error(logs: Real, tolerance: float) -> Real:
    """In logarithms of a law, and so relative to the law. A huge logarithm is itself rounded."""
    return max(tolerance, ROUNDING_LIMIT) + 1e-13 * abs(logs) * (logs > -1e100)


def refined(name: str, estimate: Callable[[int], Estimate], tolerance: float) -> Real:
    """The value at the first level that agrees with the one before. Under jit there are two."""
    fine = estimate(0)
    if fine.final is True:
        return fine.value
    margin = max(tolerance / 10, 1e-12)  # slow convergence moves less than its error
    for level in range(1, LEVELS):
        coarse, fine = fine, estimate(level)
        old, new, *scales = frozen((coarse.value, fine.value, coarse.scale, fine.scale))
        xp = namespace(old, new)
        ok = (new == old) | (abs(new - old) <= margin * xp.maximum(*scales) + 1e-300)
        ok &= xp.isfinite(new) | (new == old)
        if is_traced(ok) or np.all(ok):
            break
    return fine.value * require(
        ok,
        lambda: (
            "the process never leaves the window, so it has no side to exit on"
            if np.isnan(new).all()
            else f"the {name} has not converged to the tolerance {tolerance:g}: it went from "
            f"{first_failing(ok, old)} to {first_failing(ok, new)} at the finest resolution. With "
            "an infinite or singular end it may be 0 or infinite; otherwise raise the tolerance"
        ),
    )
