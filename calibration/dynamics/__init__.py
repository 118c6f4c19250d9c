"""A dynamics: a full chain, its surrogate and the weights of its phases."""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Protocol, TypeAlias, runtime_checkable

import surrogate
from calibration.equilibrium.limit import CONVENTIONS, limit_log_odds
from surrogate.backend import Real
from surrogate.checks import choice, require
from surrogate.landscape.branch import critical_beta
from surrogate.misprints import AsPrinted, misprints

if TYPE_CHECKING:
    from calibration.chains.protocol import Chain
    from surrogate.processes import Process


class Phases(NamedTuple):
    """The landscape along the order parameter, which is given as a share of n."""

    critical_start: float  # the start (λ* or m*) that lands on the saddle
    disordered: float
    saddle: float
    ordered: float
    barriers: tuple[float, float]  # per vertex: out of the disordered phase, and of the ordered


@runtime_checkable
class Dynamics(Protocol):
    """What the experiments need of a model. Any object with these members can replace "cm"."""

    @property
    def name(self) -> str: ...

    @property
    def convention(self) -> str: ...

    @property
    def time_unit(self) -> str:
        """Either "steps" or "sweeps"."""

    def critical_beta(self, q: Real) -> Real:
        """The β at which the two phases coexist."""

    def phases(self, q: float, beta: float) -> Phases:
        """The two phases and the saddle between them."""

    def surrogate(self, q: Real, beta: Real, n: Real = None) -> Process:
        """The linear process of (order parameter − saddle·n)/√n; with n, a finite-n form."""

    def limit_log_odds(self, q: Real, beta_offset: Real = 0.0) -> Real:
        """log((1 − ξ)/ξ) as n → ∞, at the critical β plus beta_offset/n."""

    def ordered_log_odds(self, q: float, beta: float, n: int) -> float:
        """log((1 − ξₙ)/ξₙ)."""

    def chain(self, q: float, n: int, beta: float) -> Chain:
        """The full chain."""


@dataclass(frozen=True, kw_only=True)
class PottsDynamics:
    """What the three built-in dynamics share."""

    name: ClassVar[str]
    time_unit: ClassVar[str] = "steps"
    conventions: ClassVar[tuple[str, ...]] = ("linear", "exponential")
    starts: ClassVar[tuple[str, ...]] = ("graph",)

    convention: str = "linear"
    start_from: str = "graph"
    as_printed: AsPrinted = False

    def __post_init__(self) -> None:
        vars(self).update(
            convention=choice(f"convention for {self.name}", self.convention, self.conventions),
            start_from=choice(f"start_from for {self.name}", self.start_from, self.starts),
            as_printed=misprints(self.as_printed),
        )

    @property
    def model(self) -> str:
        """The measure whose order parameter the chain reports."""
        return "random-cluster" if self.start_from == "graph" else "potts"

    def critical_beta(self, q: Real) -> Real:
        return critical_beta(q)

    def phases(self, q: float, beta: float) -> Phases:
        point, heights = surrogate.saddle(q, beta), surrogate.barriers(q, beta)
        barriers = float(heights.disordered), float(heights.ordered)
        low, *_, high = surrogate.fixed_points(q, beta)
        if self.start_from == "graph":
            start, saddle = float(point.lambda_star), float(point.theta_star)
            return Phases(start, low.theta, saddle, high.theta, barriers)
        return Phases(float(point.m_star), low.m, float(point.m_star), high.m, barriers)

    def limit_log_odds(self, q: Real, beta_offset: Real = 0.0) -> Real:
        return limit_log_odds(q, self.convention, beta_offset, self.as_printed)

    def ordered_log_odds(self, q: float, beta: float, n: int) -> float:
        from calibration.equilibrium.phase_weights import ordered_log_odds

        return ordered_log_odds(self.model, q, beta, n, self.convention)


@dataclass(frozen=True, kw_only=True)
class ChayesMachta(PottsDynamics):
    """Chayes–Machta dynamics for the random-cluster model, with real q."""

    name = "cm"

    def surrogate(self, q: Real, beta: Real, n: Real = None) -> Process:
        return surrogate.chayes_machta(q, beta, n, as_printed=self.as_printed)

    def chain(self, q: float, n: int, beta: float) -> Chain:
        from calibration.chains.chayes_machta import ChayesMachtaChain

        return ChayesMachtaChain(q, n, beta, self.convention)


@dataclass(frozen=True, kw_only=True)
class SwendsenWang(PottsDynamics):
    """Swendsen–Wang dynamics, started from a "graph" or from "spins"."""

    name = "sw"
    starts = ("graph", "spins")

    def surrogate(self, q: Real, beta: Real, n: Real = None) -> Process:
        return surrogate.swendsen_wang(
            q, beta, n, start_from=self.start_from, as_printed=self.as_printed
        )

    def chain(self, q: float, n: int, beta: float) -> Chain:
        from calibration.chains.swendsen_wang import SwendsenWangChain, SwendsenWangSpinChain

        kind = SwendsenWangChain if self.start_from == "graph" else SwendsenWangSpinChain
        return kind(q, n, beta, self.convention)


@dataclass(frozen=True, kw_only=True)
class Glauber(PottsDynamics):
    """Heat-bath Glauber dynamics for the Potts model."""

    name = "glauber"
    time_unit = "sweeps"
    conventions = CONVENTIONS
    starts = ("spins",)

    convention: str = "exponential"
    start_from: str = "spins"

    def surrogate(self, q: Real, beta: Real, n: Real = None) -> Process:
        return surrogate.glauber(q, beta, n)

    def chain(self, q: float, n: int, beta: float) -> Chain:
        from calibration.chains.glauber import GlauberChain

        return GlauberChain(q, n, beta, self.convention)


BuiltIn: TypeAlias = ChayesMachta | SwendsenWang | Glauber
BUILT_IN: dict[str, type[BuiltIn]] = {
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
