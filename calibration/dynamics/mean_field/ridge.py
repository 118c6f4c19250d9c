"""The model seen along its order parameter: the crest of the free energy, and its fixed points."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from calibration.dynamics.mean_field.laplace import log_prefactor
from calibration.dynamics.mean_field.measure import Measure
from calibration.dynamics.mean_field.product_starts import Starts
from calibration.dynamics.mean_field.search.phase_diagram import PhaseDiagram
from calibration.dynamics.mean_field.search.places import (
    SOLVED,
    STRIDE,
    Place,
    normalized,
    shortened,
)
from calibration.dynamics.profile import Point, Profile
from surrogate.checks import require

MOST_STEPS = 100
MARGIN = 1e-12  # from the two ends, at which the logits are infinite


def profile_of(measure: Measure, diagram: PhaseDiagram, starts: Starts, beta: float) -> Profile:
    low, high, others = diagram.section(beta)
    phases = [phase for phase in (low, high) if phase is not None]
    require(
        bool(phases) and all(max(p.height for p in phases) >= other.height for other in others),
        f"at beta = {beta:.7g} a third kind of phase has all the weight, and not one of the two "
        f"that coexist at beta_c = {diagram.beta_c:.7g}",
    )
    averaging = measure.symmetry.averaging(diagram.critical.saddle.logits)
    ridge = Ridge(measure, starts, beta, averaging)
    points = []
    for phase, name in [(low, "disordered"), (high, "ordered")]:
        if phase is not None and diagram.is_marginal(phase):
            # A phase that symmetry holds in place outlives its spinodal, as an unstable point.
            held = abs(measure.order(phase.shares) - ridge.bounds[0]) < MARGIN**0.5
            kind = (name, "unstable") if held else ("spinodal", "semistable")
            points.append(_point(measure, phase, *kind, 0.0, math.inf))
        elif phase is not None:
            points.append(_relaxing_point(measure, phase, name))
    if diagram.has_saddle(beta):
        crossing = diagram.crossing(beta)
        top = _point(
            measure, crossing.saddle, "saddle", "unstable", crossing.rate, crossing.variance
        )
        points.insert(1, top)
    elif low is None and (lowest := ridge.crest(ridge.bounds[0]).pick(0)).error < MARGIN:
        points.insert(0, _relaxing_point(measure, lowest, "disordered"))
    return Profile(ridge.bounds, ridge.drift, ridge.free_energy, tuple(points))


def _relaxing_point(measure: Measure, place: Place, name: str) -> Point:
    """In a phase, the rate is that of the order parameter's correlation, over all its modes."""
    rates, modes = place.modes()
    spins = measure.symmetry.nearest(measure.spins, place.shares)
    variances = (spins @ modes) ** 2 / abs(rates)
    if rates[-1] > 0:
        return _point(measure, place, name, "unstable", rates[-1], variances.sum())
    rate = variances.sum() / (variances / rates).sum()
    return _point(measure, place, name, "stable", rate, variances.sum())


def _point(
    measure: Measure, place: Place, name: str, stability: str, rate: float, variance: float
) -> Point:
    share = float(measure.order(place.shares))
    prefactor = log_prefactor(measure, place)
    return Point(name, share, stability, float(rate), float(variance), prefactor, share)


@dataclass(frozen=True)
class Ridge:
    """For each order parameter, the likeliest shares that have it and the saddle's symmetry."""

    measure: Measure
    starts: Starts
    beta: float
    averaging: NDArray

    @property
    def bounds(self) -> tuple[float, float]:
        """The order parameter is least on some colours that the symmetries exchange, held equal."""
        symmetry, spins = self.measure.symmetry, self.measure.spins
        return float((symmetry.averaging(0 * spins) @ spins).min()), float(spins.max())

    def free_energy(self, share: NDArray) -> NDArray:
        return self.crest(share).height.reshape(np.shape(share))[()]

    def drift(self, share: NDArray) -> NDArray:
        crest = self.crest(share)
        drift = (np.exp(normalized(crest.gradient)) - crest.shares) @ self.measure.spins
        return drift.reshape(np.shape(share))[()]

    def crest(self, share: NDArray | float) -> Place:
        """Newton's method for ∇Ψ = λ·spins, with the spins' mean held."""
        energy, spins = self.measure.energy, self.averaging @ self.measure.spins
        margin = MARGIN * np.ptp(spins)
        orders = np.clip(np.ravel(share), spins.min() + margin, spins.max() - margin)
        shares = np.maximum(self.starts.shares_at(orders) @ self.averaging, MARGIN / 1000)
        place = Place.at(energy, np.log(shares), self.beta)
        for _ in range(MOST_STEPS):
            centred = spins - (place.shares @ spins)[:, None]
            pull = place.shares * centred
            variance = (pull * centred).sum(axis=1, keepdims=True)
            system = np.zeros((len(orders), len(spins) + 1, len(spins) + 1))
            system[:, :-1, :-1] = (
                np.eye(len(spins)) - place.hessian @ place.covariance @ self.averaging
            )
            system[:, :-1, -1], system[:, -1, :-1] = centred, pull / variance
            gaps = np.hstack([place.imbalance, (orders - place.shares @ spins)[:, None] / variance])
            step = np.linalg.solve(system, gaps[..., None])[:, :-1, 0] @ self.averaging
            place = Place.at(energy, place.logits + shortened(step, place, STRIDE), self.beta)
            if np.all((place.shares * step**2).sum(axis=1) < SOLVED):
                return place
        raise ValueError(
            f"at beta = {self.beta:.7g} the likeliest shares do not vary smoothly with the order "
            "parameter, so it gives no one-dimensional picture: choose spins that follow the "
            "passage between the phases more closely"
        )
