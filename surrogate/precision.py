"""64-bit results, without touching the caller's JAX settings."""

import contextlib
import functools
import importlib
import sys
from collections.abc import Callable
from contextvars import ContextVar
from types import ModuleType
from typing import ParamSpec, TypeVar

import numpy as np

from surrogate.backend import PLAIN, is_traced
from surrogate.jax_import import once_jax_is_imported

Arguments = ParamSpec("Arguments")
Value = TypeVar("Value")
# Closed when the outermost call ends, if that call began before JAX was imported.
_open_call: ContextVar[contextlib.ExitStack | None] = ContextVar("open_call", default=None)


def refuse_32_bit_tracing(*values: object) -> None:
    """The caller's trace has already rounded its inputs, so it is too late to switch here."""
    if is_traced(*values) and not sys.modules["jax"].config.jax_enable_x64:
        raise ValueError(
            "jit, grad and vmap of this function need JAX's 64-bit mode; first run "
            'jax.config.update("jax_enable_x64", True)'
        )


def float64(function: Callable[Arguments, Value]) -> Callable[Arguments, Value]:
    """Run JAX code in 64-bit mode. Plain results are NumPy, which later sums cannot round."""

    @functools.wraps(function)
    def wrapper(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Value:
        refuse_32_bit_tracing(*args, *kwargs.values())
        with _64_bit_mode():
            result = function(*args, **kwargs)
        if type(result) in PLAIN or "jax" not in sys.modules:
            return result
        refuse_32_bit_tracing(result)  # a tracer can also come in through a closure
        return result if is_traced(result) else sys.modules["jax"].tree.map(_to_numpy, result)

    return wrapper


def _to_numpy(leaf: object) -> object:
    return np.asarray(leaf)[()] if isinstance(leaf, sys.modules["jax"].Array) else leaf


def _64_bit_mode() -> contextlib.AbstractContextManager:
    if "jax" in sys.modules:
        return _enable_x64(sys.modules["jax"])
    call = contextlib.ExitStack()
    if _open_call.get() is None:
        call.callback(_open_call.reset, _open_call.set(call))
    return call


def _enable_x64(jax: ModuleType) -> contextlib.AbstractContextManager:
    """The switch moved out of jax.experimental in JAX 0.8."""
    home = jax if hasattr(jax, "enable_x64") else importlib.import_module("jax.experimental")
    return home.enable_x64(True)


def _switch_open_call(jax: ModuleType) -> None:
    """A user's function may be the first to import JAX, in the middle of our call."""
    if (call := _open_call.get()) is not None:
        call.enter_context(_enable_x64(jax))


once_jax_is_imported(_switch_open_call)
