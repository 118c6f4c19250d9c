"""One step of a process, for many runs at once."""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import exprel

from surrogate.backend import Real
from surrogate.evaluation import evaluate, on_arrays
from surrogate.processes import LinearDiffusion, is_diffusion

Transition = Callable[[NDArray, int], tuple[NDArray, Real]]
BUFFER = 2**15
COMPILED_FROM = 10**7  # draws, after which compiled code is worth its start-up


def transition(process: Any, dt: float, sample: NDArray, *, exact: bool = True) -> Transition:
    """(x, step number) → the mean and the deviation after a move. Call it in 64-bit mode.

    It is exact for chains and a `LinearDiffusion`, and otherwise Euler's. `sample` holds a few
    states to try the process's functions on.
    """
    if isinstance(process, LinearDiffusion) and exact:
        growth = np.exp(process.rate * dt)
        deviation = process.volatility * np.sqrt(dt * exprel(2 * process.rate * dt))
        return lambda x, _: (growth * x, deviation)
    if is_diffusion(process):
        drift, root = coefficient(process, "drift", dt, sample), math.sqrt(dt)
        if callable(process.volatility):
            volatility = coefficient(process, "volatility", dt, sample)
            return lambda x, t: (drift(x, t) * dt + x, volatility(x, t) * root)
        deviation = process.volatility * root
        return lambda x, t: (drift(x, t) * dt + x, deviation)
    mean = coefficient(process, "mean", dt, sample)
    if not callable(process.variance):
        return lambda x, t: (mean(x, t), np.sqrt(process.variance_at(x, t)))
    variance = on_arrays("variance", process.variance_at, sample, 0 * sample)
    return lambda x, t: (mean(x, t), np.sqrt(variance(x, np.full(len(x), float(t)))))


def coefficient(
    process: Any, name: str, dt: float, sample: NDArray
) -> Callable[[NDArray, int], Real]:
    """(x, step number) → the process's "drift", "volatility" or "mean"."""
    function, given = getattr(process, f"{name}_at"), getattr(process, name, None)
    if given is not None and not callable(given):
        return lambda *_: given
    if process.time_dependent:  # the time stays one number, so that `if t < 1` costs nothing
        return lambda x, t: evaluate(name, lambda x: function(x, np.float64(t * dt)), x)
    function = on_arrays(name, function, sample)
    return lambda x, _: function(x)


class Normals:
    """A stream of standard normals, drawn a buffer at a time."""

    def __init__(self, rng: np.random.Generator) -> None:
        self.rng, self.buffer, self.used, self.drawn = rng, np.empty(0), 0, 0

    def take(self, count: int, still_to_come: int = 0) -> NDArray:
        if self.used + count > len(self.buffer):
            size = count * max(1, min(BUFFER, still_to_come) // count)
            self.buffer, self.used = np.empty(size), 0
            self.drawn += size
            if self.drawn + still_to_come < COMPILED_FROM:
                self.rng.standard_normal(out=self.buffer)
            else:
                compiled_fill()(self.rng, self.buffer)
        self.used += count
        return self.buffer[self.used - count : self.used]


@functools.cache
def compiled_fill() -> Callable[[np.random.Generator, NDArray], None]:
    """The same numbers as NumPy draws, three times as fast."""
    import numba

    @numba.njit
    def fill(rng: np.random.Generator, out: NDArray) -> None:
        for i in range(len(out)):
            out[i] = rng.standard_normal()

    return fill
