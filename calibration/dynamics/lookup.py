"""From what a user gives as a dynamics to the value that it stands for."""

import dataclasses
from typing import Any

from calibration.dynamics.chayes_machta import ChayesMachta
from calibration.dynamics.glauber import Glauber
from calibration.dynamics.potts import PottsDynamics
from calibration.dynamics.protocol import Dynamics, ask, offers
from calibration.dynamics.swendsen_wang import SwendsenWang
from surrogate.backend import Real
from surrogate.checks import choice, real_number, require
from surrogate.misprints import AsPrinted, misprints

BUILT_IN: dict[str, type[ChayesMachta | SwendsenWang | Glauber]] = {
    "cm": ChayesMachta,
    "sw": SwendsenWang,
    "glauber": Glauber,
    "chayes-machta": ChayesMachta,
    "swendsen-wang": SwendsenWang,
}


def resolve(
    dynamics: str | Dynamics,
    *,
    convention: str | None = None,
    start_from: str | None = None,
    as_printed: AsPrinted = False,
) -> Dynamics:
    """The Dynamics that a name or a value stands for, with the given options set."""
    given = {
        "convention": convention,
        "start_from": start_from,
        "as_printed": misprints(as_printed) or None,
    }
    options: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
    if isinstance(dynamics, str):
        return BUILT_IN[choice("dynamics", dynamics, BUILT_IN)](**options)
    if isinstance(dynamics, PottsDynamics):
        return dataclasses.replace(dynamics, **options)
    members = [name for name in vars(Dynamics) if not name.startswith("_")]
    missing = ", ".join(name for name in members if not hasattr(dynamics, name))
    require(
        not missing and not isinstance(dynamics, type),
        f"dynamics must be cm, sw, glauber or an instance that meets the Dynamics protocol; "
        f"got {dynamics!r}" + (missing and f", which lacks {missing}"),
    )
    for name, value in options.items():
        require(
            getattr(dynamics, name, None) == value,
            f"{name}={value!r} cannot be set on {dynamics.name}, which is not a built-in dynamics",
        )
    return dynamics


def colours_of(dynamics: Dynamics, q: Real) -> Real:
    """q as given, or else the dynamics' own."""
    if not offers(dynamics, "fixed_q"):
        require(q is not None, f"q must be a real number, which {dynamics.name} needs; got None")
        return q
    own = ask(dynamics, "fixed_q")
    require(
        q is None or real_number("q", q) == own,
        f"{dynamics.name} has {own} colours, so leave q out; got q = {q}",
    )
    return own
