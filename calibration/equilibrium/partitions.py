"""The law of the largest part when n vertices are split into parts, each with its own weight.

Multiplying the weight of a part of size k by e^(tk) changes no probability. With the right tilt t,
the parts beside a largest one of size m are independent draws whose total is typically n − m. The
chance that it is exactly n − m is then far above rounding, and Fourier inversion gives it. One
tilt serves a block of neighbouring m.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

DEPTH = 46.0  # what is below e^-46 = 1e-20 of the largest of its kind is dropped
REACH = 3.0  # a tilt is used while n − m is within this many deviations of the typical total
ROUNDING = 1e-15  # of an inverted probability


class Tilted(NamedTuple):
    """The sizes that matter, with weights exp(log_weight + tilt·size − shift)."""

    sizes: NDArray
    weights: NDArray
    tilt: float
    shift: float


class Partition(ABC):
    """A measure on the splits of n vertices, with a factor exp(log_weights[k]) for each part."""

    n: int
    smallest: int  # the least size that a largest part can have
    log_weights: NDArray

    @abstractmethod
    def first_tilt(self, m: int, total: float) -> float:
        """A guess at the tilt under which the other parts, none above m, add up to `total`."""

    @abstractmethod
    def shift(self, tilted_log_weights: NDArray) -> float:
        """What may be subtracted from these, to keep their exponentials in range."""

    @abstractmethod
    def moments(self, s0: NDArray, s1: NDArray, s2: NDArray) -> tuple[NDArray, NDArray]:
        """The mean and variance of the other parts' total, from the sums of weight·sizeʲ."""

    @abstractmethod
    def log_rest(self, log_sum: NDArray) -> NDArray:
        """The log of the other parts' joint weight, from the log of the sum of the weights."""

    @abstractmethod
    def invert(self, below: Tilted, block: Tilted, period: int) -> tuple[NDArray, float]:
        """For each m of the block, the weight of the other parts, and the log of its unit."""

    @abstractmethod
    def draw(self, largest: NDArray, parts: Tilted, rng: np.random.Generator) -> Sequence[NDArray]:
        """An exact state for each size of the largest part, by rejection from these parts."""

    def samples(self, largest: NDArray, rng: np.random.Generator) -> list[NDArray]:
        """`draw`, with one tilt for each group of nearby sizes, since a tilt costs n operations."""
        states: dict[int, NDArray] = {}
        waiting = np.arange(len(largest))
        while len(waiting):
            top = int(largest[waiting].max())
            parts, deviation = self.centred(top)
            # A smaller largest part must be near the top, and seldom be passed by another part.
            sums = _powers(parts).sum(axis=1)
            expected = parts.weights * self.moments(*sums)[0] / max(sums[1], ROUNDING)
            often_reached = parts.sizes[expected[::-1].cumsum()[::-1] > 1].max(initial=0)
            served = largest[waiting] >= min(max(top - 1.5 * deviation, often_reached), top)
            group, waiting = waiting[served], waiting[~served]
            states.update(zip(group.tolist(), self.draw(largest[group], parts, rng), strict=True))
        return [states[index] for index in range(len(largest))]

    def most_beside(self, m: int) -> float:
        """The largest total of the other parts."""
        return np.inf

    def room(self, m: int) -> int:
        """A size that no other part can reach while the largest is anywhere near m."""
        return 16 * (self.n - m + 1)

    def tilted(self, m: int, tilt: float) -> Tilted:
        logs = self.log_weights[: m + 1] + tilt * np.arange(m + 1)
        sizes, shift = np.flatnonzero(logs > logs.max() - 1.5 * DEPTH), self.shift(logs)
        return Tilted(sizes, np.exp(logs[sizes] - shift), tilt, shift)

    def centred(self, m: int) -> tuple[Tilted, float]:
        """The parts beside one of size m, tilted to total n − m, and that total's deviation."""
        total = min(max(self.n - m, 0.5), self.most_beside(m) - 0.5)  # the ends need t = ±∞
        # At a very large β, sizes that cannot fit beside m would otherwise take all the weight.
        m = min(m, self.room(m))
        tilt, low, high = self.first_tilt(m, total), -np.inf, np.inf
        for attempt in range(200):  # Newton's method, kept inside a bracket
            parts = self.tilted(m, tilt)
            mean, variance = self.moments(*_powers(parts).sum(axis=1))
            variance = np.maximum(variance, 1e-3)
            if (mean - total) ** 2 < 0.04 * variance:
                return parts, float(np.sqrt(variance))
            low, high = (tilt, high) if mean < total else (low, tilt)
            tilt += np.clip((total - mean) / variance, -(2.0**attempt), 2.0**attempt)
            tilt = tilt if low < tilt < high else (low + high) / 2
        raise ArithmeticError(f"no tilt centres the parts beside one of size {m}")


def explore(
    partition: Partition, mode: int, first: int, last: int, found: NDArray, depth: float = DEPTH
) -> None:
    """Write into found[m] the log-weight of each largest size m, from `mode` down to `depth`."""
    top = -np.inf
    for m, direction, end in ((mode, 1, last), (mode - 1, -1, first)):
        while first <= m <= last and np.isnan(found[m]):
            sizes, logs = _block(partition, m, end, direction)
            found[sizes] = logs
            top, m = max(top, logs.max()), sizes[::direction][-1] + direction
            if logs[::direction][-1] < top - depth:
                break


def _block(partition: Partition, m: int, end: int, direction: int) -> tuple[NDArray, NDArray]:
    """The sizes from m towards `end` that m's tilt serves, ascending, and their log-weights."""
    parts, deviation = partition.centred(m)
    far = m + direction * min(int(REACH * deviation), abs(end - m), partition.room(m) // 2)
    below, block = _split(partition, parts, min(m, far), max(m, far))
    sums = _powers(below).sum(axis=1, keepdims=True) + _powers(block).cumsum(axis=1)
    mean, variance = partition.moments(*sums)
    missed = (mean + block.sizes - partition.n) ** 2 > REACH**2 * np.maximum(variance, 0.25)
    if missed.any():
        far = m + direction * max(int(missed[::direction].argmax()) - 1, 0)
        below, block = _split(partition, parts, min(m, far), max(m, far))

    rest, log_unit = partition.invert(below, block, _period(partition, below, block, deviation))
    log_rest = np.log(rest, out=np.full(len(rest), -np.inf), where=rest > ROUNDING) + log_unit
    untilted = partition.log_weights[block.sizes] - parts.tilt * (partition.n - block.sizes)
    return block.sizes, untilted + log_rest


def _split(partition: Partition, parts: Tilted, low: int, high: int) -> tuple[Tilted, Tilted]:
    """The tilted parts of size below `low`, and those from `low` to `high`."""
    count, sizes = np.searchsorted(parts.sizes, low), np.arange(low, high + 1)
    logs = partition.log_weights[sizes] + parts.tilt * sizes - parts.shift
    logs[sizes > partition.room(low)] = -np.inf
    return (
        parts._replace(sizes=parts.sizes[:count], weights=parts.weights[:count]),
        parts._replace(sizes=sizes, weights=np.exp(np.clip(logs, -300, 300))),
    )


def _period(partition: Partition, below: Tilted, block: Tilted, deviation: float) -> int:
    """A period so long that, by Chernoff's bound, other totals do not alias with n − m."""
    low, high = block.sizes[[0, -1]]
    matters = block.weights > np.exp(-1.5 * DEPTH)
    sizes = np.append(below.sizes, block.sizes[matters])
    logs = np.log(np.append(below.weights, block.weights[matters]))
    slopes = np.geomspace(1 / (np.ptp(sizes) + deviation), 10 / deviation, 5)

    def bound(sign: int, used: NDArray) -> float:
        exponents = logs[used] + np.multiply.outer(np.append(0, sign * slopes), sizes[used])
        top = exponents.max(axis=1)
        cumulants = partition.log_rest(top + np.log(np.exp(exponents.T - top).sum(axis=0)))
        return np.min((cumulants[1:] - cumulants[0] + DEPTH) / slopes)

    most, least = bound(1, sizes <= high), -bound(-1, sizes <= max(low, sizes[0]))
    return int(max(most - (partition.n - high), partition.n - low - least)) + 2


def transform(parts: Tilted, period: int) -> NDArray:
    """Σ weight·e^(−iω·size) at ω = 2πj/period, for j up to period/2."""
    return np.fft.rfft(np.bincount(parts.sizes % period, parts.weights, period))


def waves(kept: NDArray, period: int, size: int, n: int) -> tuple[NDArray, NDArray, NDArray]:
    """At the kept frequencies: e^(−iω), e^(−iω·size), and what inverts a transform at n."""
    j = np.flatnonzero(kept)
    step, first, last = (np.exp(-2j * np.pi * (j * k % period) / period) for k in (1, size, -n))
    return step, first, last * np.where(2 * j % period == 0, 1, 2) / period


def _powers(parts: Tilted) -> NDArray:
    first = parts.weights * parts.sizes
    return np.array([parts.weights, first, first * parts.sizes])
