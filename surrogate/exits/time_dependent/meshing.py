"""Splitting, merging, adding and dropping the elements that hold a diffusion's density."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from surrogate.exits.time_dependent.problem import ROUNDING, Problem
from surrogate.exits.time_dependent.snapshot import Mesh, Snapshot

Profile = Callable[[NDArray], NDArray]
MERGE_MARGIN = 0.05  # of the allowed error, so that merged elements are not split again at once


def split(mesh: Mesh, errors: NDArray) -> Mesh:
    """Halve each element whose error is over 1. A far larger one at a wall suggests a layer."""
    edges = mesh.edges
    cuts = (edges[:-1] + edges[1:])[errors > 1] / 2
    layered = mesh.walled & (errors[[0, -1]] > 1e5)
    near = (7 * edges[[0, -1]] + edges[[1, -2]])[layered] / 8
    return with_edges(mesh, np.concatenate([cuts, near]))


def with_edges(mesh: Mesh, more: NDArray) -> Mesh:
    inside = more[(more > mesh.edges[0]) & (more < mesh.edges[-1])]
    return mesh._replace(edges=np.unique(np.concatenate([mesh.edges, inside])))


def pinned(mesh: Mesh, pins: NDArray) -> Mesh:
    """With an edge on each pin. One that is close by moves there, since a sliver loses digits."""
    for pin in pins[~np.isin(pins, mesh.edges)] if len(pins) else ():
        edges = mesh.edges
        after = np.searchsorted(edges, pin)
        close = abs(edges - pin) < 0.1 * (edges[after] - edges[after - 1])
        close[[0, -1]] = False
        mesh = with_edges(
            mesh._replace(edges=edges[~close | np.isin(edges, pins)]), np.array([pin])
        )
    return mesh


def layered(mesh: Mesh, layers: NDArray, tolerance: float) -> Mesh:
    """With a layer of the given depth at each end, in as many elements as its decay needs."""
    count = math.ceil(-math.log10(tolerance) / 3.5)
    depths = np.outer(layers * [1, -1], (np.arange(1, count + 1) / count) ** 1.5)
    return with_edges(mesh, (mesh.edges[[0, -1], None] + depths).ravel())


def graded(mesh: Mesh, excess: NDArray) -> Mesh:
    """Cut the element at each wall by quarters, until it is `excess` times narrower."""
    for end, inner, factor in zip((0, -1), (1, -2), excess * mesh.walled, strict=True):
        if factor > 1:
            shares = 0.25 ** np.arange(1, np.log(factor) / np.log(4) + 1)
            wall = mesh.edges[end]
            mesh = with_edges(mesh, wall + (mesh.edges[inner] - wall) * shares)
    return mesh


def fitted(problem: Problem, mesh: Mesh, profile: Profile) -> tuple[Mesh, NDArray]:
    """Split elements until they resolve `profile`, and give its values at their nodes too."""
    values = profile(problem.element.points(mesh.edges))
    floor = problem.floor * values.max()
    for _ in range(40):
        errors = _errors(problem, mesh.edges[:-1], mesh.edges[1:], values, floor)
        if errors.max() <= 1 or len(errors) > 200:  # the steps go on splitting, within a budget
            break
        mesh = split(mesh, errors)
        values = profile(problem.element.points(mesh.edges))
    return mesh, values


def merged(problem: Problem, mesh: Mesh, pins: NDArray, now: Snapshot, floors: NDArray) -> Mesh:
    """Join neighbours of like width where one element would do. `floors` go with `now`'s."""
    edges, widths = mesh.edges, np.diff(mesh.edges)
    if len(edges) <= 3:
        return mesh
    after = now.mesh.edges[1:-1].searchsorted(edges[1:-1], "right")
    least = np.minimum(floors[after], floors[after - 1])
    lows, highs = edges[:-2], edges[2:]
    values = now.profile(lows[:, None] + (highs - lows)[:, None] * problem.element.nodes)
    spare = _errors(problem, lows, highs, values, least) < MERGE_MARGIN
    spare &= abs(np.log(widths[1:] / widths[:-1])) < 2  # or the nodes could miss the narrow one
    spare[[0, -1]] &= mesh.walled
    if len(pins):
        spare &= ~np.isin(edges[1:-1], pins)
    for index in range(1, len(spare)):
        spare[index] &= ~spare[index - 1]
    return mesh._replace(edges=edges[np.concatenate([[True], ~spare, [True]])])


def trimmed(mesh: Mesh, matter: NDArray, walls: NDArray) -> Mesh:
    """Keep the elements that `matter`, and one more on each side."""
    edges, (first, last) = mesh.edges, np.flatnonzero(matter)[[0, -1]]
    kept = np.array([max(first - 1, 0), min(last + 2, len(matter))])
    # A wall is not given up for a small gain, since the runs may be about to reach it.
    walled = mesh.walled & (abs(edges[kept] - edges[[0, -1]]) < (edges[-1] - edges[0]) / 3)
    first, last = np.where(walled, [0, len(matter)], kept)
    mesh = Mesh(edges[first : last + 1], walled)
    return extended(mesh, matter[[0, -1]], walls)


def extended(mesh: Mesh, sides: NDArray, walls: NDArray) -> Mesh:
    """Add an element beyond each free end in `sides`, reaching to the wall if that is near."""
    edges, walled = mesh.edges, mesh.walled.copy()
    for side in np.flatnonzero(sides & ~walled):
        outer, inner, opposite = edges[[-1, -2, 0] if side else [0, 1, -1]]
        width = max(1.5 * (outer - inner), (outer - opposite) / 16, key=abs)
        room = (walls[side] - outer) / width
        walled[side] = room < 1.5
        new = walls[side] if walled[side] else outer + width
        kept = edges if room > 0.2 else edges[:-1] if side else edges[1:]
        edges = np.append(kept, new) if side else np.append(new, kept)
    return Mesh(edges, walled)


def _errors(
    problem: Problem, lows: NDArray, highs: NDArray, values: NDArray, floors: NDArray
) -> NDArray:
    """Of an element from each low to its high, with `values` at its nodes, over what is allowed."""
    element = problem.element
    sizes = np.maximum((abs(values) @ element.flanks).min(1), floors)
    tolerances = problem.tolerance + 100 * ROUNDING * abs(highs) / (highs - lows)
    return abs(values @ element.fit[:, -3:]).sum(1) / (tolerances * sizes)
