"""The decorators that compile the inner loops."""

import contextlib
import gc
from collections.abc import Callable
from typing import Any

import numba
from numba.core.compiler import Compiler
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import CPUDispatcher

from calibration.progress import checkpoint
from calibration.random_graphs.code_cache import CodeCache

# Without the GIL, threads run replicas in parallel. NumPy's error model has no checks to pay for.
OPTIONS = {"nopython": True, "nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


def jit(function: Callable[..., Any], counts_references: bool = True) -> Any:
    """Compile `function` at its first call, and keep the code on disk where that is possible."""
    if numba.config.DISABLE_JIT:
        return function
    return Compiled(function, targetoptions=OPTIONS | {"_nrt": counts_references})


def lean_jit(function: Callable[..., Any]) -> Any:
    """`jit` for code that neither makes nor returns an array, and so need not count references.

    The atomic counting for each array argument would cost as much as drawing a variate.
    """
    return jit(function, counts_references=False)


class Compiled(CPUDispatcher):
    """A function that Python can call, with a lighter twin for compiled code to call.

    numba would give each helper a wrapper for Python and machine code of its own, and optimise it
    again inside each of its callers. Leaving all that to the outermost caller halves the wait.
    """

    def __init__(self, function: Callable[..., Any], locals: Any = None, targetoptions: Any = None):
        options = targetoptions | {"no_cpython_wrapper": True}
        self.twin = CPUDispatcher(function, {}, options, pipeline_class=HelperCompiler)
        super().__init__(function, {}, targetoptions)

    @property
    def _numba_type_(self) -> Any:
        return self.twin._numba_type_

    def compile(self, signature: Any) -> Any:
        """Load or compile. The garbage collector is paused, or it takes a tenth of the time."""
        with contextlib.suppress(RuntimeError):  # no cache folder is writable
            self._cache = CodeCache(self.py_func, self.targetoptions)
        with global_compiler_lock, contextlib.ExitStack() as afterwards:
            if gc.isenabled():
                afterwards.callback(gc.enable)
            gc.disable()
            return super().compile(signature)


class HelperCompiler(Compiler):
    """Stops at LLVM's intermediate code, which is all that a caller links in."""

    def compile_extra(self, function: Callable[..., Any]) -> Any:
        library = self.state.targetctx.codegen().create_library(function.__qualname__)
        library._optimize_functions = library._optimize_final_module = lambda *module: None
        library._finalize_final_module = lambda: setattr(library, "_finalized", True)
        self.state.library, self.state.flags.no_compile = library, True
        result = super().compile_extra(function)
        checkpoint()  # Ctrl-C takes effect between helpers
        handle = (
            object().__dir__
        )  # numba files a function under its entry point: any fresh built-in
        self.state.targetctx.insert_user_function(handle, result.fndesc, [library])
        return result._replace(entry_point=handle)
