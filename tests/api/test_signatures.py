"""What editors, `help` and mypy see."""

import ast
import inspect
import runpy
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

import cellmotion as cm
from cellmotion.cli.main import COMMANDS

ROOT = Path(__file__).parents[2]
FUNCTIONS = [name for name in cm.__all__ if inspect.isfunction(getattr(cm, name))]

PROGRAM = """
import cellmotion as cm
p = cm.detect("movie.tif", detector=cm.detectors.Blob(diameter=9), frames=10, pixel_size=(0.5, 0.5))
tracks = cm.link(p, max_distance=3, linker=cm.linkers.Auto(memory=3))
cm.simulate(lambda x, v, dt, rng, kick=1: (x, v), kick=2)
cm.link(p, max_distanse=3)
cm.link(p, memory="three")
cm.linkers.Auto(memry=3)
cm.simulate("vicsek", speeed=1)
"""


def test_mypy_rejects_wrong_keywords_and_accepts_right_ones(tmp_path):
    (tmp_path / "program.py").write_text(PROGRAM)
    command = [sys.executable, "-m", "mypy", tmp_path / "program.py"]
    lines = subprocess.run(command, cwd=ROOT, capture_output=True, text=True).stdout.splitlines()
    errors = [line for line in lines if ": error:" in line]
    assert [int(line.split("program.py:")[1].split(":")[0]) for line in errors] == [6, 7, 8, 9]
    assert 'did you mean "max_distance"' in errors[0]


def test_the_typed_keywords_are_those_of_the_settings():
    for path, text in runpy.run_path(ROOT / "tools/write_keywords.py")["keyword_files"]().items():
        assert path.read_text("utf-8") == text, "run tools/write_keywords.py"


@pytest.mark.parametrize("name", FUNCTIONS)
def test_help_explains_every_parameter(name):
    function = getattr(cm, name)
    parameters = [one for one in inspect.signature(function).parameters.values() if one.kind is not one.VAR_KEYWORD]
    assert not [one.name for one in parameters if f"\n{one.name} : " not in inspect.getdoc(function)]


@pytest.mark.parametrize("command", COMMANDS)
def test_every_option_is_a_keyword(command, cli):
    lines = cli(command, "--help")[1].splitlines()
    options = {line.split()[0].strip(",")[2:].replace("-", "_") for line in lines if line.startswith("  --")}
    assert options - set(inspect.signature(getattr(cm, command)).parameters) <= {"json", "scheduler"}
    assert "`" not in "".join(lines)


def test_an_error_names_the_keyword_in_python_and_the_option_on_the_command_line(tmp_path, cli):
    (tmp_path / "p.csv").write_text("frame,y,x\n0,1,1\n")
    with pytest.raises(cm.InputError, match=r"^`max_distance` cannot be -1"):
        cm.link(tmp_path / "p.csv", max_distance=-1)
    assert "--max-distance cannot be '-1'" in cli("link", tmp_path / "p.csv", "-o", "t.csv", "--max-distance", -1)[2]


def source_nodes(*left_out):
    paths = (path for path in (ROOT / "src").rglob("*.py") if not set(left_out) & set(path.parts))
    return [node for path in paths for node in ast.walk(ast.parse(path.read_text("utf-8")))]


def test_no_message_below_the_command_line_names_an_option():
    calls = [node for node in source_nodes("cli") if isinstance(node, ast.Call)]
    messages = [
        ast.unparse(call) for call in calls if getattr(call.func, "id", "") in ("InputError", "notify", "inform")
    ]
    assert len(messages) > 200
    assert not [message for message in messages if "--" in message]


def test_no_two_classes_have_one_name():
    names = Counter(node.name.strip("_") for node in source_nodes() if isinstance(node, ast.ClassDef))
    assert not [name for name, count in names.items() if count > 1]
