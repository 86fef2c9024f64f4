import re
import shlex
from pathlib import Path

import pytest
from helpers import undefined_columns

import cellmotion as cm
from cellmotion.cli.main import COMMANDS

DOCS = Path(__file__).parents[1] / "docs"


RESULTS = {"tutorial-biologist.md": "experiment/comparison/report.html", "tutorial-modeller.md": "fitted/report.html"}


def code_of(page):
    return re.findall(r"```(sh|python)\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


def pages():
    """Today's tutorials, and the code of each released one that differs."""
    released = sorted((Path(__file__).parent / "stored").glob("*/tutorial-*.md"))
    return [*(DOCS / name for name in RESULTS), *(p for p in released if code_of(p) != code_of(DOCS / p.name))]


@pytest.mark.parametrize("page", pages(), ids=lambda page: f"{page.parent.name}/{page.stem}")
def test_a_tutorial_runs_as_written(page, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for language, code in code_of(page):
        if language == "python":
            exec(code, names)
        else:
            for line in code.splitlines():
                status, _, messages = cli(*shlex.split(line)[1:])
                assert status == 0, messages
    assert (tmp_path / RESULTS[page.name]).exists()
    assert not undefined_columns(tmp_path)


def test_the_reference_names_everything_public():
    text = (DOCS / "commands.md").read_text("utf-8") + (DOCS / "python.md").read_text("utf-8")
    assert not [name for name in {*COMMANDS, *cm.__all__} - {"__version__"} if name not in text]
