"""One movie of an experiment, as a task that carries paths and settings, and that is done only once."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from cellmotion.core.errors import InputError
from cellmotion.core.executor import Workers
from cellmotion.core.files import PARTIAL_PREFIX, read_json, to_json
from cellmotion.core.notices import collect_notices, inform, logger, notify
from cellmotion.core.version import __version__
from cellmotion.io.movies.opening import single_movie
from cellmotion.io.movies.options import MovieOptions
from cellmotion.pipeline.options import input_files, recorded
from cellmotion.pipeline.results import RECORD, fingerprint
from cellmotion.pipeline.run import RunResult, run_movie

_NEEDED_LATER = ("points.csv", "tracks.csv", "report.html", "thumbnail.jpg")


@dataclass(frozen=True)
class Outcome:
    """How a movie went. `error` is None unless it failed."""

    name: str
    folder: Path
    summary: dict[str, Any] = field(default_factory=dict)
    flags: list[str] = field(default_factory=list)
    error: str | None = None
    kept: bool = False
    """Whether an earlier run had already done it."""


@dataclass(frozen=True)
class Job:
    name: str
    source: Any
    folder: Path
    options: dict[str, Any]
    files: list[Path]
    """Those that hold the movie; none for a movie in memory."""
    workers: Workers

    def request(self) -> str | None:
        """Changes whenever the result might. None where an input is in memory, and so cannot be recognised."""
        options = recorded(self.options)
        if not self.files or None in options.values():
            return None
        inputs = [fingerprint(path) for path in (*self.files, *input_files(self.options))]
        return hashlib.sha256(to_json([__version__, sorted(options.items()), inputs]).encode()).hexdigest()

    def run(self) -> RunResult:
        options = dict(self.options)
        reading = MovieOptions.take(options)
        with collect_notices() as notices:
            movie = single_movie(self.source, reading)
        origin = {"source": self.source if self.files else None, "request": self.request()}
        return run_movie(movie, self.folder, reading, options, self.workers, notices, origin)

    def attempt(self) -> Outcome:
        """Never raises for a fault of this movie, so that it stops no other."""
        try:
            if not (kept := self._is_done()):
                inform(f"Running {self.name}.")
                for left_by_a_kill in self.folder.rglob(f"{PARTIAL_PREFIX}*"):
                    left_by_a_kill.unlink()
                self.run()
            record = read_json(self.folder / RECORD)
            return Outcome(self.name, self.folder, record["summary"], record["flags"], kept=kept)
        except Exception as error:
            logger.debug("The failure in full:", exc_info=True)
            reason = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
            notify(f"{self.name} failed: {reason}")
            return Outcome(self.name, self.folder, error=reason)

    def _is_done(self) -> bool:
        try:
            earlier = read_json(self.folder / RECORD).get("request")
        except (OSError, InputError):
            return False
        return bool(earlier) and earlier == self.request() and all((self.folder / n).exists() for n in _NEEDED_LATER)
