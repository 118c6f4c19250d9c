"""Ends where a diffusion's coefficients blow up, as in the Wright–Fisher and Bessel processes.

No mesh resolves them. But at a distance d from such an end, k = θ/d and μ ∝ d^(−ν), so the last
sliver can be replaced by a panel of constant coefficients with the same resistance and killing.
"""

from typing import Any

import numpy as np

from surrogate.backend import Real
from surrogate.exits.diffusion.coefficients import Coefficients
from surrogate.exits.quadrature import DIFFERENTIATE, PROBES
from surrogate.exits.staging import frozen, staged

WALL = 1e6  # a tilt that nothing climbs


@staged("reflects")
def mend_ends(
    xp: Any, edges: Real, found: Coefficients, slivers: Real, *, reflects: tuple[bool, bool]
) -> Coefficients:
    """`slivers` says whether the first and the last panel were too narrow to split."""
    edges = frozen(edges)
    offsets = found.width[:, None] * PROBES
    x = edges[:-1, None] + frozen(offsets)
    # Close to an end other than 0, rounding moves the nodes by a visible share of their panel.
    error = frozen((offsets - (x - edges[:-1, None])) / found.width[:, None])
    error = xp.where(abs(error) < 1e-3, error, 0.0)
    mended = Coefficients(found.width, *(f + f @ DIFFERENTIATE * error for f in found[1:]))

    for end, nodes, inward in [(0, np.array([12, 24]), 1), (-1, np.array([13, 1]), -1)]:
        width, distance = found.width[end], abs(x[end, nodes] - edges[end]) + 1e-300
        thetas = inward * found.tilt[end, nodes] * distance / width
        theta = (thetas[0] * distance[1] - thetas[1] * distance[0]) / (distance[1] - distance[0])
        masses = found.mass[end, nodes]
        nu = xp.log(masses[0] / masses[1]) / xp.log(distance[1] / distance[0])
        reachable = theta < 1 - 1e-12

        # The killing on the inner edge is ∫μ, weighted by the chance to return from there.
        absorbs = reachable & (not reflects[end])
        power = xp.where(absorbs, 2 - nu, 1 + theta - nu)
        applies = slivers[end] & (power > 1e-6) & (abs(thetas[0] - thetas[1]) < 1e-6)
        killing = masses[1] * (distance[1] / width) ** nu * width / xp.where(applies, power, 1.0)
        width = width / xp.where(absorbs, 1 - theta, 1.0)
        factor = xp.where(absorbs, 2.0, xp.where(reachable, 1.0, WALL))
        tilt = xp.where(reachable, 0.0, inward * WALL)

        here = applies & (np.arange(len(x)) == end % len(x))
        mended = Coefficients(
            xp.where(here, width, mended.width),
            xp.where(here[:, None], tilt, mended.tilt),
            xp.where(here[:, None], factor * killing / width, mended.mass),
        )
    return mended
