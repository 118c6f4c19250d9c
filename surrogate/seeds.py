"""What the keyword `rng` takes, and the seed that a result reports."""

import secrets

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
