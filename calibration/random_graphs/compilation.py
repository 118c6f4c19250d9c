"""The decorators that compile the inner loops."""

from collections.abc import Callable
from typing import Any

import numba

# Without the GIL, threads run replicas in parallel. NumPy's error model has no checks to pay for.
OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


def jit(function: Callable[..., Any], counts_references: bool = True) -> Any:
    """Compile `function` at its first call, and keep the code on disk where that is possible."""
    try:
        return numba.njit(cache=True, _nrt=counts_references, **OPTIONS)(function)
    except RuntimeError:  # neither the package's folder nor the user's cache is writable
        return numba.njit(_nrt=counts_references, **OPTIONS)(function)


def lean_jit(function: Callable[..., Any]) -> Any:
    """`jit` for code that neither makes nor returns an array, and so need not count references.

    The atomic counting for each array argument would cost as much as drawing a variate.
    """
    return jit(function, counts_references=False)
