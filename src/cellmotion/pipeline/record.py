"""run.json, which says what a results folder was made from and what it holds."""

import hashlib
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from cellmotion.core.errors import InputError
from cellmotion.core.files import MARKS_OF_RESULTS, existing, read_json, to_json
from cellmotion.core.version import FORMAT_VERSION, __version__, refuse_newer

RECORD, UNFINISHED = MARKS_OF_RESULTS
"""The earlier run.json while its results are being replaced, with the names of those that were begun."""

_SAMPLES, _SAMPLE_BYTES = 16, 2**16


def read_record(path: Path) -> dict[str, Any]:
    record = read_json(existing(path))
    if not isinstance(record, dict) or not isinstance(record.get("settings"), dict):
        raise InputError(f"{path} is no run.json. Give one, or for `settings` a TOML file.")
    refuse_newer(record.get("format_version", FORMAT_VERSION), path)
    return record


def earlier_record(folder: Path) -> dict[str, Any]:
    """That of the last run to finish there, if any. It has `begun` if a later one did not finish."""
    for name in RECORD, UNFINISHED:
        with suppress(OSError, InputError):
            return {"outputs": {}} | read_record(folder / name)
    return {"settings": {}, "outputs": {}}


def is_as_written(folder: Path, name: str, record: Mapping[str, Any]) -> bool:
    return (folder / name).is_file() and checksum(folder / name) == record["outputs"].get(name)


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]


def fingerprint(path: Path) -> dict[str, Any]:
    """Size, time of change and a hash. Of a file over 1 MB, 16 evenly spaced pieces are hashed."""
    digest, statuses = hashlib.sha256(), _statuses(path)
    for file, status in statuses.items():
        with file.open("rb") as handle:
            for offset in range(0, status.st_size, max(status.st_size // _SAMPLES, _SAMPLE_BYTES)):
                handle.seek(offset)
                digest.update(handle.read(_SAMPLE_BYTES))
    return {"path": str(path.resolve()), **_size_and_time(statuses), "sha256_of_samples": digest.hexdigest()}


def has_changed(path: Path, known: Mapping[str, Any]) -> bool:
    """Since its fingerprint was taken. Nothing is read."""
    return not path.exists() or not _size_and_time(_statuses(path)).items() <= known.items()


def _statuses(path: Path) -> dict[Path, os.stat_result]:
    files = sorted(one for one in path.rglob("*") if one.is_file()) if path.is_dir() else [path]
    return {file: file.stat() for file in files}


def _size_and_time(statuses: Mapping[Path, os.stat_result]) -> dict[str, int]:
    times = [status.st_mtime_ns for status in statuses.values()]
    return {"bytes": sum(status.st_size for status in statuses.values()), "modified_ns": max(times, default=0)}


def request_key(request: object) -> str:
    """Changes whenever the request or our version does, and so whenever the result might."""
    return hashlib.sha256(to_json([__version__, request]).encode()).hexdigest()
