"""The answers about a diffusion that starts from one point, or from one Gaussian."""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from surrogate.exits.time_dependent.history import History
from surrogate.exits.time_dependent.march import March
from surrogate.exits.time_dependent.problem import HIGHEST_FLOOR, JUST_BEFORE, SAME_TIME, Problem
from surrogate.exits.time_dependent.progress import Laws, Progress
from surrogate.exits.time_dependent.snapshot import Snapshot
from surrogate.exits.time_dependent.start import Start
from surrogate.exits.time_dependent.step import node_masses

BRIEFEST = 1e-3  # of the time so far; the last runs may all leave in a burst as brief as this


def progress(problem: Problem, start: Start) -> Iterator[Progress]:
    """The exits of each step, until no run that counts is left."""
    march = March(problem, start, np.zeros(0), stopping=False)
    for outflow in march:
        pieces, now = History([outflow]).pieces(np.zeros(0), problem.tolerance), march.now
        times, exits = pieces.times.ravel(), pieces.masses().reshape(2, -1)
        centre = (now.mesh.edges[0] + now.mesh.edges[-1]) / 2
        yield Progress(now.time, times, exits, now.log_scale, centre, march.log_floor)


def laws(problem: Problem, start: Start, times: NDArray, points: NDArray, least: float) -> Laws:
    """At sorted positive `times`. Once the log-chance to be inside is under `least`, it is 0."""
    march = March(problem, start, times, stopping=len(points) > 0)
    outflows, seen, read = [], np.zeros((2, len(times), len(points))), 0
    closed, peaks = problem.window.closed_at(times), np.full(2, -math.inf)
    # A tight tolerance keeps the digits of the latest exits, and so do logarithms.
    skips_tail = problem.tolerance > HIGHEST_FLOOR and least > -math.inf and not len(points)
    for outflow in march:
        outflows.append(outflow)
        now = march.now
        reached = int(times.searchsorted(now.time * (1 + SAME_TIME), "right"))
        if len(points) and reached > read:
            seen[:, read:reached] = _law_at(problem, now, points)[:, None]
        read = reached
        if skips_tail and read < len(times):
            peaks = np.maximum(peaks, outflow.last_log_densities())
            burst = peaks[problem.window.absorbs] + math.log(BRIEFEST * now.time)
            least = max(least, burst.min(initial=0.0) - problem.depth)
        if read < len(times) and now.log_scale < (-problem.depth if closed[read] else least):
            break
    history = History(outflows)
    pieces = history.pieces(times[:read], problem.tolerance)
    masses, index = pieces.log_masses(), pieces.times[-1, :-1].searchsorted(times)
    # Summed from the far end, so that a small chance to be inside keeps its digits.
    later = np.append(np.logaddexp(*masses)[1:], now.log_scale)
    inside, densities = (
        np.logaddexp.accumulate(later[::-1])[::-1][index],
        pieces.log_densities().take(index, 1),
    )
    inside[read:] = densities[:, read:] = -math.inf
    sides, exact = np.logaddexp.accumulate(masses, 1).take(index, 1), history.exact(times)
    exact[:, read:] = False
    return Laws(sides, inside, densities, seen, march.log_floor, exact, closed)


def _law_at(problem: Problem, now: Snapshot, points: NDArray) -> NDArray:
    """The density at each point, and the mass below it."""
    element, edges = problem.element, now.mesh.edges
    masses = node_masses(problem, now, edges).sum(1)
    inside = np.clip(points, edges[0], edges[-1])
    index = np.searchsorted(edges[1:-1], inside)
    lengths = (inside - edges[index])[:, None]
    x = edges[index, None] + lengths * np.append(element.nodes, 1.0)
    hair = 1e-14 * abs(edges).max()  # the noise may vanish on an end
    x = np.clip(x, edges[0] + hair, edges[-1] - hair)
    density = now.profile(x) / problem.diffusivity(x, now.time * JUST_BEFORE)
    below = np.append(0.0, masses.cumsum())[index] + (lengths * density[:, :-1]) @ element.weights
    scale = math.exp(now.log_scale) / masses.sum()
    return scale * np.maximum([density[:, -1] * (inside == points), below], 0.0)
