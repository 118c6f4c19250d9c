"""Points on the simplex, and the ways to move them to where the free energy is stationary.

The free energy is Ψ = U − Σ x ln x. It is stationary where the logits ln x equal ∇U up to a
constant. Working in logits finds a share of 10⁻¹⁰⁰ as easily as one of a half.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from calibration.dynamics.mean_field.energy import Energy, require_finite
from surrogate.backend import Real, namespace
from surrogate.checks import require

SOLVED = 1e-13  # the imbalance at a stationary point, relative to the size of U and ∇U
STRIDE = 0.25  # the longest step, as a `distance`
MOST_STEPS = 200
DRIFT_STEPS = 100


class Place(NamedTuple):
    """The energy at one point, or at a batch of points along the first axis."""

    beta: Real
    logits: Real  # ln x
    energy: Real  # U
    gradient: Real
    hessian: Real  # H = ∇²U
    energy_slope: Real  # ∂U/∂β
    gradient_slope: Real

    @classmethod
    def at(cls, energy: Energy, logits: Real, beta: Real) -> Place:
        xp = namespace(energy.numbers, logits, beta)
        logits = normalized(logits)
        beta = beta * xp.ones(logits.shape[:-1])
        return cls(beta, logits, *energy.derivatives(xp.exp(logits), beta))

    def pick(self, index: Any) -> Place:
        return Place(*(values[index] for values in self))

    def unbatched(self) -> list[Place]:
        return [self.pick(index) for index in range(len(self.beta))]

    def permuted(self, permutation: NDArray) -> Place:
        """The copy of a single place under a symmetry."""
        return self._replace(
            logits=self.logits[permutation],
            gradient=self.gradient[permutation],
            hessian=self.hessian[np.ix_(permutation, permutation)],
            gradient_slope=self.gradient_slope[permutation],
        )

    @property
    def shares(self) -> Real:
        return namespace(self.logits).exp(self.logits)

    @property
    def height(self) -> Real:
        """Ψ."""
        return self.energy - (self.shares * self.logits).sum(axis=-1)

    @property
    def imbalance(self) -> Real:
        """∇Ψ, less its mean under the shares."""
        slope = self.gradient - self.logits
        return slope - (self.shares * slope).sum(axis=-1, keepdims=True)

    @property
    def covariance(self) -> Real:
        """C = diag(x) − xxᵀ: that of one spin, and the derivative of the shares in the logits."""
        x = self.shares
        return x[..., None] * (np.eye(x.shape[-1]) - x[..., None, :])

    @property
    def stiffness(self) -> Real:
        """I − HC, which is minus the derivative of the imbalance in the logits."""
        return np.eye(self.logits.shape[-1]) - self.hessian @ self.covariance

    @property
    def log_prefactor(self) -> Real:
        """Laplace's factor (Πx·|det ∇²Ψ|)^(−1/2), in which the small shares cancel."""
        return -namespace(self).linalg.slogdet(self.stiffness)[1] / 2

    @property
    def rates(self) -> NDArray:
        """At a stationary point, the eigenvalues of the drift's Jacobian CH − I, rising.

        One of them, −1, belongs to the direction that leaves the simplex.
        """
        return self.modes()[0]

    def modes(self) -> tuple[NDArray, NDArray]:
        """The `rates`, and in columns the eigenvectors d, scaled so that Σ ddᵀ = C."""
        root = np.sqrt(self.shares)
        factor = root[..., None] * (np.eye(root.shape[-1]) - root[..., None] * root[..., None, :])
        values, vectors = np.linalg.eigh(factor.mT @ self.hessian @ factor)
        return values - 1, factor @ vectors

    @property
    def tangent(self) -> NDArray:
        """How the logits of a stationary point move with β."""
        return _solve(self.stiffness, self.gradient_slope)

    @property
    def size(self) -> NDArray:
        """What the rounding errors of Ψ and of the imbalance are relative to."""
        return 1 + abs(self.energy) + abs(self.gradient).max(axis=-1)

    @property
    def error(self) -> NDArray:
        return abs(self.imbalance).max(axis=-1) / self.size

    @property
    def finite(self) -> NDArray:
        return np.isfinite(self.size + self.hessian.sum(axis=(-1, -2)))


def normalized(logits: Real) -> Real:
    xp = namespace(logits)
    logits = logits - logits.max(axis=-1, keepdims=True)
    return logits - xp.log(xp.exp(logits).sum(axis=-1, keepdims=True))


def logits_of(shares: NDArray) -> NDArray:
    """To start a search from. A share of zero becomes one that is negligible."""
    return np.log(np.maximum(shares, 1e-12))


def distance(first: NDArray, second: NDArray) -> NDArray:
    """Between shares, in the metric of their sampling noise: twice that between their roots."""
    return 2 * np.linalg.norm(np.sqrt(first) - np.sqrt(second), axis=-1)


def climb(energy: Energy, logits: NDArray, beta: Real, stride: float = STRIDE) -> Place:
    """Go uphill from each row of `logits`, to a stationary point.

    The step is Newton's with every rate made negative, so it leads away from saddles.
    """
    places = Place.at(energy, logits, beta)
    require_finite(places.finite, places.shares, places.beta)
    caution = np.ones(len(logits))
    for _ in range(MOST_STEPS):
        moving = np.flatnonzero(places.error > SOLVED)
        if not len(moving):
            break
        here = places.pick(moving)
        rates, modes = here.modes()
        along = np.einsum("rik,ri->rk", modes, here.imbalance) / np.maximum(abs(rates), 1e-12)
        step = here.imbalance + (here.hessian @ (modes @ along[..., None]))[..., 0]
        step = shortened(step, here, stride) / caution[moving, None]
        there = Place.at(energy, here.logits + step, here.beta)
        require_finite(there.finite, there.shares, there.beta)
        better = there.height >= here.height - SOLVED * here.size
        for whole, part in zip(places, there, strict=True):
            whole[moving[better]] = part[better]
        caution[moving] = np.maximum(caution[moving] * np.where(better, 0.5, 4.0), 1)
    stuck = places.error > np.sqrt(SOLVED)
    require(
        ~stuck,
        lambda: (
            "the free energy has a maximum at which log_weight is not smooth, near the shares "
            f"{places.shares[stuck][0].round(4)} with beta = {places.beta[stuck][0]:.6g}"
        ),
    )
    return places


def drifted(energy: Energy, logits: NDArray, beta: float, stride: float) -> Place:
    """The maxima that the chain's drift leads to, from rows of `logits`.

    A drift too slow to arrive in these steps keeps to one crest, which a climb then follows.
    """
    places = Place.at(energy, logits, beta)
    for _ in range(DRIFT_STEPS):
        time = 0.5 / np.maximum(-places.rates[:, :1], 1)  # short enough for the quickest mode
        kept, redrawn = np.log1p(-time) + places.logits, np.log(time) + normalized(places.gradient)
        places = Place.at(energy, np.logaddexp(kept, redrawn), beta)
    return climb(energy, places.logits, beta, stride)


def solve(energy: Energy, logits: NDArray, beta: float, stride: float, steps: int) -> Place:
    """The stationary points, of any kind, that Newton's method finds from rows of `logits`."""
    places = Place.at(energy, logits, beta)
    for _ in range(steps):
        moving = np.flatnonzero(places.finite & (places.error > SOLVED))
        if not len(moving):
            break
        here = places.pick(moving)
        step = shortened(newton_step(here), here, stride)
        for whole, part in zip(places, Place.at(energy, here.logits + step, beta), strict=True):
            whole[moving] = part
    return places.pick(places.error <= SOLVED)


def newton_step(place: Place) -> NDArray:
    return _solve(place.stiffness, place.imbalance)


def shortened(step: NDArray, place: Place, stride: float) -> NDArray:
    """A step in the logits, cut to about `stride`. A small share may not leap to a large one."""
    step = step - (place.shares * step).sum(axis=-1, keepdims=True)
    length = np.sqrt((place.shares * step**2).sum(axis=-1, keepdims=True))
    headroom = 1 + np.maximum(2 * np.log(stride / 4) - place.logits, 0)
    excess = np.maximum(length / stride, (step / headroom).max(axis=-1, keepdims=True))
    return step / np.maximum(excess, 1)


def _solve(matrix: NDArray, vector: NDArray) -> NDArray:
    nudge = 1e-15 * np.eye(vector.shape[-1])  # a point exactly at a bifurcation is singular
    return np.linalg.solve(matrix + nudge, vector[..., None])[..., 0]
