"""The likelihood of exit sides under a linear surrogate."""

import math
from collections.abc import Mapping
from typing import Any

import jax.numpy as jnp
import numpy as np

from calibration.experiments.fit.maximum import Estimates, maximise, padded
from calibration.experiments.fit.observations import Exits
from calibration.experiments.probit import probit_line, surrogate_line
from surrogate.checks import require
from surrogate.exits.limit import escape_noise
from surrogate.processes import Process


def fit_exits(template: Process, exits: Exits, log_odds: float, steps: int) -> Estimates:
    """The surrogate's exit curve, shifted and stretched along the offsets."""
    x, left, right, _ = exits
    target, trials = 1 / (1 + math.exp(-log_odds)), left + right
    mean = np.average(x, weights=trials)
    spread = math.sqrt(np.average((x - mean) ** 2, weights=trials))
    line = probit_line((x - mean) / spread, right, trials, target)
    require(
        line.slope > 3 * math.sqrt(line.covariance[1, 1]),
        "the data cannot identify the critical offset: the side hardly depends on the start, so "
        "spread the starts wider or add runs",
    )
    critical, scale = surrogate_line(template, target)
    stretch = spread / line.slope / scale
    guess = {
        "offset": (mean + spread * line.root, spread * line.error_at(line.root) / line.slope),
        "stretch": (stretch, stretch * math.sqrt(line.covariance[1, 1]) / line.slope),
    }
    slope, variance = template.start_law
    data = escape_noise(template, variance, 12), slope, critical, padded(np.array([x, left, right]))
    return maximise(_exit_likelihood, guess, data, steps)


def _exit_likelihood(values: Mapping[str, Any], data: Any) -> Any:
    noise, slope, critical, (x, left, right) = data
    lead = slope * (critical + (x - values["offset"]) / values["stretch"])
    return jnp.vdot(jnp.stack([right, left]), noise.log_probability_below(jnp.stack([lead, -lead])))
