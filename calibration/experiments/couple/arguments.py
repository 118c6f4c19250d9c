"""The arguments that the coupling and the checks share."""

import dataclasses
from typing import Any

import numpy as np
from numpy.typing import NDArray

from calibration.chains.protocol import LARGEST_N, Window
from calibration.chains.runs import Runs, run_chain
from calibration.dynamics import resolve
from calibration.setting import Setting
from surrogate.checks import real_array, require, whole_number
from surrogate.exits.window import check_single
from surrogate.misprints import AsPrinted, misprints
from surrogate.processes import Process, StartLaw, is_diffusion
from surrogate.seeds import Seed, seed_of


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

    def require_start_from(self, kind: str, subject: str) -> None:
        name, start = self.settings[0].dynamics.name, self.parameters()["start_from"]
        require(
            start == kind,
            f"checking {subject} needs a dynamics with start_from={kind!r}; {name} has {start!r}",
        )


def usual_horizon(setting: Setting) -> float:
    """One sweep, or ten steps, or as many as a lazy chain needs for a move."""
    if setting.dynamics.time_unit == "sweeps":
        return 1.0
    return max(10, round(1 / getattr(setting.surrogate, "move_probability", 1.0)))


def process_to_test(setting: Setting, surrogate: Process | None, as_printed: AsPrinted) -> Process:
    """The user's surrogate, the one with the paper's errors, or the dynamics' own."""
    own = setting.surrogate
    if misprints(as_printed):
        require(surrogate is None, "surrogate and as_printed cannot be given together")
        printed = resolve(setting.dynamics, as_printed=as_printed).surrogate(
            setting.q, setting.beta
        )
        require(
            printed != own,
            f"as_printed={as_printed!r} leaves this surrogate as it is: "
            "only the printed h1 enters, and only for CM and for SW from a graph",
        )
        return printed
    if surrogate is None:
        return own
    continuous = is_diffusion(own)
    require(
        isinstance(surrogate, Process) and is_diffusion(surrogate) == continuous,
        f"surrogate must be a {'diffusion' if continuous else 'Gaussian chain'} from the "
        f"surrogate package, for {setting.dynamics.name}; got {surrogate!r}",
    )
    check_single(surrogate)
    if surrogate.start_law == StartLaw():  # none was given
        return dataclasses.replace(surrogate, start_law=own.start_law)
    return surrogate


def require_between_phases(setting: Setting, window: Window) -> None:
    """A chain that settles in a phase inside the window would hardly ever leave it."""
    _, disordered, saddle, ordered, _ = setting.phases
    low, high = np.sqrt(setting.n) * (np.array([disordered, ordered]) - saddle)
    require(
        low < window[0] and window[1] < high,
        f"window must lie between the phases, within ({low:.4g}, {high:.4g}) at n = {setting.n:g}, "
        f"unless steps is given; got {window}",
    )


def window_from(window: float | tuple[float, float] | None) -> Window:
    """Ends on either side of the saddle, from γ for (−γ, γ), a pair, or None for no window."""
    if window is None:
        return -np.inf, np.inf
    ends = real_array("window", window)
    ends = np.array([-ends, ends]) if ends.ndim == 0 else ends
    require(
        ends.shape == (2,) and ends[0] < ends[1],
        f"window must be a positive half-width, or (low, high) with low < high; got {window!r}",
    )
    return float(ends[0]), float(ends[1])
