"""An adaptive mesh for a diffusion, with an edge at every point where an answer is wanted."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from surrogate.backend import Real, is_traced, namespace
from surrogate.exits.diffusion.coefficients import Coefficients, is_rough, sample_coefficients
from surrogate.exits.diffusion.singular_ends import mend_ends
from surrogate.exits.quadrature import NODES
from surrogate.exits.staging import frozen, staged
from surrogate.exits.window import Window

# By level: an infinite end is cut at 2^depth times the spread of the finite ends and points.
DEPTHS = (4, 8, 16, 28, 42, 48, 56, 72, 96, 128, 160, 200)
TRACED_LEVEL = 4  # jit cannot stop early, so it starts here
MOST_PANELS = 2**14
TRACED_PANELS = 384
FIRST_CUTS = np.arange(1, 8) / 8

Demand = Callable[[Any, Real, Coefficients], Real]  # more panels to split


class Mesh(NamedTuple):
    edges: Real
    coefficients: Coefficients
    places: Real  # the edge of each point
    final: bool  # no end was cut short, and no panel was too narrow to split


class Outline(NamedTuple):
    knots: Real  # the low end, the points, the high end
    cuts: Real  # further edges, to start from
    relative_floor: float
    floor: Real

    def is_sliver(self, edges: Real) -> Real:
        return edges[1:] - edges[:-1] <= abs(edges[1:]) * self.relative_floor + self.floor


def build_mesh(
    process: Any,
    points: Real,
    window: Window,
    level: int,
    tolerance: float,
    demand: Demand | None = None,
    capacity: int = TRACED_PANELS,
) -> Mesh:
    def unresolved(xp: Any, edges: Real, found: Coefficients) -> Real:
        rough = is_rough(xp, edges, found, tolerance)
        return rough if demand is None else rough | demand(xp, edges, found)

    outline = _outline(points, window, level)
    mesh = _plain_mesh(process, outline, unresolved)
    if mesh is None:
        outline = _outline(points, window, level + TRACED_LEVEL)
        cuts = _traced_cuts(process, outline, unresolved, capacity)
        mesh = _moving_mesh(process, outline.knots, cuts, final=False)
    if not mesh.final:
        edges = frozen(mesh.edges)
        slivers = outline.is_sliver(edges)
        if is_traced(slivers) or slivers[0] or slivers[-1]:
            found = mend_ends(edges, mesh.coefficients, slivers, reflects=window.reflects)
            return mesh._replace(coefficients=found)
    return mesh._replace(final=False) if any(window.infinite) else mesh


def _outline(points: Real, window: Window, level: int) -> Outline:
    xp, depth = namespace(points, window.low, window.high), DEPTHS[level]
    low, high = window[:2]
    first, last = frozen(low), frozen(high)
    cuts = []
    if any(window.infinite):
        anchors = frozen(xp.concatenate([points, xp.array([low, high, window.interior])]))
        fixed = namespace(anchors)
        if not is_traced(points) and np.isinf(points).any():
            depth = max(depth, 40 + 2 * level)  # the way in from the cut takes about 2^(−depth)
        anchors = fixed.where(fixed.isinf(anchors), anchors[-1], anchors)
        first, last = anchors.min(), anchors.max()
        steps = fixed.maximum(last - first, 1.0) * 2.0 ** np.arange(depth + 1)
        far = first - steps, last + steps
        cuts = [side[:-1] for side, cut in zip(far, window.infinite, strict=True) if cut]
        low, high = (far[i][-1] if window.infinite[i] else window[i] for i in (0, 1))
        points = xp.where(xp.isinf(points), xp.where(points < 0, far[0][-2], far[1][-2]), points)
    cuts.append(first + (last - first) * FIRST_CUTS)
    return Outline(
        xp.concatenate([xp.array([low]), points, xp.array([high])]),
        cuts[0] if len(cuts) == 1 else namespace(first, last).concatenate(cuts),
        2.0 ** -(31 + level),
        (last - first + (last == first)) * 2.0 ** -(30 + depth),
    )


def _plain_mesh(process: Any, outline: Outline, unresolved: Demand) -> Mesh | None:
    """Halve panels until all are resolved. None if jit or vmap hides the values."""
    knots = frozen(outline.knots)
    if not isinstance(knots, np.ndarray) or not isinstance(outline.cuts, np.ndarray):
        return None
    edges = np.array(sorted({*knots.tolist(), *outline.cuts.tolist()}), float)
    while True:
        found = sample_coefficients(process, edges)
        plain = found if isinstance(found.tilt, np.ndarray) else frozen(found)
        if not isinstance(plain.tilt, np.ndarray):
            return None
        rough = unresolved(np, edges, plain)
        if (final := not rough.any()) or not (split := rough & ~outline.is_sliver(edges)).any():
            break
        if len(edges) > MOST_PANELS + len(knots):
            raise ValueError(
                f"the tolerance needs over {MOST_PANELS} panels: the drift or the volatility is "
                f"too rough, or the times too sharp, near {edges[1:][split][0]:.6g}"
            )
        edges = np.sort(np.concatenate([edges, (edges[1:] + edges[:-1])[split] / 2]))
    if plain is found and knots is outline.knots:
        return Mesh(edges, found, edges.searchsorted(knots[1:-1]), final)
    cuts = np.setdiff1d(edges, knots)
    # Few distinct lengths, so that a loop of gradients seldom compiles.
    spare = max(32, 1 << len(cuts).bit_length()) - len(cuts)
    cuts = np.r_[cuts, np.full(spare, cuts[len(cuts) // 2] if len(cuts) else outline.cuts[-4])]
    return _moving_mesh(process, outline.knots, cuts, final=final)


def _traced_cuts(process: Any, outline: Outline, unresolved: Demand, capacity: int) -> Real:
    """The same halving in a fixed space, whose unused cuts repeat one. NaN if the space fills."""
    import jax

    xp, knots, used = jax.numpy, frozen(outline.knots), len(outline.cuts)

    def split_once(state: tuple[Real, Real, Real]) -> tuple[Real, Real, Real]:
        cuts, used, _ = state
        edges = xp.sort(xp.concatenate([knots, cuts]))
        found = frozen(sample_coefficients(process, edges))
        split = unresolved(xp, edges, found) & ~outline.is_sliver(edges)
        slots = xp.where(split, used + xp.cumsum(split) - 1, capacity)
        middles = (edges[1:] + edges[:-1]) / 2
        return cuts.at[slots].set(middles, mode="drop"), used + split.sum(), split.any()

    state = xp.pad(outline.cuts, (0, capacity - used), "edge"), xp.array(used), xp.array(True)
    cuts, filled, _ = jax.lax.while_loop(lambda s: s[2] & (s[1] <= capacity), split_once, state)
    return frozen(xp.where(filled <= capacity, cuts, xp.nan))


def _moving_mesh(process: Any, knots: Real, cuts: Real, *, final: bool) -> Mesh:
    """The mesh whose ends and points move with their derivatives, while the cuts stay."""
    edges, places = _merged(knots, cuts)
    # Without the outer probes, which could meet a singularity and make the gradient NaN.
    found = sample_coefficients(process, edges, np.pad(NODES, 1, "edge"))
    found = found._replace(width=found.width + (frozen(found.width) == 0) * 1e-100)
    return Mesh(edges, found, places, final)


@staged()
def _merged(xp: Any, knots: Real, cuts: Real) -> tuple[Real, Real]:
    edges = xp.concatenate([knots[:-1], cuts, knots[-1:]])
    order = edges.argsort(stable=True)
    return edges[order], order.argsort()[1 : len(knots) - 1]
