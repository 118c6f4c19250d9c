"""The one decorator that compiles the inner loops."""

from collections.abc import Callable
from typing import Any

import numba

# Without the GIL, threads run replicas in parallel. NumPy's error model has no checks to pay for.
OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


def jit(function: Callable[..., Any]) -> Any:
    """Compile `function` at its first call, and keep the code on disk where that is possible."""
    try:
        return numba.njit(cache=True, **OPTIONS)(function)
    except RuntimeError:  # neither the package's folder nor the user's cache is writable
        return numba.njit(**OPTIONS)(function)
