"""Gauss–Legendre nodes on [0, 1], and matrices that act on values there from the right."""

from typing import Any

import numpy as np
from numpy.polynomial import legendre

ORDER = 24
_roots, _weights = legendre.leggauss(ORDER)
NODES, WEIGHTS = (_roots + 1) / 2, _weights / 2

# The matrices give values at 0, the nodes and 1. They read the nodes only.
_points = np.r_[-1, _roots, 1]
_coefficients = np.pad(np.linalg.inv(legendre.legvander(_roots, ORDER - 1)), ((0, 0), (1, 1)))
EXTEND = legendre.legval(_points, _coefficients)
DIFFERENTIATE = legendre.legval(_points, legendre.legder(_coefficients, scl=2))
INTEGRATE: Any = legendre.legval(_points, legendre.legint(_coefficients, lbnd=-1, scl=0.5))
INTEGRATE[:, 0] = 0

# Values a hair inside the ends show a jump that lies beyond the outermost nodes.
PROBES = np.r_[1e-14, NODES, 1 - 1e-14]
THINNEST = 2.0**-32  # of a panel: the thinnest boundary layer that grading resolves
HAIR = 4 * np.finfo(float).eps  # the least share of its size by which a probe is inside
_misfit = (EXTEND - np.eye(ORDER + 2))[:, [0, -1]]
ROUGHNESS = np.c_[_coefficients[-2:].T, _misfit]  # all four vanish on a smooth function


def rule_on(edges: Any) -> tuple[Any, Any]:
    """The nodes and weights of the panels between `edges`, along the last axis."""
    widths = (edges[..., 1:] - edges[..., :-1])[..., None]
    shape = (*edges.shape[:-1], -1)
    return (edges[..., :-1, None] + widths * NODES).reshape(shape), (widths * WEIGHTS).reshape(
        shape
    )


def graded_edges(panels: int, graded: tuple[bool, bool], ratio: float = 16.0) -> np.ndarray:
    """Equal panels of [0, 1], the outer ones `graded` to resolve any boundary layer."""
    layers = ratio ** -np.arange(1, 1 + round(np.log(THINNEST) / -np.log(ratio))) / panels
    return np.unique(
        np.r_[np.linspace(0, 1, panels + 1), layers * graded[0], (1 - layers) * graded[1]]
    )
