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
from cellmotion.report.experiment import Outcome, index_page, movies_table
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
    results = {str(name): analyser.analyse(one, workers=workers) for name, one in everything.by_movie()}
    if len(results) > 1:
        if out is not None:
            _write_several(results, tracks, Path(out), notices, used)
        return results
    (analysis,) = results.values()
    if out is not None:
        title = [*everything.movie_names, name_of(tracks, "Tracks")][0]
        _write(analysis, title, ResultsFolder("analyze", out, [tracks]), notices, used)
    return analysis


def _write(analysis: Analysis, title: str, folder: ResultsFolder, notices: list[str], used: dict[str, Any]) -> None:
    write_analysis(folder, analysis)
    folder.report(tracks_page(title, analysis), notices, used)
    folder.finish(used, summary=analysis.summary(), notices=notices)


def _write_several(
    results: dict[str, Analysis], source: Any, out: Path, notices: list[str], used: dict[str, Any]
) -> None:
    index, movies = ResultsFolder("analyze", out, [source], is_index=True), []
    for (name, analysis), folder in zip(results.items(), file_names(results), strict=True):
        _write(analysis, name, ResultsFolder("analyze", out / folder, [source]), notices, used)
        movies.append(Outcome(name, out / folder, summary={"frames": len(analysis.per_frame)} | analysis.summary()))
    index.table("movies", movies_table(movies).drop(columns=["condition", "replicate", "flags", "error"]))
    index.report(index_page(name_of(source, "Tracks"), movies, "figures/tracks.png", None), notices, used, "index.html")
    index.finish(used, notices=notices)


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
