"""Which coupling each chain has, and the grid of times that it lives on."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

import surrogate
from calibration.chains.chayes_machta import ChayesMachtaChain
from calibration.chains.glauber import GlauberChain
from calibration.chains.memory import require_memory
from calibration.chains.protocol import Window
from calibration.chains.swendsen_wang import SwendsenWangChain, SwendsenWangSpinChain
from calibration.experiments.couple import cluster, single_site
from calibration.experiments.couple.noise import Noise
from calibration.setting import Setting
from surrogate.checks import real_number, require, whole_number

MOST_STEPS = 10**6
CLUSTER_STEPS: dict[type, cluster.Step] = {
    ChayesMachtaChain: cluster.chayes_machta_step,
    SwendsenWangChain: cluster.swendsen_wang_step,
    SwendsenWangSpinChain: cluster.spin_step,
}


class Scheme(NamedTuple):
    noise: Callable[[float, Window, np.random.Generator], Noise]  # from a start, within a window
    dt: float
    steps: int  # of length dt
    rate_status: str


def scheme_for(setting: Setting, horizon: float) -> Scheme:
    kind = type(setting.chain)  # a subclass may move by other rules, which these would ignore
    require(
        kind is GlauberChain or kind in CLUSTER_STEPS,
        f"no coupling is known for the chain of {setting.dynamics.name}; "
        "compare_marginals works for any dynamics",
    )
    return (_glauber_scheme if kind is GlauberChain else _cluster_scheme)(setting.chain, horizon)


def _glauber_scheme(chain: Any, horizon: float) -> Scheme:
    horizon = real_number("steps", horizon, 0, MOST_STEPS, strict=True)
    size = single_site.BYTES_PER_UPDATE * chain.n * min(horizon, 1)
    require_memory(size, f"Glauber's coupling at n = {chain.n:g}", "take a smaller n")
    steps = math.ceil(horizon * math.sqrt(chain.n))
    noise = partial(single_site.glauber_noise, chain, steps, horizon / steps)
    status = "conjectured, for updates at Poisson times: the paper states no rate"
    return Scheme(noise, horizon / steps, steps, status)


def _cluster_scheme(chain: Any, horizon: float) -> Scheme:
    steps, q, beta = whole_number("steps", horizon, 1, MOST_STEPS), chain.q, chain.beta
    giant_variance, status = surrogate.saddle(q, beta).h2, "by analogy with Theorem 3.19"
    if isinstance(chain, ChayesMachtaChain):
        process, status = surrogate.chayes_machta(q, beta), "Theorem 3.19"
    elif isinstance(chain, SwendsenWangChain):
        process = surrogate.swendsen_wang(q, beta)
    else:
        process = surrogate.swendsen_wang(q, beta, start_from="spins")
        giant_variance = (1 - 1 / q) ** 2 * giant_variance
    shares = giant_variance / process.variance_at(0.0, np.arange(steps))
    noise = partial(cluster.cluster_noise, chain, CLUSTER_STEPS[type(chain)], shares)
    return Scheme(noise, 1.0, steps, status)
