"""The manual names things that exist, and leaves no public name out."""

import re
from pathlib import Path

import numpy as np
import pytest
from typer.main import get_command

import calibration
import surrogate
from calibration.cli.app import app

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def text(path):
    return (ROOT / path).read_text("utf-8")


def anchors(page):
    found = []
    for title in re.findall(r"^#+ (.*)", text(page), re.MULTILINE):
        slug = re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-")
        found.append(f"{slug}-1" if slug in found else slug)
    return found


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", text(page)):
        target = page.parent / (file or page.name)
        assert target.exists(), file
        assert not anchor or anchor in anchors(target), (file, anchor)


def test_the_reference_has_every_public_name():
    assert {*surrogate.__all__, *calibration.__all__} <= set(
        re.findall(r"`(\w+)", text("docs/api.md"))
    )


def test_the_page_of_commands_has_every_option():
    commands = get_command(app).commands.values()
    options = {option.opts[0] for command in commands for option in command.params}
    assert options <= set(re.findall(r"-[-\w]+", text("docs/commands.md")))


def test_the_tests_cited_for_the_papers_exist():
    source = "".join(map(text, ROOT.glob("tests/*/test_*.py")))
    cited = set(re.findall(r"`(test_\w+)`", text("docs/papers.md")))
    assert cited
    assert cited <= set(re.findall(r"^def (test_\w+)", source, re.MULTILINE))


def test_the_readme_has_the_constants():
    rows = re.findall(r"^\| (\d+ \|.*) \|$", text("README.md"), re.MULTILINE)
    q, *columns = np.array([row.split("|") for row in rows], float).T
    table = calibration.constants(q)
    names = "beta_c lambda_star xi_linear c_cm c_sw xi_exponential c_glauber"
    for name, column in zip(names.split(), columns, strict=True):
        assert column == pytest.approx(getattr(table, name), abs=5e-7)
