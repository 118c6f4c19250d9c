"""CI's pinned versions are those that the package says it needs."""

import tomllib
from pathlib import Path

from packaging.requirements import Requirement
from packaging.version import Version

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]


def pins(name):
    lines = (ROOT / ".ci" / name).read_text("utf-8").splitlines()
    return dict(line.split("==") for line in lines if not line.startswith("#"))


def test_each_lower_bound_is_the_version_that_ci_tries():
    extras, pinned = PROJECT["optional-dependencies"], pins("lower-bounds.txt")
    for needed in map(Requirement, [*PROJECT["dependencies"], *extras["dask"], *extras["sdeint"]]):
        (bound,) = needed.specifier
        assert Version(pinned[needed.name]) == Version(bound.version), needed


def test_every_requirement_is_pinned():
    extras, pinned = PROJECT["optional-dependencies"].values(), pins("constraints.txt")
    lines = [*PROJECT["dependencies"], *(line for extra in extras for line in extra)]
    assert {Requirement(line).name for line in lines} - set(pinned) == {PROJECT["name"]}
