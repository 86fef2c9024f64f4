"""A results folder: tables, figures, the report, and last of all run.json."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cellmotion.core.calibration import Calibration
from cellmotion.core.errors import InputError
from cellmotion.core.files import (
    PARTIAL_PREFIX,
    PathLike,
    paths_among,
    protect_inputs,
    write_bytes,
    write_json,
    write_text,
)
from cellmotion.core.version import FORMAT_VERSION, __version__
from cellmotion.io.tables.writing import write_csv
from cellmotion.pipeline.record import RECORD, earlier_record, file_size, fingerprint
from cellmotion.plots.style import render
from cellmotion.report.page import Page, render_page

if TYPE_CHECKING:
    import pandas as pd

_SUPERSEDED = ".superseded.json"
"""The earlier run.json, while its results are being replaced."""


class ResultsFolder:
    """Writes each file whole, and never over an input. A folder with a run.json is complete."""

    def __init__(self, path: PathLike, inputs: Iterable[object]) -> None:
        """Of `inputs`, those count that name a file or folder."""
        self.path, self.inputs = Path(path).expanduser(), paths_among(inputs)
        self._written: list[str] = []
        if self.path.exists() and not self.path.is_dir():
            raise InputError(f"{self.path} is a file. Give a folder for --out.")
        write_bytes(probe := self.path / ".writable", b"")  # fail before the work, not after it
        probe.unlink()

    def file(self, name: str) -> Path:
        """The path for an output that is about to be written."""
        protect_inputs([self.path / name], self.inputs)
        with suppress(FileNotFoundError):
            (self.path / RECORD).replace(self.path / _SUPERSEDED)
        self._written.append(name)
        return self.path / name

    def table(self, name: str, table: pd.DataFrame, calibration: Calibration | None = None) -> None:
        """With its units in two last columns, so that the file stands alone."""
        if calibration is not None:
            table = table.assign(length_unit=calibration.length_unit, time_unit=calibration.time_unit)
        write_csv(table, self.file(f"{name}.csv"))

    def report(self, page: Page, notices: list[str], settings: Mapping[str, Any], name: str = "report.html") -> None:
        """The page, and each of its figures as PNG and SVG."""
        svgs = {}
        for picture in page.pictures:
            write_bytes(self.file(f"figures/{picture.name}.png"), render(picture.drawn, "png"))
            svgs[picture.name] = render(picture.drawn, "svg")
            write_bytes(self.file(f"figures/{picture.name}.svg"), svgs[picture.name])
        write_text(self.file(name), render_page(page, svgs, notices, settings))

    def finish(self, command: str, settings: Mapping[str, Any], **details: Any) -> None:
        self._tidy(command)
        record = {
            "format_version": FORMAT_VERSION,
            "version": __version__,
            "command": command,
            "seed": settings.get("seed"),
            "settings": settings,
            "inputs": [fingerprint(path) for path in self.inputs],
            "outputs": {name: file_size(self.path / name) for name in self._written},
        }
        write_json(self.path / RECORD, record | details)
        (self.path / _SUPERSEDED).unlink(missing_ok=True)

    def _tidy(self, command: str) -> None:
        """Remove what a kill left behind, and earlier results that would pass for part of these."""
        earlier = earlier_record(self.path / _SUPERSEDED)
        sizes = earlier.get("outputs", {}) if earlier.get("command") == command else {}
        inputs = {path.resolve() for path in self.inputs}
        for path in (*self.path.glob("*"), *self.path.glob("figures/*")):
            name = path.relative_to(self.path).as_posix()
            outdated = name not in self._written and sizes.get(name) == file_size(path) and path.resolve() not in inputs
            if path.is_file() and (outdated or (path.name.startswith(PARTIAL_PREFIX) and self._was_ours(path))):
                path.unlink()

    def _was_ours(self, partial: Path) -> bool:
        """Another command may be writing into this folder right now."""
        return any(partial.name.endswith(f"-{Path(name).name}") for name in (*self._written, RECORD, ".writable"))
