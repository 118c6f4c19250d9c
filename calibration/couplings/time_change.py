"""Kurtz's coupling of Glauber dynamics, with Poisson update times, to a Brownian motion.

The dominant colour's gains and losses are two unit Poisson processes, each run on the clock of
its own integrated rate. Each yields a Brownian motion. The diffusion that those two drive, on
clocks of its own, stays within O(log n) vertices of the chain; its noise is what is returned.
"""

import cmath
import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from calibration.chains.glauber import GlauberChain
from calibration.chains.memory import require_memory
from calibration.chains.protocol import Window
from calibration.chains.starts import product_counts
from calibration.couplings.brownian_embedding import CELL, bridged, brownian_motion
from calibration.couplings.normal_scores import product_start_score
from calibration.couplings.protocol import (
    MOST_STEPS,
    ChainCoupling,
    Grid,
    Noise,
    gap_between_minorities,
)
from calibration.progress import checkpoint
from calibration.random_graphs.compilation import jit, lean_jit
from calibration.random_graphs.streams import Stream, exponential, new_stream, uniform
from surrogate.checks import real_number

UPDATES_BETWEEN_CHECKPOINTS = 2e6  # so that Ctrl-C takes effect at once
LEAST_UPDATES = 500  # in fewer, the error still grows as a power of their number
CLOCK_SPEED = 1 / 4  # an update is a gain, or a loss, with probability m(1 − m), at most this
BLOCKS_PER_SWEEP = 4  # of a clock; the last block is partly waste, and each adds to the error
BYTES_PER_CELL = 100  # at the peak, while a Brownian motion is built


@dataclass
class GlauberCoupling(ChainCoupling):
    chain: GlauberChain

    rate_status = "conjectured, for updates at Poisson times: the paper states no rate"
    usual_sizes = (10**4, 10**5, 10**6)

    def grid(self, horizon: float) -> Grid:
        """Steps of about √n updates, which keep Euler's error in the clocks bounded."""
        horizon = real_number("steps", horizon, 0, MOST_STEPS, strict=True)
        n = self.chain.n
        cells = CLOCK_SPEED * n * min(horizon, 1) / CELL  # a window may end a longer run early
        require_memory(
            BYTES_PER_CELL * cells, f"Glauber's coupling at n = {n:g}", "take a smaller n"
        )
        steps = math.ceil(horizon * math.sqrt(n))
        return Grid(horizon / steps, steps)

    def objection(self, coupled: NDArray, durations: NDArray) -> str | None:
        if self.chain.n * durations.mean() < LEAST_UPDATES:
            return f"runs made fewer than {LEAST_UPDATES} updates; take a larger n or longer runs"
        return None

    def minority_gap(self) -> Callable[[NDArray], NDArray]:
        return gap_between_minorities

    def noise(self, grid: Grid, window: Window, start: float, rng: np.random.Generator) -> Noise:
        q, n = self.chain.q, self.chain.n
        counts = product_counts(start, q, n, rng)  # colour 0 is the dominant one
        stream, first = new_stream(rng), product_start_score(counts, start, rng)
        path, clocks, arrivals = self._run(counts, grid, window, stream)

        levels = max(0, round(math.log2(CLOCK_SPEED * n / (BLOCKS_PER_SWEEP * CELL))))
        gains, losses = (brownian_motion(arrivals[i], clocks[i], levels, rng) for i in range(2))
        position = n * start + math.sqrt(n * start * (1 - start)) * first
        updates = n * grid.dt
        normals = _diffuse(position, gains, losses, grid.steps, updates, n, q, self._rule, stream)
        return Noise(path, np.append(first, normals))

    @property
    def _rule(self) -> tuple[float, float]:
        """J, and the share of its colour's weight that an updated vertex takes away with it."""
        coupling = self.chain.coupling
        return coupling, 0.0 if self.chain.counts_itself else -math.expm1(-coupling)

    def _run(
        self, counts: NDArray, grid: Grid, window: Window, stream: Stream
    ) -> tuple[NDArray, NDArray, NDArray]:
        """The largest count by step, where the two clocks stopped, and their arrivals by cell."""
        n, updates = self.chain.n, self.chain.n * grid.dt
        path, clocks, arrivals = [np.array([counts.max()])], np.zeros(2), np.zeros((2, 1), np.uint8)
        chunk = math.ceil(UPDATES_BETWEEN_CHECKPOINTS / updates)
        for done in range(0, grid.steps, chunk):
            checkpoint(done / grid.steps)
            ahead = min(chunk, grid.steps - done)
            if (cells := int((clocks.max() + ahead * updates) / CELL) + 2) > arrivals.shape[1]:
                sweeps = (done + ahead) * grid.dt
                request = f"Glauber's coupling at n = {n:g} for {sweeps:.3g} sweeps"
                require_memory(BYTES_PER_CELL * cells, request, "take a smaller n or fewer steps")
                arrivals = np.pad(arrivals, ((0, 0), (0, cells)))
            path.append(
                _update(counts, clocks, arrivals, ahead, updates, window, self._rule, stream)
            )
            if len(path[-1]) < ahead:
                break
        return np.concatenate(path), clocks, arrivals


@lean_jit
def _index_at(shares: NDArray, level: float) -> np.uint64:
    """The index at which the running sum passes `level`."""
    index = 0
    for k in range(len(shares) - 1):  # without a branch, which would be mispredicted
        level -= shares[k]
        index += level >= 0
    return np.uint64(index)


@jit
def _rates(counts: NDArray, weights: NDArray, total: float, own: float) -> tuple[float, float]:
    """n times the chances that an update adds to colour 0, and that it takes from it."""
    gain = 0.0
    for j in range(1, len(counts)):
        gain += counts[j] / (total - own * weights[j])
    return gain * weights[0], counts[0] * (total - weights[0]) / (total - own * weights[0])


@jit
def _update(
    counts: NDArray,
    clocks: NDArray,
    arrivals: NDArray,
    steps: int,
    updates: float,
    window: Window,
    rule: tuple[float, float],
    stream: Stream,
) -> NDArray:
    """Advance the counts, the two clocks and their arrivals; return the largest count by step."""
    (coupling, own), n, path = rule, counts.sum(), np.empty(steps, np.int64)
    grow, shrink = math.exp(coupling), math.exp(-coupling)
    for step in range(steps):
        if not window[0] < counts.max() < window[1]:
            return path[:step]
        weights, left = np.exp(coupling * (counts - counts.max())), updates
        total = weights.sum()
        while True:
            gain, loss = _rates(counts, weights, total, own)
            wait = min(exponential(stream), left)
            clocks[0] += wait * gain * (1 / n)
            clocks[1] += wait * loss * (1 / n)
            if wait == left:
                break
            left -= wait
            old = _index_at(counts, uniform(stream) * n)
            weight = weights[old]
            weights[old] = weight * (1 - own)
            new = _index_at(weights, uniform(stream) * (total - own * weight))
            weights[old] = weight * shrink
            total += weight * (shrink - 1) + weights[new] * (grow - 1)
            weights[new] *= grow
            counts[old] -= 1
            counts[new] += 1
            arrivals[0, int(clocks[0] / CELL)] += (new == 0) & (old != 0)
            arrivals[1, int(clocks[1] / CELL)] += (old == 0) & (new != 0)
        path[step] = counts.max()
    return path


@jit
def _diffuse(
    position: float,
    gains: NDArray,
    losses: NDArray,
    steps: int,
    updates: float,
    n: int,
    q: int,
    rule: tuple[float, float],
    stream: Stream,
) -> NDArray:
    """Solve the time-changed diffusion by Euler's method, and return its normalised noise.

    A step's clock advances are known at its start, so its noise is exactly Gaussian. It runs on
    after the chain's exit until both motions are used up: the exit time knows a little of their
    future, so noise that was cut there and continued afresh would not be Gaussian.
    """
    (coupling, own), counts = rule, np.empty(q)
    normals: list[float] = []
    gain_clock = loss_clock = gain_value = loss_value = 0.0
    gains_end, losses_end = CELL * (len(gains) - 1), CELL * (len(losses) - 1)
    while len(normals) < steps and (gain_clock < gains_end or loss_clock < losses_end):
        counts[0] = min(max(position, 0.5), n - 0.5)
        counts[1:] = (n - counts[0]) / (q - 1)
        weights = np.exp(coupling * (counts - counts.max()))
        gain, loss = _rates(counts, weights, weights.sum(), own)
        gain, loss = gain * updates / n, loss * updates / n
        # Two independent standard normals, by Box and Muller's method.
        spare = cmath.rect(math.sqrt(2 * exponential(stream)), 2 * math.pi * uniform(stream))
        next_gain = bridged(gains, gain_clock, gain_value, gain_clock + gain, spare.real)
        next_loss = bridged(losses, loss_clock, loss_value, loss_clock + loss, spare.imag)
        noise = (next_gain - gain_value) - (next_loss - loss_value)
        normals.append(noise / math.sqrt(gain + loss))
        position += gain - loss + noise
        gain_clock, gain_value = gain_clock + gain, next_gain
        loss_clock, loss_value = loss_clock + loss, next_loss
    return np.array(normals)
