"""Which coupling each chain has, and the grid of times that it lives on."""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

import surrogate
from calibration.chains.chayes_machta import ChayesMachtaChain
from calibration.chains.glauber import GlauberChain
from calibration.chains.memory import require_memory
from calibration.chains.protocol import Window
from calibration.chains.swendsen_wang import SwendsenWangChain, SwendsenWangSpinChain
from calibration.experiments.coupling import cluster, single_site
from calibration.experiments.coupling.noise import Noise
from calibration.setting import Setting
from surrogate.checks import real_number, whole_number

MOST_STEPS = 10**6


class Scheme(NamedTuple):
    noise: Callable[[float, Window, np.random.Generator], Noise]  # from a start, within a window
    dt: float
    steps: int  # of length dt
    rate_status: str


def scheme_for(setting: Setting, horizon: float) -> Scheme:
    chain, q, beta = setting.chain, setting.q, setting.beta
    point = surrogate.saddle(q, beta)
    step: cluster.Step
    match chain:
        case GlauberChain():
            horizon = real_number("steps", horizon, 0, MOST_STEPS, strict=True)
            size = single_site.BYTES_PER_UPDATE * chain.n * min(horizon, 1)
            require_memory(size, f"Glauber's coupling at n = {chain.n:g}", "take a smaller n")
            steps = math.ceil(horizon * math.sqrt(chain.n))
            noise = partial(single_site.glauber_noise, chain, steps, horizon / steps)
            return Scheme(noise, horizon / steps, steps, "conjectured: the paper states no rate")
        case ChayesMachtaChain():
            step, giant_variance = cluster.chayes_machta_step, point.h2
            process, status = surrogate.chayes_machta(q, beta), "Theorem 3.19"
        case SwendsenWangSpinChain():
            step, giant_variance = cluster.spin_step, (1 - 1 / q) ** 2 * point.h2
            process = surrogate.swendsen_wang(q, beta, start_from="spins")
            status = "by analogy with Theorem 3.19"
        case SwendsenWangChain():
            step, giant_variance = cluster.swendsen_wang_step, point.h2
            process, status = surrogate.swendsen_wang(q, beta), "by analogy with Theorem 3.19"
        case _:
            raise ValueError(
                f"no coupling is known for the chain of {setting.dynamics.name}; "
                "compare_marginals works for any dynamics"
            )
    steps = whole_number("steps", horizon, 1, MOST_STEPS)
    shares = giant_variance / process.variance_at(0.0, np.arange(steps))
    return Scheme(partial(cluster.cluster_noise, chain, step, shares), 1.0, steps, status)
