"""A chain's density on panels of Gauss nodes, and the Gaussian moves that carry it to the next."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr

from surrogate.checks import require
from surrogate.exits.time_dependent.polynomials import Element, series_at
from surrogate.exits.time_dependent.problem import Problem
from surrogate.exits.window import Window

PANEL = Element(22)
ORDER = len(PANEL.nodes)
MOST_PANELS = 5000
# Points a hair inside the edges show a jump that lies beyond the outermost nodes.
PROBES = np.r_[1e-12, PANEL.nodes, 1 - 1e-12]


class Density(NamedTuple):
    edges: NDArray
    values: NDArray  # at the nodes of each panel

    def masses(self) -> NDArray:
        return self.values * np.diff(self.edges)[:, None] * PANEL.weights

    def span(self, negligible: float) -> NDArray:
        """The interval outside of which no panel holds a mass that matters."""
        masses = self.masses().sum(1)
        first, last = np.flatnonzero(masses >= min(negligible, masses.max()))[[0, -1]]
        return self.edges[[first, last + 1]]

    def at(self, x: NDArray) -> NDArray:
        """Interpolated after an exponential is divided out, so that a tail keeps its digits."""
        if not len(self.values):
            return np.zeros(x.shape)
        ends = np.log(self.values[:, [0, -1]])
        tilts = np.where(self.values.min(1) > 1e-290, ends[:, 1] - ends[:, 0], 0.0)
        series = (self.values * np.exp(-tilts[:, None] * (PANEL.nodes - 0.5))) @ PANEL.fit
        index = np.searchsorted(self.edges[1:-1], x)
        place = (x - self.edges[index]) / np.diff(self.edges)[index]
        values = series_at(series[index], place) * np.exp(tilts[index] * (place - 0.5))
        return np.where((place < 0) | (place > 1), 0.0, np.maximum(values, 0.0))

    def on(self, edges: NDArray) -> NDArray:
        """The values at the nodes of other panels. Most of those are usually its own."""
        values = np.zeros((len(edges) - 1, ORDER))
        if len(self.values):
            index = np.searchsorted(self.edges[1:-1], edges[:-1], "right")
            same = (self.edges[index] == edges[:-1]) & (self.edges[index + 1] == edges[1:])
            values[same] = self.values[index[same]]
            if not same.all():
                values[~same] = self.at(PANEL.points(edges)[~same])
        return values

    def beyond(self, low: float, high: float) -> NDArray:
        """The mass below `low`, and that above `high`."""
        if (low <= self.edges[0] and high >= self.edges[-1]) or not len(self.values):
            return np.zeros(2)
        edges = np.union1d(self.edges, np.clip([low, high], *self.edges[[0, -1]]))
        masses = Density(edges, self.on(edges)).masses().sum(1)
        return np.array([masses[edges[1:] <= low].sum(), masses[edges[:-1] >= high].sum()])

    def law_at(self, points: NDArray) -> NDArray:
        """The density at each point, and the mass below it."""
        edges = np.union1d(self.edges, np.clip(points, *self.edges[[0, -1]]))
        below = np.append(0.0, Density(edges, self.on(edges)).masses().sum(1).cumsum())
        return np.array([self.at(points), np.interp(points, edges, below)])


class Moves(NamedTuple):
    """A mixture of Gaussians."""

    masses: NDArray
    means: NDArray
    deviations: NDArray

    def mirrored(self, window: Window) -> "Moves":
        """With the images that fold back what falls behind a reflecting end."""
        images = window.images(self.means)
        masses, deviations = (np.tile(x, len(images)) for x in (self.masses, self.deviations))
        return Moves(masses, np.concatenate(images), deviations)

    def beyond(self, low: float, high: float) -> NDArray:
        return ndtr(np.array([low - self.means, self.means - high]) / self.deviations) @ self.masses

    def reach(self, depth: float) -> NDArray:
        """The interval outside of which each part has under exp(−depth) of its mass."""
        room = depth + np.log(self.masses)
        means, reaches = self.means[room > 0], (self.deviations * np.sqrt(2 * room))[room > 0]
        return np.array([(means - reaches).min(), (means + reaches).max()])

    def density(self, x: NDArray, depth: float) -> tuple[NDArray, int]:
        """At rows of sorted points, without the longest jumps; and the number of terms summed."""
        order = np.argsort(self.means)
        masses, means, deviations = (array[order] for array in self)
        reach = math.sqrt(2 * depth) * deviations.max()
        firsts = np.searchsorted(means, x[:, 0] - reach)
        lasts = np.searchsorted(means, x[:, -1] + reach)
        heights, scales = masses / deviations / math.sqrt(2 * math.pi), -0.5 / deviations**2
        values = np.empty(x.shape)
        for row, near in enumerate(map(slice, firsts, lasts)):
            logs = np.square(x[row, :, None] - means[near]) * scales[near]
            values[row] = np.exp(logs, out=logs) @ heights[near]
        return values, ORDER * int((lasts - firsts).sum())


def widest(problem: Problem, *, resting: bool) -> float:
    """A panel's width in deviations of a step. Interpolation needs more nodes than a sum does."""
    widths = (4.5, 6.3, 9.0) if resting else (7.0, 9.8, 12.0)
    return widths[np.searchsorted([1e-7, 1e-5], problem.tolerance, "right")]


def lattice(low: float, high: float, width: float, walls: NDArray, marks: NDArray) -> NDArray:
    """Edges that cover (low, high) within the walls, on the multiples of `width` and the marks.

    They close in on the walls, where the density can be the steep tail of one that lies beyond.
    """
    low, high = np.clip([low, high], *walls)
    require(
        (high - low) / width < MOST_PANELS,
        lambda: (
            f"the runs spread over ({low:.6g}, {high:.6g}), which is too many steps wide: "
            "narrow the window"
        ),
    )
    multiples = width * np.arange(np.ceil(low / width) - 1, np.floor(high / width) + 2)
    low, high = np.clip(multiples[[0, -1]], *walls)
    near_walls = walls + width * np.array([[1 / 14], [2 / 7]]) * [1, -1]
    return np.unique(np.clip(np.concatenate([multiples, near_walls.ravel(), marks]), low, high))


def moves_from(problem: Problem, x: NDArray, time: int) -> tuple[NDArray, NDArray]:
    return problem.values("mean", x, float(time)), problem.values("variance", x, float(time)) ** 0.5


def resolving(problem: Problem, edges: NDArray, time: int) -> tuple[NDArray, ...]:
    """Halve panels until the moves from them are smooth. It gives the edges and those moves."""
    limit = widest(problem, resting=False) * 1.3
    while True:
        widths = np.diff(edges)[:, None]
        means, deviations = moves_from(problem, edges[:-1, None] + widths * PROBES, time)
        least = deviations.min(1)
        both = np.stack([means, deviations])
        inner = both[..., 1:-1]
        roughness = abs(inner @ PANEL.fit[:, -2:]) + abs(inner @ PANEL.ends - both[..., [0, -1]])
        # A kink or a jump does no harm once its panel is narrow enough.
        error = roughness.max((0, 2)) / least * np.minimum(widths[:, 0] / least, 1.0)
        rounding = 1e-13 * abs(means).max(1) / least
        coarse = (error > 30 * problem.tolerance + rounding) | (deviations.max(1) > 3 * least) & (
            widths[:, 0] > problem.tolerance * least
        )
        coarse |= (abs(np.diff(means)).sum(1) > limit * least) & (
            widths[:, 0] > problem.tolerance * least
        )
        if not coarse.any():
            return edges, inner[0], inner[1]
        finer = np.union1d(edges, (edges[:-1] + edges[1:])[coarse] / 2)
        require(
            len(edges) < len(finer) < MOST_PANELS,
            f"the mean or the variance is too rough at time {time} for the tolerance; "
            "raise it, or narrow the window",
        )
        edges = finer
