"""The first snapshot of a diffusion, from a Gaussian or from a point.

Soon after a start from a point, the density is the heat kernel times a function that is smooth
down to time 0, but for a layer at each end whose width grows in proportion to time. Solving for
that function gives the earliest exits their relative accuracy, however rare they are.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.polynomial import chebyshev
from numpy.typing import NDArray

from surrogate.checks import require
from surrogate.exits.time_dependent import meshing
from surrogate.exits.time_dependent.landmarks import Landmarks
from surrogate.exits.time_dependent.polynomials import Element, series_at
from surrogate.exits.time_dependent.problem import Problem
from surrogate.exits.time_dependent.snapshot import HeatKernel, Mesh, Snapshot
from surrogate.exits.time_dependent.start import Start
from surrogate.exits.time_dependent.step import masses_of

FINE = Element(32)  # one element that spans the whole of the first mesh
INTEGRAL = chebyshev.chebint(np.eye(len(FINE.nodes)), scl=0.5)  # from a series to its integral's
MOST_PULL = 50.0  # drift × distance / D; where it is more, the heat kernel is a poor guide
MOST_RATIO = 100.0  # of the distances to the two ends; rounding grows with its square


def noise_at(problem: Problem, x: float) -> float:
    return abs(problem.values("volatility", np.array([x]), 0.0)[0])


def blur(problem: Problem, start: float, first_reading: float, landmarks: Landmarks) -> float:
    """The variance of a Gaussian that can stand for the point, or 0 if none has to.

    The heat kernel needs room around the start, which a jump or a reflecting end may not leave.
    """
    window, noise = problem.window.first, noise_at(problem, start)
    drift = abs(problem.values("drift", np.array([start]), 0.0)[0])
    width, reach = window.high - window.low, noise * min(first_reading, 1e6) ** 0.5
    scale = min(width, reach, noise**2 / drift)
    seen = scale if math.isinf(width) else min(width, noise**2 / drift)
    around = np.array([max(start - seen, window.low), min(start + seen, window.high)])
    landmarks.look_around(0.0, (seen / noise / 2) ** 2, around)
    obstacles = np.append(landmarks.pins, np.compress(window.reflects, window[:2]))
    variance = problem.tolerance * scale**2 / 10
    return variance if ((obstacles - start) ** 2 < variance).any() else 0.0


def from_a_gaussian(problem: Problem, start: Start) -> Snapshot:
    ends = np.array(start.span(problem.depth))
    ok = ends[1] - ends[0] > 1e-9 * abs(start.mean)
    require(ok, "the start's variance is too small for its mean; start from a point")
    peak = start.log_density(np.clip([start.mean], *ends))[0]

    def profile(x: NDArray) -> NDArray:
        return np.exp(start.log_density(x) - peak) * problem.diffusivity(x, 0.0)

    mesh = Mesh(np.linspace(ends[0], ends[1], 4), ends == start.window[:2])
    return _normalized(problem, Snapshot(0.0, mesh, profile, peak))


def without_kernel(problem: Problem, snapshot: Snapshot) -> Snapshot:
    """The same density, with the heat kernel multiplied in."""
    time, mesh, smooth, _, kernel = snapshot[:5]
    assert kernel is not None
    low, extent = mesh.edges[0], mesh.edges[-1] - mesh.edges[0]

    def profile(x: NDArray) -> NDArray:
        return smooth(x) * np.exp(kernel.distance_at((x - low) / extent) ** 2 / (-2 * time))

    if kernel.end_distances.max() > 10 * time**0.5:  # edges on its flanks keep the peak in sight
        places = np.linspace(0, 1, 2001)
        flanks = np.interp(time**0.5 * np.r_[-4.0, 4.0], kernel.distance_at(places), places)
        mesh = meshing.with_edges(mesh, low + extent * flanks[(flanks > 0.01) & (flanks < 0.99)])
    return _normalized(problem, Snapshot(time, mesh, profile, -math.log(time) / 2))


def _normalized(problem: Problem, snapshot: Snapshot) -> Snapshot:
    mesh, values = meshing.fitted(problem, snapshot.mesh, snapshot.profile)
    mass = masses_of(problem, values, mesh.edges, snapshot.time).sum()
    return snapshot._replace(mesh=mesh, log_scale=snapshot.log_scale + math.log(mass))


class Neighbourhood(NamedTuple):
    """An interval around a point, within which the heat kernel is a good guide."""

    start: float
    mesh: Mesh
    kernel: HeatKernel

    def lifetime(self, problem: Problem) -> float:
        """Until the kernel is flat, or until it reaches an end that is not the window's."""
        levels = self.kernel.end_distances**2 / 2
        free = levels[~self.mesh.walled].min(initial=np.inf)
        return min(levels.max() / 2, free / (problem.depth + 5))

    def layer_speeds(self, problem: Problem) -> NDArray:
        """How fast the layer at each end grows, out to where it is well below the tolerance."""
        volatilities = np.diff(self.mesh.edges) / self.kernel.slope_at(np.array([0.0, 1.0]))
        return (4 - math.log(problem.tolerance)) * volatilities / (2 * self.kernel.end_distances)

    def longest_step(self, problem: Problem) -> float:
        """The first step must end before a layer reaches the start."""
        return 0.8 * (abs(self.mesh.edges - self.start) / self.layer_speeds(problem)).min()


def neighbourhood(problem: Problem, start: float, radius: float) -> Neighbourhood:
    """The widest one within `radius` of the start."""
    walls = np.array(problem.window.first[:2])
    gaps = abs(walls - start)
    for _ in range(200):
        # Five times the distance to the only wall leaves time for the first exits to be common.
        reach = np.minimum(radius, np.where(np.isinf(gaps), 5, MOST_RATIO) * gaps.min())
        walled = gaps <= reach
        low, high = np.where(walled, walls, start + reach * [-1, 1])
        x = low + (high - low) * FINE.nodes
        drift, volatility = (
            problem.values(name, x, 0.0, checked=False) for name in ("drift", "volatility")
        )
        slope = (high - low) / abs(volatility) @ FINE.fit
        matter = abs(slope) > 1e-13 * slope[0]
        pull = abs(2 * drift * (x - start) / volatility**2).max()
        if pull <= MOST_PULL and not matter[-3:].any() and matter[0]:
            slope = slope[: np.flatnonzero(matter)[-1] + 1]
            distance = INTEGRAL[: len(slope) + 1, : len(slope)] @ slope
            distance[0] -= series_at(distance, np.array((start - low) / (high - low)))
            mesh = Mesh(np.array([low, high]), walled)
            return Neighbourhood(start, mesh, HeatKernel(distance, slope))
        radius = max(start - low, high - start) * 0.7
        if radius < 1e-9 * abs(start):
            break
    for name in "drift", "volatility":
        problem.values(name, np.array([start]), 0.0)
    raise ValueError(f"the drift or the volatility is too rough at the start, {start:g}")


def from_a_point(problem: Problem, around: Neighbourhood, ends: NDArray, end: float) -> Snapshot:
    """The limit at time 0, given the mesh's `ends` at the nodes of a first step up to `end`.

    In the distance y, the density over the heat kernel tends to exp ∫ (m + y·∂ ln s/∂t) dy, where m
    and s are the drift and the volatility of y.
    """
    radau, (low, high) = problem.radau, around.mesh.edges
    extents = (ends[1] - ends[0])[:, None]
    x = ends[0][:, None] + extents * FINE.nodes
    volatility = abs(problem.values("volatility", x, end * radau.nodes[:, None]))
    relative = volatility / extents
    quickening = radau.derivative[0] @ (relative / relative[0] - 1) / end
    drift = problem.values("drift", x[0], 0.0) - radau.derivative[0] @ (x - x[0]) / end
    slope = (drift / volatility[0] + around.kernel.distance_at(FINE.nodes) * quickening) / relative[
        0
    ]
    exponent = INTEGRAL @ (slope @ FINE.fit)
    root = np.append(np.log(volatility[0]) / 2 @ FINE.fit, 0.0)
    # At the start itself, w = D × 1/(volatility·√(2π)).
    at_start = series_at(root - exponent, np.array((around.start - low) / (high - low)))

    def profile(x: NDArray) -> NDArray:
        logs = series_at(exponent + root, (x - low) / (high - low)) + at_start
        return np.exp(logs) / math.sqrt(8 * math.pi)

    return Snapshot(0.0, around.mesh, profile, kernel=around.kernel)
