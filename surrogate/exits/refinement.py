"""Raising the resolution until the answer stops moving."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from surrogate.backend import Real, is_traced, namespace
from surrogate.checks import first_failing, require
from surrogate.exits.staging import frozen
from surrogate.exits.window import Window

LEVELS = 12


class Question(NamedTuple):
    """What is asked of a process that starts from weighted points, at whichever times."""

    process: Any
    points: Real
    weights: Real
    window: Window
    places: Real
    level: int
    tolerance: float


class Estimate(NamedTuple):
    value: Real
    scale: Real  # what the tolerance is a share of
    final: Real = False  # the solver has bounded its own error, so no second level is needed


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
