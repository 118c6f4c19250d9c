"""One step of the forward equation, on elements that move: Galerkin in space, Radau in time.

With D = volatility²/2, the density is exp(g)·w/D. The gauge g is any known function, chosen to
leave w smooth. The unknown is w, which stays continuous where the coefficients jump.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from surrogate.exits.time_dependent.polynomials import Element, Radau

DAMPING = 0.25  # enough to kill a ripple while it crosses an element, too little to hide an error


class Terms(NamedTuple):
    """The equation at each stage, element and node."""

    widths: NDArray  # of the elements; the last axis has length 1
    velocity: NDArray  # of the nodes
    drift: NDArray
    diffusivity: NDArray
    gauge_slope: NDArray | float  # ∂g/∂x
    gauge_rate: NDArray  # ∂g/∂t


def solve_step(
    element: Element, radau: Radau, terms: Terms, masses: NDArray, duration: float, absorbs: NDArray
) -> tuple[NDArray, NDArray]:
    """w's series at each stage and element, and the flux over exp(g) out of each end.

    `masses` are those of w/D that the nodes carry at the start of the step.
    """
    inertia, flow = _element_matrices(element, terms)
    stages, count, size = inertia.shape[:3]
    derivative = radau.derivative[1:] / duration
    # d(inertia·w)/dt = flow·w at every stage. The unknowns go by shape, and then by stage.
    system = np.multiply(
        inertia.transpose(1, 2, 3, 0)[:, :, None], derivative[:, None, 1:], order="C"
    )
    np.einsum("eikjk->keij", system)[...] -= flow
    system = system.reshape(count, size * stages, -1)
    load = -((masses @ element.shapes.T)[..., None] * derivative[:, 0]).reshape(count, -1, 1)

    # Each element's bubbles follow from the values on its edges, which leaves a small system.
    edge, bubble = slice(2 * stages), slice(2 * stages, None)
    response = np.linalg.solve(
        system[:, bubble, bubble], np.concatenate([system[:, bubble, edge], load[:, bubble]], 2)
    )
    reduced = np.concatenate([system[:, edge, edge], load[:, edge]], 2)
    reduced -= system[:, edge, bubble] @ response
    on_edges = _solve_on_edges(reduced[..., :-1], reduced[..., -1], absorbs)
    known = np.concatenate([-on_edges[:-1], -on_edges[1:], np.ones((count, 1))], 1)[..., None]
    weights = np.concatenate([-known[:, :-1], response @ known], 1).reshape(count, size, stages)

    # What an absorbing end's own equations leave over is the flux, so no mass goes missing.
    left_over = (reduced @ known)[..., 0]
    flux = np.array([left_over[0, :stages], left_over[-1, stages:]]) * absorbs[:, None]
    return weights.transpose(2, 0, 1) @ element.series, flux


def _element_matrices(element: Element, terms: Terms) -> tuple[NDArray, NDArray]:
    """The weak form of ∂(w/D)/∂t + (∂g/∂t)·w/D + j′ + g′·j = 0, with the flux j = pull·w − w′."""
    widths, velocity, drift, diffusivity, slope, rate = terms
    pull = drift / diffusivity - slope
    carry = pull - velocity / diffusivity
    flow = carry @ element.slope_shape - element.slope_slope / widths
    # Where the drift dominates, nothing else would damp the ripples that errors leave behind.
    flow -= (
        abs(carry - slope).min(2, keepdims=True)
        * (DAMPING / element.degree)
        * element.ripple_ripple
    )
    flow -= (widths * (rate / diffusivity + slope * pull)) @ element.shape_shape
    if np.ndim(slope):
        flow += slope @ element.shape_slope
    inertia = (widths / diffusivity) @ element.shape_shape
    shape = (*flow.shape[:2], element.degree + 1, -1)
    return inertia.reshape(shape), flow.reshape(shape)


def _solve_on_edges(blocks: NDArray, loads: NDArray, absorbs: NDArray) -> NDArray:
    """Each block ties the two edges of one element, so together they make a band."""
    from scipy.linalg.lapack import dgbsv

    count, stages = len(blocks), blocks.shape[1] // 2
    reach, index = 2 * stages - 1, np.arange(2 * stages)
    by_column = np.zeros((count, 2 * stages, 3 * reach + 1))  # LAPACK's layout of a band
    by_column[:, index, 2 * reach + index[:, None] - index] = blocks
    band, load = _joined(by_column), _joined(loads)
    free = slice(stages * absorbs[0], len(load) - stages * absorbs[1])
    values = np.zeros(len(load))
    values[free] = dgbsv(reach, reach, band[free].T, load[free], overwrite_ab=True)[2]
    return values.reshape(count + 1, stages)


def _joined(parts: NDArray) -> NDArray:
    """Add up what neighbouring elements say about the edge that they share."""
    count, stages = len(parts), parts.shape[1] // 2
    total = np.zeros((count + 1, stages, *parts.shape[2:]))
    total[:-1] = parts[:, :stages]
    total[1:] += parts[:, stages:]
    return total.reshape(-1, *parts.shape[2:])
