"""The predicted split against the true chains: python -m benchmarks.validation.split [part ...]"""

import math
import sys
from collections import Counter

import numpy as np
from scipy.special import logit

import calibration
from calibration.experiments.calibrate.scores import Outcomes, controlled_scores
from calibration.reduction.settling import MAX_STEPS, settled_window
from calibration.reduction.split import Split
from calibration.setting import Setting

CHAINS = [("cm", "graph"), ("sw", "graph"), ("sw", "spins"), ("glauber", "spins")]
LARGEST_GLAUBER = 30_000  # a thousand of its runs then take seconds
MISS = 0.15


def random_settings(count, highest_barrier, seed):
    """The four chains in turn, with q and the barrier uniform in their logarithms."""
    rng = np.random.default_rng(seed)
    for index in range(count):
        name, start_from = CHAINS[index % 4]
        q = math.exp(rng.uniform(math.log(2.2), math.log(30)))
        q = q if name == "cm" else max(round(q), 3)
        per_vertex = Setting.of(name, q=q, n=1).barriers[0]
        highest = min(highest_barrier, per_vertex * LARGEST_GLAUBER if name == "glauber" else 1e99)
        barrier = math.exp(rng.uniform(math.log(5), math.log(highest)))
        yield Setting.of(name, q=q, n=math.ceil(barrier / per_vertex), start_from=start_from)


def verdicts():
    """`verify` from its default start, and from one that misses the split by 0.15."""
    default, wrong, rng = Counter(), Counter(), np.random.default_rng(1)
    for setting in random_settings(200, 1e6, seed=1):
        options = {"q": setting.q, "n": setting.n, "rng": rng}
        right = calibration.verify(setting.dynamics, **options)
        p = right.expected_ordered
        missed = p + MISS if p + MISS < 0.95 and rng.random() < 0.5 else p - MISS
        offset = Split(setting).offset_for(logit(missed))
        other = calibration.verify(setting.dynamics, offset=offset, **options)
        default[right.agrees] += 1
        wrong[other.agrees] += 1
        if not right.agrees or other.agrees is not False:
            print(setting, right.verdict, other.verdict, sep="\n  ", flush=True)
    print(f"default start: {dict(default)}; a start that misses by {MISS}: {dict(wrong)}")


def errors(runs=400):
    """How often the error estimate covers the true split, which control variates measure.

    A setting counts if the estimate is at least three standard errors of that measurement.
    """
    rng, ratios = np.random.default_rng(2), []
    for setting in random_settings(100, 50, seed=2):
        split = Split(setting)
        offset = float(split.offset_for(logit(rng.uniform(0.05, 0.95))))
        chance, start = split.chance(offset), setting.start_at(offset)
        chain = setting.dynamics.control_variates(setting.q, setting.n, setting.beta)
        sides, variates = chain.run(start, runs, settled_window(setting), MAX_STEPS, rng)
        scores = controlled_scores(Outcomes(np.arange(runs) % 2, sides, variates))
        if chance.error >= 3 * scores.std() / math.sqrt(runs):
            ratios.append(abs(scores.mean() - chance.value) / chance.error)
    print(
        f"{len(ratios)} of 100 resolved, and covered in {np.sum(np.array(ratios) <= 1)}; "
        f"the miss over the estimate has the median {np.median(ratios):.2f} and the largest value "
        f"{max(ratios):.2f}"
    )


def offsets(runs=10_000):
    """From the start for each n, from the limit's, and from the paper's."""
    for name, start_from in CHAINS:
        for q, n in ((3, 20_000), (5, 2000)):
            options = {"q": q, "n": n, "start_from": start_from, "rng": 1}
            limit = calibration.critical_offset(name, q, start_from=start_from)
            found = [
                calibration.verify(name, runs=runs, **options),
                calibration.verify(name, runs=runs, offset=limit, **options),
                calibration.verify(name, as_printed=True, **options),
            ]
            cells = [f"{each.ordered_fraction:.3f} ({each.agrees})" for each in found]
            print(name, start_from, q, n, f"{found[0].expected_ordered:.3f}", *cells, sep=" | ")


if __name__ == "__main__":
    for part in (errors, verdicts, offsets):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part()
