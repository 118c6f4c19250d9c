"""The errors of [BGZ] that `as_printed` can switch back on, for comparison."""

from collections.abc import Collection
from typing import TypeAlias

from surrogate.checks import choice

MISPRINTS = ("xi", "h1")
AsPrinted: TypeAlias = bool | str | Collection[str]


def misprints(as_printed: AsPrinted) -> tuple[str, ...]:
    """The errors meant by True (all), False (none), a name, or several names."""
    if isinstance(as_printed, bool):
        return MISPRINTS if as_printed else ()
    several = isinstance(as_printed, Collection) and not isinstance(as_printed, str)
    names = {
        choice("as_printed", name, MISPRINTS) for name in (as_printed if several else [as_printed])
    }
    return tuple(name for name in MISPRINTS if name in names)
