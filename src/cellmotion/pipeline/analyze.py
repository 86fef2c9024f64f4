"""From tracks to measures of motion."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from cellmotion.analyses.analysis import Analysis
from cellmotion.analyses.base import AnalysisContext
from cellmotion.core.errors import InputError
from cellmotion.core.executor import Workers
from cellmotion.core.files import PathLike, file_names, name_of
from cellmotion.core.notices import collect_notices, notify
from cellmotion.core.signatures import takes
from cellmotion.io.reading import as_tracks
from cellmotion.motion import diffusion, lagged
from cellmotion.motion.laws import Kind
from cellmotion.motion.stage import steadied
from cellmotion.pipeline.options import recorded
from cellmotion.pipeline.results import ResultsFolder
from cellmotion.pipeline.run_settings import AnalyzeSettings
from cellmotion.report.experiment import Outcome, index_page, movies_table
from cellmotion.report.movie import tracks_page

if TYPE_CHECKING:
    import pandas as pd

    from cellmotion.core.aliases import SettingsLike, TracksLike
    from cellmotion.pipeline.keywords import AnalyzeKeywords


@takes(AnalyzeSettings)
def analyze(
    tracks: TracksLike,
    out: PathLike | None = None,
    *,
    settings: SettingsLike = None,
    workers: Workers = None,
    **options: Unpack[AnalyzeKeywords],
) -> Analysis | dict[str, Analysis]:
    """Run every analysis that applies: per cell, per frame, MSD, collective motion, any wound, and shapes.

    Parameters
    ----------
    tracks : Tracks, DataFrame or path
    out : path, optional
        A folder for the tables, figures and report.

    Returns
    -------
    Analysis
        Tracks of several movies give a dictionary of these by name, and a sub-folder for each.

    References
    ----------
    Jameson (2021), sections 2.5 and 4.3.2.

    Examples
    --------
    >>> import pandas as pd
    >>> table = pd.DataFrame({"track": 1, "time": [0, 1, 7], "y": 0, "x": [0, 1, 7], "time_unit": "min"})
    >>> analyze(table).per_track["speed"].tolist()
    [1.0]
    """
    chosen = AnalyzeSettings.of(options, settings)
    with collect_notices() as notices:
        everything = as_tracks(tracks, chosen.reading)
        if not len(everything):
            raise InputError("There are no tracks. Check the file, or link the points first.")
        if out is not None and (missing := everything.calibration.missing()):
            notify(missing)
        results = {}
        for name, one in everything.by_movie():
            results[str(name)] = chosen.analysis.analyse(AnalysisContext(one, workers=workers))
            results[str(name)].stage.mention(name)
    used = recorded(chosen)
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
    index.announce()
    for (name, analysis), folder in zip(results.items(), file_names(results), strict=True):
        _write(analysis, name, ResultsFolder("analyze", out / folder, [source]), notices, used)
        movies.append(Outcome(name, out / folder, summary={"frames": len(analysis.per_frame)} | analysis.summary()))
    index.table("movies", movies_table(movies).drop(columns=["condition", "replicate", "flags", "error"]))
    index.report(index_page(name_of(source, "Tracks"), movies, "figures/tracks.png", None), notices, used, "index.html")
    index.finish(used, notices=notices)


def write_analysis(folder: ResultsFolder, analysis: Analysis) -> None:
    for name, table in analysis.tables().items():
        folder.table(name, table, analysis.tracks.calibration)


def msd(tracks: TracksLike, max_lag: int | None = None) -> pd.DataFrame:
    """The mean squared displacement, over all overlapping pairs.

    Parameters
    ----------
    tracks : Tracks, DataFrame or path
    max_lag : int, optional
        The most frames between the two points of a pair. Default: the longest track's, at most 100 steps.

    Returns
    -------
    DataFrame
        `lag` in usual frame intervals, `time`, `msd` and `pairs`. A lag without pairs is NaN. If the interval varies,
        pairs are pooled by their time apart, and only lags with pairs are listed.

    Examples
    --------
    >>> import pandas as pd
    >>> msd(pd.DataFrame({"track": 1, "frame": [0, 1, 2], "y": 0, "x": [0, 2, 4]}))["msd"].tolist()
    [4.0, 16.0]
    """
    return lagged.msd(steadied(as_tracks(tracks)), max_lag)


def fit_msd(
    tracks: TracksLike,
    model: Kind = "furth",
    *,
    max_lag: int | None = None,
    noise: bool = True,
    weighted: bool = True,
) -> diffusion.MsdFit:
    """Fit a law to the mean squared displacement.

    Parameters
    ----------
    tracks : Tracks, DataFrame or path
    model : {"furth", "brownian", "power", "drift", "confined"}
        A persistent random walk, with D and P; one without persistence; a power law, with K and alpha; a persistent
        walk with a drift's `speed`; or one that stays within a `radius`.
    max_lag : int, optional
        In frames. Default: a third of the usual track's length, at most 30 steps.
    noise : bool
        Allow for localisation noise and motion blur.
    weighted : bool
        Weight each lag by its precision, and make up for the fast cells that leave the field.

    Returns
    -------
    MsdFit
        With 95% intervals, from resampling whole tracks. `fits` says whether the data agree with the law.

    References
    ----------
    Fürth (1920), for the law. Qian et al. (1991), for the weights.

    Examples
    --------
    >>> import cellmotion as cm
    >>> round(fit_msd(cm.simulate("brownian", D=0.5, box=(1e4, 1e4))).estimate["D"], 1)
    0.5
    """
    fit = diffusion.MsdFitter(steadied(as_tracks(tracks)).observed(), max_lag, noise, weighted).fit(model)
    if fit is None:
        raise InputError(
            f"A fit needs {diffusion.FEWEST_LAGS} lags with pairs. Give longer tracks, or a larger max_lag."
        )
    if not fit.fits and np.isfinite(fit.interval["noise"][0]):
        notify(
            f"The law '{model}' does not fit these tracks, so its parameters mean little. `cm.analyze` tries others."
        )
    return fit
