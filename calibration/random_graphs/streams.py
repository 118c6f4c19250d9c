"""Random bits for compiled code.

A stream is the state of NumPy's SFC64 generator, held in a plain array. A `Generator` would cost
microseconds to pass into each compiled call, and an indirect call for each draw.
"""

import math

import numpy as np
from numpy.typing import NDArray

from calibration.random_graphs.compilation import lean_jit

Stream = NDArray[np.uint64]
Held = tuple[np.uint64, np.uint64, np.uint64, np.uint64]

# 256 layers of equal area cover e^(−x). The lowest includes the tail, beyond TAIL.
TAIL = 7.69711747013104972
AREA = (TAIL + 1) * math.exp(-TAIL)
WIDTHS = np.array([TAIL + 1, TAIL] + [0.0] * 255)
for above in range(2, 256):
    WIDTHS[above] = -math.log(math.exp(-WIDTHS[above - 1]) + AREA / WIDTHS[above - 1])
HEIGHTS = np.exp(-WIDTHS)


def new_stream(rng: np.random.Generator) -> Stream:
    """A stream seeded from `rng`.

    >>> 0 <= uniform(new_stream(np.random.default_rng(1))) < 1
    True
    """
    stream = rng.bit_generator.random_raw(4)
    stir(stream)
    return stream


@lean_jit
def held(stream: Stream) -> Held:
    """The state as four numbers, which a tight loop can keep in registers until `put_back`."""
    return stream[0], stream[1], stream[2], stream[3]


@lean_jit
def put_back(stream: Stream, state: Held) -> None:
    stream[0], stream[1], stream[2], stream[3] = state


@lean_jit
def next_word(state: Held) -> tuple[np.uint64, Held]:
    a, b, c, counter = state
    bits, turned = a + b + counter, (c << np.uint64(24)) | (c >> np.uint64(40))
    mixed = b ^ (b >> np.uint64(11)), c + (c << np.uint64(3))
    return bits, (mixed[0], mixed[1], turned + bits, counter + np.uint64(1))


@lean_jit
def word(stream: Stream) -> np.uint64:
    """64 random bits."""
    bits, state = next_word(held(stream))
    put_back(stream, state)
    return bits


@lean_jit
def stir(stream: Stream) -> None:
    for _ in range(12):  # as NumPy does; some generators give seeds of only 32 bits
        word(stream)


@lean_jit
def uniform(stream: Stream) -> float:
    """Uniform on [0, 1)."""
    return np.int64(word(stream) >> np.uint64(11)) * 2.0**-53


@lean_jit
def exponential(stream: Stream) -> float:
    """Exponential with mean 1, by Marsaglia and Tsang's ziggurat: mostly one word, no logarithm."""
    shift = 0.0
    while True:
        bits = word(stream)
        layer = np.int64(bits & np.uint64(255))
        x = np.int64(bits >> np.uint64(11)) * 2.0**-53 * WIDTHS[layer]
        if x < WIDTHS[layer + 1]:
            return shift + x
        if layer == 0:  # the tail is the whole law again, shifted
            shift += WIDTHS[1]
        elif HEIGHTS[layer] + uniform(stream) * AREA / WIDTHS[layer] < math.exp(-x):
            return shift + x
