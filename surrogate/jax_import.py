"""Work that waits until someone imports JAX, since the import takes longer than most answers."""

import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

_waiting: list[Callable[[ModuleType], object]] = []


def once_jax_is_imported(action: Callable[[ModuleType], object]) -> None:
    """Call action(jax) now if JAX is loaded, and otherwise as the last step of its import."""
    if "jax" in sys.modules:
        import jax  # this waits if another thread is halfway through the import

        action(jax)
    else:
        _waiting.append(action)


class _Watcher:
    """An import hook that lets the usual finders find JAX, and runs the actions after it."""

    def find_spec(self, name: str, *where: Any) -> ModuleSpec | None:
        if name != "jax":
            return None
        later = sys.meta_path[sys.meta_path.index(self) + 1 :]
        spec = next(filter(None, (finder.find_spec(name, *where) for finder in later)), None)
        if spec is not None:
            spec.loader = _Loader(spec.loader)  # type: ignore[assignment]
        return spec


class _Loader:
    def __init__(self, loader: Any) -> None:
        self.loader = loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self.loader, name)

    def exec_module(self, jax: Any) -> None:
        jax.__loader__ = jax.__spec__.loader = self.loader
        self.loader.exec_module(jax)
        while _waiting:
            _waiting.pop()(jax)


if "jax" not in sys.modules:
    sys.meta_path.insert(0, _Watcher())
