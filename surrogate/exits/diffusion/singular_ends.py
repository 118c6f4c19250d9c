"""Ends where a diffusion's coefficients blow up, as in the Wright–Fisher and Bessel processes.

No mesh resolves them. But at a distance d from such an end, k = θ/d and μ ∝ d^(−ν), so the last
sliver can be replaced by a panel of constant coefficients with the same resistance and killing.
"""

from typing import Any, NamedTuple

import numpy as np

from surrogate.backend import Real
from surrogate.exits.diffusion.coefficients import STEEP, Coefficients
from surrogate.exits.quadrature import DIFFERENTIATE, PROBES
from surrogate.exits.staging import frozen, staged

WALL = 1e6  # a tilt that nothing climbs
FROM_LEFT, FROM_RIGHT = np.array([12, 24]), np.array([13, 1])  # a middle node, and the farthest


class Sliver(NamedTuple):
    """A panel that may have a singularity at one of its edges."""

    panel: Real
    inward: Real  # 1 if that is its left edge, and −1 if its right
    is_narrow: Real  # too narrow to split
    reflects: Real  # a run that reaches that edge comes back


@staged()
def mend(
    xp: Any, edges: Real, found: Coefficients, slivers: list[Sliver]
) -> tuple[Coefficients, Real]:
    """The new coefficients, and whether the edges of the first two `slivers` are never reached."""
    edges = frozen(edges)
    offsets = found.width[:, None] * PROBES
    x = edges[:-1, None] + frozen(offsets)
    # Close to an end other than 0, rounding moves the nodes by a visible share of their panel.
    error = frozen((offsets - (x - edges[:-1, None])) / found.width[:, None])
    error = xp.where(abs(error) < 1e-3, error, 0.0)
    mended = Coefficients(found.width, *(f + f @ DIFFERENTIATE * error for f in found[1:]))

    unreached = []
    for index, (panel, inward, is_narrow, reflects) in enumerate(slivers):
        nodes = xp.where(inward > 0, FROM_LEFT, FROM_RIGHT)
        width, distance = (
            found.width[panel],
            abs(x[panel, nodes] - edges[panel + (inward < 0)]) + 1e-300,
        )
        thetas = inward * found.tilt[panel, nodes] * distance / width
        theta = (thetas[0] * distance[1] - thetas[1] * distance[0]) / (distance[1] - distance[0])
        masses = found.mass[panel, nodes]
        nu = xp.log(masses[0] / masses[1]) / xp.log(distance[1] / distance[0])
        is_power_law = abs(thetas[0] - thetas[1]) < 1e-6
        is_end, lets_through = index < 2, xp.logical_not(reflects)
        # The window's end reflects by itself. A gate needs a wall to keep runs from going back.
        attracts = (theta < 1 - 1e-12) & (is_end | lets_through)
        unreached.append(is_narrow & ((thetas.min() > 1 - 1e-6) | (is_power_law & (nu > 2 - 1e-6))))

        # The killing on the inner edge is ∫μ, weighted by the chance to return from there. Where
        # that diverges any value will do, since the sum over the other panels diverges too.
        absorbs = attracts & lets_through
        power = xp.where(absorbs, 2 - nu, 1 + theta - nu)
        killing = (
            masses[1] * (distance[1] / width) ** nu * width / xp.where(power > 1e-6, power, 1.0)
        )
        width = width / xp.where(absorbs, 1 - theta, 1.0)
        factor = xp.where(absorbs, 2.0, xp.where(attracts, 1.0, WALL))
        tilt = xp.where(attracts, 0.0, inward * WALL)

        mass = factor * killing / width

        # Where k grows faster than 1/d, runs cross the sliver at once or never.
        is_abrupt = ~is_power_law & (abs(thetas).min() > STEEP) & (thetas[0] * thetas[1] > 0)
        width = xp.where(is_abrupt, found.width[panel], width)
        tilt = xp.where(is_abrupt, found.tilt[panel, nodes[1]], tilt)
        mass = xp.where(is_abrupt, masses[1], mass)

        here = is_narrow & (is_power_law | is_abrupt) & (np.arange(len(x)) == panel)
        mended = Coefficients(
            xp.where(here, width, mended.width),
            xp.where(here[:, None], tilt, mended.tilt),
            xp.where(here[:, None], mass, mended.mass),
        )
    return mended, xp.array(unreached[:2])
