"""Writes the keywords of the public functions as types, for mypy and editors: python tools/write_keywords.py

Run it after changing a setting. A test fails while the files are out of date.
"""

import inspect
import subprocess
import sys
import textwrap
from pathlib import Path

import cellmotion as cm
from cellmotion.core.keywords import Keyword, keywords_of
from cellmotion.core.signatures import by_name, help_text, types_of

SOURCE = Path(cm.__file__).parent
LOW, HIGH = "io", "pipeline"
"""The packages that get a file. The readers cannot import from the one above them."""

_HEADER = '''"""The keywords of the public functions, for mypy and editors. tools/write_keywords.py writes this file."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypedDict

import numpy as np

from cellmotion.core.aliases import MovieLike, NumbersLike, PointsLike, RangesLike, SlicesLike, TableLike, TracksLike
from cellmotion.core.files import PathLike
from cellmotion.detection.base import Detector
from cellmotion.io.keywords import {from_below}
from cellmotion.linking.auto.model import LinkModel
from cellmotion.linking.base import Linker
from cellmotion.linking.scorers.base import Scorer
from cellmotion.network.model import Model
'''


def _part_name(keyword: Keyword) -> str:
    """Each group of settings, and each registry, is one class, which the functions that take it inherit."""
    if keyword.choice:
        return f"Of{keyword.choice.registry.kind.capitalize()}s"
    defining = next(
        base for base in reversed(keyword.owner.__mro__) if keyword.name in getattr(base, "model_fields", ())
    )
    return f"Of{defining.__name__}"


def _part(name: str, keywords: list[Keyword]) -> str:
    lines = [f"class {name}(TypedDict, total=False):"]
    for keyword, owners in by_name(keywords).items():
        text = textwrap.fill(f'"""{help_text(owners)}"""', 116, subsequent_indent="    ")
        lines += [f"    {keyword}: {' | '.join([*types_of(owners), 'None'])}", f"    {text}"]
    return "\n".join(lines)


def keyword_files() -> dict[Path, str]:
    classes: dict[str, dict[str, str]] = {LOW: {}, HIGH: {}}
    functions = [function for name in cm.__all__ if hasattr(function := getattr(cm, name), "__settings__")]
    for function in sorted(functions, key=lambda one: (one.__module__.split(".")[1] != LOW, one.__name__)):
        own = classes[LOW if function.__module__.split(".")[1] == LOW else HIGH]
        wanted = function.__annotations__["options"].removeprefix("Unpack[").removesuffix("]")
        wanted = wanted.replace("Any", function.__settings__.__name__.replace("Settings", "Keywords"))
        parameters = inspect.signature(function).parameters
        parts: dict[str, list[Keyword]] = {}
        for keyword in keywords_of(function.__settings__, plug_ins=False):
            if keyword.name in parameters and parameters[keyword.name].kind is inspect.Parameter.KEYWORD_ONLY:
                parts.setdefault(_part_name(keyword), []).append(keyword)
        own |= {name: _part(name, keywords) for name, keywords in parts.items() if name not in classes[LOW] | own}
        own.setdefault(wanted, f'class {wanted}({", ".join(parts)}):\n    """Those of `{function.__name__}`."""')
    header = _HEADER.format(from_below=", ".join(classes[LOW]))
    headers = {LOW: header[: header.index("from cellmotion.detection")], HIGH: header}
    return {
        SOURCE / package / "keywords.py": _tidied("\n\n".join([headers[package], *classes[package].values()]))
        for package in classes
    }


def _tidied(code: str) -> str:
    for command in ["check", "--fix-only", "--select", "I,F401"], ["format"]:
        arguments = [sys.executable, "-m", "ruff", *command, "--quiet", "--stdin-filename", str(SOURCE / "keywords.py")]
        code = subprocess.run(arguments, input=code, capture_output=True, encoding="utf-8", check=True).stdout
    return code


if __name__ == "__main__":
    for path, text in keyword_files().items():
        path.write_text(text, encoding="utf-8")
