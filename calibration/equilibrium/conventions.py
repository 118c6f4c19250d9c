"""What β means at finite n. A change of order 1/n² per edge changes the weights of the phases."""

import math

from surrogate.checks import require


def coupling(beta: float, n: int, convention: str) -> float:
    """J, the log-weight of an edge between like spins. The edge probability is 1 − e^(−J).

    >>> coupling(2.0, 100, "exponential"), round(coupling(2.0, 100, "linear"), 6)
    (0.02, 0.020203)
    """
    if convention != "linear":
        return beta / n
    require(beta < n, f"in the linear convention beta must be below n = {n}; got {beta:g}")
    return -math.log1p(-beta / n)
