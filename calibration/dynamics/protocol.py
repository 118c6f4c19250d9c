"""What the experiments ask of a dynamics: the members that all have, and optional capabilities."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, runtime_checkable

from surrogate.backend import Real
from surrogate.checks import require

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


# The members that only some dynamics have. Each has its arguments, and what it gives.
CAPABILITIES = {
    "fixed_q": ("", "its own number of colours"),
    "thresholds": ("(q)", "beta_u, beta_c and beta_s"),
    "split_expansion": ("(q, beta)", "the 1/√n term of the split between the phases"),
    "profile": ("(q, beta)", "its drift and free energy along the order parameter"),
    "equilibrium": ("(q, n, beta)", "its equilibrium law and samples of it"),
    "operator": ("(q, n, beta)", "its exact transition matrix"),
    "passage_scales": ("(q, beta)", "the scales of its disordered point"),
    "start_law": ("(q, n, start)", "the law of the order parameter under a product start"),
    "check_start": ("(q, n, beta, start)", "a check that its profile holds from a product start"),
    "memory": ("(q, n, beta, origin, phase)", "what it remembers beside the order parameter"),
    "theorem_case": ("(q, beta, coexisting, origin)", "the theorem that covers a start"),
    "coupling": (
        "(q, n, beta)",
        "a coupling of its chain with its surrogate (compare_marginals needs none)",
    ),
    "control_variates": ("(q, n, beta)", "quantities of mean zero that follow a run's outcome"),
    "surrogate_coordinate": ("(q, beta, shares)", "what its surrogate follows"),
}


class OwnChain:
    """A base that keeps what follows one chain's exact moves from a subclass with another."""

    def __init_subclass__(cls) -> None:
        if "chain" in vars(cls):
            for name in {"coupling", "control_variates", "operator"} - vars(cls).keys():
                setattr(cls, name, None)


def offers(dynamics: Dynamics, capability: str) -> bool:
    """Whether `dynamics` has this optional member. A subclass withdraws one by making it None."""
    return getattr(dynamics, capability, None) is not None


def ask(dynamics: Dynamics, capability: str) -> Any:
    """The optional member of this name, or an error that says what is missing."""
    arguments, purpose = CAPABILITIES[capability]
    require(
        offers(dynamics, capability),
        f"this needs a dynamics that gives {purpose}, and {dynamics.name} has no "
        f"`{capability}{arguments}`",
    )
    return getattr(dynamics, capability)
