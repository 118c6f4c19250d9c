"""What the keyword `rng` takes, and the seed that a result reports."""

import contextlib
import hashlib
import secrets
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from surrogate.checks import whole_number

Seed = int | np.random.Generator | None

SEED_BITS = 53  # a seed that we draw survives JSON


def seed_of(rng: Seed) -> int:
    """The integer that reproduces an experiment: given, drawn from a generator, or fresh.

    >>> seed_of(7)
    7
    """
    if rng is None:
        return secrets.randbits(SEED_BITS)
    if isinstance(rng, np.random.Generator):
        return int(rng.integers(2**SEED_BITS))
    return whole_number("rng (the seed)", rng)


def seed_for(states: Iterable[Any], *seeds: int) -> int:
    """A seed for going on from these states, which shares no random numbers with the given ones.

    A state counts by the numbers in it, however they are written.

    >>> seed_for([[5, 3]], 1) == seed_for([np.array([5.0, 3.0])], 1) != seed_for([[4, 4]], 1)
    True
    """
    digest = hashlib.blake2b(repr(seeds).encode(), digest_size=16)
    for state in states:
        with contextlib.suppress(TypeError, ValueError):  # a name, a function or any other object
            numbers = sorted(state.items()) if isinstance(state, Mapping) else state
            digest.update(np.asarray(numbers, dtype="<f8").tobytes())
    return int.from_bytes(digest.digest())
