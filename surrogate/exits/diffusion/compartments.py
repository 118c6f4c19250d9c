"""The parts into which the zeros of a diffusion's volatility divide its window."""

from typing import Any, NamedTuple

import numpy as np

from surrogate.backend import Real, namespace
from surrogate.exits.diffusion.zeros import Zero
from surrogate.exits.staging import frozen
from surrogate.exits.survey import Survey, cuts_within
from surrogate.exits.window import Window


class Compartment(NamedTuple):
    """The part of the window that runs from some of the starts can reach."""

    process: Any
    window: Window
    cuts: Real  # the survey's, and the gates
    closed: tuple[bool, bool] = (False, False)  # an end that is a zero, and so is no exit
    gates: tuple[Zero, ...] = ()

    @property
    def exits(self) -> list[int]:
        """The sides, 0 for left and 1 for right, on which a run can leave."""
        return [side for side in (0, 1) if not (self.closed[side] or self.window.reflects[side])]


def compartments(
    process: Any, points: Real, window: Window, found: Survey
) -> list[tuple[Any, Compartment]]:
    """Each compartment, after the indices of the points that start in it."""
    if not found.zeros:
        return [(slice(None), Compartment(process, window, found.cuts))]
    barriers = [zero for zero in found.zeros if zero.kind != "gate"]
    lefts, rights = ([zero for zero in barriers if zero.way == way] for way in (-1, 1))
    first = np.searchsorted([zero.place for zero in lefts], frozen(points), "right")
    last = np.searchsorted([zero.place for zero in rights], frozen(points), "left")
    return [
        (
            np.flatnonzero((first == i) & (last == j)),
            _between([None, *lefts][i], [*rights, None][j], process, window, found),
        )
        for i, j in sorted(set(zip(first, last, strict=True)))
    ]


def in_order(values: list[Real], parts: list[tuple[Any, Compartment]], axis: int) -> Real:
    """The compartments' values, joined along `axis` in the order of the points."""
    if len(parts) == 1:
        return values[0]
    order = np.concatenate([index for index, _ in parts]).argsort()
    return namespace(values).concatenate(values, axis).take(order, axis)


def _between(
    left: Zero | None, right: Zero | None, process: Any, window: Window, found: Survey
) -> Compartment:
    """The compartment between two zeros. None stands for the window's own end."""
    ends = [
        (zero.moving, zero.kind == "wall", False)
        if zero
        else (window[side], window.reflects[side], window.infinite[side])
        for side, zero in enumerate([left, right])
    ]
    (low, high), reflects, infinite = zip(*ends, strict=True)

    # The survey has crowded cuts round each zero, where the mesh needs slivers of its own.
    margin = 4 * found.margin
    first, last = frozen(low) + margin, frozen(high) - margin
    gates = [zero for zero in found.zeros if zero.kind == "gate" and first < zero.place < last]
    cuts = cuts_within(found.cuts, first, last)
    cuts = cuts[(abs(frozen(cuts)[:, None] - [gate.place for gate in gates]) > margin).all(1)]
    xp = namespace(cuts, gates)
    cuts = xp.append(cuts, xp.array([gate.moving for gate in gates]))
    closed = left is not None, right is not None
    return Compartment(process, Window(low, high, reflects, infinite), cuts, closed, tuple(gates))
