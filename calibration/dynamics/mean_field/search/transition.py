"""β_c: where the highest maximum of the free energy jumps from one kind of phase to another."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence

import numpy as np

from calibration.dynamics.mean_field.search.maxima import SAME_PLACE, Search
from calibration.dynamics.mean_field.search.places import Place, newton_step
from surrogate.checks import require

GRID = 17  # values of β at which the whole simplex is searched
GRID_STARTS_PER_COLOUR = 6
NARROWEST = 1e-10  # share of the range; near a tricritical point the phases coexist that briefly
SOFT = 0.01  # a phase that relaxes at a lower rate is at a continuous transition, or close by
LEVEL = 1e-6  # heights that agree this well may differ only by the rounding of float32 constants


def coexisting(
    search: Search, beta_range: tuple[float, float], known: Sequence[Place] = ()
) -> list[Place]:
    """The phases at β_c: first the two kinds that are level, then any lower ones."""
    scan = _Scan(search, beta_range, known)
    jumps = list(scan.jumps())
    between = f"between beta = {beta_range[0]:g} and {beta_range[1]:g}"
    if not jumps:
        softest = max(scan.tops, key=lambda top: top.rates[-1])
        require(
            softest.rates[-1] < -SOFT,
            f"the transition near beta = {softest.beta:.5g} is continuous, or a steep crossover: "
            f"no two phases coexist {between}, so there is no saddle to start from",
        )
        raise ValueError(
            f"there is no transition {between}: the same phase has all the weight throughout. "
            "Try another beta_range"
        )
    require(
        len(jumps) == 1,
        f"three or more kinds of phase take turns {between}, with first-order transitions at "
        f"{', '.join(f'{first.beta:.7g}' for first, _ in jumps)}: narrow beta_range to one of them",
    )
    pair = jumps[0]
    others = [
        place
        for place in search.maxima(pair[0].beta, [*pair, *known])
        if min(search.separation(place, phase) for phase in pair) > SAME_PLACE
    ]
    if others:
        lead = (others[0].height - pair[0].height) / pair[0].size
        require(
            abs(lead) > LEVEL,
            f"three kinds of phase coexist at once at beta = {pair[0].beta:.7g}, with the shares "
            f"{', '.join(str(place.shares.round(4)) for place in [*pair, others[0]])}, and one "
            "offset can balance only two. If two of them should be symmetric copies, give "
            "log_weight its constants in float64",
        )
        if lead > 0:  # the scan missed this one
            require(len(known) < GRID, f"the search for phases does not settle {between}")
            return coexisting(search, beta_range, [*known, others[0]])
    return [*pair, *others]


class _Scan:
    """Follow the highest maximum across the range, and look closer wherever it is not smooth."""

    def __init__(
        self, search: Search, beta_range: tuple[float, float], known: Sequence[Place]
    ) -> None:
        self.search, self.known, self.beta_range = search, list(known), beta_range
        self.tops: list[Place] = []

    def jumps(self) -> Iterator[tuple[Place, Place]]:
        search, rng = self.search, np.random.default_rng(3)
        betas = np.linspace(*self.beta_range, GRID).tolist()
        count, landmarks = GRID_STARTS_PER_COLOUR * search.energy.colours, search.landmarks()
        starts = [np.vstack([landmarks, search.scattered(count, rng)]) for _ in betas]
        found = search.climbed(starts, betas)
        # A phase that was found at one β is also tried at its neighbours.
        shared = [itertools.chain(*found[max(i - 1, 0) : i + 2]) for i in range(GRID)]
        columns = search.climbed([self._starts(*places) for places in shared], betas)
        self.tops += [kinds[0] for kinds in columns]
        for left, right in itertools.pairwise(columns):
            yield from self._jumps_between(left, right)

    def _jumps_between(
        self, left: list[Place], right: list[Place]
    ) -> Iterator[tuple[Place, Place]]:
        first, last = left[0], self.search.beside(right[0], left[0].shares)
        width, move = last.beta - first.beta, last.shares - first.shares
        speeds = [place.covariance @ place.tangent for place in (first, last)]
        surprise = np.linalg.norm(move - width * np.mean(speeds, axis=0))
        if surprise < np.linalg.norm(move) / 20 or self.search.separation(last, first) < SAME_PLACE:
            return
        beta = (first.beta + last.beta) / 2
        middle = self.search.climbed([self._starts(*left, *right)], [beta])[0]
        self.tops.append(middle[0])
        if width > NARROWEST * np.ptp(self.beta_range):
            yield from self._jumps_between(left, middle)
            yield from self._jumps_between(middle, right)
        elif len(middle) > 1:  # otherwise one maximum has only moved quickly
            yield self._levelled(first, last)

    def _levelled(self, first: Place, second: Place) -> tuple[Place, Place]:
        """Newton's method for the β at which two nearly level maxima are level."""
        pair = Place.at(self.search.energy, np.array([first.logits, second.logits]), first.beta)
        for _ in range(5):
            change = -np.diff(pair.height) / np.diff(pair.energy_slope)
            logits = pair.logits + newton_step(pair) + change * pair.tangent
            pair = Place.at(self.search.energy, logits, pair.beta + change)
        return self.search.polished(pair.pick(0)), self.search.polished(pair.pick(1))

    def _starts(self, *places: Place) -> np.ndarray:
        return np.array([place.logits for place in [*places, *self.known]])
