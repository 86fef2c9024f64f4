import re
import shlex
from pathlib import Path

import pytest

import cellmotion as cm
from cellmotion.cli.main import COMMANDS

DOCS = Path(__file__).parents[1] / "docs"


@pytest.mark.parametrize(
    ("page", "result"),
    [("tutorial-biologist.md", "experiment/comparison/report.html"), ("tutorial-modeller.md", "fitted/report.html")],
)
def test_a_tutorial_runs_as_written(page, result, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for language, code in re.findall(r"```(sh|python)\n(.*?)```", (DOCS / page).read_text("utf-8"), re.DOTALL):
        if language == "python":
            exec(code, names)
        else:
            for line in code.splitlines():
                status, _, messages = cli(*shlex.split(line)[1:])
                assert status == 0, messages
    assert (tmp_path / result).exists()


def test_the_reference_names_everything_public():
    text = (DOCS / "commands.md").read_text("utf-8") + (DOCS / "python.md").read_text("utf-8")
    assert not [name for name in {*COMMANDS, *cm.__all__} - {"__version__"} if name not in text]
