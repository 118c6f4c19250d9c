"""The phases at one β: the local maxima of the free energy, one of each kind."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from calibration.dynamics.mean_field.energy import Energy
from calibration.dynamics.mean_field.search.places import (
    Place,
    climb,
    distance,
    logits_of,
    newton_step,
)
from calibration.dynamics.mean_field.symmetry import Symmetry

# At a continuous transition Ψ is so flat that a maximum is found only to about this distance.
SAME_PLACE = 1e-3
FLAT = 1e-6  # a rate that counts as zero there
STARTS_PER_COLOUR = 48


@dataclass(frozen=True)
class Search:
    """It draws its starts from a fixed seed, so a model always has the same phases."""

    energy: Energy
    symmetry: Symmetry

    def maxima(self, beta: float, known: Iterable[Place] = ()) -> list[Place]:
        """From starts all over the simplex, and from near those `known`. The highest is first."""
        colours = self.energy.colours
        scattered = self.scattered(STARTS_PER_COLOUR * colours, np.random.default_rng(1))
        starts = np.vstack([self.landmarks(), scattered, *(place.logits for place in known)])
        return self.climbed([starts], [beta])[0]

    def climbed(self, starts: Sequence[NDArray], betas: Sequence[float]) -> list[list[Place]]:
        """For each β, the kinds of maxima that its own rows of logits lead to."""
        owners = np.repeat(np.arange(len(starts)), [len(rows) for rows in starts])
        tops = climb(self.energy, nudged(np.vstack(starts)), np.asarray(betas)[owners])
        stable = tops.rates[:, -1] < FLAT
        return [self.kinds(tops.pick(stable & (owners == index))) for index in range(len(starts))]

    def kinds(self, places: Place, apart: float = SAME_PLACE) -> list[Place]:
        """One place for each set of symmetric copies, the highest first."""
        kinds = []
        while len(places.beta):
            kinds.append(places.pick(places.height.argmax()))
            places = places.pick(self.separation(places, kinds[-1]) > apart)
        return kinds

    def separation(self, places: Place, other: Place) -> NDArray:
        """The distance to the nearest copy of `other`."""
        return distance(self.symmetry.nearest(places.shares, other.shares), other.shares)

    def kind_of(self, place: Place, kinds: Sequence[Place]) -> int:
        """The index of the nearest."""
        return int(np.argmin([self.separation(place, kind) for kind in kinds]))

    def beside(self, place: Place, target: NDArray) -> Place:
        """The copy of `place` that is nearest to the shares, or best aligned with the spins."""
        return place.permuted(self.symmetry.towards(place.shares, target))

    def polished(self, place: Place) -> Place:
        """A stationary point with all its digits, and with its symmetry exact."""
        logits = self.symmetry.averaging(place.logits) @ (place.logits + newton_step(place))
        return Place.at(self.energy, logits, place.beta)

    def landmarks(self) -> NDArray:
        """The logits of the centre, the corners and the middles of the edges."""
        corners = np.eye(self.energy.colours)
        middles = [(a + b) / 2 for a, b in itertools.combinations(corners, 2)]
        shares = np.vstack([corners.mean(axis=0), corners, *middles])
        return logits_of(np.unique(self.symmetry.canonical(shares), axis=0))

    def scattered(self, count: int, rng: np.random.Generator) -> NDArray:
        """Random logits, from near the faces to near the centre, and at the centres of faces."""
        shape = count, self.energy.colours
        weights = rng.gamma(rng.choice([0.2, 0.5, 1.0, 4.0], (count, 1)), size=shape)
        weights[::5] = 0.01 + (rng.random(shape) < rng.random((count, 1)))[::5]
        return logits_of(weights / weights.sum(axis=1, keepdims=True))


def nudged(logits: NDArray) -> NDArray:
    """Off any line of symmetry, along which a climb could end at a saddle."""
    return logits + SAME_PLACE / 10 * np.random.default_rng(2).standard_normal(logits.shape)
