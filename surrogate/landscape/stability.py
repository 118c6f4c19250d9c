"""The fixed points at any β, and their stability."""

import math
from typing import NamedTuple

from surrogate.checks import real_number
from surrogate.landscape import branch
from surrogate.landscape.drifts import activated_share
from surrogate.landscape.saddle_point import glauber_slope, map_slope


class FixedPoint(NamedTuple):
    """A fixed point of f at `theta`, and of F and D_β at `m`."""

    name: str  # "disordered", "saddle", "ordered", or at β_u "spinodal"
    theta: float
    m: float
    stability: str  # "stable", "unstable" or "semistable"
    map_slope: float | None  # 1 + f′ = F′ from the right; None where only D_β has this fixed point
    glauber_slope: float  # D_β′


def fixed_points(q: float, beta: float | None = None) -> tuple[FixedPoint, ...]:
    """All fixed points with m ≥ 1/q, in increasing order, for q > 1 and any β (by default β_c).

    >>> [(point.name, round(point.m, 4), point.stability) for point in fixed_points(3)]
    [('disordered', 0.3333, 'stable'), ('saddle', 0.5, 'unstable'), ('ordered', 0.6667, 'stable')]
    """
    q = real_number("q", q, 1, branch.LARGEST_Q, strict=True)
    beta = real_number("beta", branch.critical_beta(q) if beta is None else beta, 0)
    turn = branch.turning_point(q)
    beta_u = q + branch.height(turn, q)

    def point(name: str, stability: str, z: float) -> FixedPoint:
        theta = float(branch.theta_at(z, q))
        slopes = float(map_slope(z, q)), float(glauber_slope(z, q))
        return FixedPoint(name, theta, activated_share(theta, q), stability, *slopes)

    points = [_disordered(q, beta)]
    if beta_u < q and math.isclose(beta, beta_u, rel_tol=1e-15):
        points.append(point("spinodal", "semistable", turn))
    elif beta > beta_u:
        if beta < q:
            points.append(point("saddle", "unstable", branch.saddle_root(q, beta, turn)))
        points.append(point("ordered", "stable", branch.ordered_root(q, beta, turn)))
    return tuple(points)


def _disordered(q: float, beta: float) -> FixedPoint:
    stable = beta < q or (beta == q and q <= 2)
    slope = 0.0 if beta < q else 2 * (1 - 1 / q) if beta == q else None
    stability = "stable" if stable else "unstable"
    return FixedPoint("disordered", 0.0, 1 / q, stability, slope, beta / q - 1)
