"""One entry to the three ways of measuring mixing."""

from __future__ import annotations

import inspect
from typing import TYPE_CHECKING, Any, Literal, overload

import calibration
from calibration.dynamics import Dynamics
from calibration.results import Result, Results
from surrogate.checks import require

if TYPE_CHECKING:
    from calibration.experiments.mixing.distance import EquilibriumDistance
    from calibration.experiments.mixing.exact import ExactMixing
    from calibration.experiments.mixing.passage import PassageTimes


@overload
def mixing(
    dynamics: str | Dynamics,
    *,
    exact: Literal[False] = False,
    distance: Literal[False] = False,
    **options: Any,
) -> PassageTimes: ...
@overload
def mixing(
    dynamics: str | Dynamics, *, exact: Literal[True], n: float, **options: Any
) -> ExactMixing: ...
@overload
def mixing(
    dynamics: str | Dynamics, *, distance: Literal[True], n: float, **options: Any
) -> EquilibriumDistance: ...
@overload
def mixing(
    dynamics: str | Dynamics, *, exact: bool = False, distance: bool = False, **options: Any
) -> Result | Results[Result]: ...
def mixing(
    dynamics: str | Dynamics, *, exact: bool = False, distance: bool = False, **options: Any
) -> Result | Results[Result]:
    """`passage_times`; with `exact`, `exact_mixing`; with `distance`, `equilibrium_distance`.

    The other keywords are those of that function. Each takes one n or several.

    >>> mixing("cm", q=2.5, n=[10, 15], exact=True).mixing_time
    array([ 8., 10.])
    """
    require(not (exact and distance), "exact and distance cannot be given together")
    name = "exact_mixing" if exact else "equilibrium_distance" if distance else "passage_times"
    measure = getattr(calibration, name)
    unknown = sorted(options.keys() - inspect.signature(measure).parameters.keys())
    require(not unknown, f"{', '.join(unknown)} cannot be used with {name.replace('_', ' ')}")
    return measure(dynamics, **options)
