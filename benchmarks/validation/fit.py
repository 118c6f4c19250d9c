"""The tables of docs/fit.md: fits to the true chains at q = 3."""

import math

import calibration
import surrogate
from calibration.formats import to_error
from calibration.setting import Setting

CASES = (  # the chain, n, its runs, and the half-width in Z of the window that stops them
    ("cm", 1e8, {"steps": 40, "runs": 10_000}, 10),
    ("sw", 1e8, {"steps": 20, "runs": 5000}, 10),
    ("glauber", 1e6, {"steps": 80, "runs": 400}, 3),
)


def fitted(name, n, lengths, half_width):
    setting = Setting.of(name, q=3, n=n)
    centre, reach = setting.phases.saddle * n, half_width * math.sqrt(n)
    options = {"start": setting.start_at(0), "window": (centre - reach, centre + reach), "rng": 1}
    runs = calibration.simulate(name, q=3, n=n, **lengths, **options)
    return calibration.fit(name, q=3, n=n, paths=runs.order_parameter), (runs.side != 0).mean()


if __name__ == "__main__":
    print(
        "| Chain | Parameter | Derived | Free runs | Runs in a window |",
        "| --- " * 5 + "|",
        sep="\n",
    )
    for name, n, lengths, half_width in CASES:
        free, _ = fitted(name, n, lengths, math.inf)
        stopped, share = fitted(name, n, lengths, half_width)
        for key, derived in free.predicted.items():
            pairs = (
                to_error(each.estimates[key], each.standard_errors[key]) for each in (free, stopped)
            )
            print(f"| {name} | `{key}` | {derived:.4f} |", *(f"{a} ± {b} |" for a, b in pairs))
        print(f"| {name} | runs stopped | | | {share:.0%} |", flush=True)
    printed = surrogate.chayes_machta(3, as_printed="h1")
    print(f"printed h₁: variance {printed.variance:.3f}, first {printed.variance_at(0.0, 0):.3f}")
