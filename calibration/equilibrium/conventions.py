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


def as_exponential(beta: float, n: int, convention: str) -> tuple[int, float]:
    """The n and the increase in β at which the exponential convention has the same J.

    The self-counting law is that of the first n vertices among n + 1. The increase comes on its
    own, since adding it to β would round away most of its digits.

    >>> as_exponential(2.0, 100, "self-counting")
    (101, 0.02)
    """
    if convention == "self-counting":
        return n + 1, beta / n
    p = beta / n
    if convention == "linear" and p < 1e-4:
        return n, beta * p * (1 / 2 + p / 3 + p**2 / 4)
    return n, n * (coupling(beta, n, convention) - p)
