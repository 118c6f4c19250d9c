"""--dynamics FILE.py:NAME"""

from __future__ import annotations

import importlib
import sys
import traceback
from contextlib import redirect_stdout
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from surrogate.checks import require


class DynamicsFile(NamedTuple):
    """A user's dynamics, by the file that defines it and its name there."""

    path: Path
    name: str

    @classmethod
    def named_by(cls, option: str | None) -> DynamicsFile | None:
        """None for the name of a built-in dynamics."""
        if option is None or not (":" in option or option.endswith(".py")):
            return None
        path, _, name = option.rpartition(":")
        require(
            path.endswith(".py") and name.isidentifier(),
            f"--dynamics must be FILE.py:NAME, such as model.py:blume_capel; got {option!r}",
        )
        return cls(Path(path).expanduser(), name)

    def load(self) -> Any:
        require(self.path.is_file(), f"--dynamics: there is no file {self.path}")
        import cloudpickle

        module = self._imported()
        cloudpickle.register_pickle_by_value(module)  # so a cluster needs no copy of the file
        defined = vars(module)
        models = [
            name
            for name, value in defined.items()
            if hasattr(type(value), "chain") and not isinstance(value, ModuleType)
        ]
        require(
            self.name in defined,
            f"--dynamics: {self.path} does not define {self.name}; "
            + (f"it has {', '.join(models)}" if models else "it has no dynamics"),
        )
        return defined[self.name]

    def _imported(self) -> ModuleType:
        """By its own name and from its own folder, as numba and its own imports need."""
        path = self.path.resolve()
        loaded = getattr(sys.modules.get(path.stem), "__file__", None)
        require(
            "." not in path.stem and (path.stem not in sys.modules or loaded == str(path)),
            f"--dynamics: rename {self.path}, since Python takes {path.stem} for another module",
        )
        sys.path.insert(0, str(path.parent))
        try:
            with redirect_stdout(sys.stderr):  # what the file prints must not spoil JSON or CSV
                return importlib.import_module(path.stem)
        except (Exception, SystemExit) as error:
            frames = traceback.extract_tb(error.__traceback__)
            lines = [frame.lineno for frame in frames if frame.filename == str(path)]
            where = f"{self.path}, line {lines[-1]}" if lines else self.path
            raise ValueError(f"--dynamics: {where}: {type(error).__name__}: {error}") from None

    def __str__(self) -> str:
        return f"{self.path}:{self.name}"
