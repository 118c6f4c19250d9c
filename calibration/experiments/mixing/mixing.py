"""One entry to the three ways of measuring mixing."""

import inspect
from typing import Any

import calibration
from calibration.dynamics import Dynamics
from surrogate.checks import require


def mixing(
    dynamics: str | Dynamics, *, exact: bool = False, distance: bool = False, **options: Any
) -> Any:
    """`passage_times`; with `exact`, `exact_mixing`; with `distance`, `equilibrium_distance`.

    The other keywords are those of that function.

    >>> mixing("cm", q=2.5, n=10, exact=True).mixing_time
    8.0
    """
    require(not (exact and distance), "exact and distance cannot be given together")
    name = "exact_mixing" if exact else "equilibrium_distance" if distance else "passage_times"
    measure = getattr(calibration, name)
    unknown = sorted(options.keys() - inspect.signature(measure).parameters.keys())
    require(not unknown, f"{', '.join(unknown)} cannot be used with {name.replace('_', ' ')}")
    return measure(dynamics, **options)
