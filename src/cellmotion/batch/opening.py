"""Opening a results folder to look at it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cellmotion.batch.experiment import listed_movies
from cellmotion.core.detections import Detections
from cellmotion.core.display import Displayed
from cellmotion.core.errors import InputError
from cellmotion.core.files import PathLike, existing
from cellmotion.core.keywords import among
from cellmotion.core.movie import Movie
from cellmotion.core.notices import notify
from cellmotion.core.tracks import Tracks
from cellmotion.io.challenge import track_list_in
from cellmotion.io.movies.formats import is_image
from cellmotion.io.movies.opening import open_movie
from cellmotion.io.reading import as_rows, as_tracks
from cellmotion.io.tables.options import OutlinedTableSettings
from cellmotion.pipeline.options import recorded
from cellmotion.pipeline.record import earlier_record
from cellmotion.pipeline.resuming import TRACKS
from cellmotion.pipeline.run_settings import RunSettings
from cellmotion.pipeline.stored import record_as_moved, recorded_plan


@dataclass(frozen=True, repr=False)
class StoredRun(Displayed):
    """One movie's results as they lie in `folder`. Pixels and outlines are read when they are asked for."""

    folder: Path
    tracks: Tracks
    movie: Movie | None
    """That on which the tracks lie; None if it is out of reach."""
    source: Any
    """What `run` was given, if that was a path."""
    options: dict[str, Any]
    """The keywords that repeat the run, without those that are at their defaults."""

    def _headline(self) -> str:
        return f"{len(self.tracks.ids)} tracks, in {self.folder}"


def open_results(folder: PathLike) -> StoredRun:
    """Open what `run` wrote, and change nothing.

    Parameters
    ----------
    folder : path
        Of an experiment, the first movie is opened.

    Returns
    -------
    StoredRun

    Examples
    --------
    >>> open_results("results").tracks  # doctest: +SKIP
    """
    record = record_as_moved(path := Path(folder).expanduser().absolute())
    if record.get("is_index"):
        if not (done := [one for one in listed_movies(path) if not one.error]):
            raise InputError(f"Every movie in {folder} failed. See why in its index.html.")
        notify(f"{path.name} holds {len(done)} movies, and {done[0].name} is opened. For another, give its own folder.")
        return open_results(done[0].folder)
    plan, tracks = recorded_plan(record, None), as_tracks(path / TRACKS, OutlinedTableSettings())
    usual = recorded(RunSettings.of({}))
    options = {name: value for name, value in record["settings"].items() if value not in (None, usual.get(name))}
    return StoredRun(path, tracks, plan.backdrop if plan else None, record["source"], options)


def open_anything(path: PathLike, **options: Any) -> StoredRun | Movie | Tracks | Detections:
    """Open a results folder, a movie, or a file of tracks or points, whichever it is.

    Parameters
    ----------
    path : path
    **options
        Those of `open_movie`. A table takes only the calibration.

    Examples
    --------
    >>> open_anything("results/tracks.csv")  # doctest: +SKIP
    """
    place = existing(path)
    if (command := place.is_dir() and earlier_record(place).get("command")) == "run":
        return open_results(place)
    place = place / TRACKS if command and (place / TRACKS).is_file() else place
    if place.suffix.lower() == ".geff" or (track_list_in(place) if place.is_dir() else not is_image(place)):
        return as_rows(place, among(OutlinedTableSettings, options))
    return open_movie(place, **options)
