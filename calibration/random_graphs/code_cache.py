"""Compiled code on disk, found again by a digest of all that went into it.

numba's own cache looks only at the file of the function itself, so it outlives changes to the
functions that it calls. It also ends the program if the disk is full or its index is damaged.
"""

import contextlib
import hashlib
import inspect
import pickle
from collections.abc import Callable, Iterator
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numba
import numpy as np
from numba.core.caching import FunctionCache
from numba.core.extending import _Intrinsic
from numba.core.runtime import rtsys
from numba.core.serialize import dumps

from calibration.progress import announce_compiling

CHECKSUM_BYTES = hashlib.sha256().digest_size
LIBRARIES = ("numba", "numpy")  # their versions stand for their code


class CodeCache(FunctionCache):
    """One file for each signature. One whose checksum fails is stale or damaged, and is ignored."""

    def __init__(self, function: Callable[..., Any], options: dict[str, Any]) -> None:
        super().__init__(function)
        self._options = options

    def load_overload(self, signature: Any, context: Any) -> Any:
        with contextlib.suppress(OSError):
            stored = self._path(signature, context.codegen()).read_bytes()
            checksum, code = stored[:CHECKSUM_BYTES], stored[CHECKSUM_BYTES:]
            if checksum == self._checksum(code):
                rtsys.initialize(context)  # all that loading needs of the compiler's slow start
                return self._impl.rebuild(context, pickle.loads(code))
        announce_compiling()
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if not self._impl.check_cachable(compiled):
            return
        code, path = dumps(self._impl.reduce(compiled)), self._path(signature, compiled.codegen)
        with contextlib.suppress(OSError):  # a full disk costs only the next process's time
            path.write_bytes(self._checksum(code) + code)

    def _path(self, signature: Any, codegen: Any) -> Path:
        enclosed = [cell.cell_contents for cell in self._py_func.__closure__ or ()]
        parts = ingredients([repr(signature), codegen.magic_tuple(), enclosed], set())
        variant = hashlib.sha256(b"\0".join(parts)).hexdigest()
        return Path(self.cache_path, f"{self._impl.filename_base}.{variant[:16]}.nbc")

    def _checksum(self, code: bytes) -> bytes:
        sources = ingredients(
            [numba.__version__, np.__version__, self._options, self._py_func], set()
        )
        return hashlib.sha256(b"\0".join([*sources, code])).digest()


def ingredients(value: Any, seen: set[int]) -> Iterator[bytes]:
    """What numba freezes into the code: a function's bytecode, and all that it refers to."""
    if isinstance(value, np.ndarray):
        yield repr((value.dtype, value.shape)).encode() + value.tobytes()
    elif isinstance(value, tuple | list):
        for item in value:
            yield from ingredients(item, seen)
    elif isinstance(value, CodeType):
        yield value.co_code + repr(value.co_names).encode()
        yield from ingredients(value.co_consts, seen)
    elif hasattr(value, "py_func"):
        yield from ingredients([value.targetoptions, value.py_func], seen)
    elif isinstance(value, _Intrinsic):  # it writes LLVM's code with whatever its module holds
        yield Path(inspect.getfile(value.__wrapped__)).read_bytes()
    elif isinstance(value, FunctionType):
        yield value.__qualname__.encode()
        if id(value) not in seen and value.__module__.partition(".")[0] not in LIBRARIES:
            seen.add(id(value))
            yield from ingredients([value.__code__, value.__defaults__, *referents(value)], seen)
    elif isinstance(value, ModuleType | type):
        yield repr((value.__name__, getattr(value, "_fields", None))).encode()
    else:
        yield repr(value).encode()


def referents(function: FunctionType) -> list[Any]:
    """The globals and the enclosing variables that a function uses, and `module.name` too."""
    names = list(names_in(function.__code__))
    found = [function.__globals__.get(name) for name in names]
    found += [cell.cell_contents for cell in function.__closure__ or ()]
    modules = [item for item in found if isinstance(item, ModuleType)]
    own = [module for module in modules if module.__name__.partition(".")[0] not in LIBRARIES]
    return found + [vars(module).get(name) for module in own for name in names]


def names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from names_in(constant)
