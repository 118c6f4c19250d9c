"""An adaptive mesh for a diffusion, with an edge at every point where an answer is wanted."""

from typing import Any, NamedTuple, Protocol

import numpy as np

from surrogate.backend import Real, is_traced, namespace, repeat_while
from surrogate.exits.diffusion.coefficients import (
    Coefficients,
    coefficients_at,
    is_rough,
    sample_coefficients,
)
from surrogate.exits.diffusion.compartments import Compartment
from surrogate.exits.diffusion.singular_ends import Sliver, mend
from surrogate.exits.quadrature import HAIR, NODES
from surrogate.exits.staging import compiled, frozen, is_hidden
from surrogate.exits.survey import NO_CUTS, cuts_within

# By level: an infinite end is cut at 2^depth times the spread of the finite ends and points.
DEPTHS = (4, 8, 16, 28, 42, 48, 56, 72, 96, 128, 160, 200)
TRACED_LEVEL = 4  # jit cannot stop early, so it starts here
MOST_PANELS = 2**15
TRACED_PANELS = 384
FIRST_CUTS = np.arange(1, 8) / 8


class Demand(Protocol):
    """A solver's own need for narrow panels."""

    def too_wide(self, xp: Any, edges: Real, found: Coefficients) -> Real: ...


class Mesh(NamedTuple):
    edges: Real
    coefficients: Coefficients
    places: Real  # the edge of each point
    final: bool  # no end was cut short, and no panel was too narrow to split
    remote: Real  # for each end, whether it is infinite, or singular and never reached


class Outline(NamedTuple):
    """The edges that the halving starts from."""

    knots: (
        Real  # the low end, the points, the survey's cuts, the high end; all may have derivatives
    )
    cuts: Real  # further edges, which have none
    relative_floor: float
    floor: Real

    def is_sliver(self, edges: Real) -> Real:
        return edges[1:] - edges[:-1] <= abs(edges[1:]) * self.relative_floor + self.floor


class Trial(NamedTuple):
    edges: Real
    found: Coefficients
    rough: Real
    split: Real  # the rough panels that are wide enough to halve


def build_mesh(
    part: Compartment,
    points: Real,
    level: int,
    tolerance: float,
    demand: Demand | None = None,
    capacity: int = TRACED_PANELS,
    guess: Real = NO_CUTS,
) -> Mesh:
    """Halve panels until all are resolved. Under jit, it is NaN if `capacity` cuts are too few.

    The edges in `guess` are there from the start, which saves rounds of halving.
    """
    hidden = is_hidden(part.process, part.window[:2], part.cuts, points, demand)
    outline = _outline(part, points, level + TRACED_LEVEL * hidden)
    knots, cuts = frozen(outline.knots), outline.cuts
    xp = _jax_numpy() if hidden else np
    room = len(knots) + (capacity if hidden else MOST_PANELS)

    def attempt(edges: Real) -> Trial:
        edges = _padded(edges, room, cuts[-1]) if hidden else np.array(sorted(set(edges.tolist())))
        if len(edges) > room:
            raise ValueError(
                f"the tolerance needs over {MOST_PANELS} panels: the drift or the volatility is "
                f"too rough, or the times too sharp, near {np.median(edges):.6g}"
            )
        found = sample_coefficients(part.process, edges)
        plain = frozen(found)
        rough = is_rough(xp, edges, plain, tolerance)
        rough = rough if demand is None else rough | demand.too_wide(xp, edges, plain)
        split = rough & ~outline.is_sliver(edges) & ~xp.isnan(edges[0])
        return Trial(edges, plain if hidden else found, rough, split)

    def halve(trial: Trial) -> Trial:
        lows, highs = trial.edges[:-1], trial.edges[1:]
        return attempt(xp.append(trial.edges, xp.where(trial.split, (lows + highs) / 2, lows)))

    first = attempt(xp.concatenate([knots, cuts, guess]))
    edges, found, rough, _ = repeat_while(xp, lambda trial: trial.split.any(), halve, first)
    if is_traced(found.tilt, outline.knots):
        edges, found, places = _moving_mesh(part.process, outline, edges, len(points))
    else:
        places = edges.searchsorted(knots[1 : 1 + len(points)])

    resolved, remote = not hidden and not rough.any(), np.array(part.window.infinite)
    if not resolved and (slivers := _slivers(part, outline, frozen(edges))):
        found, unreached = mend(edges, found, slivers)
        remote = remote | unreached
    return Mesh(edges, found, places, resolved and not any(part.window.infinite), remote)


def _outline(part: Compartment, points: Real, level: int) -> Outline:
    window, depth = part.window, DEPTHS[level]
    xp = namespace(points, window.low, window.high, part.cuts)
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
    features = cuts_within(part.cuts, low, high, cuts[-1][-1])
    return Outline(
        xp.concatenate([xp.array([low]), points, features, xp.array([high])]),
        cuts[0] if len(cuts) == 1 else namespace(first, last).concatenate(cuts),
        2.0 ** -(31 + level),
        (last - first + (last == first)) * 2.0 ** -(30 + depth),
    )


def _slivers(part: Compartment, outline: Outline, edges: Real) -> list[Sliver]:
    """The panels at the two ends and beside each gate. None, if none is too narrow to split."""
    narrow, reflects = outline.is_sliver(edges), part.window.reflects
    found = [
        Sliver(0, 1, narrow[0], reflects[0]),
        Sliver(len(narrow) - 1, -1, narrow[-1], reflects[1]),
    ]
    for place, _, way, _ in part.gates:
        below, above = edges.searchsorted(place) - 1, edges.searchsorted(place, "right") - 1
        found += [
            Sliver(below, -1, narrow[below], way < 0),
            Sliver(above, 1, narrow[above], way > 0),
        ]
    return found if is_traced(narrow) or any(sliver.is_narrow for sliver in found) else []


def _jax_numpy() -> Any:
    import jax.numpy

    return jax.numpy


def _padded(edges: Real, size: int, spare: Real) -> Real:
    """The distinct edges, and `spare` until there are `size`. All are NaN if they do not fit."""
    xp = _jax_numpy()
    distinct = xp.unique(edges, size=size + 1, fill_value=np.inf)
    fits = (distinct[-1] == np.inf) & ~xp.isnan(edges).any()
    return xp.where(fits, xp.sort(xp.where(distinct == np.inf, spare, distinct)[:-1]), np.nan)


def _moving_mesh(
    process: Any, outline: Outline, edges: Real, count: int
) -> tuple[Real, Coefficients, Real]:
    """The same mesh, with knots that move with their derivatives while the cuts stay."""
    knots, spare = frozen(outline.knots), outline.cuts[-1]
    xp = namespace(edges)
    cuts = xp.where(xp.isin(edges, knots), spare, edges)
    if xp is np:  # few distinct lengths, so that a loop of gradients seldom compiles
        cuts = np.append(cuts, np.full(max(32, 1 << len(cuts).bit_length()) - len(cuts), spare))
    edges, width, x, places = _merged(outline.knots, cuts, count=count)
    found = coefficients_at(process, x, width)
    return edges, found._replace(width=width + (frozen(width) == 0) * 1e-100), places


@compiled("count")
def _merged(xp: Any, knots: Real, cuts: Real, *, count: int) -> tuple[Real, ...]:
    """The edges, the panels' widths and nodes, and the edges of the first `count` points."""
    import jax

    edges = xp.concatenate([knots[:-1], cuts, knots[-1:]])
    order = edges.argsort(stable=True)
    edges, width = edges[order], xp.diff(edges[order])
    # Without the outer probes, which could meet a singularity and make the gradient NaN.
    x = edges[:-1, None] + width[:, None] * np.pad(NODES, 1, "edge")

    # A panel of no width has a derivative all the same, and must be on its own side of a jump.
    is_feature, fixed = (order > count) & (order < len(knots) - 1), frozen(edges)
    hair = HAIR * abs(fixed) + 1e-100
    floor = jax.lax.cummax(xp.where(is_feature, fixed + hair, -np.inf))[:-1, None]
    ceiling = jax.lax.cummin(xp.where(is_feature, fixed - hair, np.inf), reverse=True)[1:, None]
    x = x + frozen(xp.clip(x, floor, ceiling) - x)
    return edges, width, x, order.argsort()[1 : 1 + count]
