"""The cache of compiled code, and interrupting the compiler."""

import importlib
import os
import shutil
import subprocess
import sys
from concurrent.futures import CancelledError
from pathlib import Path

import numba
import pytest

import calibration
from calibration import progress
from calibration.random_graphs.compilation import jit

HELPER = """
import numpy as np
from calibration.random_graphs.compilation import jit
OFFSET, TABLE = 1, np.array([10])

@jit
def helper(x):
    return 100 * x + TABLE[0]
"""
CALLER = """
from calibration.random_graphs.compilation import jit
from cached_helper import OFFSET, helper

@jit
def caller(x):
    return helper(x) + OFFSET

def scaled(factor):
    return jit(lambda x: factor * x)
"""


@pytest.fixture
def fresh_import(tmp_path, monkeypatch):
    """Imports the two modules above as a new process would, with nothing compiled in memory."""
    (tmp_path / "cached_helper.py").write_text(HELPER)
    (tmp_path / "cached_caller.py").write_text(CALLER)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "cache"))

    def forget():
        for name in ("cached_caller", "cached_helper"):
            sys.modules.pop(name, None)

    def load():
        forget()
        return importlib.import_module("cached_caller")

    yield load
    forget()


def outcome(function):
    """The value at 1, and whether the code came from the disk."""
    return function(1), bool(function.stats.cache_hits)


@pytest.mark.parametrize(
    ("old", "new", "value"), [("100 *", "200 *", 211), ("[10]", "[20]", 121), ("= 1,", "= 2,", 112)]
)
def test_a_change_in_another_file_reaches_the_caller(fresh_import, tmp_path, old, new, value):
    assert [outcome(fresh_import().caller) for _ in range(2)] == [(111, False), (111, True)]
    (tmp_path / "cached_helper.py").write_text(HELPER.replace(old, new))
    assert [outcome(fresh_import().caller) for _ in range(2)] == [(value, False), (value, True)]


def test_each_closure_keeps_its_own_code(fresh_import):
    found = [outcome(fresh_import().scaled(factor)) for factor in (2, 3, 2, 3)]
    assert found == [(2, False), (3, False), (2, True), (3, True)]


@pytest.mark.parametrize("damage", [lambda b: b"", lambda b: b[:999], lambda b: b[:-9] + bytes(9)])
def test_a_damaged_cache_is_rebuilt(fresh_import, tmp_path, damage):
    fresh_import().caller(1)
    for path in (tmp_path / "cache").rglob("*.nb?"):
        path.write_bytes(damage(path.read_bytes()))
    assert [outcome(fresh_import().caller) for _ in range(2)] == [(111, False), (111, True)]


def test_a_full_disk_costs_only_time(fresh_import):
    resource = pytest.importorskip("resource")
    caller, limits = fresh_import().caller, resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, limits[1]))  # a longer write now fails
    try:
        value = caller(1)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (value, outcome(fresh_import().caller)) == (111, (111, False))


def test_only_compiling_is_announced(fresh_import, caplog):
    for expected in (1, 0):
        caplog.clear()
        progress.announce_compiling.cache_clear()
        fresh_import().caller(1)
        assert caplog.text.count("Compiling") == expected


def test_an_interrupt_ends_the_compilation_and_does_no_harm(fresh_import):
    caller, token = fresh_import().caller, progress.CURRENT.set(progress.Monitor(cancelled=True))
    try:
        with pytest.raises(CancelledError):
            caller(1)
    finally:
        progress.CURRENT.reset(token)
    assert caller(1) == 111


def test_a_helper_can_be_called_from_python_and_from_plain_numba():
    double = jit(lambda x: 2 * x)
    assert (numba.njit(lambda x: double(x) + 1)(3), double(3)) == (7, 6)


@pytest.mark.slow
def test_it_runs_where_no_cache_can_be_written(tmp_path):
    """Files stand in the way of each cache folder, which stops the superuser too."""
    root = Path(calibration.__file__).parent.parent
    for package in ("calibration", "surrogate"):
        shutil.copytree(root / package, tmp_path / package, ignore=lambda *_: ["__pycache__"])
    for module in list(tmp_path.rglob("__init__.py")):
        (module.parent / "__pycache__").touch()
    blocked = str(tmp_path / "calibration" / "__pycache__")
    environment = os.environ | dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], blocked)
    code = (
        "import calibration as c; print(c.__file__);"
        "print(c.simulate('glauber', q=3, n=99, start=1, steps=0).order_parameter)"
    )
    out = subprocess.check_output(
        [sys.executable, "-c", code], cwd=tmp_path, env=environment, text=True
    )
    assert out.split() == [str(tmp_path / "calibration" / "__init__.py"), "[[99]]"]
    assert not list(tmp_path.rglob("*.nbc"))
