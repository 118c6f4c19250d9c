"""What the solvers are asked to follow, and how closely."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from surrogate.checks import first_failing, require
from surrogate.exits.time_dependent.moving_window import MovingWindow, for_many_calls
from surrogate.exits.time_dependent.polynomials import polynomials_for

SAME_TIME = 1e-13  # two times within this share of each other count as one
JUST_BEFORE = 1 - SAME_TIME / 10  # a step that ends on a jump must not see beyond it
ROUNDING = 4 * np.finfo(float).eps
HIGHEST_FLOOR = 1e-5  # what each of 10⁵ steps drops must add up to less than the tolerance


class Problem:
    """A density is followed to the relative `tolerance` wherever it is over `floor` × its peak."""

    def __init__(
        self, process: Any, window: MovingWindow, tolerance: float, floor: float | None = None
    ) -> None:
        floor = floor or min(tolerance, HIGHEST_FLOOR)
        self.process, self.window, self.tolerance, self.floor = process, window, tolerance, floor
        self.element, self.radau = polynomials_for(tolerance)
        self.negligible = floor * tolerance  # this share of the runs may be dropped in a step
        self.depth = -math.log(self.negligible)
        self._functions: dict[str, Any] = {}

    def with_floor(self, floor: float) -> "Problem":
        return Problem(self.process, self.window, self.tolerance, floor)

    def relax(self, tolerance: float) -> None:
        """Go on to a looser tolerance, now that few of the runs are left."""
        self.tolerance = max(self.tolerance, min(tolerance, HIGHEST_FLOOR))

    def values(self, name: str, x: NDArray, t: Any, *, checked: bool = True) -> NDArray:
        """The process's "drift", "volatility", "mean" or "variance", in the shape of x."""
        given = getattr(self.process, name, None)
        if given is not None and not callable(given):
            return np.full(x.shape, given)
        t = np.full(x.shape, t, float)
        if name not in self._functions:
            function = getattr(self.process, f"{name}_at")
            self._functions[name] = for_many_calls(name, function, x.ravel()[:1], np.zeros(1))
        values = self._functions[name](x.ravel(), t.ravel()).reshape(x.shape)
        if checked:
            ok, noise = np.isfinite(values), name in ("volatility", "variance")
            if noise:
                ok &= values != 0 if name == "volatility" else values > 0
            require(
                ok.all(),
                lambda: (
                    f"the {name} must be {'positive and ' * noise}finite inside the window; it is "
                    f"{first_failing(ok, values)} at {first_failing(ok, x)}, "
                    f"time {first_failing(ok, t)}"
                ),
            )
        return values

    def diffusivity(self, x: NDArray, t: Any) -> NDArray:
        return self.values("volatility", x, t) ** 2 / 2
