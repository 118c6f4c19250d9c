"""The saddle over which the chain passes between two phases."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from calibration.dynamics.mean_field.search.maxima import Search, nudged
from calibration.dynamics.mean_field.search.places import (
    STRIDE,
    Place,
    drifted,
    logits_of,
    solve,
)
from surrogate.backend import Real
from surrogate.checks import require

STARTS_PER_COLOUR = 16
NEWTON_STEPS = 40
TOLD_APART = 1e-6  # the least rise in the order parameter, relative to the range of the spins
# A run counts as settled seven widths from the saddle. With this blur that is still 3 deviations.
MOST_BLUR = 2.0


class Crossing(NamedTuple):
    """Two phases and their saddle, as the copies that touch and that the spins point along."""

    disordered: Place
    saddle: Place
    ordered: Place
    rate: float  # κ
    direction: NDArray  # d, which raises the order parameter by 1

    @property
    def gauge(self) -> NDArray:
        return gauge_of(self.saddle, self.direction)

    @property
    def variance(self) -> float:
        """1/|Ψ″| along the unstable direction."""
        return float(self.gauge @ self.saddle.covariance @ self.gauge / self.rate)

    @property
    def barriers(self) -> tuple[float, float]:
        """Per vertex. Within rounding of a spinodal, one of them is zero."""
        top = self.saddle.height
        return max(float(self.disordered.height - top), 0), max(float(self.ordered.height - top), 0)


def gauge_of(saddle: Place, direction: Real) -> Real:
    """ℓ, the left eigenvector of κ, with ℓ·d = 1 and ℓ·x* = 0. It is along Hd, as J = CH − I."""
    gauge = saddle.hessian @ direction
    return (gauge - gauge @ saddle.shares) / (gauge @ direction)


def crossing_between(search: Search, spins: NDArray, phases: Sequence[Place]) -> Crossing:
    """For the first two of `phases`, the disordered and the ordered. The rest are other kinds."""
    saddle, below, above = _easiest_pass(search, phases)
    turn = search.symmetry.towards(saddle.shares, spins)
    saddle, below, above = (place.permuted(turn) for place in (saddle, below, above))
    rates, modes = saddle.modes()
    direction = modes[:, -1] * np.sign(_unstable_logits(saddle) @ (above.shares - below.shares))
    # The unstable direction has the saddle's symmetry, so only rounding is averaged away.
    direction = search.symmetry.averaging(saddle.logits) @ direction
    low, middle, high = (order_of(search, spins, place) for place in (below, saddle, above))
    margin = TOLD_APART * np.ptp(spins) * search.separation(saddle, below)
    require(
        low + margin < middle < high and spins @ direction > margin,
        f"the spins do not tell the phases apart: the order parameter must rise from one phase "
        f"through the saddle to the other, but it is {low:.6g}, {middle:.6g} and {high:.6g} there, "
        f"at the shares {', '.join(str(p.shares.round(4)) for p in (below, saddle, above))}",
    )
    return Crossing(below, saddle, above, float(rates[-1]), direction / (spins @ direction))


def require_clear_sides(search: Search, spins: NDArray, crossing: Crossing) -> None:
    """A run is judged by its order parameter, which the stable modes must not blur too much."""
    saddle, small = crossing.saddle, 1e-6  # it stands for 1/√n
    rates, modes = saddle.modes()
    draws = np.random.default_rng(5).standard_normal((1000, len(rates) - 1))
    shares = saddle.shares + small * (draws / np.sqrt(-rates[:-1])) @ modes[:, :-1].T
    changes = (search.symmetry.nearest(shares, spins) - saddle.shares) @ spins / small
    blur = np.sqrt(np.mean(changes**2) / crossing.variance)
    require(
        blur < MOST_BLUR,
        f"the spins do not tell the phases apart clearly enough: at the saddle their sum is "
        f"blurred by {blur:.2g} times the saddle's width. Spins nearer to "
        f"{(crossing.gauge / abs(crossing.gauge).max()).round(2).tolist()} would do better",
    )


def order_of(search: Search, spins: NDArray, place: Place) -> float:
    """The order parameter, as a share of n."""
    return float(search.symmetry.nearest(place.shares, spins) @ spins)


def _easiest_pass(search: Search, phases: Sequence[Place]) -> tuple[Place, Place, Place]:
    """Open the saddles from the highest down, until the first two phases are connected."""
    phases = list(phases)
    regions = list(range(len(phases)))  # phases that open saddles connect have the same number
    for saddle in _saddles(search, phases):
        ends = _ends(search, saddle, phases)
        first, second = (search.kind_of(end, phases) for end in ends)
        if {first, second} == {0, 1}:
            # The ends say which copies touch, and the phases have all their digits.
            low, high = ends if first == 0 else ends[::-1]
            return (
                saddle,
                search.beside(phases[0], low.shares),
                search.beside(phases[1], high.shares),
            )
        regions = [regions[first] if region == regions[second] else region for region in regions]
        if regions[0] == regions[1]:
            break
    others = ", ".join(str(place.shares.round(4)) for place in phases[2:])
    raise ValueError(
        f"no single saddle joins the phases with the shares {phases[0].shares.round(4)} and "
        f"{phases[1].shares.round(4)} at beta = {phases[0].beta:.7g}"
        + (others and f": the easiest way between them leads through a third phase ({others})")
    )


def _saddles(search: Search, phases: Sequence[Place]) -> list[Place]:
    """The kinds of stationary point with one unstable direction, the highest first."""
    energy, beta, rng = search.energy, phases[0].beta, np.random.default_rng(4)
    # Near a spinodal the saddle is close to a phase, so the starts crowd towards both ends.
    near_ends = np.geomspace(1e-5, 0.03, 6)
    along = np.concatenate([near_ends, np.linspace(0.1, 0.9, 9), 1 - near_ends])[:, None]
    starts = [search.scattered(STARTS_PER_COLOUR * energy.colours, rng)]
    for index, phase in enumerate(phases):
        for other in phases[index + 1 :]:
            other = search.beside(other, phase.shares)
            starts.append(logits_of((1 - along) * phase.shares + along * other.shares))
            starts.append((1 - along) * phase.logits + along * other.logits)
    stride = min(STRIDE, float(search.separation(phases[0], phases[1])))
    found = solve(energy, np.vstack(starts), beta, stride, NEWTON_STEPS)
    found = found.pick((found.rates > 0).sum(axis=1) == 1)
    kinds = search.kinds(found, apart=stride / 1000)
    return [search.polished(place) for place in kinds]


def _ends(search: Search, saddle: Place, phases: Sequence[Place]) -> list[Place]:
    """The maxima that the drift leads to on the two sides of a saddle."""
    gaps = sorted(float(search.separation(saddle, phase)) for phase in phases)
    push = gaps[0] / 10 * _unstable_logits(saddle)
    starts = saddle.logits + np.array([-push, push])
    starts += gaps[0] * (nudged(starts) - starts)
    return drifted(search.energy, starts, saddle.beta, min(gaps[1] / 10, STRIDE)).unbatched()


def _unstable_logits(saddle: Place) -> NDArray:
    """The change of logits that moves the shares a unit `distance` along the unstable direction."""
    rates, modes = saddle.modes()
    return saddle.hessian @ modes[:, -1] / (1 + rates[-1])
