"""--dynamics FILE.py:NAME"""

import importlib
import sys
import traceback
from contextlib import redirect_stdout
from pathlib import Path
from types import ModuleType
from typing import Any

from surrogate.checks import require


def loaded(option: str | None) -> Any:
    """The object that FILE.py:NAME stands for. The name of a built-in dynamics stays as it is."""
    if option is None or not (":" in option or option.endswith(".py")):
        return option
    file, _, name = option.rpartition(":")
    require(
        file.endswith(".py") and name.isidentifier(),
        f"--dynamics must be FILE.py:NAME, such as model.py:blume_capel; got {option!r}",
    )
    defined = vars(_imported(file))
    models = [key for key, value in defined.items() if hasattr(type(value), "critical_beta")]
    require(
        name in defined,
        f"--dynamics: {file} does not define {name}; it has {', '.join(models) or 'no dynamics'}",
    )
    return defined[name]


def _imported(file: str) -> ModuleType:
    """By its own name and from its own folder, as numba and the file's own imports need."""
    import cloudpickle

    path = Path(file).expanduser().resolve()
    require(path.is_file(), f"--dynamics: there is no file {file}")
    namesake = sys.modules.get(path.stem)
    require(
        "." not in path.stem and (namesake is None or vars(namesake).get("__file__") == str(path)),
        f"--dynamics: rename {file}, since Python takes {path.stem} for another module",
    )
    sys.path.insert(0, str(path.parent))
    try:
        with redirect_stdout(sys.stderr):  # what the file prints must not spoil JSON or CSV
            module = importlib.import_module(path.stem)
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == str(path)]
        where = f"{file}, line {lines[-1]}" if lines else file
        raise ValueError(f"--dynamics: {where}: {type(error).__name__}: {error}") from None
    cloudpickle.register_pickle_by_value(module)  # so that a cluster needs no copy of the file
    return module
