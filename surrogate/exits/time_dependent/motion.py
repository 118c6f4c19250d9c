"""How the edges of a mesh move during one step."""

import numpy as np
from numpy.typing import NDArray

from surrogate.exits.time_dependent.problem import Problem
from surrogate.exits.time_dependent.snapshot import Mesh, Snapshot

LEAST_SQUEEZE = 0.25  # an element keeps this share of its width through a step


def mesh_ends(problem: Problem, mesh: Mesh, glide: NDArray, time: float, end: float) -> NDArray:
    """Where the mesh's two ends are at the start of a step, and at each stage."""
    elapsed = (end - time) * problem.radau.nodes
    walls = problem.window.at(time + elapsed)
    if mesh.walled.all():
        return walls
    velocity, acceleration = glide.T[..., None]
    most = abs(velocity) / (end - time)  # a longer extrapolation would only amplify noise
    free = mesh.edges[[0, -1], None] + elapsed * (
        velocity + acceleration.clip(-most, most) * elapsed / 2
    )
    return np.where(mesh.walled[:, None], walls, free)


def shifts(problem: Problem, before: Snapshot, pins: NDArray, end: float) -> NDArray:
    """The edges move with the two ends, except that those on the pins, and between them, stay."""
    edges, outer = before.mesh.edges, before.mesh.edges[[0, -1], None]
    ends = mesh_ends(problem, before.mesh, before.glide * (not len(pins)), before.time, end)
    anchors = pins[[0, -1], None] if len(pins) else outer[::-1]
    return (ends[:, 1:] - outer).T @ np.maximum((edges - anchors) / (outer - anchors), 0)


def growing(problem: Problem, mesh: Mesh, layers: NDArray, ends: NDArray) -> tuple[Mesh, NDArray]:
    """The mesh at time 0 and its shifts, where the elements in the `layers` grow from nothing."""
    low, high = mesh.edges[[0, -1]]
    first = np.interp(mesh.edges, [low + layers[0], high - layers[1]], [low, high])
    growth = problem.radau.stages[:, None] * (mesh.edges - first)
    place = (first + growth - low) / (high - low)
    moves = (ends - ends[:, :1])[:, 1:, None]
    return mesh._replace(edges=first), growth + moves[0] * (1 - place) + moves[1] * place


def crushes(mesh: Mesh, shifts: NDArray) -> bool:
    """Whether some element shrinks too fast, as it does when the ends are about to meet."""
    edges = (1 - LEAST_SQUEEZE) * mesh.edges + shifts
    return not (edges[:, 1:] > edges[:, :-1]).all()


def passes_a_wall(
    problem: Problem, mesh: Mesh, shifts: NDArray, time: float, end: float
) -> NDArray:
    """Whether each free end is outside the window at some stage."""
    if mesh.walled.all():
        return ~mesh.walled
    walls = problem.window.at(time + (end - time) * problem.radau.stages)
    room = ((mesh.edges + shifts)[:, [0, -1]].T - walls) * [[1], [-1]]
    return ~mesh.walled & (room <= 0).any(1)
