"""The exact probability that a small G(k, p) is connected."""

import numpy as np
from scipy.special import gammaln, xlog1py


def log_connected(largest: int, p: float) -> np.ndarray:
    """log P(G(k, p) is connected) for k = 0 … largest, in O(largest²) operations.

    The textbook recursion subtracts from 1 and loses every digit for small p. This one has
    positive terms only: without vertex 1, the component of vertex 2 has j vertices, is joined to
    vertex 1, and has no edge to the k − j − 1 others.

    >>> np.exp(log_connected(3, 0.5)).round(12)
    array([0. , 1. , 0.5, 0.5])
    """
    sizes = np.arange(largest + 1)
    log_factorial = gammaln(sizes + 1)
    with np.errstate(divide="ignore"):
        log_joined = np.log(-np.expm1(xlog1py(sizes, -p)))
    result = np.where(sizes == 1, 0.0, -np.inf)
    for k in range(2, largest + 1):
        j = sizes[1:k]
        ways = log_factorial[k - 2] - log_factorial[j - 1] - log_factorial[k - j - 1]
        apart = xlog1py(j * (k - j - 1), -p)
        result[k] = np.logaddexp.reduce(ways + log_joined[j] + apart + result[j] + result[k - j])
    return result
