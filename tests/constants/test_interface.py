import csv
import math
import subprocess
import sys

import numpy as np
import pytest

import calibration
import surrogate
from calibration import critical_offset
from calibration.setting import Setting


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: critical_offset("cm", 2), "saddle only for q > 2; got 2"),
        (lambda: critical_offset("cm", [3, 2.0005]), r"range \[2.001, 1000\]; got 2.0005"),
        (lambda: critical_offset("cm", 1001), "supported range"),
        (lambda: critical_offset("cm", math.nan), "q must be finite; got nan"),
        (lambda: critical_offset("cm", "three"), "q must be a real number"),
        (lambda: critical_offset("cm", None), "q must be a real number"),
        (lambda: critical_offset("cm", []), "q is empty"),
        (lambda: critical_offset("wolff", 3), "dynamics must be one of cm, sw, glauber"),
        (lambda: critical_offset(3, 3), "Dynamics protocol"),
        (lambda: critical_offset("cm", 3, ordered_probability=1), r"must be in \(0, 1\); got 1"),
        (lambda: critical_offset("cm", 3, beta=2.9), "give an ordered_probability"),
        (lambda: critical_offset("cm", 3, convention="self-counting"), "convention for cm"),
        (lambda: critical_offset("cm", 3, start_from="spins"), "start_from for cm"),
        (lambda: critical_offset("cm", 3, as_printed="h2"), "as_printed must be one of xi, h1"),
        (lambda: surrogate.chayes_machta(3, beta=3), r"\(2.7456\d+, 3\); got 3"),
        (lambda: surrogate.glauber(3, beta=2.7), "saddle only for beta"),
        (lambda: surrogate.glauber(3, n=0), "n must be"),
        (lambda: surrogate.thresholds(0.5), "q must be"),
        (lambda: surrogate.sw_map(1.2, 3, 2), r"m must be in \[0, 1\]"),
        (lambda: surrogate.bisect(np.exp, (0.0, 1.0)), "holds no root"),
        (lambda: Setting.of("cm", q=3, n=2.5), "n must be a whole number"),
        (lambda: Setting.of("cm", q=3, n="nan"), "n must be a whole number"),
        (lambda: Setting.of("cm", q=3, n=9, beta="x"), "one of u, c, s"),
        (lambda: Setting.of("cm", q=3, n=9, beta=2, beta_offset=1), "needs beta c or u"),
    ],
)
def test_bad_input_names_its_cause(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()


def test_input_as_people_type_it():
    assert critical_offset("CM", "3") == critical_offset("Chayes–Machta", np.float32(3))
    setting = Setting.of("SW", q=3, n="1e6", beta="beta_u", beta_offset=2)
    assert setting.n == 10**6
    assert setting.beta == pytest.approx(2.7456435767 + 2e-4, abs=1e-9)


def test_beta_offset_tilts_the_odds():
    xi, tilted = calibration.disordered_weight(3, beta_offset=[0, 12])
    assert (1 / tilted - 1) / (1 / xi - 1) == pytest.approx(math.e)


def test_a_plain_call_loads_nothing_heavy_and_changes_no_setting():
    program = (
        "import sys, calibration; c = calibration.critical_offset('cm', 3); import jax;"
        "print(c.dtype, jax.config.jax_enable_x64, {'numba', 'matplotlib'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).split() == [
        "float64",
        "False",
        "set()",
    ]


def test_json(cli):
    document = cli("constants -q 3 -q 2.5 --json").json
    assert list(document) == ["schema_version", "version", "parameters", "results", "summary"]
    whole, real = document["results"]
    assert whole["c_glauber"] == pytest.approx(0.19047249218338508)
    assert whole["conventions"]["c_glauber"] == "exponential"
    assert real["c_cm"] == pytest.approx(1.2802036715448213)
    assert real["c_sw"] is real["c_sw_spins"] is real["c_glauber"] is real["n"] is None


def test_csv_keeps_every_digit_and_the_convention(cli):
    (row,) = csv.DictReader(cli("constants -q 3 --convention Exponential --csv").out.splitlines())
    assert float(row["c_cm"]) == pytest.approx(0.2812148490069973, abs=1e-13)
    assert row["conventions.c_cm"] == "exponential"


def test_table_and_plot(cli, tmp_path):
    outcome = cli("constants -q 3 -q 4 --as-printed --plot", tmp_path / "c.png")
    assert "-3.585027946" in outcome.out
    assert (tmp_path / "c.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    "options",
    [
        "",
        "-q x",
        "-q nan",
        "-q 2",
        "-q 1e9",
        "-q 3 --convention x",
        "-q 3 --json --csv",
        "-q 3 --plot no/such/folder.png",
        "-q 3 --plot figure.doc",
    ],
)
def test_nonsense_gets_a_short_message(cli, options):
    outcome = cli(f"constants {options}")
    assert (outcome.status, outcome.out) == (2, "")
    assert "Error" in outcome.err
