"""Sending work to a user's executor, whose workers may have other code than this process."""

import hashlib
import pickle
from collections.abc import Callable
from concurrent.futures import Future
from functools import cache, partial
from pathlib import Path
from typing import Any

from surrogate.checks import require

Task = Callable[[], Any]
OTHER_CODE = "a worker {}: each needs this version of potts-surrogate, and any module of your own"


def submitter(executor: Any) -> Callable[[Task], Future[Any]]:
    """`executor.submit`, for an Executor or a Dask client, with a check of the worker's code."""
    if hasattr(executor, "get_executor"):  # the futures of a Dask client are of its own kind
        executor = executor.get_executor(pure=False)
    require(
        callable(getattr(executor, "submit", None)),
        f"executor must be a concurrent.futures.Executor or a Dask client, not {executor!r}",
    )
    version, on_dask = source_digest(), type(executor).__module__.startswith("distributed.")

    def submit(task: Task) -> Future[Any]:
        checked = partial(run_checked, version, task)
        return executor.submit(sealed(checked) if on_dask else checked)

    return submit


@cache
def source_digest() -> str:
    """It tells versions apart even where their numbers are equal, as between two commits."""
    root = Path(__file__).parents[2]
    files = [path for name in ("calibration", "surrogate") for path in (root / name).rglob("*.py")]
    return hashlib.sha256("".join(sorted(f.read_text("utf-8") for f in files)).encode()).hexdigest()


def run_checked(version: str, task: Task) -> Any:
    require(source_digest() == version, OTHER_CODE.format("has another version"))
    return task()


def sealed(task: Task) -> Task:
    """`task` in a form that Dask's scheduler can unpack without this package.

    A nested function travels as its own code, and it holds the task as plain bytes.
    """
    import cloudpickle

    contents = cloudpickle.dumps(task)

    def potts_surrogate() -> Any:  # Dask's dashboard shows this name
        try:
            opened = pickle.loads(contents)
        except (ImportError, AttributeError) as error:
            raise ValueError(OTHER_CODE.format(f"cannot load the runs ({error})")) from None
        return opened()

    return potts_surrogate
