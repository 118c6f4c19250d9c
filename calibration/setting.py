"""A dynamics at one q, n and β: the checked arguments that every experiment starts from."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from calibration.chains.protocol import LARGEST_N, Chain
from calibration.dynamics import Dynamics, Phases, ask, offers, resolve
from calibration.dynamics.lookup import colours_of
from calibration.dynamics.profile import Profile
from surrogate.checks import real_number, require, whole_number
from surrogate.misprints import AsPrinted

if TYPE_CHECKING:
    from calibration.equilibrium.protocol import Equilibrium
    from surrogate.processes import Process

WINDOW_EXPONENTS = {"c": 1, "u": 2 / 3}  # of the scaling windows that beta_offset moves in


@dataclass(frozen=True)
class Setting:
    dynamics: Dynamics
    q: float
    n: int
    beta: float

    @classmethod
    def of(
        cls,
        dynamics: str | Dynamics,
        *,
        q: float | None = None,
        n: float,
        beta: float | str | None = "c",
        beta_offset: float = 0.0,
        convention: str | None = None,
        start_from: str | None = None,
        as_printed: AsPrinted = False,
    ) -> Setting:
        """`beta` is a number or "u", "c", "s"; the offset b gives β_c + b/n or β_u + b/n^(2/3)."""
        model = resolve(
            dynamics, convention=convention, start_from=start_from, as_printed=as_printed
        )
        q, n = real_number("q", colours_of(model, q), 1), whole_number("n", n, 1, LARGEST_N)
        name = _threshold_name(beta)
        value = real_number("beta", beta) if name is None else _threshold(model, q, name)
        if offset := real_number("beta_offset", beta_offset):
            require(name in WINDOW_EXPONENTS, f"beta_offset needs beta c or u; got {beta!r}")
            value += offset / n ** WINDOW_EXPONENTS[str(name)]
        return cls(model, q, n, real_number("beta with its offset", value))

    @cached_property
    def phases(self) -> Phases:
        return self.dynamics.phases(self.q, self.beta)

    @cached_property
    def surrogate(self) -> Process:
        """The linear surrogate."""
        return self.dynamics.surrogate(self.q, self.beta)

    @cached_property
    def profile(self) -> Profile:
        return ask(self.dynamics, "profile")(self.q, self.beta)

    @cached_property
    def equilibrium(self) -> Equilibrium:
        return ask(self.dynamics, "equilibrium")(self.q, self.n, self.beta)

    @property
    def has_saddle(self) -> bool:
        """A dynamics that gives no profile is taken at its word that it has two phases."""
        return not offers(self.dynamics, "profile") or self.profile.has_saddle

    @cached_property
    def chain(self) -> Chain:
        return self.dynamics.chain(self.q, self.n, self.beta)

    @property
    def barriers(self) -> tuple[float, float]:
        """n·ΔΨ₁ out of the disordered phase and out of the ordered one."""
        disordered, ordered = self.phases.barriers
        return self.n * disordered, self.n * ordered

    @cached_property
    def ordered_log_odds(self) -> float:
        """log((1 − ξₙ)/ξₙ), which is infinite where only one phase is stable."""
        if self.has_saddle:
            return float(self.dynamics.ordered_log_odds(self.q, self.beta, self.n))
        return math.inf if self.profile.stable[0].name == "ordered" else -math.inf

    @property
    def beta_offset(self) -> float:
        """b in β = β_c + b/n."""
        return self.n * (self.beta - float(self.dynamics.critical_beta(self.q)))

    @property
    def parameters(self) -> dict[str, Any]:
        """What a result reports of its setting."""
        return {
            "dynamics": self.dynamics.name,
            "q": self.q,
            "n": self.n,
            "beta": self.beta,
            "convention": self.dynamics.convention,
            "start_from": getattr(self.dynamics, "start_from", None),
            "time_unit": self.dynamics.time_unit,
        }

    def start_at(self, offset: float) -> float:
        """λ* + offset/√n, or m* + offset/√n."""
        return self.phases.critical_start + offset / math.sqrt(self.n)

    def checked_offset(self, offset: float) -> float:
        """`offset`, if the chain can start there."""
        offset, chain = real_number("offset", offset), self.chain
        start = self.start_at(offset)
        try:
            chain.start(start, np.random.default_rng(0))
        except ValueError as error:
            message = f"offset = {offset:g} is too far out for n = {self.n}: {error}"
            raise ValueError(message) from None
        return offset

    def offset_of(self, start: float) -> float:
        return (start - self.phases.critical_start) * math.sqrt(self.n)


def _threshold_name(beta: float | str | None) -> str | None:
    """The threshold that `beta` names, or None for a number."""
    if not isinstance(beta, str):
        return "c" if beta is None else None
    name = beta.strip().lower().removeprefix("beta").removeprefix("β").lstrip("_-")
    if name in ("u", "c", "s"):
        return name
    try:
        float(beta)
    except ValueError:
        raise ValueError(f"beta must be a number or one of u, c, s; got {beta!r}") from None
    return None


def _threshold(dynamics: Dynamics, q: float, name: str) -> float:
    if name == "c":
        return float(dynamics.critical_beta(q))
    beta_u, _, beta_s = ask(dynamics, "thresholds")(q)
    value = float(beta_u if name == "u" else beta_s)
    require(math.isfinite(value), f"{dynamics.name} has no beta_{name}: give beta as a number")
    return value
