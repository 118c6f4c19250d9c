"""What results share: several n, tables, and rounding to the error."""

import pickle
from dataclasses import dataclass, field

import numpy as np
import pytest

from calibration.results import Result, several_sizes


@dataclass(frozen=True)
class Measured(Result):
    parameters: dict
    offset: float
    offset_error: float
    share: float = field(default=0.123456789, metadata={"error": "standard_error"})
    standard_error: float = 0.0123456
    method: str = "exact"

    def plot(self, ax=None):
        return [*(ax or []), self.parameters["n"]]


@several_sizes
def measure(offset=1.693981434, *, n, error=0.0435, rng=None):
    return Measured({"q": 3, "n": n, "seed": rng}, offset, error)


@pytest.mark.parametrize("n", [100, 1e2, "1e2", np.int64(100), np.array(100)])
def test_one_size_gives_one_result(n):
    assert isinstance(measure(n=n), Measured)


@pytest.mark.parametrize("n", [[1e4, 10, 100], np.array([1e4, 10, 100]), ("1e4", "10", 100)])
def test_several_sizes_keep_their_order_and_share_a_seed(n):
    found = measure(n=n)
    assert found.n.tolist() == found.plot() == [10_000, 10, 100]
    assert found.offset_error.tolist() == found.to_dict()["offset_error"] == [0.0435] * 3
    (seed,) = {each.parameters["seed"] for each in found}
    assert isinstance(seed, int)
    assert pickle.loads(pickle.dumps(found)) == found
    assert repr(found).splitlines()[1].split() == ["offset", *["1.694"] * 3]


@pytest.mark.parametrize(("n", "message"), [([], "empty"), ([10, 2.5], "whole number")])
def test_bad_sizes_are_refused(n, message):
    with pytest.raises(ValueError, match=message):
        measure(n=n)


def test_a_frame_has_a_row_for_each_size_and_every_digit():
    frame = measure(n=[10, 100]).to_frame()
    assert list(frame.columns) == [
        "q",
        "n",
        "offset",
        "offset_error",
        "share",
        "standard_error",
        "method",
    ]
    assert frame["n"].tolist() == [10, 100]
    assert frame["offset"].tolist() == [1.693981434] * 2


@pytest.mark.parametrize(
    ("value", "error", "shown"),
    [
        (1.693981434, 0.04351, ["1.694", "0.044"]),
        (1.5, 0.0012, ["1.5000", "0.0012"]),
        (-0.0001, 0.31, ["0.00", "0.31"]),
        (123456.7, 2345.0, ["123500", "2300"]),
        (1.23456e40, 2.34e38, ["1.235e+40", "2.3e+38"]),
        (0.470323123456, 1.26e-9, ["0.4703231235", "1.3e-09"]),
        (0.25, 0.0, ["0.25", "0"]),
        (0.25, np.nan, ["0.25", "–"]),
        (np.inf, 0.5, ["inf", "0.50"]),
    ],
)
def test_a_number_is_shown_to_its_error(value, error, shown):
    lines = repr(measure(value, n=10, error=error)).splitlines()[2:]
    assert [line.split()[1] for line in lines] == [*shown, "0.123", "0.012", "exact"]
