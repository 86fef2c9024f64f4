"""What was understood of the movies, before any work is done on them."""

from __future__ import annotations

import csv
import os
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from cellmotion.batch import sources
from cellmotion.core.colours import as_hex
from cellmotion.core.display import Displayed
from cellmotion.core.errors import InputError
from cellmotion.core.files import PathLike, absolute, is_path, written_whole
from cellmotion.core.movie import Movie, counted
from cellmotion.core.notices import muted
from cellmotion.core.settings import group
from cellmotion.core.signatures import takes
from cellmotion.io.movies.opening import single_movie
from cellmotion.io.movies.options import MovieSettings
from cellmotion.pipeline.options import CommandSettings
from cellmotion.study.design import CALIBRATION, overriding

if TYPE_CHECKING:
    from collections.abc import Sequence

    import pandas as pd

    from cellmotion.core.aliases import MovieLike, SettingsLike, TableLike
    from cellmotion.pipeline.keywords import InspectKeywords

_MOST_KINDS = 3
_MOST_OPENED = 4


class InspectSettings(CommandSettings):
    """Those of `inspect`."""

    command = "inspect"

    reading: MovieSettings = group(MovieSettings)


@takes(InspectSettings)
def inspect(
    movie: MovieLike | Sequence[MovieLike] | TableLike,
    design: PathLike | None = None,
    *,
    settings: SettingsLike = None,
    **options: Unpack[InspectKeywords],
) -> Inspection:
    """Say which movies there are, with their frames, channels, planes and calibration, and where each came from.

    Parameters
    ----------
    movie : Movie, path, array, list or DataFrame
        Anything that `run` takes. Of a plate of separate images, only a few files are opened.
    design : path, optional
        A .csv file to write, with a row for each movie, in which to fill in conditions and replicates.

    Returns
    -------
    Inspection

    Examples
    --------
    >>> import numpy as np
    >>> inspect(np.zeros((3, 40, 50)), frame_interval=5).table[["frames", "planes", "frame_interval"]]
       frames  planes  frame_interval
    0       3       1             5.0
    """
    reading = InspectSettings.of(options, settings).reading
    found = sources.find_movies(absolute(sources.alone(movie)), reading)
    inspection = Inspection.of(found, reading, aloud=True)
    if not inspection.movies:
        raise InputError(next(iter(inspection.failures.values())))
    if design is not None:
        _write_design(found, Path(design).expanduser())
    return inspection


@dataclass(frozen=True, repr=False)
class Inspection(Displayed):
    """The movies that a source holds."""

    movies: dict[str, Movie]
    failures: dict[str, str]
    """The reason for each movie that cannot be opened."""

    @classmethod
    def of(cls, found: list[sources.ListedMovie], reading: MovieSettings, aloud: bool = False) -> Inspection:
        movies: dict[str, Movie] = {}
        failures = {}
        for one in found:
            name = one.name if one.name not in movies else f"{one.name} ({len(movies)})"
            own = {key: one.options[key] for key in ("position", "channel", *CALIBRATION) if key in one.options}
            try:
                settings = reading.replace(**overriding(own))
                with muted(not aloud):
                    if one.unopened is None or len(found) <= _MOST_OPENED:
                        movies[name] = single_movie(one.source, settings)
                    else:
                        movies[name] = settings.apply(one.unopened.preview())
            except InputError as error:
                failures[name] = str(error)
        return cls(movies, failures)

    @property
    def line(self) -> str:
        """So many movies, of so many frames, channels and planes, with this calibration, taken from there."""
        kinds = defaultdict(list)
        for movie in self.movies.values():
            # Recorded intervals differ a little from well to well.
            untimed = movie.described().replace(movie.intervals_text(), "")
            kinds[untimed, f"{movie.calibration.interval:.2g} {movie.calibration.time_unit}"].append(movie)
        sentences = []
        for alike in list(kinds.values())[:_MOST_KINDS]:
            description, lengths = alike[0].described(), [len(movie) for movie in alike]
            frames = " to ".join(map(str, sorted({min(lengths), max(lengths)})))
            sentences.append(f"{counted(len(lengths), 'movie')} of {counted(frames, 'frame')}, {description}.")
        if others := sum(map(len, list(kinds.values())[_MOST_KINDS:])):
            sentences.append(f"{counted(others, 'more movie')}, which `cm.inspect` lists.")
        if self.failures:
            sentences.append(f"{counted(len(self.failures), 'movie')} cannot be opened.")
        return " ".join(sentences)

    def _rows(self) -> list[dict[str, Any]]:
        return [
            {
                "movie": name,
                "frames": len(movie),
                "missing": movie.frames[-1] + 1 - movie.frames[0] - len(movie),
                "channels": ", ".join(movie.channels),
                "planes": movie.shape[0] if movie.ndim == 3 else 1,
                "size": " x ".join(map(str, movie.shape[-2:])),
                "pixel_size": movie.calibration.pixel_size_text,
                "length_unit": movie.calibration.length_unit,
                "frame_interval": movie.calibration.frame_interval,
                "time_unit": movie.calibration.time_unit,
                "files": len(movie.sources),
            }
            for name, movie in self.movies.items()
        ]

    @property
    def table(self) -> pd.DataFrame:
        """A row for each movie."""
        import pandas as pd

        return pd.DataFrame(self._rows())

    @property
    def summary(self) -> dict[str, Any]:
        colours = {
            name: as_hex(colour)
            for movie in self.movies.values()
            for name, colour in zip(movie.channels, movie.colours, strict=True)
            if len(movie.channels) > 1
        }
        further = {name: listed for name, listed in (("colours", colours), ("failed", self.failures)) if listed}
        return {"understood": self.line, "movies": self._rows(), **further}

    def _headline(self) -> str:
        return self.line

    def _preview(self) -> pd.DataFrame:
        return self.table


def _write_design(found: list[sources.ListedMovie], path: Path) -> None:
    if path.suffix.lower() != ".csv" or path.exists():
        raise InputError(f"`design` must be a .csv file that does not exist yet, unlike {path}. Choose another name.")
    if not all(is_path(one.source) for one in found):
        raise InputError("A design names a file or folder for each movie. Give the folder, and no list or array.")
    with written_whole(path) as partial, partial.open("w", newline="", encoding="utf-8-sig") as file:
        writer = csv.writer(file)
        writer.writerow(["file", "position", "condition", "replicate"])
        for one in found:
            # A spreadsheet would take a cell that starts with = for a formula.
            source = os.path.relpath(one.source, path.resolve().parent).replace(os.sep, "/")
            position = str(one.options.get("position", "")).lstrip("=+-@")
            writer.writerow([f"./{source}" if source[0] in "=+-@" else source, position, "", ""])
