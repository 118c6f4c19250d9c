"""The transform of the time at which a diffusion leaves by the left end of its mesh."""

from typing import Any, NamedTuple

import numpy as np

from surrogate.backend import Real
from surrogate.exits.diffusion.coefficients import STEEP, Coefficients
from surrogate.exits.diffusion.mesh import Mesh
from surrogate.exits.diffusion.panels import panel_series, slowness
from surrogate.exits.diffusion.resolvent import ABSORBING, RADIUS, TERMS, Rates, panel_rates
from surrogate.exits.quadrature import WEIGHTS
from surrogate.exits.staging import running_products, staged, states

# A gentle panel's series reaches further than on a line, as the terms are small where it cancels.
GENTLE_RADIUS = 9.0
MOST_PARTS = 64  # of a panel, before the mesh is halved where it still has to be
TINY = 1e-300  # stands for a rate that has underflowed


class Approach(NamedTuple):
    """A mesh as it is seen from one end, which is put on the left."""

    edges: Real
    found: Coefficients
    places: Real

    @classmethod
    def to(cls, side: int, mesh: Mesh) -> "Approach":
        if side == 0:
            return cls(mesh.edges, mesh.coefficients, mesh.places)
        width, tilt, mass = mesh.coefficients
        mirrored = Coefficients(width[::-1], -tilt[::-1, ::-1], mass[::-1, ::-1])
        return cls(-mesh.edges[::-1], mirrored, len(width) - mesh.places)


class Resolution(NamedTuple):
    """What transforms need of a mesh, in the coordinate of an `Approach`.

    A run that goes beyond `reach` is not back in time to matter, so time stands still there.
    """

    reach: Real
    fastest: Real  # the largest |s|
    side: Real

    def clock(self, edges: Real) -> Real:
        return edges[:-1] < self.reach

    def too_wide(self, xp: Any, edges: Real, found: Coefficients) -> Real:
        near = xp.where(self.side == 0, edges[:-1], -edges[1:]) < self.reach
        return near & (self._excess(xp, found) > 1)

    def even_cuts(self, coarse: Approach) -> Real:
        """Edges that divide each panel within reach into about as few parts as will do."""
        edges, found, _ = coarse
        parts = np.ceil(np.sqrt(self._excess(np, found)))
        width, index = (found.width / parts)[:, None], np.arange(MOST_PARTS)
        cuts = edges[:-1, None] + width * index
        cuts = cuts[(index < parts[:, None]) & (parts[:, None] > 1) & (cuts - width < self.reach)]
        return -cuts if self.side else cuts

    def _excess(self, xp: Any, found: Coefficients) -> Real:
        """The argument of each panel's series over its radius. It grows like width² at most."""
        radius = xp.where(abs(found.tilt[:, 1]) < STEEP, GENTLE_RADIUS, RADIUS)
        return self.fastest * found.width * slowness(xp, found) / radius


def reach_of(approach: Approach, start: Real, vertex: Real, time: Real, digits: float) -> Real:
    """How far beyond `start` runs matter, up to `time`, to each contour with such a vertex.

    Whatever the drift, a round trip of ∫√μ dx = d each way multiplies the transform by at most
    exp(−2d√s), and so has a chance of at most exp(−d²/t) within the time t.
    """
    width, tilt, mass = approach.found
    depth = 1.3 * digits + abs(vertex) * time
    distance = np.minimum(np.sqrt(time * depth), digits / np.sqrt(np.maximum(vertex, TINY)))
    lengths = np.append(0, width * (np.sqrt(mass[:, 1:-1]) @ WEIGHTS)).cumsum()
    reach = np.interp(np.interp(start, approach.edges, lengths) + distance, lengths, approach.edges)

    # Nor does a run climb a barrier that takes far longer, on its way out or on its way back.
    start, time, depth = (np.asarray(each)[..., None] for each in (start, time, depth))
    is_ahead = approach.edges[:-1] >= start
    rises = abs(np.where(is_ahead, tilt[:, 1:-1] @ WEIGHTS, 0).cumsum(-1))
    rates = np.where(is_ahead, 1 / (width * slowness(np, approach.found) + TINY), 0)
    attempts = time * np.maximum.accumulate(rates, -1)
    is_beyond = rises > depth + 2 * np.log1p(np.minimum(attempts, 1 / TINY))
    return np.minimum(reach, np.where(is_beyond, approach.edges[1:], np.inf).min(-1))


def swept_losses(xp: Any, first: float, b: Real, onward: Real, back: Real, *kills: Real) -> Real:
    """From one end to the other, the rate at which runs on each edge are lost behind it."""

    def cross(loss: Real, b: Real, onward: Real, back: Real, near: Real, far: Real) -> Real:
        loss = loss + near
        return back * loss / (onward + b * loss) + far

    return states(xp, cross, xp.full_like(b[0], first), b, onward[:, 0] + TINY, back[:, 0], *kills)


def inward_shares(xp: Any, rates: Rates, reflects: bool) -> Real:
    """Times `rates.left`, the transform of the time to cross each panel from right to left."""
    b, on_left, on_right, right, left = rates
    backwards = (each[::-1] for each in (b, left, right, on_right, on_left))
    losses = swept_losses(xp, 0.0 if reflects else ABSORBING, *backwards)[-2::-1]
    return 1 / (left + TINY + b * (losses + on_right))


@staged("reflects")
def passage_transforms(
    xp: Any, approach: Approach, s: Real, resolution: Resolution, *, reflects: bool
) -> tuple[Real, Real]:
    """By edge (but the first) and row of s: F(s)/F(s₀) and log F(s₀), with s₀ first in the row."""
    clock = resolution.clock(approach.edges)
    panels = panel_series(xp, approach.found, TERMS)
    rates = panel_rates(xp, panels, s.ravel(), resolution.fastest, clock)
    shares = inward_shares(xp, rates, reflects).reshape(-1, *s.shape)
    at_vertex = xp.real(shares[..., 0])
    logs = xp.cumsum(panels.log_left[:, None] + xp.log(at_vertex), 0)
    return running_products(xp, shares / at_vertex[..., None]), logs


def slowest_rate(approach: Approach, reach: float, time: float, reflects: bool) -> float:
    """A lower bound on the least eigenvalue, within 0.1/`time` if the mesh is fine enough."""
    clock = approach.edges[:-1] < reach
    most = RADIUS / (approach.found.width * slowness(np, approach.found))[clock].max()
    low, trials = 0.0, np.geomspace(0.5 / time, most, 32)
    if most * time < 1:
        return low
    panels = panel_series(np, approach.found, TERMS)
    while True:
        # Every share is positive just as long as s is right of the first pole (Sturm).
        rates = panel_rates(np, panels, -trials, most, clock)
        valid = (inward_shares(np, rates, reflects) > 0).all(0) & (rates.b > 0).all(0)
        count = np.logical_and.accumulate(valid).sum()
        low = trials[count - 1] if count else low
        if low == 0 or count == len(trials) or trials[count] - low < 0.1 / time + 1e-14 * low:
            return low
        trials = np.linspace(low, trials[count], 65)[1:]
