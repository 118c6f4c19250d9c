"""A β that changes during a run. It is constant over stages, so the run stays exact."""

import contextlib
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from calibration.chains.memory import require_memory
from calibration.chains.protocol import Chain, Floats, Ticks, Window
from calibration.progress import checkpoint
from surrogate.checks import real_array, real_number, require

FEWEST_STAGES = 100  # into which a function is cut, so that a short, steep ramp is followed too
BYTES_PER_STAGE = 100


@dataclass(frozen=True)
class Ramp:
    """A β that goes evenly from `first` at time 0 to `last` at the end. Either may be "c", say."""

    first: float | str
    last: float | str


@dataclass(frozen=True, eq=False)
class Schedule:
    """`betas[i]` holds until `ends[i]` ticks have been made. `chain_at` gives a β's chain."""

    ends: Ticks
    betas: Floats
    chain_at: Callable[[float], Chain]

    @classmethod
    def of(
        cls, beta: Any, ticks: int, ticks_per_step: int, chain_at: Callable[[float], Chain]
    ) -> "Schedule":
        """From a function of time, or from values that share the run equally."""
        stages = stages_of_function if callable(beta) else stages_of_array
        ends, betas = stages(beta, ticks, ticks_per_step)
        changes = np.append(betas[1:] != betas[:-1], True)
        return cls(ends[changes], betas[changes], chain_at)

    def at(self, ticks: Any) -> Floats:
        """The β of the last tick made by then; at time 0, that of the first."""
        return self.betas[self.ends.searchsorted(ticks)]

    def follower(self) -> Chain:
        """A chain whose `advance_all` takes these β. It is tuned for the largest."""
        extremes = float(self.betas.min()), float(self.betas.max())
        chains = [self.chain_at(beta) for beta in extremes]  # which refuse a β out of their range
        # A dynamics may hand its chain some function of β, and then only it can set a new one.
        direct = all(getattr(c, "beta", b) == b for c, b in zip(chains, extremes, strict=True))
        if direct and chains[1].follows_schedules:
            return chains[1]
        return StagedChain(self.chain_at, float(self.betas[0]))


def stages_of_array(values: Any, ticks: int, ticks_per_step: int) -> tuple[Ticks, Floats]:
    betas = real_array("beta", values)
    require(betas.ndim == 1, f"a schedule for beta must have one axis; got shape {betas.shape}")
    count = len(betas)
    if ticks_per_step == 1:
        wanted, fits = (
            f"one value for each step, or a number that divides {ticks}",
            ticks % count == 0,
        )
    else:
        wanted, fits = f"at most one value for each of the {ticks} updates", count <= ticks
    require(fits or ticks == 0, f"a schedule for beta needs {wanted}; got {count} values")
    ends = whole_ends(count, ticks / count, ticks)
    return ends, betas[: len(ends)]  # a run of no steps has one stage


def stages_of_function(
    function: Callable[[Any], Any], ticks: int, ticks_per_step: int
) -> tuple[Ticks, Floats]:
    """Each stage takes the function's value at the mean time at which its ticks begin.

    Stages of h sweeps then move the shares by about h² times β's slope. With h = n^(−1/4) that is
    below their noise, which is of order n^(−1/2).
    """
    steps = max(ticks, 1) / ticks_per_step
    per_step = min(math.ceil(max(ticks_per_step**0.25, FEWEST_STAGES / steps)), ticks_per_step)
    count = -(-max(ticks, 1) * per_step // ticks_per_step)  # rounded up, in whole numbers
    remedy = "ask for fewer steps, or give an array of fewer values"
    require_memory(BYTES_PER_STAGE * count, f"a schedule of {count:.3g} stages", remedy)
    ends = whole_ends(count, ticks_per_step / per_step, ticks)
    begins = np.append(0, ends[:-1])
    times = (begins + np.maximum(ends - 1, 0)) / (2 * ticks_per_step)
    return ends, real_array("beta", values_at(function, times))


def whole_ends(count: int, length: float, ticks: int) -> Ticks:
    """The ticks at which `count` stages of this length end, the last of them with the run."""
    ends = np.rint(np.arange(1, count) * length).astype(np.int64)
    return np.append(ends[ends < ticks], ticks)


def values_at(function: Callable[[Any], Any], times: Floats) -> Any:
    """In one call where the function takes an array, and agrees with itself on single times."""

    def value_at(time: float) -> float:
        return real_number(f"beta({time:g})", function(float(time)))

    probes = np.linspace(0, len(times) - 1, 5).astype(int)
    expected = [value_at(time) for time in times[probes]]
    with contextlib.suppress(Exception):  # any error of its own comes again below
        values = np.asarray(function(times.copy()), dtype=float)
        if values.shape == times.shape and np.allclose(values[probes], expected, 1e-14, 0):
            return values
    return [function(time) for time in times.tolist()]


class StagedChain(Chain):
    """Any chain under a schedule: each stage is run by the chain for its own β."""

    follows_schedules = True

    def __init__(self, chain_at: Callable[[float], Chain], beta: float) -> None:
        self.chain_at, self.first = chain_at, chain_at(beta)
        for name in ("n", "ticks_per_step", "ticks_per_call", "observables", "side_by_side"):
            setattr(self, name, getattr(self.first, name))

    def start(self, value: Any, rng: np.random.Generator) -> Any:
        return self.first.start(value, rng)

    def step(self, state: Any, rng: np.random.Generator) -> Any:
        return self.first.step(state, rng)

    def order_parameter(self, state: Any) -> float:
        return self.first.order_parameter(state)

    def advance_all(
        self,
        states: Sequence[Any],
        stops: Ticks,
        window: Window,
        rng: np.random.Generator,
        betas: Floats | None = None,
    ) -> tuple[list[Any], Ticks, Floats]:
        assert betas is not None
        parts: list[Floats] = []
        clocks = np.zeros(len(states), np.int64)
        begin = clock = 0
        for end in [*np.flatnonzero(np.diff(betas)) + 1, len(stops)]:
            checkpoint()
            chain = self.chain_at(float(betas[begin]))
            states, ticks, rows = chain.advance_all(states, stops[begin:end] - clock, window, rng)
            if parts:  # a run that left in an earlier stage keeps its last row
                rows[ticks == 0] = parts[-1][ticks == 0, -1:]
            parts.append(rows)
            clocks += ticks
            begin, clock = end, stops[end - 1]
        return list(states), clocks, np.concatenate(parts, axis=1)
