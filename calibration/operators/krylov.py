"""Distances from equilibrium under a large sparse matrix. Times here count single updates."""

from bisect import bisect_left
from collections.abc import Callable

import numpy as np
from scipy.sparse.linalg import eigsh

from calibration.operators.evolution import (
    Curve,
    Matrix,
    solver,
    stepped_curve,
    total_variation,
)
from calibration.progress import checkpoint


class Krylov:
    """One start at a time, by shift-and-invert Arnoldi, at a cost that does not grow with time."""

    smallest_gap = 1e-8
    tolerance = 1e-6
    max_dimension = 300
    slow_modes = 24

    def __init__(self, matrix: Matrix, stationary: np.ndarray, sweep: int, gap: float) -> None:
        self.stationary, self._forward, self._shift = stationary, matrix.T, 4 / sweep
        self._solve = solver(self._forward, self._shift)
        # From one sweep until nothing is left of the slowest mode. Earlier times are stepped.
        self._checks = [sweep * 2**i for i in range(int(np.log2(1 + 40 / (gap * sweep))) + 2)]

    def curve(self, start: np.ndarray) -> Curve:
        early, late = stepped_curve(start, self.stationary, self._advance), self._excess(start)
        return lambda t: early(t) if t < self._checks[0] else float(np.abs(late([t])).sum() / 2)

    def slowest(self, starts: np.ndarray, epsilon: float) -> tuple[int, int, Curve]:
        """The first time at which all these states are within epsilon, and the last one to be."""

        def mix(state: int) -> tuple[int, int, Curve]:
            checkpoint(float(np.mean(starts < state)))
            curve = self.curve(np.eye(1, len(self.stationary), state)[0])
            times = range(self._checks[-1])
            return bisect_left(times, True, key=lambda t: curve(t) <= epsilon), state, curve

        return max(map(mix, starts.tolist()))

    def mixed_everywhere(self, time: int, epsilon: float) -> bool:
        """Whether the slow modes prove that every start is within epsilon by this time.

        They describe a law well only once it has left the unlikely states, so the first updates
        are applied exactly. What the other modes add after that is bounded through the χ² distance.
        """
        matrix, top = self._forward.T, np.sqrt(self.stationary)
        if top.min() < 1e-150:
            return False
        root = np.sqrt(matrix)
        values, modes = eigsh(root * root.T, self.slow_modes, sigma=1 + 1e-8, v0=1 + top)
        exact = min(time // 2, 10 * self._checks[0])
        weights = np.column_stack([modes, np.ones(len(top))]) / top[:, None]
        for _ in range(exact):
            weights = matrix @ weights
        decay = values ** (time - exact)
        distance = total_variation(weights[:, :-1] * decay @ (modes.T * top), self.stationary)
        return bool(np.all(distance + weights[:, -1] * (decay.min() + 1e-13) + 1e-7 < epsilon))

    def _advance(self, law: np.ndarray, wait: int) -> np.ndarray:
        for _ in range(wait):
            law = self._forward @ law
        return law

    def _excess(self, start: np.ndarray) -> Callable[[list[int]], np.ndarray]:
        """The law minus the stationary one, as a function of times."""
        basis = np.zeros((self.max_dimension + 1, len(start)))
        hessenberg = np.zeros((self.max_dimension + 1, self.max_dimension))
        norm = np.linalg.norm(start - self.stationary)
        basis[0] = (start - self.stationary) / norm

        def excess(times: list[int]) -> np.ndarray:
            weights = [np.linalg.matrix_power(step, t)[:, 0] for t in times]
            return norm * np.array(weights) @ basis[: len(step)]

        previous = np.array(np.inf)
        for size in range(1, self.max_dimension + 1):
            vector = self._solve(basis[size - 1])
            for _ in range(2):
                overlaps = basis[:size] @ vector
                vector -= overlaps @ basis[:size]
                hessenberg[:size, size - 1] += overlaps
            hessenberg[size, size - 1] = np.linalg.norm(vector)
            basis[size] = vector / hessenberg[size, size - 1]
            if size % 10 == 0:
                step = (1 + self._shift) * np.eye(size) - np.linalg.inv(hessenberg[:size, :size])
                with np.errstate(over="ignore", invalid="ignore"):  # a small basis can be unstable
                    current = excess(self._checks)
                    if np.abs(current - previous).sum(axis=1).max() < self.tolerance:
                        return excess
                previous = current
        raise ValueError(f"the law did not converge to {self.tolerance}; use a smaller n")
