"""The answers about a diffusion that starts from one point, or from one Gaussian."""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from surrogate.exits.time_dependent.history import History
from surrogate.exits.time_dependent.march import March
from surrogate.exits.time_dependent.problem import JUST_BEFORE, SAME_TIME, Problem
from surrogate.exits.time_dependent.progress import Laws, Progress
from surrogate.exits.time_dependent.snapshot import Snapshot
from surrogate.exits.time_dependent.step import node_masses


def progress(problem: Problem, mean: float, variance: float) -> Iterator[Progress]:
    """The exits of each step, until no run that counts is left."""
    march = March(problem, mean, variance, np.zeros(0), stopping=False)
    for outflow in march:
        _, nodes, (masses, logs) = History([outflow], problem.element).exits(np.zeros(0))
        now, edges = march.now, march.now.mesh.edges
        exits = (masses * np.exp(logs)).reshape(2, -1)
        yield Progress(
            now.time, nodes.ravel(), exits, now.log_scale, edges[[0, -1]].mean(), march.log_floor
        )


def laws(
    problem: Problem, mean: float, variance: float, times: NDArray, points: NDArray, least: float
) -> Laws:
    """At sorted positive `times`. Once the log-chance to be inside is under `least`, it is 0."""
    march = March(problem, mean, variance, times, stopping=len(points) > 0)
    outflows, seen, read = [], np.zeros((2, len(times), len(points))), 0
    closed = np.append(problem.window.closed_at(times), True)
    for outflow in march:
        outflows.append(outflow)
        now = march.now
        reached = np.searchsorted(times, now.time * (1 + SAME_TIME), "right")
        if len(points) and reached > read:
            seen[:, read:reached] = _law_at(problem, now, points)[:, None]
        read = reached
        if now.log_scale < (-problem.depth if closed[read] else least):
            break
    history = History(outflows, problem.element)
    ends, pieces = history.log_exits(times[:read])
    index = np.searchsorted(ends, times).clip(max=len(ends) - 1)
    # Summed from the far end, so that a small chance to be inside keeps its digits.
    later = np.append(np.logaddexp(*pieces)[1:], now.log_scale)
    undecided, densities = np.full(len(times), -math.inf), np.full((2, len(times)), -math.inf)
    undecided[:read] = np.logaddexp.accumulate(later[::-1])[::-1][index[:read]]
    densities[:, :read] = history.log_densities(times[:read])
    sides = np.logaddexp.accumulate(pieces, 1)[:, index]
    # Exits that the heat kernel's gauge gave, and those after the window has shut, are exact.
    return Laws(
        sides,
        undecided,
        densities,
        seen[0],
        seen[1],
        march.log_floor,
        history.exact(times) | closed[:-1],
    )


def _law_at(problem: Problem, now: Snapshot, points: NDArray) -> NDArray:
    """The density at each point, and the mass below it."""
    element, edges = problem.element, now.mesh.edges
    x = element.points(edges)
    masses = node_masses(problem, now, edges).sum(1)
    inside = np.clip(points, edges[0], edges[-1])
    index = np.searchsorted(edges[1:-1], inside)
    lengths = (inside - edges[index])[:, None]
    # A hair inside, since the noise may vanish on an end.
    x = edges[index, None] + lengths * np.append(element.nodes, 1.0)
    hair = 1e-14 * (edges[-1] - edges[0])
    x = np.clip(x, edges[0] + hair, edges[-1] - hair)
    density = now.profile(x) / problem.diffusivity(x, now.time * JUST_BEFORE)
    below = np.append(0.0, masses.cumsum())[index] + (lengths * density[:, :-1]) @ element.weights
    scale = math.exp(now.log_scale) / masses.sum()
    return scale * np.maximum([density[:, -1] * (inside == points), below], 0.0)
