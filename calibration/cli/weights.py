"""potts-surrogate weights"""

from typing import Any

import calibration
from calibration.cli import options
from calibration.cli.command import command
from calibration.cli.report import Report


@command(options.SETTING)
def weights(
    model: options.Model = None, dynamics: options.InPlaceOfModel = None, **shared: Any
) -> Report:
    """Print the weight xi_n of the disordered phase; --json adds the law of the order parameter."""
    found = calibration.weights(options.one_model(model, dynamics), **shared)
    return Report.by_size(found, shared, arrays=("order_parameter", "probability"), digits=10)
