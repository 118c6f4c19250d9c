"""One experiment's results at several n, as the parameters and rows of a report."""

from collections.abc import Sequence
from typing import Any

from calibration.results import Result


def by_size(found: Sequence[Result], **typed: Any) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    """`typed` holds options as they were given, such as beta="c", whose value depends on n."""
    rows = [result.to_dict() for result in found]
    own = [row.pop("parameters") for row in rows]
    results = [
        {key: given[key] for key in ("q", "n", "beta")} | row
        for given, row in zip(own, rows, strict=True)
    ]
    return own[0] | {"n": [given["n"] for given in own]} | typed, results
