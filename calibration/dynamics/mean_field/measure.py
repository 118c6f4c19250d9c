"""What a model's chain and its equilibrium both need to know of it."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from calibration.dynamics.mean_field.energy import Energy, require_finite
from calibration.dynamics.mean_field.order import OrderParameter
from calibration.dynamics.mean_field.symmetry import Symmetry


@dataclass(frozen=True, eq=False)
class Measure:
    """Configurations with the weight exp(n·U(counts/n, β)). It can be pickled."""

    energy: Energy
    symmetry: Symmetry
    spins: NDArray[np.float64]

    def __eq__(self, other: object) -> bool:
        """By value, so that a worker finds its cached sums again for each copy that it is sent."""
        return isinstance(other, Measure) and self._identity == other._identity

    def __hash__(self) -> int:
        return hash(self._identity)

    @property
    def _identity(self) -> tuple[object, ...]:
        arrays = *self.energy.numbers, self.spins, self.symmetry.blocks, self.symmetry.moves
        return self.energy.formula, *(array.tobytes() for array in arrays)

    @cached_property
    def order(self) -> OrderParameter:
        return OrderParameter.of(self.spins, self.symmetry)

    def log_weights(self, counts: NDArray, n: int, beta: float) -> NDArray:
        """n·U, for counts along the last axis."""
        values = self.energy.values(counts / n, beta)
        require_finite(values < np.inf, counts / n, beta)  # −∞ only forbids a state
        return n * values

    def update_laws(self, counts: NDArray, n: int, beta: float) -> NDArray:
        """For each row of counts, the chance [i, j] that a vertex of colour i is given colour j."""
        units = np.eye(len(self.spins))
        moved = units - units[:, None]
        # A colour that no vertex has cannot be lifted, and its row is only kept finite.
        reached = counts[:, None, None] + moved * (counts > 0)[:, :, None, None]
        return softmax(self.log_weights(reached, n, beta), axis=-1)
