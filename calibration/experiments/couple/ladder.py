"""The sizes, the start and the seed that the coupling and the checks share."""

import dataclasses
from typing import Any

import numpy as np
from numpy.typing import NDArray

from calibration.chains.protocol import LARGEST_N
from calibration.chains.runs import Runs, run_chain
from calibration.couplings.protocol import ChainCoupling
from calibration.dynamics import ask
from calibration.setting import Setting
from surrogate.checks import require, whole_number
from surrogate.processes import is_diffusion
from surrogate.seeds import Seed, seed_of

USUAL_STEPS = 10  # enough for a wrong variance to show, and too few to reach a phase


@dataclasses.dataclass(frozen=True)
class Ladder:
    """Runs from one offset, at each of several sizes."""

    settings: list[Setting]  # smallest first
    offset: float
    runs: int
    seed: int

    @classmethod
    def of(
        cls, dynamics: Any, n: Any, offset: float, runs: int, rng: Seed, **options: Any
    ) -> "Ladder":
        given = np.asarray(n, dtype=object).ravel()
        require(len(given) > 0, f"n must hold at least one size; got {n!r}")
        sizes = sorted({whole_number("n", size, 2, LARGEST_N) for size in given})
        settings = [Setting.of(dynamics, n=size, **options) for size in sizes]
        runs, seed = whole_number("runs", runs, 1, 10**8), seed_of(rng)
        return cls(settings, settings[0].checked_offset(offset), runs, seed)

    @property
    def n(self) -> NDArray:
        return np.array([setting.n for setting in self.settings])

    def parameters(self, **more: Any) -> dict[str, Any]:
        common = {"n": self.n.tolist(), "offset": self.offset, "runs": self.runs}
        return {**self.settings[0].parameters, **common, **more, "seed": self.seed}

    def generator(self, setting: Setting) -> np.random.Generator:
        """Each size has its own, so its runs are the same on any ladder."""
        return np.random.default_rng([self.seed, setting.n])

    def run(self, setting: Setting, steps: float, **options: Any) -> Runs:
        """The true chain alone, on a stream apart from the generator's."""
        start, (rng,) = setting.start_at(self.offset), self.generator(setting).spawn(1)
        return run_chain(setting.chain, start, steps, runs=self.runs, rng=rng, **options)


def coupling_of(setting: Setting) -> ChainCoupling:
    return ask(setting.dynamics, "coupling")(setting.q, setting.n, setting.beta)


def usual_horizon(setting: Setting) -> float:
    """A unit of continuous time, or the usual steps, or as many as a lazy chain needs to move."""
    if is_diffusion(setting.surrogate):
        return 1.0
    return max(USUAL_STEPS, round(1 / getattr(setting.surrogate, "move_probability", 1.0)))
