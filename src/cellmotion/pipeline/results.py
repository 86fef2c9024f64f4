"""A results folder: tables, figures, the report, and last of all run.json."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cellmotion.core.calibration import Calibration
from cellmotion.core.errors import InputError
from cellmotion.core.files import PathLike, protect_inputs, write_json, write_text, written_whole
from cellmotion.core.version import FORMAT_VERSION, __version__
from cellmotion.io.tables.writing import write_csv
from cellmotion.plots.style import render
from cellmotion.report.page import Page, render_page

if TYPE_CHECKING:
    import pandas as pd

RECORD = "run.json"
_SAMPLES, _SAMPLE_BYTES = 16, 2**16


def fingerprint(path: Path) -> dict[str, Any]:
    """Size, time of change and a hash. Of a file over 1 MB, 16 evenly spaced pieces are hashed."""
    files = sorted(p for p in path.rglob("*") if p.is_file()) if path.is_dir() else [path]
    digest, size, modified = hashlib.sha256(), 0, 0
    for file in files:
        status = file.stat()
        size, modified = size + status.st_size, max(modified, status.st_mtime_ns)
        with file.open("rb") as handle:
            for offset in range(0, status.st_size, max(status.st_size // _SAMPLES, _SAMPLE_BYTES)):
                handle.seek(offset)
                digest.update(handle.read(_SAMPLE_BYTES))
    return {
        "path": str(path.resolve()),
        "bytes": size,
        "modified_ns": modified,
        "sha256_of_samples": digest.hexdigest(),
    }


class ResultsFolder:
    """Writes each file whole, and never over an input. A folder with a run.json is complete."""

    def __init__(self, path: PathLike, inputs: Iterable[Path]) -> None:
        self.path, self.inputs = Path(path).expanduser(), list(inputs)
        if self.path.exists() and not self.path.is_dir():
            raise InputError(f"{self.path} is a file. Give a folder for --out.")
        with written_whole(self.path / ".writable") as probe:  # fail before the work, not after it
            probe.touch()
        (self.path / ".writable").unlink()

    def file(self, name: str) -> Path:
        """The path for an output that is about to be written."""
        protect_inputs([self.path / name], self.inputs)
        (self.path / RECORD).unlink(missing_ok=True)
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
            for kind in ("png", "svg"):
                svgs[picture.name] = render(picture.drawn, kind)
                with written_whole(self.file(f"figures/{picture.name}.{kind}")) as partial:
                    partial.write_bytes(svgs[picture.name])
        write_text(self.file(name), render_page(page, svgs, notices, settings))

    def finish(self, command: str, settings: Mapping[str, Any], **details: Any) -> None:
        record = {
            "format_version": FORMAT_VERSION,
            "version": __version__,
            "command": command,
            "seed": settings.get("seed"),
            "settings": settings,
            "inputs": [fingerprint(path) for path in self.inputs],
        }
        write_json(self.file(RECORD), record | details)
