"""Values as plain data, and as text for people."""

import dataclasses
import math
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

LONGEST_SHOWN = 8  # longer arrays are shown by their shape
NARROW = 5  # a table with so few columns is never turned on its side
ERROR_DIGITS = 2  # an error is shown to this many digits, and its estimate to the same place
Row: TypeAlias = dict[str, Any]


def plain(value: Any) -> Any:
    """`value` in the types of strict JSON."""
    value = as_mapping(value)
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist() if value.dtype.kind in "biu" else plain(value.tolist())
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def flat(row: Mapping[str, Any]) -> Row:
    """`row`, with nested records as columns of their own."""
    columns: Row = {}
    for name, value in row.items():
        if isinstance(value := as_mapping(value), Mapping):
            columns |= {f"{name}.{key}": item for key, item in flat(value).items()}
        else:
            columns[name] = value
    return columns


def readable(value: Any, digits: int = 6) -> str:
    """`value` on one line, for people."""
    value = as_mapping(value)
    if isinstance(value, np.ndarray | np.generic):
        if value.size > LONGEST_SHOWN:
            return f"array of shape {value.shape}"
        value = value.tolist()
    if isinstance(value, Mapping):
        return ", ".join(f"{key}={readable(item, digits)}" for key, item in value.items()) or "–"
    if isinstance(value, list | tuple):
        if len(value) > LONGEST_SHOWN:
            return f"{len(value)} values"
        return "[" + ", ".join(readable(item, digits) for item in value) + "]"
    if isinstance(value, float):
        return "–" if math.isnan(value) else f"{value:.{digits}g}"
    return "–" if value is None else str(value)


def column_names(rows: Sequence[Row]) -> list[str]:
    return list({name: None for row in rows for name in row})


def text_table(rows: Sequence[Row], digits: int = 6) -> str:
    """`rows` in aligned columns. Cells are never cut or wrapped, since half a number misleads."""
    names = column_names(rows)
    lines = [names, *([readable(row.get(name), digits) for name in names] for row in rows)]
    if len(names) > max(len(rows), NARROW):  # a few long records read best side by side
        lines = [list(column) for column in zip(*lines, strict=True)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)


def to_error(estimate: Any, error: Any) -> tuple[Any, Any]:
    """An estimate and its error, or its interval, as text. Without an error they stay as they are.

    >>> to_error(1.693981434, 0.04351)
    ('1.694', '0.044')
    """
    interval = isinstance(error, tuple | list) and len(error) == 2 and None not in error
    size = (error[1] - error[0]) / 2 if interval else error
    if not (isinstance(estimate, float) and isinstance(size, float) and 0 < size < math.inf):
        return estimate, error
    place = ERROR_DIGITS - 1 - math.floor(math.log10(size))
    return _fixed(estimate, place), _fixed(error, place)


def _fixed(value: Any, place: int) -> Any:
    """`value` to that decimal place, with an exponent where zeros would only pad it."""
    if isinstance(value, tuple | list):
        return [_fixed(end, place) for end in value]
    value = round(float(value), place)
    if not math.isfinite(value) or (value == 0 and abs(place) > 9):
        return value
    if value == 0 or (1e-4 <= abs(value) < 1e9):
        return f"{value:z.{min(max(place, 0), 16)}f}"
    return f"{value:.{min(math.floor(math.log10(abs(value))) + place, 16)}e}"


def as_mapping(value: Any) -> Any:
    """A dataclass or named tuple as a dictionary, and anything else as it is."""
    if dataclasses.is_dataclass(value):
        return {f.name: getattr(value, f.name) for f in dataclasses.fields(value) if f.repr}
    return value._asdict() if hasattr(value, "_asdict") else value
