"""One source for two array libraries: NumPy for plain numbers, JAX once a value is traced.

A formula written with `namespace` answers a plain call at once, with nothing to compile, and is
still differentiable and can be jitted.
"""

import functools
import sys
from collections.abc import Callable
from types import FunctionType, ModuleType
from typing import Any, TypeAlias, TypeVar

import numpy as np

Real: TypeAlias = Any  # a float, a NumPy array or a JAX value
State = TypeVar("State")
# Ruling these out is several times quicker than asking whether a value is a tracer.
PLAIN = frozenset({bool, int, float, str, FunctionType, np.bool_, np.float64, np.ndarray})


def is_traced(*values: object) -> bool:
    """Whether any value, or any leaf of one, is under `jit`, `grad` or `vmap`."""
    jax = sys.modules.get("jax")  # nothing is traced before JAX is loaded, which takes a while
    if jax is None or PLAIN.issuperset(map(type, values)):
        return False
    kinds = set(map(type, jax.tree_util.tree_leaves(values))) - PLAIN
    return bool(kinds) and any(issubclass(kind, jax.core.Tracer) for kind in kinds)


def namespace(*values: object) -> ModuleType:
    return sys.modules["jax.numpy"] if is_traced(*values) else np


def reused(solver: Callable[..., State]) -> Callable[..., State]:
    """Do a solver's work once: remember its results for plain floats, and jit it for traced values.

    Under `grad` or `vmap` alone, JAX would compile the solver's loops anew at every call.
    """
    remembered = functools.lru_cache(maxsize=1024)(solver)
    jitted = functools.cache(lambda: sys.modules["jax"].jit(solver))

    @functools.wraps(solver)
    def wrapper(*args: object) -> State:
        if all(isinstance(value, float) for value in args):
            return remembered(*args)
        return (jitted() if is_traced(*args) else solver)(*args)

    return wrapper


def iterate(xp: ModuleType, step: Callable[[Any, State], State], state: State, count: int) -> State:
    """Apply step(index, state) `count` times."""
    if xp is not np:
        return sys.modules["jax.lax"].fori_loop(0, count, step, state)
    for index in range(count):
        state = step(index, state)
    return state


def repeat_while(
    xp: ModuleType, condition: Callable[[State], Real], step: Callable[[State], State], state: State
) -> State:
    """Apply step(state) for as long as condition(state) holds."""
    if xp is not np:
        return sys.modules["jax.lax"].while_loop(condition, step, state)
    while condition(state):
        state = step(state)
    return state
