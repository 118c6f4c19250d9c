"""What the samplers return. Arrays have the start's shape, and then an axis of runs."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Exits:
    exit_time: NDArray = field(repr=False)  # infinite for an undecided run
    side: NDArray = field(repr=False)  # −1 for left, 1 for right, 0 for undecided
    positions: NDArray = field(repr=False)  # where each run ended
    seed: int | None  # None if a Generator was given

    @property
    def undecided(self) -> Any:
        return np.sum(self.side == 0, axis=-1)

    @property
    def right_fraction(self) -> Any:
        """Of all the runs, the undecided ones included."""
        return np.mean(self.side == 1, axis=-1)

    @property
    def standard_error(self) -> Any:
        return np.sqrt(self.right_fraction * (1 - self.right_fraction) / self.side.shape[-1])

    def __repr__(self) -> str:
        return (
            f"Exits(runs={self.side.shape[-1]}, right_fraction={self.right_fraction.round(4)} ± "
            f"{self.standard_error.round(4)}, undecided={self.undecided}, seed={self.seed})"
        )


@dataclass(frozen=True)
class Paths:
    times: NDArray
    values: NDArray  # with a last axis of times; a run that has left stays where it ended
    exits: Exits

    def __repr__(self) -> str:
        return f"Paths(values of shape {self.values.shape}, seed={self.exits.seed})"

    def plot(self, ax: Any = None) -> Any:
        """Up to 200 of the paths, coloured by the side they left on."""
        import matplotlib.pyplot as plt

        ax = ax or plt.subplots()[1]
        values, sides = self.values.reshape(-1, len(self.times)), self.exits.side.ravel()
        for run in np.unique(np.linspace(0, len(sides) - 1, 200).astype(int)):
            ax.plot(self.times, values[run], color=("C7", "C1", "C0")[sides[run]], linewidth=0.7)
        ax.set(xlabel="time", ylabel="Z")
        return ax
