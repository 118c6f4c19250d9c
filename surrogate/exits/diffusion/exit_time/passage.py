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
        radius = xp.where(abs(found.tilt[:, 1]) < STEEP, GENTLE_RADIUS, RADIUS)
        return near & (self.fastest * found.width * slowness(xp, found) > radius)


def reach_of(approach: Approach, start: float, vertex: float, time: float, digits: float) -> float:
    """How far beyond `start` runs matter, up to `time`, to a contour with this vertex.

    Whatever the drift, a round trip of ∫√μ dx = d each way multiplies the transform by at most
    exp(−2d√s), and so has a chance of at most exp(−d²/t) within the time t.
    """
    width, tilt, mass = approach.found
    depth = 1.3 * digits + abs(vertex) * time
    distance = np.sqrt(time * depth)
    if vertex > 0:
        distance = min(distance, digits / np.sqrt(vertex))
    lengths = np.r_[0, np.cumsum(width * (np.sqrt(mass[:, 1:-1]) @ WEIGHTS))]
    reach = np.interp(np.interp(start, approach.edges, lengths) + distance, lengths, approach.edges)

    # Nor does a run climb a barrier that takes far longer, on its way out or on its way back.
    first = approach.edges.searchsorted(start)
    rises = abs(np.cumsum(tilt[first:, 1:-1] @ WEIGHTS))
    attempts = time * np.maximum.accumulate(
        1 / (width * slowness(np, approach.found) + TINY)[first:]
    )
    (beyond,) = np.nonzero(rises > depth + 2 * np.log1p(np.minimum(attempts, 1 / TINY)))
    return min(reach, approach.edges[first + beyond[0] + 1]) if len(beyond) else reach


def swept_losses(xp: Any, first: float, b: Real, onward: Real, *more: Real) -> Real:
    """From one end to the other, the rate at which runs on each edge are lost behind it."""

    def cross(loss: Real, b: Real, onward: Real, back: Real, near: Real, far: Real) -> Real:
        loss = loss + near
        return back * loss / (onward + b * loss) + far

    return states(xp, cross, xp.full_like(b[0], first), b, onward + TINY, *more)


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
