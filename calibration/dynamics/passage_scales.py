"""Where a chain is not Gaussian at its disordered point: what a passage time then depends on."""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from surrogate.landscape.simplex import uniform_escape_times


class PassageScales(NamedTuple):
    """The defaults are those of an ordinary fixed point."""

    fluctuation_exponent: float = 1 / 2  # the share fluctuates by n^−this
    time_exponent: float = 1 / 3  # if the point's rate is 0, a passage takes a time of n^this
    ascent_time: Callable[[int, float], float] | None = None  # if it is unstable: (n, share) → T


def cluster_scales(q: float, beta: float, start_from: str) -> PassageScales:
    """A giant has gone once it is down to n^(2/3), which is also the size of critical clusters."""
    if q == beta == 2:  # Long, Nachmias, Ning and Peres, as cited in [GŠV]
        return PassageScales(1 / 4, 1 / 4)
    return PassageScales(1 / 3 if start_from == "graph" or beta == q else 1 / 2)


def glauber_scales(q: float, beta: float) -> PassageScales:
    """Without a rate, the share diffuses until a cubic (q = 2) or quadratic drift takes over."""
    if beta == q:
        return PassageScales(1 / 4, 1 / 2) if q == 2 else PassageScales(1 / 3, 1 / 3)
    return PassageScales(ascent_time=partial(_uniform_ascent, q, beta))


def _uniform_ascent(q: float, beta: float, n: int, share: float) -> float:
    """NaN in the scaling window of β_s, where the quadratic drift competes with the linear one."""
    if (beta / q - 1) * n ** (1 / 3) < 3:
        return math.nan
    return float(uniform_escape_times(round(q), beta, n, share).mean())
