"""Kurtz's coupling of Glauber dynamics, with Poisson update times, to a Brownian motion.

The dominant colour's gains and losses are two unit Poisson processes, each run on the clock of
its own integrated rate. Each yields a Brownian motion. The diffusion that those two drive, on
clocks of its own, stays within O(log n) vertices of the chain; its noise is what is returned.
"""

import cmath
import math

import numpy as np
from numpy.typing import NDArray

from calibration.chains.glauber import GlauberChain
from calibration.chains.heat_bath import share_at
from calibration.chains.memory import require_memory
from calibration.chains.protocol import Window
from calibration.experiments.couple.dyadic import CELL, bridged, brownian_motion
from calibration.experiments.couple.noise import Noise, product_start_score
from calibration.progress import checkpoint
from calibration.random_graphs.compilation import jit
from calibration.random_graphs.streams import exponential, new_stream, uniform

UPDATES_BETWEEN_CHECKPOINTS = 2e6
BLOCKS_PER_N = 16  # a clock runs through about n/4 in a sweep, and the last block is partly waste
BYTES_PER_CELL = 100
BYTES_PER_UPDATE = BYTES_PER_CELL / CELL / 4


def glauber_noise(
    chain: GlauberChain,
    steps: int,
    dt: float,
    start: float,
    window: Window,
    rng: np.random.Generator,
) -> Noise:
    """One run, seen every `dt` sweeps."""
    n, updates = chain.n, chain.n * dt
    rule = chain.coupling, 0.0 if chain.counts_itself else -math.expm1(-chain.coupling)
    counts, stream = chain.start(start, rng), new_stream(rng)
    first = product_start_score(counts, start, rng)

    path, clocks, arrivals = [np.array([counts.max()])], np.zeros(2), np.zeros((2, 1), np.uint8)
    chunk = math.ceil(UPDATES_BETWEEN_CHECKPOINTS / updates)
    for done in range(0, steps, chunk):
        checkpoint(done / steps)
        ahead = min(chunk, steps - done)
        if (cells := int((clocks.max() + ahead * updates) / CELL) + 2) > arrivals.shape[1]:
            request = f"Glauber's coupling at n = {n:g} for {(done + ahead) * dt:.3g} sweeps"
            require_memory(BYTES_PER_CELL * cells, request, "take a smaller n or fewer steps")
            arrivals = np.pad(arrivals, ((0, 0), (0, cells)))
        path.append(_run(counts, clocks, arrivals, ahead, updates, window, rule, stream))
        if len(path[-1]) < ahead:
            break
    order_parameter = np.concatenate(path)

    levels = max(0, round(math.log2(n / (BLOCKS_PER_N * CELL))))
    gains, losses = (brownian_motion(arrivals[i], clocks[i], levels, rng) for i in range(2))
    position = n * start + math.sqrt(n * start * (1 - start)) * first
    normals = _diffuse(position, gains, losses, steps, updates, n, len(counts), rule, stream)
    return Noise(order_parameter, np.append(first, normals))


@jit
def _rates(counts: NDArray, weights: NDArray, total: float, own: float) -> tuple[float, float]:
    """n times the chances that an update adds to colour 0, and that it takes from it.

    `own` is the share of a colour's weight that the updated vertex takes away with it.
    """
    gain = 0.0
    for j in range(1, len(counts)):
        gain += counts[j] / (total - own * weights[j])
    return gain * weights[0], counts[0] * (total - weights[0]) / (total - own * weights[0])


@jit
def _run(
    counts: NDArray,
    clocks: NDArray,
    arrivals: NDArray,
    steps: int,
    updates: float,
    window: Window,
    rule: tuple[float, float],
    stream: NDArray,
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
            old = share_at(counts, uniform(stream) * n)
            weight = weights[old]
            weights[old] = weight * (1 - own)
            new = share_at(weights, uniform(stream) * (total - own * weight))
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
    stream: NDArray,
) -> NDArray:
    """Solve the time-changed diffusion by Euler's method, and return its normalised noise.

    A step's clock advances are known at its start, so its noise is exactly Gaussian. Steps of
    √n updates keep Euler's error in the clocks bounded. It runs on after the chain's exit until
    both motions are used up: the exit time knows a little of their future, so noise that was cut
    there and continued afresh would not be Gaussian.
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
