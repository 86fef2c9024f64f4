"""From tracks to measures of motion."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

from cellmotion.core.errors import InputError
from cellmotion.core.executor import Workers
from cellmotion.core.files import PathLike, file_names, name_of
from cellmotion.core.notices import collect_notices, notify
from cellmotion.io.reading import as_tracks
from cellmotion.io.tables.options import TableOptions
from cellmotion.motion import diffusion, lagged
from cellmotion.motion.analysis import Analyser, Analysis
from cellmotion.pipeline.options import Accepted, recorded
from cellmotion.pipeline.results import ResultsFolder
from cellmotion.report.movie import tracks_page

if TYPE_CHECKING:
    import pandas as pd

ANALYZE = Accepted("analyze", (Analyser, TableOptions))


def analyze(
    tracks: Any,
    out: PathLike | None = None,
    *,
    settings: PathLike | None = None,
    workers: Workers = None,
    **options: Any,
) -> Analysis | dict[str, Analysis]:
    """Measure the motion of tracks: per cell, per frame, MSD, collective motion and any wound.

    With `out`, tables, figures and a report are written there. Tracks of several movies give a result by
    name, and a sub-folder, for each.
    """
    options = ANALYZE.gather(options, settings)
    analyser, reading = Analyser.take(options), TableOptions.take(options)
    ANALYZE.finish(options)
    with collect_notices() as notices:
        everything = as_tracks(tracks, reading)
        if not len(everything):
            raise InputError("There are no tracks. Check the file, or link the points first.")
        if out is not None and (missing := everything.calibration.missing()):
            notify(missing)
    used = recorded(analyser, reading)
    movies, results = dict(everything.by_movie()), {}
    for (name, one), folder_name in zip(movies.items(), file_names(map(str, movies)), strict=True):
        results[str(name)] = analysis = analyser.analyse(one, workers=workers)
        if out is not None:
            folder = ResultsFolder(Path(out) / folder_name if len(movies) > 1 else out, [tracks])
            write_analysis(folder, analysis)
            folder.report(tracks_page(name or name_of(tracks, "Tracks"), analysis), notices, used)
            folder.finish("analyze", used, summary=analysis.summary(), notices=notices)
    return results if len(results) > 1 else analysis


def write_analysis(folder: ResultsFolder, analysis: Analysis) -> None:
    for name, table in analysis.tables().items():
        folder.table(name, table, analysis.tracks.calibration)


def msd(tracks: Any, max_lag: int | None = None) -> pd.DataFrame:
    """The mean squared displacement over all pairs: `lag` (frames), `time`, `msd` and `pairs`.

    A lag without pairs is NaN. By default the lags reach the longest track, at most 100 steps.
    """
    return lagged.msd(as_tracks(tracks), max_lag)


def fit_msd(
    tracks: Any,
    model: diffusion.Kind = "furth",
    *,
    max_lag: int | None = None,
    noise: bool = True,
    weighted: bool = True,
) -> diffusion.MsdFit:
    """Fit a persistent random walk (`furth`: D, P) or a `power` law (K, alpha) to the MSD, with 95% intervals."""
    fit = diffusion.fit_msd(as_tracks(tracks), model, max_lag, noise, weighted)
    if fit is None:
        raise InputError(
            f"A fit needs {diffusion.FEWEST_LAGS} lags with pairs. Give longer tracks, or a larger max_lag."
        )
    return fit
