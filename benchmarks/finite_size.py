"""The start for a given n by formula, against measuring it; and `advise`."""

from collections.abc import Iterator
from functools import partial
from itertools import count

import calibration
from benchmarks.timing import Row, best_time, one_time
from calibration.reduction.settling import settle
from calibration.setting import Setting


def rows() -> Iterator[Row]:
    fresh = (3 + 1e-9 * k for k in count())  # so that no call finds the last one's work cached
    ours = best_time(lambda: calibration.critical_offset("cm", next(fresh), n=20_000))
    yield Row("CM's offset for q = 3, n = 2e4", ours, "plain runs to ±0.01", plain_runs(), 100)
    for name, start in (("cm", 1.1508), ("glauber", 0.5)):
        advise = partial(calibration.advise, name, q=3, n=1e8, start=start)
        yield Row(f"advise, {name}, q = 3, n = 1e8", best_time(advise, 3))


def plain_runs() -> float:
    """The time, on all cores, of as many runs as fix one probability to ±0.01 at 95%."""
    setting = Setting.of("cm", q=3, n=20_000)
    run = partial(settle, setting, calibration.constants(3, n=20_000).start_cm, rng=1)
    run(runs=2)
    return one_time(partial(run, runs=round(0.607 * 0.393 * (1.96 / 0.01) ** 2)))
