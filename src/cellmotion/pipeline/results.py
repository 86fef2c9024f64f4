"""A results folder: tables, figures, the report, and last of all run.json."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cellmotion.core.calibration import Calibration
from cellmotion.core.errors import InputError, some
from cellmotion.core.executor import ordered_map
from cellmotion.core.files import (
    PathLike,
    move_aside,
    partial_of,
    paths_among,
    protect_inputs,
    write_bytes,
    write_json,
    write_text,
)
from cellmotion.core.notices import collect_notices, notify
from cellmotion.core.progress import progress
from cellmotion.core.version import FORMAT_VERSION, __version__
from cellmotion.io.tables.writing import write_csv
from cellmotion.pipeline.record import RECORD, UNFINISHED, checksum, earlier_record, fingerprint, is_as_written
from cellmotion.plots.style import png_maker, render
from cellmotion.plots.tabulating import tabulated
from cellmotion.report.page import Page, Picture, render_page

if TYPE_CHECKING:
    import pandas as pd

_PROBE = ".writable"


class ResultsFolder:
    """Writes each file whole. A folder with a run.json is complete.

    It never writes over an input, and sets aside any other file in the way that is not an unedited result of the
    same command.
    """

    def __init__(
        self,
        command: str,
        path: PathLike,
        inputs: Iterable[object],
        is_index: bool = False,
        fingerprints: Mapping[Path, Any] = {},
    ) -> None:
        """Of `inputs`, those count that name a file or folder. An index has a sub-folder for each movie."""
        self.path, self.inputs = Path(path).expanduser(), paths_among(inputs)
        self._fingerprints = [fingerprints.get(path) or fingerprint(path) for path in self.inputs]
        if self.path.exists() and not self.path.is_dir():
            raise InputError(f"{self.path} is a file. Give a folder for `out`.")
        write_bytes(probe := self.path / _PROBE, b"")  # fail before the work, not after it
        probe.unlink()
        self._kind, earlier = {"command": command, "is_index": is_index}, earlier_record(self.path)
        self._is_repeat = self._kind.items() <= earlier.items()
        self.earlier: dict[str, Any] = earlier if self._is_repeat else {"settings": {}, "outputs": {}, **self._kind}
        self._written: list[str] = []
        self._kept: dict[str, str] = {}
        self._aside: dict[str, Path] = {}

    def file(self, name: str) -> Path:
        """The path for an output that is about to be written."""
        protect_inputs([self.path / name], self.inputs)
        begun = self.earlier.get("begun", [])
        if name not in begun and not is_as_written(self.path, name, self.earlier):
            self._set_aside(name)
        self._written.append(name)
        if not self._is_repeat:
            self._set_aside(RECORD)
        write_json(self.path / UNFINISHED, self.earlier | {"begun": sorted({*begun, *self._written})})
        (self.path / RECORD).unlink(missing_ok=True)
        return self.path / name

    def keep(self, *names: str) -> None:
        """Earlier outputs that stay as they are."""
        self._kept |= {name: self.earlier["outputs"][name] for name in names if name in self.earlier["outputs"]}

    def announce(self) -> None:
        """Let the pages in its sub-folders know that an index is coming."""
        if not (self.path / RECORD).exists() and not (self.path / UNFINISHED).exists():
            write_json(self.path / UNFINISHED, self.earlier | {"begun": []})

    def _set_aside(self, name: str) -> None:
        if (path := self.path / name).is_file() and path.stat().st_size:
            self._aside[name] = move_aside(path, "earlier")

    def table(self, name: str, table: pd.DataFrame, calibration: Calibration | None = None) -> None:
        """With its units in two last columns, so that the file stands alone."""
        if calibration is not None:
            table = table.assign(length_unit=calibration.length_unit, time_unit=calibration.time_unit)
        write_csv(table, self.file(f"{name}.csv"))

    def report(self, page: Page, notices: list[str], settings: Mapping[str, Any], name: str = "report.html") -> None:
        """The page, and each of its figures as PNG, as SVG and as a table."""

        def drawn(picture: Picture) -> tuple[list[Path], Callable[[], bytes], bytes, pd.DataFrame]:
            paths = [self.file(f"figures/{picture.name}.{kind}") for kind in ("png", "svg", "csv")]
            table = tabulated(picture.drawn) if picture.table is None else picture.table
            return paths, png_maker(picture.drawn), render(picture.drawn, "svg"), table

        def written(figure: tuple[list[Path], Callable[[], bytes], bytes, pd.DataFrame]) -> dict[str, bytes]:
            (png_path, svg_path, csv_path), png, svg, table = figure
            write_bytes(png_path, png())
            write_bytes(svg_path, svg)
            write_csv(table, csv_path)
            return {svg_path.name: svg, csv_path.name: csv_path.read_bytes()}

        with collect_notices():  # so that each is said once
            # Matplotlib draws in one thread, while another writes.
            files = {
                name: content
                for own in ordered_map(written, map(drawn, progress(page.pictures, "Drawing", len(page.pictures))), 2)
                for name, content in own.items()
            }
        has_index = bool(earlier_record(self.path.absolute().parent).get("is_index"))
        write_text(self.file(name), render_page(page, files, notices, settings, has_index))

    def finish(self, settings: Mapping[str, Any], **details: Any) -> None:
        self._tidy()
        record = {
            "format_version": FORMAT_VERSION,
            "version": __version__,
            **self._kind,
            "seed": settings.get("seed"),
            "settings": settings,
            "inputs": self._fingerprints,
            "outputs": self._kept | {name: checksum(self.path / name) for name in self._written},
        }
        write_json(self.path / RECORD, record | details)
        (self.path / UNFINISHED).unlink(missing_ok=True)

    def withdraw(self) -> None:
        """Remove the earlier results, which no longer hold and which nothing replaces."""
        if self._is_repeat:
            (self.path / RECORD).unlink(missing_ok=True)
            self._tidy()

    def _tidy(self) -> None:
        """Remove what a kill left behind, and earlier results that would pass for part of these."""
        for name, aside in self._aside.items():
            if name != RECORD and checksum(aside) == checksum(self.path / name):
                aside.unlink()
        if kept := [aside.name for aside in self._aside.values() if aside.exists()]:
            notify(f"Files in {self.path} that were edited, or are not from this command, were kept as {some(kept)}.")
        # Another command may be writing into this folder right now, so not every scratch file is ours.
        ours = {Path(name).name for name in (*self._written, RECORD, UNFINISHED, _PROBE)}
        inputs = {path.resolve() for path in self.inputs}
        for path in (*self.path.glob("*"), *self.path.glob("figures/*")):
            name = path.relative_to(self.path).as_posix()
            replaced = name in self.earlier["outputs"] and name not in (*self._written, *self._kept)
            outdated = replaced and path.resolve() not in inputs and is_as_written(self.path, name, self.earlier)
            if outdated or (path.is_file() and partial_of(path) in ours):
                path.unlink()
