"""What a reversible transition matrix does over time. Times here count single updates."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeAlias

import numpy as np
from scipy import linalg, sparse
from scipy.sparse.linalg import LinearOperator, eigsh, splu
from scipy.spatial.distance import cdist

from calibration.progress import checkpoint

Matrix: TypeAlias = Any  # a NumPy array or a SciPy sparse one
Curve = Callable[[int], float]  # the distance from equilibrium at a time


def total_variation(laws: np.ndarray, stationary: np.ndarray) -> np.ndarray:
    rows = laws.reshape(-1, len(stationary))  # cdist makes no copy of a large matrix
    return cdist(rows, stationary[None], "cityblock").reshape(laws.shape[:-1]) / 2


def solver(matrix: Matrix, shift: float) -> Callable[[np.ndarray], np.ndarray]:
    """Apply the inverse of (1 + shift)·I − matrix."""
    shifted = (1 + shift) * sparse.eye_array(matrix.shape[0]) - matrix
    if isinstance(shifted, np.ndarray):
        return partial(linalg.lu_solve, linalg.lu_factor(shifted), check_finite=False)
    return splu(shifted.tocsc(), permc_spec="MMD_AT_PLUS_A", diag_pivot_thresh=0).solve


def spectral_gap(matrix: Matrix, stationary: np.ndarray) -> float:
    """1 − λ₂, from the Dirichlet form of the slowest mode, so that a tiny gap keeps its digits."""
    root, top = np.sqrt(matrix), np.sqrt(stationary)
    solve = solver(root * root.T, 1e-8)

    def deflate(vector: np.ndarray) -> np.ndarray:
        return vector - top * (top @ vector)

    inverse = LinearOperator(matrix.shape, lambda v: deflate(solve(deflate(v))), dtype=float)
    guess = np.random.default_rng(0).random(len(top))
    mode = eigsh(inverse, k=1, v0=guess, ncv=min(len(top), 12))[1]
    flow = mode * root
    return float(((flow - flow.T) ** 2).sum() / 2)


class Squaring:
    """Powers by repeated squaring. Nothing is subtracted, so every start is equally accurate."""

    smallest_gap = 1e-15

    def __init__(self, matrix: Matrix, stationary: np.ndarray, gap: float) -> None:
        self.stationary, self._powers = stationary, [matrix]
        self._expected_powers = 3 - np.log2(gap)

    def curve(self, start: np.ndarray) -> Curve:
        return stepped_curve(start, self.stationary, self._advance)

    def slowest(self, starts: np.ndarray, epsilon: float) -> tuple[int, int, Curve]:
        """The first time at which all these states are within epsilon, and the last one to be."""
        # A distance never grows, so a start that has mixed is dropped for good.
        laws = sparse.eye_array(len(self.stationary), format="csr")[starts]
        time, bit = 0, 0
        while True:
            few = time > 0 and 3 * len(starts) < len(self.stationary)
            ahead = laws @ self._power(bit - 1) if few else _dense(_rows(self._power(bit), starts))
            far = total_variation(ahead, self.stationary) > epsilon
            if not far.any():
                break
            time, bit, starts, laws = (
                2**bit,
                bit + 1,
                starts[far],
                _rows(ahead, np.flatnonzero(far)),
            )
        for lower in reversed(range(bit - 1)):
            ahead = laws @ self._power(lower)
            far = total_variation(ahead, self.stationary) > epsilon
            if far.any():
                time, starts, laws = time + 2**lower, starts[far], ahead[far]
        distance = total_variation(_dense(laws), self.stationary)
        worst = int(starts[distance.argmax()])
        curve = self.curve(np.eye(1, len(self.stationary), worst)[0])
        return time + int(distance.max() > epsilon), worst, curve

    def _advance(self, law: np.ndarray, wait: int) -> np.ndarray:
        for bit in range(wait.bit_length()):
            if wait >> bit & 1:
                law = law @ self._power(bit)
        return law

    def _power(self, bit: int) -> Matrix:
        while len(self._powers) <= bit:
            checkpoint(min(len(self._powers) / self._expected_powers, 1))
            last = self._powers[-1]
            if sparse.issparse(last) and last.size > 0.03 * last.shape[0] ** 2:
                last = _dense(last)
            self._powers.append(self._square(last))
        return self._powers[bit]

    def _square(self, matrix: Matrix) -> Matrix:
        half = matrix * (matrix > 1e-150)  # subnormal products are a hundred times slower
        if sparse.issparse(half):
            return half @ half
        if self.stationary.min() > 1e-100:
            half *= self.stationary**-0.5  # by reversibility, for half the products
            square = half @ half.T
            square *= self.stationary
        else:
            square = half @ half
        square *= 1 / square.sum(axis=1, keepdims=True)  # or rounding would double each time
        return square


def stepped_curve(start: np.ndarray, stationary: np.ndarray, advance: Callable) -> Curve:
    """A curve that goes on from the latest earlier time it was asked for."""
    laws = {0: start}

    def curve(time: int) -> float:
        known = max(t for t in laws if t <= time)
        laws[time] = advance(laws[known], time - known)
        return float(total_variation(laws[time], stationary))

    return curve


def _rows(matrix: Matrix, rows: np.ndarray) -> Matrix:
    """These increasing rows, with no copy if they are all."""
    return matrix if len(rows) == matrix.shape[0] else matrix[rows]


def _dense(matrix: Matrix) -> np.ndarray:
    return matrix if isinstance(matrix, np.ndarray) else matrix.toarray()
