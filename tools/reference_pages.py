"""A MkDocs hook that adds the pages which are made from the code: every option, function and type of column."""

import inspect
import subprocess
import sys
from typing import Any

from mkdocs.structure.files import File, Files

import cellmotion as cm
from cellmotion.core.columns import KNOWN_NAMES
from cellmotion.pipeline.commands import COMMANDS


def on_files(files: Files, config: Any) -> Files:
    for name, text in {"options": _options(), "python": _python(), "column-types": _column_types()}.items():
        files.append(File.generated(config, f"reference/{name}.md", content=text))
    return files


def _options() -> str:
    parts = ["# Every option"]
    for name in COMMANDS:
        text = subprocess.check_output([sys.executable, "-m", "cellmotion", name, "--help"], text=True)
        parts.append(f"## {name}\n\n```text\n{text}```")
    return "\n\n".join(parts)


def _python() -> str:
    public = [getattr(cm, name) for name in sorted(cm.__all__, key=str.lower)]
    parts = ["# Every function and class"]
    for title, is_one in ("Functions", inspect.isfunction), ("Classes", inspect.isclass):
        parts.append(f"## {title}")
        parts += [
            f"::: {one.__module__}.{one.__name__}\n    options:\n      heading_level: 3"
            for one in filter(is_one, public)
        ]
    return "\n\n".join(parts)


def _column_types() -> str:
    rows = [
        f"| <code>{names.replace('|', '&#124;').replace('*', '&#42;')}</code> | {kind.dimension} | {kind.role} |"
        for names, kind in KNOWN_NAMES.items()
    ]
    text = (
        "A column that comes with only its name gets the [dimension and "
        "role](../columns.md#dimensions-and-roles) of the "
        "first pattern that it matches, in any letter case."
    )
    return "\n".join(["# Types of columns", "", text, "", "| Names | Dimension | Role |", "|---|---|---|", *rows])
