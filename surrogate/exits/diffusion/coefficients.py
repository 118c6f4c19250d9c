"""A diffusion's k = 2·drift/σ² and μ = 2/σ² on a mesh, and whether the mesh resolves them."""

import math
from typing import Any, NamedTuple

import numpy as np

from surrogate.backend import Real, namespace
from surrogate.checks import first_failing, require
from surrogate.evaluation import evaluate
from surrogate.exits.quadrature import DIFFERENTIATE, EXTEND, HAIR, INTEGRATE, PROBES, ROUGHNESS
from surrogate.exits.staging import frozen, states

GENTLE = 8.0  # the largest k·width at which exp(∫k) is integrated directly
STEEP = 100.0  # the least at which its integral is an asymptotic series


class Coefficients(NamedTuple):
    """A row for each panel, at the quadrature's probes."""

    width: Real
    tilt: Real  # k·width
    mass: Real  # μ


def sample_coefficients(process: Any, edges: Real) -> Coefficients:
    width, hair = edges[1:] - edges[:-1], HAIR * abs(edges)
    x = edges[:-1, None] + width[:, None] * PROBES
    xp = namespace(edges)
    x = xp.minimum(xp.maximum(x, (edges + hair)[:-1, None]), (edges - hair)[1:, None])
    return coefficients_at(process, x, width)


def coefficients_at(process: Any, x: Real, width: Real) -> Coefficients:
    drift = evaluate("drift", process.drift_at, x)
    if callable(process.volatility):
        mass = 2 / evaluate("volatility", process.volatility_at, x) ** 2
    else:
        mass = namespace(process.volatility).full(x.shape, 2 / process.volatility**2)
    tilt = drift * mass * width[:, None]
    if isinstance(tilt, np.ndarray) and math.isfinite(np.vdot(tilt, 1 / mass)):
        return Coefficients(width, tilt, mass)
    # An outer probe can round onto a singular end. It then only has to look rough.
    ok = (abs(frozen(tilt)) < np.inf) & (frozen(mass) > 0)
    valid = require(
        ok[:, 1:-1].all(),
        lambda: (
            "the drift must be finite, and the volatility finite and not 0, inside the window; "
            f"they are not at {first_failing(ok[:, 1:-1], frozen(x)[:, 1:-1])}"
        ),
    )
    xp = namespace(tilt)
    return Coefficients(width, xp.where(ok, tilt, 0.0) * valid, xp.where(ok, mass, 0.0))


def is_rough(xp: Any, edges: Real, found: Coefficients, tolerance: float) -> Real:
    width, tilt, mass = found
    size = abs(tilt)
    speed = mass * xp.exp(tilt.dot(INTEGRATE))  # it may overflow where the tilt is not gentle
    speed = speed / speed[:, 1:-1].max(1, keepdims=True)
    errors = abs(xp.concatenate([tilt, speed]).dot(ROUGHNESS))
    if xp is np and errors.max() <= tolerance / 10 and size.max() <= GENTLE:
        return np.zeros(len(width), bool)  # the usual case, which needs no allowance below

    errors, largest = errors.max(1).reshape(2, -1), size[:, 1:-1].max(1)
    rounding = 1e-13 + 1e-14 * abs(edges[1:]) / (width + 1e-200)  # of the nodes' own positions
    allowed = tolerance / 10 + rounding
    resolved = (largest <= GENTLE) & (errors[1] <= allowed)
    if xp is not np or largest.max() >= STEEP:
        steep = (tilt[:, 1:-1].min(1) >= STEEP) | (tilt[:, 1:-1].max(1) <= -STEEP)
        k = xp.where(steep[:, None], size, STEEP)
        sources = xp.array([xp.ones_like(mass), mass])
        before, y = smooth_solution(xp, k @ EXTEND, sources @ EXTEND)[-2:]
        error = abs(y - before).max(-1) + abs((sources / k) @ ROUGHNESS).max(-1)
        resolved |= steep & (error <= (allowed + 1e-12) * abs(y).max(-1)).all(0)
    return ~(resolved & (errors[0] <= tolerance / 10 + rounding * largest))


def smooth_solution(xp: Any, k: Real, source: Real) -> Real:
    """Successive approximations to the solution of y′ + ky = source without a boundary layer."""
    return states(xp, lambda y, _: (source - y @ DIFFERENTIATE) / k, source / k, np.arange(10))
