"""run.json, which says what a results folder was made from and what it holds."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from cellmotion.core.errors import InputError
from cellmotion.core.files import existing, read_json, to_json
from cellmotion.core.version import FORMAT_VERSION, __version__, refuse_newer

RECORD = "run.json"
_SAMPLES, _SAMPLE_BYTES = 16, 2**16


def read_record(path: Path) -> dict[str, Any]:
    record = read_json(existing(path))
    if not isinstance(record, dict) or not isinstance(record.get("settings"), dict):
        raise InputError(f"{path} is no run.json. Give one, or for --settings a TOML file.")
    refuse_newer(record.get("format_version", FORMAT_VERSION), path)
    return record


def earlier_record(path: Path) -> dict[str, Any]:
    """Empty if there is none to go by."""
    try:
        return read_record(path)
    except (OSError, InputError):
        return {}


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


def request_key(settings: Mapping[str, Any], inputs: Iterable[Path]) -> str:
    """Changes whenever the result of these settings on these inputs might."""
    request = [__version__, sorted(settings.items()), [fingerprint(path) for path in inputs]]
    return hashlib.sha256(to_json(request).encode()).hexdigest()


def file_size(path: Path) -> int | None:
    return path.stat().st_size if path.is_file() else None
