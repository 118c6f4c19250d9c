"""The two phases of a first-order transition and their saddle, followed in β."""

from __future__ import annotations

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from calibration.dynamics.mean_field.search.crossing import (
    TOLD_APART,
    Crossing,
    crossing_between,
    order_of,
)
from calibration.dynamics.mean_field.search.maxima import SAME_PLACE, Search
from calibration.dynamics.mean_field.search.places import (
    SOLVED,
    STRIDE,
    Place,
    distance,
    newton_step,
    normalized,
    shortened,
)
from calibration.dynamics.mean_field.search.transition import coexisting
from surrogate.checks import require

FARTHEST = 100  # a spinodal is looked for up to this many widths of beta_range from β_c
AT_SPINODAL = 1e-10  # in widths of beta_range; it is located a thousand times more closely
LEAST_BARRIER = 1e-10  # relative to U; rounding already moves c* by about 10⁻⁴ there
REMEMBERED = 256  # values of β


class Section(NamedTuple):
    """The phase diagram at one β. A phase that is past its spinodal is None."""

    disordered: Place | None
    ordered: Place | None
    others: list[Place]  # maxima of other kinds

    @property
    def maxima(self) -> list[Place]:
        return [p for p in (self.disordered, self.ordered) if p is not None] + self.others


class PhaseDiagram:
    """Making one finds β_c and the saddle there, or raises a ValueError that says what is amiss."""

    def __init__(self, search: Search, spins: NDArray, beta_range: tuple[float, float]) -> None:
        self.search, self.spins, self.width = search, spins, beta_range[1] - beta_range[0]
        first, second, *others = coexisting(search, beta_range)
        low, high = sorted([first, second], key=self.order)
        require(
            self.order(high) - self.order(low) > TOLD_APART * np.ptp(spins),
            f"the spins do not tell the phases apart: those with the shares {low.shares.round(4)} "
            f"and {high.shares.round(4)} both have the order parameter {self.order(low):.6g}",
        )
        self.beta_c = float(first.beta)
        self.critical = crossing_between(search, spins, [low, high, *others])
        require(
            min(self.critical.barriers) > LEAST_BARRIER * first.size,
            f"the transition at beta = {self.beta_c:.7g} is so nearly continuous that its barrier, "
            f"{min(self.critical.barriers):.1g} a vertex, is too close to rounding for an offset",
        )
        self._crossings = {self.beta_c: self.critical}
        self._sections = {
            self.beta_c: Section(self.critical.disordered, self.critical.ordered, others)
        }

    def order(self, place: Place) -> float:
        return order_of(self.search, self.spins, place)

    @cached_property
    def spinodals(self) -> tuple[float, float]:
        """Where the ordered phase is lost, and where the disordered one is. NaN if it never is."""
        low, high = self.critical.disordered, self.critical.ordered
        far = math.copysign(FARTHEST * self.width, high.energy_slope - low.energy_slope)
        return self._spinodal(high, self.beta_c - far), self._spinodal(low, self.beta_c + far)

    def section(self, beta: float) -> Section:
        if beta not in self._sections:
            low, high = (
                self._phase_at(phase, beta)
                for phase in (self.critical.disordered, self.critical.ordered)
            )
            known = [phase for phase in (low, high) if phase is not None]
            others = [
                place
                for place in self.search.maxima(beta, known)
                if all(self.search.separation(place, phase) > SAME_PLACE for phase in known)
            ]
            _remember(self._sections, beta, Section(low, high, others))
        return self._sections[beta]

    def is_marginal(self, phase: Place) -> bool:
        """Whether a phase of a section is at its spinodal."""
        if phase.rates[-1] < -SAME_PLACE:  # this spares the search for the spinodals
            return False
        return any(abs(phase.beta - beta) <= AT_SPINODAL * self.width for beta in self.spinodals)

    def has_saddle(self, beta: float) -> bool:
        low, high, _ = self.section(beta)
        return all(phase is not None and not self.is_marginal(phase) for phase in (low, high))

    def crossing(self, beta: float) -> Crossing:
        if beta not in self._crossings:
            require(
                self.has_saddle(beta),
                lambda: (
                    f"at beta = {beta:.10g} there is no saddle: the two phases exist together "
                    "only between beta_u = {:.10g} and beta_s = {:.10g}".format(*self.spinodals)
                ),
            )
            phases = self.section(beta).maxima
            _remember(self._crossings, beta, crossing_between(self.search, self.spins, phases))
        return self._crossings[beta]

    def _spinodal(self, phase: Place, far: float) -> float:
        last = self._followed(phase, far)
        # A branch can also end because log_weight is not defined any further.
        return float(last.beta) if last.beta != far and last.rates[-1] > -SAME_PLACE else math.nan

    def _phase_at(self, phase: Place, beta: float) -> Place | None:
        last = self._followed(phase, beta)
        return last if abs(last.beta - beta) <= AT_SPINODAL * self.width else None

    def _followed(self, phase: Place, beta: float) -> Place:
        """The same maximum at `beta`, or at the last β on the way at which it still is one."""
        averaging = self.search.symmetry.averaging(phase.logits)
        # A soft phase may be lost and regained within a short stretch, so the steps begin small.
        step = math.copysign(self.width * min(-phase.rates[-1], 1) / 20, beta - phase.beta)
        while phase.beta != beta:
            target = beta if abs(step) >= abs(beta - phase.beta) else phase.beta + step
            if (moved := self._moved(phase, target, averaging)) is not None:
                phase, step = moved, 2 * step
            elif abs(step) > AT_SPINODAL / 1000 * (self.width + abs(phase.beta)):
                step /= 3
            else:
                break
        return phase

    def _moved(self, phase: Place, beta: float, averaging: NDArray) -> Place | None:
        """Predict along the tangent, and correct by Newton's method. None if that is in doubt.

        The logits keep the phase's symmetry, or rounding would blur a spinodal that breaks it.
        """
        guess = normalized(averaging @ (phase.logits + (beta - phase.beta) * phase.tangent))
        reach = distance(np.exp(guess), phase.shares)
        if not reach <= STRIDE:
            return None
        place = Place.at(self.search.energy, guess, beta)
        for _ in range(6):
            if not place.finite or distance(place.shares, np.exp(guess)) > reach / 2 + 1e-7:
                return None
            solved = place.error <= SOLVED
            step = shortened(averaging @ newton_step(place), place, STRIDE)
            place = Place.at(self.search.energy, place.logits + step, beta)
            if solved:
                return (
                    place
                    if place.error <= SOLVED and 3 * phase.rates[-1] < place.rates[-1] < 0
                    else None
                )
        return None


def _remember(memory: dict, beta: float, value: object) -> None:
    if len(memory) >= REMEMBERED:
        memory.popitem()  # the latest goes, so β_c stays
    memory[beta] = value
