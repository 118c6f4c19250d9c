"""A window whose ends may be functions of time."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from surrogate.backend import Real
from surrogate.checks import first_failing, require
from surrogate.evaluation import evaluate, on_arrays
from surrogate.exits.window import SIDES, Window, checked_window


@dataclass(frozen=True)
class MovingWindow:
    ends: tuple[Any, ...]  # each is a number or a function of time
    first: Window  # at time 0

    @functools.cached_property
    def _functions(self) -> list[Any]:
        return [
            callable(end) and for_many_calls("window's end", end, np.zeros(1)) for end in self.ends
        ]

    @property
    def moves(self) -> bool:
        return any(map(callable, self.ends))

    @property
    def absorbs(self) -> NDArray:
        """Whether runs can leave by each end."""
        return ~np.logical_or(self.first.infinite, self.first.reflects)

    def for_a_chain(self, step: int) -> Window:
        """Once the ends have crossed, every run leaves by the nearer one that absorbs."""
        low, high = self.defined_at(np.array([float(step)]))[:, 0]
        if low >= high:
            left, right = self.first.reflects
            low = high = low if left else high if right else (low + high) / 2
        return self.first._replace(low=low, high=high)

    def with_ends(self, ends: list[Any]) -> "MovingWindow":
        reflects = self.first.reflects
        return checked_moving_window(ends, SIDES[reflects[1]] if any(reflects) else None)

    def at(self, times: NDArray) -> NDArray:
        """The low end at each time, and the high end. It is NaN where a function gives NaN."""
        positions = np.empty((2, len(times)))
        for index, function in enumerate(self._functions):
            positions[index] = function(times) if function else self.ends[index]
        return positions

    def ends_at(self, time: float) -> NDArray:
        return self.at(np.array([float(time)]))[:, 0]

    def closed_at(self, times: NDArray) -> NDArray:
        """Whether the ends have met, to within rounding."""
        low, high = self.at(times)
        rounding = 1e-14 * max(
            (abs(end) for end in self.first[:2] if abs(end) < np.inf), default=0.0
        )
        return high - low <= rounding

    def defined_at(self, times: NDArray) -> NDArray:
        """The same, with a refusal in place of NaN."""
        positions = self.at(times)
        ok = (np.isfinite(positions) | np.array(self.first.infinite)[:, None]).all(0)
        require(
            ok, lambda: f"an end of the window is not finite at time {first_failing(ok, times)}"
        )
        return positions


def depends_on_time(process: Any, window: Any) -> bool:
    if getattr(process, "time_dependent", False):
        return True
    return isinstance(window, tuple | list) and any(map(callable, window))


def checked_moving_window(window: Any, reflecting: str | None) -> MovingWindow:
    """Call it in 64-bit mode."""
    if not depends_on_time(None, window):
        first = checked_window(window, reflecting)
        return MovingWindow(first[:2], first)
    require(len(window) == 2, f"window must be two ends (low, high); got {window!r}")
    first = checked_window([_at_first(end) if callable(end) else end for end in window], reflecting)
    ends = (end if callable(end) else fixed for end, fixed in zip(window, first[:2], strict=True))
    return MovingWindow(tuple(ends), first)


def _at_first(end: Callable[[Real], Real]) -> Real:
    try:
        return evaluate("window's end", end, np.zeros(1))[0]
    except TypeError as error:
        raise ValueError(f"a window's end must be a number or a function of t: {error}") from error


def for_many_calls(
    name: str, function: Callable[..., Real], *samples: NDArray
) -> Callable[..., NDArray]:
    """The function, ready for flat arrays of any length."""
    direct = on_arrays(name, function, *samples)
    if direct is function:
        return function
    if not hasattr(function(*(sample[0] for sample in samples)), "devices"):
        return direct

    def padded(*arrays: NDArray) -> NDArray:
        """An eager jax.numpy call compiles for every new shape, so there are only a few shapes."""
        size = len(arrays[0])
        spare = 16 ** -(-(size - 1).bit_length() // 4) - size if size <= 4096 else -size % 4096
        return direct(*(np.concatenate([x, np.full(spare, x[-1])]) for x in arrays))[:size]

    return padded
