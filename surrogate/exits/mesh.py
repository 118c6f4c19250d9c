"""An adaptive mesh for a diffusion, with an edge at every point where an answer is wanted."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import numpy as np

from surrogate.backend import Real, is_traced, namespace
from surrogate.checks import first_failing, require
from surrogate.evaluation import evaluate
from surrogate.exits.panels import GENTLE, STEEP, Coefficients, smooth_solution
from surrogate.exits.quadrature import EXTEND, INTEGRATE, PROBES, ROUGHNESS
from surrogate.exits.staging import frozen
from surrogate.exits.window import Window

# By level: an infinite end is cut at 2^depth times the spread of the finite ends and points.
DEPTHS = (4, 8, 16, 28, 40, 48, 56, 72, 96, 128, 160, 200)
TRACED_LEVEL = 4  # jit cannot stop early, so it starts here
MOST_PANELS = 2**15
TRACED_PANELS = 384
FIRST_CUTS = np.arange(1, 8) / 8

Demand = Callable[
    [Any, Real, Coefficients], Real
]  # more panels to split, by edges and coefficients


class Mesh(NamedTuple):
    edges: Real
    coefficients: Coefficients
    places: Real  # the edge of each point
    final: bool  # no end was cut short, and no panel was too narrow to split


def build_mesh(
    process: Any,
    points: Real,
    window: Window,
    level: int,
    tolerance: float,
    demand: Demand | None = None,
    capacity: int = TRACED_PANELS,
) -> Mesh:
    knots, cuts, floor = _outline(points, window, level)
    edges = frozen(namespace(knots).concatenate([knots, cuts]))
    if not is_traced(edges):
        edges = np.unique(edges)
        found = _coefficients(process, edges)
    if is_traced(edges) or is_traced(frozen(found)):
        knots, cuts, floor = _outline(points, window, level + TRACED_LEVEL)

    def to_split(edges: Real, found: Coefficients) -> tuple[Real, Real]:
        found = frozen(found)
        xp = namespace(edges, found)
        rough = _is_rough(xp, edges, found, tolerance)
        if demand is not None:
            rough |= demand(xp, edges, found)
        if xp is np and not rough.any():
            return rough, rough
        return rough & (found.width > floor(edges[1:])), rough

    if is_traced(edges) or is_traced(frozen(found)):
        return _assemble(process, knots, _traced_cuts(process, knots, cuts, to_split, capacity))
    split, rough = to_split(edges, found)
    while split.any():
        require(
            len(edges) < MOST_PANELS + len(knots),
            lambda split=split, edges=edges: (  # type: ignore[misc]
                f"the tolerance {tolerance:g} needs over {MOST_PANELS} panels: the drift or the "
                f"volatility is too rough, or the times too sharp, near {edges[1:][split][0]:.6g}"
            ),
        )
        edges = np.sort(np.concatenate([edges, (edges[1:] + edges[:-1])[split] / 2]))
        found = _coefficients(process, edges)
        split, rough = to_split(edges, found)
    final = not (rough.any() or any(window.infinite))
    if not is_traced(knots, found):
        return Mesh(edges, found, np.searchsorted(edges, knots[1:-1]), final)
    cuts = edges[1:-1]
    cuts = np.setdiff1d(cuts, frozen(knots)) if len(cuts) > len(knots) else cuts
    # Few distinct lengths, so that a loop of gradients seldom compiles.
    cuts = np.pad(cuts, (0, max(32, 1 << len(cuts).bit_length()) - len(cuts)), "edge")
    return _assemble(process, knots, cuts)._replace(final=final)


def _outline(points: Real, window: Window, level: int) -> tuple[Real, Real, Callable[[Real], Real]]:
    """The ends with the points between them, the first cuts, and the least width worth splitting."""
    xp, depth = namespace(points, window[:2]), DEPTHS[level]
    low, high = window[:2]
    first, last = frozen((low, high))
    cuts = []
    if any(window.infinite):
        anchors = xp.concatenate([points, xp.array([low, high, window.interior])])
        anchors = frozen(xp.where(xp.isinf(anchors), xp.nan, anchors))
        first, last = namespace(anchors).nanmin(anchors), namespace(anchors).nanmax(anchors)
        steps = namespace(anchors).maximum(last - first, 1.0) * 2.0 ** np.arange(depth + 1)
        far = first - steps, last + steps
        cuts = [side[:-1] for side, cut in zip(far, window.infinite, strict=True) if cut]
        low, high = (far[i][-1] if window.infinite[i] else window[i] for i in (0, 1))
        points = xp.where(xp.isinf(points), xp.where(points < 0, far[0][-2], far[1][-2]), points)
    cuts.append(first + (last - first) * FIRST_CUTS)

    def floor(x: Real) -> Real:
        return abs(x) * 2.0 ** -(31 + level) + (last - first + (last == first)) * 2.0 ** -(
            30 + depth
        )

    return xp.concatenate([xp.array([low]), points, xp.array([high])]), xp.concatenate(cuts), floor


def _coefficients(process: Any, edges: Real) -> Coefficients:
    width = edges[1:] - edges[:-1]
    x = edges[:-1, None] + width[:, None] * PROBES
    drift = evaluate("drift", process.drift_at, x)
    volatility = process.volatility
    if callable(volatility):
        volatility = evaluate("volatility", process.volatility_at, x)
    mass = 2 / volatility**2 + 0 * drift
    tilt = drift * mass * width[:, None]
    xp = namespace(tilt)
    if xp is np and np.isfinite(tilt.sum()) and mass.min() > 0:
        return Coefficients(width, tilt, mass)
    # A probe can round onto a singular end. It then only has to look rough.
    ok = xp.isfinite(frozen(tilt)) & (frozen(mass) > 0)
    valid = require(
        ok[:, 1:-1],
        lambda: (
            "the drift must be finite, and the volatility finite and not 0, inside the window; "
            f"they are not at {first_failing(ok[:, 1:-1], frozen(x)[:, 1:-1])}"
        ),
    )
    valid = xp.min(xp.asarray(valid))
    return Coefficients(width, xp.where(ok, tilt, 0.0) * valid, xp.where(ok, mass, 0.0))


def _is_rough(xp: Any, edges: Real, found: Coefficients, tolerance: float) -> Real:
    width, tilt, mass = found
    size = abs(tilt)
    largest = size[:, 1:-1].max(1)
    rounding = 1e-13 + 1e-14 * abs(edges[1:]) / (width + 1e-200)  # of the nodes' own positions
    allowed = tolerance / 10 + rounding

    speed = mass * xp.exp(xp.clip(tilt, -GENTLE, GENTLE) @ INTEGRATE)
    errors = abs(xp.array([tilt, speed]) @ ROUGHNESS).max(-1)
    resolved = (largest <= GENTLE) & (errors[1] <= allowed * speed[:, 1:-1].max(1))
    if xp is not np or largest.max() >= STEEP:
        steep = abs(tilt[:, 1:-1].sum(1)) == size[:, 1:-1].sum(1)
        steep &= size[:, 1:-1].min(1) >= STEEP
        k = xp.where(steep[:, None], size, STEEP)
        sources = xp.array([xp.ones_like(mass), mass])
        *_, before, y = smooth_solution(xp, k @ EXTEND, sources @ EXTEND)
        error = abs(y - before).max(-1) + abs((sources / k) @ ROUGHNESS).max(-1)
        resolved |= steep & (error <= (allowed + 1e-12) * abs(y).max(-1)).all(0)
    return ~(resolved & (errors[0] <= tolerance / 10 + rounding * largest))


def _traced_cuts(
    process: Any, knots: Real, cuts: Real, to_split: Callable[..., Any], capacity: int
) -> Real:
    """The same bisection in a fixed space, whose unused cuts repeat the first. NaN if it fills."""
    xp, knots, used = jax.numpy, frozen(knots), len(cuts)

    def split_once(state: tuple[Real, Real, Real]) -> tuple[Real, Real, Real]:
        cuts, used, _ = state
        edges = xp.sort(xp.concatenate([knots, cuts]))
        split, _ = to_split(edges, _coefficients(process, edges))
        slots = xp.where(split, used + xp.cumsum(split) - 1, capacity)
        middles = (edges[1:] + edges[:-1]) / 2
        return cuts.at[slots].set(middles, mode="drop"), used + split.sum(), split.any()

    state = xp.pad(frozen(cuts), (0, capacity - used), "edge"), xp.array(used), xp.array(True)
    cuts, used, _ = jax.lax.while_loop(lambda s: s[2] & (s[1] <= capacity), split_once, state)
    return frozen(xp.where(used <= capacity, cuts, xp.nan))


def _assemble(process: Any, knots: Real, cuts: Real) -> Mesh:
    """The mesh whose ends and points move with their derivatives, while the cuts stay."""
    xp = jax.numpy
    edges = xp.concatenate([knots[:-1], cuts, knots[-1:]])
    order = xp.argsort(edges, stable=True)
    edges = edges[order]
    found = _coefficients(process, edges)
    found = found._replace(width=found.width + (found.width == 0) * 1e-100)
    return Mesh(edges, found, xp.argsort(order)[1 : len(knots) - 1], False)
