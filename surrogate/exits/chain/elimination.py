"""Totals that an absorbing Markov chain gathers, with no subtraction where one would cancel."""

from typing import Any

import numpy as np
import scipy.linalg

from surrogate.backend import Real, iterate
from surrogate.exits.quadrature import ORDER

SHORT = 1e3  # LU loses a factor of about the mean number of steps


def gathered(xp: Any, moves: Real, leaving: Real, rewards: Real) -> Real:
    """x = rewards + moves·x. What a row of `moves` lacks of 1 − leaving goes to its diagonal."""
    size = len(moves)
    if xp is np:
        matrix = -moves
        np.fill_diagonal(matrix, 0)
        np.fill_diagonal(matrix, leaving - matrix.sum(1))
        # The transpose is dominant by columns, so no rows are swapped and no signs are mixed.
        factors, pivots, _ = scipy.linalg.lapack.dgetrf(matrix.T)
        both = np.c_[rewards, np.ones(size)]
        totals = scipy.linalg.lapack.dgetrs(factors, pivots, both, trans=1)[0]
        if np.all((totals[:, -1] > 0) & (totals[:, -1] < SHORT)):
            return totals[:, :-1]
    table = xp.concatenate([moves, leaving[:, None], rewards], 1)

    def censor_panel(panel: int, table: Real) -> Real:
        def censor_state(index: int, rows: Real) -> Real:
            state = panel * ORDER + index
            row = _part(xp, rows, index, 1, 0) * (xp.arange(table.shape[1]) != state)
            return _substitute(xp, rows, row / row[:, : size + 1].sum(), index, state)

        rows = iterate(xp, censor_state, _part(xp, table, panel * ORDER, ORDER, 0), ORDER)
        return _substitute(xp, table, rows, panel * ORDER, panel * ORDER)

    # Grassmann, Taksar and Heyman's elimination: each state is replaced by where it leads.
    return iterate(xp, censor_panel, table, size // ORDER)[:, size + 1 :]


def _substitute(xp: Any, table: Real, rows: Real, row: int, column: int) -> Real:
    count = len(rows)
    table = table + _part(xp, table, column, count, 1) @ rows
    if xp is np:
        table[:, column : column + count] = 0
        table[row : row + count] = rows
        return table
    import jax

    table = jax.lax.dynamic_update_slice_in_dim(table, xp.zeros((len(table), count)), column, 1)
    return jax.lax.dynamic_update_slice_in_dim(table, rows, row, 0)


def _part(xp: Any, table: Real, first: int, count: int, axis: int) -> Real:
    if xp is np:
        return table[:, first : first + count] if axis else table[first : first + count]
    import jax

    return jax.lax.dynamic_slice_in_dim(table, first, count, axis)
