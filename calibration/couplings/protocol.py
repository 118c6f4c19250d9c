"""What `couple` and its checks ask of a coupling."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from calibration.chains.protocol import Window

if TYPE_CHECKING:
    from calibration.couplings.good_set import GoodSetConditions
    from calibration.random_graphs.laws import ActivationLaw, GiantLaw

MOST_STEPS = 10**6  # every step of every path is kept


class Grid(NamedTuple):
    """The times at which a run is seen: 0, dt, …, steps·dt."""

    dt: float
    steps: int


class Noise(NamedTuple):
    """One run's order parameter, and independent standard variates that follow its moves."""

    order_parameter: NDArray  # at the times 0 … k, where k is the horizon or the exit
    normals: NDArray  # the start, then each step; fresh ones may continue them
    uniforms: NDArray = np.empty(0)  # by step: a lazy surrogate moves if this is below its chance
    coupled: bool = True  # False if some normal had to be drawn apart from the chain


class ChainCoupling(ABC):
    """A way to run one chain so that it yields the noise that drives its surrogate."""

    rate_status: str  # what is known of the rate log n/√n for this chain
    usual_sizes: Sequence[int]  # the ladder of n when none is given

    @abstractmethod
    def grid(self, horizon: float) -> Grid:
        """The times of a run that lasts `horizon` steps, or a ValueError if it cannot."""

    @abstractmethod
    def noise(self, grid: Grid, window: Window, start: float, rng: np.random.Generator) -> Noise:
        """One run from the product start, until its order parameter leaves the window."""

    @abstractmethod
    def objection(self, coupled: NDArray, durations: NDArray) -> str | None:
        """Why runs with these flags and lengths say nothing of the rate as n → ∞, if so."""

    # The hypotheses of the approximation theorem. Each concerns only some of the chains.

    def good_set(self) -> GoodSetConditions:
        """Definitions 3.11 and 3.13 of [BGZ]."""
        raise ValueError("checking the good set needs CM, or SW from a graph")

    def first_move_laws(
        self, start: float, rng: np.random.Generator
    ) -> tuple[ActivationLaw, GiantLaw]:
        """From one draw of the start: the activation's law, and the giant's after a mean one."""
        raise ValueError("checking the local limit laws needs CM, or SW from a graph")

    def minority_gap(self) -> Callable[[NDArray], NDArray]:
        """From colour counts on the last axis, the gap that Lemma 4.5 of [BGZ] bounds."""
        raise ValueError("checking the minority colours needs Glauber, or SW from spins")


def gap_between_minorities(counts: NDArray) -> NDArray:
    """The largest difference between two colours other than the dominant one.

    >>> gap_between_minorities(np.array([3, 10, 5, 4]))
    np.int64(2)
    """
    return np.ptp(np.sort(counts)[..., :-1], axis=-1)
