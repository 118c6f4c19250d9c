"""The polynomials on [0, 1] that stand for a density on one element, and for one step in time."""

import functools
import math

import numpy as np
from numpy.polynomial import chebyshev, legendre
from numpy.typing import NDArray


def series_at(series: NDArray, x: NDArray) -> NDArray:
    """Chebyshev series, along their last axis, each at its own point of [0, 1]."""
    angles = np.arccos(np.minimum(np.maximum(2 * x - 1, -1), 1))[..., None] * np.arange(
        series.shape[-1]
    )
    return (series * np.cos(angles)).sum(-1)


def _fitting(nodes: NDArray) -> NDArray:
    """The matrix that takes a column of values at `nodes` to its Chebyshev series."""
    return np.linalg.inv(chebyshev.chebvander(2 * nodes - 1, len(nodes) - 1))


def _slopes(series: NDArray, nodes: NDArray) -> NDArray:
    """The derivative of each column's series, with a row for each node."""
    return chebyshev.chebval(2 * nodes - 1, chebyshev.chebder(series, scl=2)).T


class Element:
    """Shape functions up to `degree`: one for each edge, and bubbles that vanish on both."""

    def __init__(self, degree: int) -> None:
        roots, weights = legendre.leggauss(degree + 2)
        self.degree, self.nodes, self.weights = degree, (roots + 1) / 2, weights / 2
        self.fit = _fitting(self.nodes).T  # from a row of values at the nodes to its series
        self.series = (np.eye(degree + 1) - np.eye(degree + 1, k=-2)) / 2  # a row for each shape
        self.series[:2, :2] = [[0.5, -0.5], [0.5, 0.5]]
        self.shapes = chebyshev.chebval(roots, self.series.T)
        gradients = _slopes(self.series.T, self.nodes).T
        # From a series to its values and its slopes at the nodes.
        self.values = chebyshev.chebvander(roots, degree).T
        self.slopes = _slopes(np.eye(degree + 1), self.nodes).T
        self.ends = self.fit @ chebyshev.chebvander([-1, 1], degree + 1).T
        # Means over the outer nodes on each side, which say how small a function gets.
        third = len(roots) // 3
        self.flanks = np.zeros((len(roots), 2))
        self.flanks[:third, 0] = self.flanks[-third:, 1] = 1 / third

        # Each takes a coefficient's values at the nodes to the matrix of ∫ test · it · trial.
        def products(test: NDArray, trial: NDArray) -> NDArray:
            return np.einsum("q,iq,jq->qij", self.weights, test, trial).reshape(len(roots), -1)

        self.shape_shape = products(self.shapes, self.shapes)
        self.shape_slope = products(self.shapes, gradients)
        self.slope_shape = products(gradients, self.shapes)
        self.slope_slope = products(gradients, gradients).sum(0)
        # The same, of only the two highest Legendre terms in each slope.
        top = legendre.legvander(roots, degree - 1)[:, -2:] * np.sqrt(
            [2 * degree - 3, 2 * degree - 1]
        )
        ripples = (gradients * self.weights) @ top
        self.ripple_ripple = (ripples @ ripples.T).ravel()

    def points(self, edges: NDArray) -> NDArray:
        """The nodes of each element."""
        return edges[..., :-1, None] + (edges[..., 1:] - edges[..., :-1])[..., None] * self.nodes


element_of = functools.cache(Element)


class Radau:
    """The stages of the Radau IIA method. The last is the end of the step."""

    def __init__(self, count: int) -> None:
        roots = legendre.legroots([0] * (count - 1) + [-1, 1])
        self.count, self.stages = count, np.r_[(roots[:-1] + 1) / 2, 1.0]
        self.nodes = np.r_[0.0, self.stages]
        self.fit = _fitting(self.stages)
        self.last_slope = _slopes(self.fit, self.stages)[-1]
        self.derivative = _slopes(_fitting(self.nodes), self.nodes)  # at the start too
        # From values at the stages to their integral from the start, as a series.
        self.fit_integral = chebyshev.chebint(self.fit, lbnd=-1, scl=0.5)
        self.weights = self.fit_integral.sum(0)


def polynomials_for(tolerance: float) -> tuple[Element, Radau]:
    return _for_digits(min(math.ceil(-math.log10(tolerance) - 0.01), 10))


@functools.cache
def _for_digits(digits: int) -> tuple[Element, Radau]:
    """The degrees that were quickest on the benchmarks.

    An even number of bubbles keeps an element's equations regular where the drift dominates.
    """
    return Element(7 + 2 * (digits // 2)), Radau(4 + round(0.65 * digits))
