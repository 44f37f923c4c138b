"""The manual stays true to the code."""

import re
import subprocess
import sys

import pytest

from anomaly_processors.cli.app import app
from helpers import ROOT

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])


def test_the_api_reference_is_current():
    written = subprocess.check_output([sys.executable, ROOT / "docs/api.py"], text=True)
    assert written == (ROOT / "docs/api.md").read_text(), "run `make docs`"


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text())
    for path, anchor in links:
        target = page.parent / path if path else page
        assert target.exists()
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_every_command_and_option_is_in_the_manual():
    manual = "".join(page.read_text() for page in PAGES)
    for name, command in app.commands.items():
        assert f"anomaly {name}" in manual
        for option in (each.opts for each in command.params if each.opts[0].startswith("-")):
            assert any(each in manual for each in option), f"{name} {option}"
