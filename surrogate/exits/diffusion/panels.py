"""What a diffusion does between two neighbouring edges of a mesh.

With k = 2·drift/σ² and μ = 2/σ², the transform u = E e^(−sτ) solves u″ + k u′ = sμu. Across a
panel, from left to right, (u, u′) is multiplied by [[a, b], [c, d]]. Its determinant is e^(−φ)
with φ = ∫k, and its entries are power series in s with positive coefficients. Seen only at the
edges, the diffusion is therefore exactly a birth–death process: it steps right at the rate 1/b
and left at e^(−φ)/b, and is killed at (a − 1)/b and (d − e^(−φ))/b on the two edges.
"""

from typing import Any, NamedTuple

import numpy as np

from surrogate.backend import Real
from surrogate.exits.diffusion.coefficients import GENTLE, STEEP, Coefficients, smooth_solution
from surrogate.exits.quadrature import EXTEND, INTEGRATE
from surrogate.exits.staging import frozen, recorded, states


class Panels(NamedTuple):
    """Series are in z = s·width·slowness, along the first axis."""

    width: Real
    slowness: Real
    log_right: Real  # the rates are the exponentials of these, over width·resistance
    log_left: Real
    resistance: Real
    killing_left: Real  # the rate on the left edge is s·slowness·killing_left/resistance
    killing_right: Real


def slowness(xp: Any, coefficients: Coefficients) -> Real:
    """The scale of the time to cross a panel, over its width."""
    width, tilt, mass = coefficients
    return width * mass[:, 1:-1].max(1) / xp.maximum(16.0, abs(tilt[:, 1:-1]).min(1))


def panel_series(xp: Any, coefficients: Coefficients, terms: int) -> Panels:
    """`terms` coefficients of each killing, and at least one of the resistance."""
    width, tilt, mass = coefficients
    unit, mu = 1.0, mass
    if terms > 1:  # the higher powers need a unit that keeps them in range
        unit = frozen(slowness(xp, Coefficients(1.0, tilt, mass)))
        mu = (mass.T / unit).T
    if xp is np and abs(tilt).max() <= 2 * GENTLE:
        return Panels(width, width * unit, *_gentle_series(xp, tilt, mu, terms))

    # Only a panel at a singularity, too narrow to split, can be neither gentle nor steep.
    gentle = _gentle_series(xp, xp.clip(tilt, -2 * GENTLE, 2 * GENTLE), mu, terms)
    rightward, leftward = tilt[:, 1:-1].min(1) >= STEEP, tilt[:, 1:-1].max(1) <= -STEEP

    def with_steep() -> tuple[Real, ...]:
        k = xp.where(rightward[:, None], tilt, xp.where(leftward[:, None], -tilt[:, ::-1], STEEP))
        steep = _steep_series(xp, k, xp.where(rightward[:, None], mu, mu[:, ::-1]), terms)
        mirrored = (steep[i] for i in (1, 0, 2, 4, 3))
        fields = zip(gentle, steep, mirrored, strict=True)
        return tuple(xp.where(rightward, b, xp.where(leftward, c, a)) for a, b, c in fields)

    any_steep = (rightward | leftward).any()
    if xp is np:
        return Panels(width, width * unit, *(with_steep() if any_steep else gentle))
    import jax

    return Panels(width, width * unit, *jax.lax.cond(any_steep, with_steep, lambda: gentle))


def _gentle_series(xp: Any, k: Real, mu: Real, terms: int) -> tuple[Real, ...]:
    """The last five fields of `Panels`, by integrating u and u′ from (1, 0) and from (0, 1)."""
    phi = k.dot(INTEGRATE)
    decay = xp.exp(-phi)
    rise = decay.dot(INTEGRATE)
    if terms == 0:
        nothing = rise[:, :0].T
        return 0 * phi[:, -1], -phi[:, -1], rise[None, :, -1], nothing, nothing

    # The two solutions are stacked, as one matrix product is quicker than two.
    first = xp.concatenate([0 * rise + 1, rise]), xp.concatenate([0 * decay, decay])
    source, decay = xp.concatenate([mu / decay] * 2), xp.concatenate([decay] * 2)

    def step(state: Real, _: Real) -> tuple[Real, Real]:
        u, slope = state
        later = (source * u).dot(INTEGRATE) * decay
        return (later.dot(INTEGRATE), later), xp.concatenate([u[:, -1], slope[:, -1]])

    orders = np.arange(terms + 1)
    ends = recorded(xp, step, first, orders, orders)[1]
    return _fields(phi[:, -1], ends.reshape(terms + 1, 2, 2, -1))


def _fields(phi: Real, ends: Real) -> tuple[Real, ...]:
    """`ends` holds the right edge's values by order, u or u′, initial condition, and panel."""
    return 0 * phi, -phi, ends[: max(len(ends) - 1, 1), 0, 1], ends[1:, 0, 0], ends[1:, 1, 1]


def _steep_series(xp: Any, k: Real, mu: Real, terms: int) -> tuple[Real, ...]:
    """The same for a large k > 0, with u = p + q·e^(−φ) for smooth p and q. At 1, only p counts."""
    k, mu = (values @ EXTEND for values in (k, mu))

    def integrated(slow: Real, fast: Real) -> Real:
        """p, the smooth part of u′, and q, from u′ = slow + fast·e^(−φ)."""
        rest = smooth_solution(xp, -k, -fast)[-1]
        return xp.array([slow @ INTEGRATE + rest[..., :1], slow, -rest])

    def step(state: Real, _: Real) -> Real:
        slow = smooth_solution(xp, k, mu * state[0])[-1]
        return integrated(slow, (mu * state[2]) @ INTEGRATE - slow[..., :1])

    zero, one = xp.zeros_like(k), xp.ones_like(k)
    first = xp.stack([xp.array([one, zero, zero]), integrated(zero, one)], 1)
    return _fields(k @ INTEGRATE[:, -1], states(xp, step, first, np.arange(terms))[..., -1])
