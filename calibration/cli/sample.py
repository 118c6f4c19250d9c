"""potts-surrogate sample"""

from typing import Any

import calibration
from calibration.cli import options
from calibration.cli.command import command
from calibration.cli.report import Report

BY_STATE = ("order_parameter", "ordered", "energy", "colour_counts")


@command(options.SETTING)
def sample(
    model: options.Model = None,
    dynamics: options.InPlaceOfModel = None,
    runs: options.Runs = 1000,
    rng: options.Seed = None,
    **shared: Any,
) -> Report:
    """Draw independent equilibrium states. The table has their means; --csv has each state."""
    found = calibration.sample(options.one_model(model, dynamics), runs=runs, rng=rng, **shared)
    report = Report.by_size(found, shared, arrays=BY_STATE)
    report.data = (_with_a_column_per_colour(row) for each in found for row in each.rows())
    return report


def _with_a_column_per_colour(row: dict[str, Any]) -> dict[str, Any]:
    if "colour_counts" not in row:
        return row
    return row | {"colour_counts": dict(enumerate(row["colour_counts"]))}
