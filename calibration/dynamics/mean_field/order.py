"""The order parameter: the sum of the spins, at its largest over the model's symmetries."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from calibration.dynamics.mean_field.compiler.expressions import Term, largest, reduced
from calibration.dynamics.mean_field.symmetry import Symmetry


@dataclass(frozen=True)
class OrderParameter:
    """The same arithmetic serves arrays and the compiled chain, so they agree to the last bit."""

    blocks: tuple[tuple[int, ...], ...]
    arrangements: tuple[tuple[float, ...], ...]  # of the spins, rising within each block

    @classmethod
    def of(cls, spins: NDArray, symmetry: Symmetry) -> OrderParameter:
        arrangements = np.unique(symmetry.sorted(spins[symmetry.moves]), axis=0)
        blocks = tuple(tuple(block.tolist()) for block in symmetry.members)
        return cls(blocks, tuple(map(tuple, arrangements.tolist())))

    @property
    def sensitivity(self) -> float:
        """The most that it can change when no count moves by more than 1, and their sum stays."""
        spins = np.array(self.arrangements[0])
        return float(abs(spins - np.median(spins)).sum())

    @property
    def is_whole(self) -> bool:
        return all(spin % 1 == 0 for spin in self.arrangements[0])

    def __call__(self, counts: NDArray) -> NDArray:
        """For counts or shares along the last axis."""
        return self.of_columns(list(np.moveaxis(np.asarray(counts, float), -1, 0)))

    def of_columns(self, counts: Sequence[Term]) -> Term:
        sums = (
            sum(_largest_sum([spins[k] for k in b], [counts[k] for k in b]) for b in self.blocks)
            for spins in self.arrangements
        )
        return reduced("max", sums)


def _largest_sum(spins: list[float], counts: list[Term]) -> Term:
    """Within a block, the highest spin goes with the largest count, and so on down."""
    excesses = [spin - spins[0] for spin in reversed(spins) if spin > spins[0]]
    tops = zip(excesses, largest(counts, len(excesses)), strict=True)
    return spins[0] * reduced("add", counts) + sum(excess * count for excess, count in tops)
