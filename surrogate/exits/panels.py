"""What a diffusion does between two neighbouring edges of a mesh.

With k = 2·drift/σ² and μ = 2/σ², the transform u = E e^(−sτ) solves u″ + k u′ = sμu. Across a
panel, taken along the drift, (u, u′) is multiplied by [[a, b], [c, d]]. Its determinant is e^(−φ)
with φ = ∫k, and its entries are power series in s with positive coefficients. Seen only at the
edges, the diffusion is therefore exactly a birth–death process: it steps downstream at the rate 1/b
and upstream at e^(−φ)/b, and is killed at (a − 1)/b and (d − e^(−φ))/b on the two edges.
"""

from typing import Any, NamedTuple

import numpy as np

from surrogate.backend import Real
from surrogate.exits.coefficients import GENTLE, STEEP, Coefficients, smooth_solution
from surrogate.exits.quadrature import EXTEND, INTEGRATE
from surrogate.exits.staging import frozen, states


class Panels(NamedTuple):
    """Series are in z = s·width·slowness, along the first axis."""

    width: Real
    slowness: Real
    log_right: Real  # the rates are these, 0 or −φ, over the resistance
    log_left: Real
    resistance: Real  # b/width
    killing_left: Real  # the rate on the left edge is s·slowness·killing_left/resistance
    killing_right: Real


def slowness(xp: Any, coefficients: Coefficients) -> Real:
    """The scale of the time to cross a panel, over its width."""
    width, tilt, mass = coefficients
    return width * mass[:, 1:-1].max(1) / xp.maximum(16.0, abs(tilt[:, 1:-1]).min(1))


def panel_series(xp: Any, coefficients: Coefficients, terms: int) -> Panels:
    """`terms` coefficients of each killing, and at least one of the resistance."""
    width, tilt, mass = coefficients
    rightward = tilt[:, 1:-1].sum(1, keepdims=True) >= 0
    k = xp.where(rightward, tilt, -tilt[:, ::-1])
    unit = slowness(xp, Coefficients(1.0, tilt, mass))
    unit = unit if xp is np else frozen(unit)
    mu = xp.where(rightward, mass, mass[:, ::-1]) / unit[:, None]

    # Only a panel at a singularity, too narrow to split, can be neither gentle nor steep.
    phi = xp.minimum(xp.maximum(k, -2 * GENTLE), 2 * GENTLE) @ INTEGRATE
    u, w = _gentle_series(xp, phi, mu, terms)
    rise = phi[:, -1]
    steep = k[:, 1:-1].min(1) >= STEEP
    if xp is not np or steep.any():
        steep_u, steep_w = _steep_series(xp, xp.where(steep[:, None], k, STEEP), mu, terms)
        u, w = xp.where(steep, steep_u, u), xp.where(steep, steep_w, w)
        rise = xp.where(steep, k @ INTEGRATE[:, -1], rise)

    rightward, upstream, downstream = rightward[:, 0], u[1:, 0], w[1:, 1]
    return Panels(
        width,
        width * unit,
        xp.where(rightward, 0.0, -rise),
        xp.where(rightward, -rise, 0.0),
        u[: max(terms, 1), 1],
        xp.where(rightward, upstream, downstream),
        xp.where(rightward, downstream, upstream),
    )


def _gentle_series(xp: Any, phi: Real, mu: Real, terms: int) -> tuple[Real, Real]:
    """u and u′ downstream, by order and panel, from (1, 0) and from (0, 1) upstream."""
    decay = xp.exp(-phi)
    source = mu / decay

    def step(state: Real, _: Real) -> Real:
        w = (source * state[0]) @ INTEGRATE * decay
        return xp.array([w @ INTEGRATE, w])

    zero = xp.zeros(phi.shape)
    first = xp.array([[zero + 1, decay @ INTEGRATE], [zero, decay]])
    ends = states(xp, step, first, np.arange(terms))[..., -1]
    return ends[:, 0], ends[:, 1]


def _steep_series(xp: Any, k: Real, mu: Real, terms: int) -> tuple[Real, Real]:
    """The same, with u = p + q·e^(−φ) for smooth p and q. Downstream, e^(−φ) is nothing."""
    k, mu = (values @ EXTEND for values in (k, mu))

    def integrated(slow: Real, fast: Real) -> Real:
        """p, q and the smooth part of u′, from u′ = slow + fast·e^(−φ)."""
        rest = smooth_solution(xp, -k, -fast)[-1]
        return xp.array([slow @ INTEGRATE + rest[..., :1], -rest, slow])

    def step(state: Real, _: Real) -> Real:
        slow = smooth_solution(xp, k, mu * state[0])[-1]
        return integrated(slow, (mu * state[1]) @ INTEGRATE - slow[..., :1])

    zero, one = xp.zeros_like(k), xp.ones_like(k)
    first = xp.stack([xp.array([one, zero, zero]), integrated(zero, one)], 1)
    ends = states(xp, step, first, np.arange(terms))[..., -1]
    return ends[:, 0], ends[:, 2]
