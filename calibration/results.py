"""What every result can do: print itself, and turn into plain data."""

import dataclasses
import html
import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

LONGEST_SHOWN = 8  # longer arrays are shown by their shape


class Result:
    """Base of the frozen result dataclasses. Fields with repr=False are not shown or exported."""

    def __init_subclass__(cls) -> None:
        cls.__repr__ = Result.__repr__  # type: ignore[method-assign]  # or dataclass writes its own

    def to_dict(self) -> dict[str, Any]:
        """The fields as JSON types; what is NaN or infinite becomes None."""
        return plain(self)

    def __repr__(self) -> str:
        rows = list(self._rows())
        width = max(len(name) for name, _ in rows)
        return "\n".join([type(self).__name__, *(f"  {k:{width}}  {v}" for k, v in rows)])

    def _repr_html_(self) -> str:
        cell = '<td style="text-align:left">{}</td>'.format
        rows = "".join(f"<tr>{cell(k)}{cell(html.escape(v))}</tr>" for k, v in self._rows())
        return f"<table><caption>{type(self).__name__}</caption>{rows}</table>"

    def _rows(self) -> Iterator[tuple[str, str]]:
        return ((name, readable(value)) for name, value in _as_mapping(self).items())


def plain(value: Any) -> Any:
    """`value` in the types of strict JSON."""
    value = _as_mapping(value)
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist() if value.dtype.kind in "biu" else plain(value.tolist())
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def readable(value: Any, digits: int = 6) -> str:
    """`value` on one line, for people."""
    value = _as_mapping(value)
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
        return f"{value:.{digits}g}"
    return "–" if value is None else str(value)


def _as_mapping(value: Any) -> Any:
    """A dataclass or named tuple as a dictionary, and anything else as it is."""
    if dataclasses.is_dataclass(value):
        return {f.name: getattr(value, f.name) for f in dataclasses.fields(value) if f.repr}
    return value._asdict() if hasattr(value, "_asdict") else value
