"""Refusing what would not fit."""

import psutil

from surrogate.checks import require


def require_memory(size: float, request: str, remedy: str) -> None:
    """Raise unless `size` bytes are available."""
    available = psutil.virtual_memory().available
    require(
        size <= available,
        f"{request} would take {size / 1e9:.3g} GB and {available / 1e9:.3g} GB are free: {remedy}",
    )
