"""Movies in, results folders out."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from cellmotion.batch import sources
from cellmotion.batch.experiment import COMPARISON, Experiment, run_experiment
from cellmotion.batch.inspection import Inspection
from cellmotion.batch.jobs import Job, refuse_shared_fault
from cellmotion.core.errors import InputError
from cellmotion.core.executor import Workers, as_executor, distributed_map
from cellmotion.core.files import PathLike, absolute, file_names
from cellmotion.core.keywords import among, as_call, refuse_unknown
from cellmotion.core.notices import inform
from cellmotion.core.signatures import takes
from cellmotion.io.movies.options import MovieSettings
from cellmotion.pipeline.detect import refuse_one_map_for_several
from cellmotion.pipeline.finishing import RunResult
from cellmotion.pipeline.options import is_fully_recorded, recorded
from cellmotion.pipeline.record import earlier_record
from cellmotion.pipeline.results import ResultsFolder
from cellmotion.pipeline.run_settings import CompareSettings, RunSettings
from cellmotion.study.comparison import Comparer

if TYPE_CHECKING:
    from cellmotion.core.aliases import MovieLike, SettingsLike, TableLike
    from cellmotion.pipeline.keywords import RunKeywords


@takes(RunSettings)
def run(
    movie: MovieLike | Sequence[MovieLike] | TableLike,
    out: PathLike,
    *,
    settings: SettingsLike = None,
    workers: Workers = None,
    **options: Unpack[RunKeywords],
) -> RunResult | Experiment:
    """Detect, link, measure and report. Work that `out` already holds is kept.

    Parameters
    ----------
    movie : Movie, path, array, list or DataFrame
        Anything that `open_movie` takes, a list of such, a design (`file`, `condition`, `replicate`), or the run.json
        of a run to repeat.
    out : path
        The results folder.

    Returns
    -------
    RunResult or Experiment
        Several movies give an `Experiment`, with a sub-folder each. One that fails is listed in `.failures`, and
        stops no other.

    Examples
    --------
    >>> run("masks.tif", "results", detector="masks", images="movie.tif").tracks  # doctest: +SKIP
    """
    given, out = sources.alone(movie), Path(absolute(out))
    keywords = RunSettings.gather(options, settings)
    if sources.is_record(given):
        given, keywords = sources.recorded_source(Path(given)), RunSettings.gather(keywords, given)
    refuse_unknown(RunSettings, keywords)
    reading, comparer = among(MovieSettings, keywords), among(Comparer, keywords)
    given, keywords = absolute(given), RunSettings.with_absolute_paths(keywords | as_call(reading))
    found, executor = sources.find_movies(given, reading, comparer.needs_condition), as_executor(workers)
    inform(Inspection.of(found, reading).line)
    found = [replace(one, unopened=None) for one in found]  # a job carries paths, and no open file
    threads = 1 if executor else workers
    if len(found) == 1 and not sources.is_design(given):
        return next(distributed_map(Job.run, [Job(found[0], out, keywords, threads)], executor or 1))
    _refuse_what_belongs_to_one(keywords, found)
    jobs = [Job(one, out / name, keywords, threads) for one, name in zip(found, _folders(found, out), strict=True)]
    refuse_shared_fault(jobs)
    stored = recorded({name: value for name, value in keywords.items() if name != "fresh"})
    source = sources.to_record(given) if is_fully_recorded(keywords) else None
    return run_experiment(
        jobs,
        among(CompareSettings, keywords),
        ResultsFolder("run", out, [given], is_index=True),
        source,
        stored,
        workers,
    )


def _folders(found: list[sources.ListedMovie], out: Path) -> list[str]:
    """A movie keeps the folder that it had, whatever has been added to the list since."""
    records = {path.name: earlier_record(path) for path in sorted(out.glob("*/"))}
    had = {
        str((record["source"], record["settings"].get("position"))): name
        for name, record in records.items()
        if record.get("source")
    }
    kept = [had.pop(str((one.source, one.options.get("position"))), None) for one in found]
    new = (one.name for one, name in zip(found, kept, strict=True) if name is None)
    names = iter(file_names(new, taken=[COMPARISON, *filter(None, kept)]))
    return [name or next(names) for name in kept]


def _refuse_what_belongs_to_one(options: dict[str, Any], found: list[sources.ListedMovie]) -> None:
    refuse_one_map_for_several(options, found)
    files = len({str(one.source) for one in found})  # the positions of one file share its images
    for name, movies in ("corrections", len(found)), ("scores", len(found)), ("images", files):
        if name in options and movies > 1:
            raise InputError(
                f"`{name}` belongs to one movie, and there are several. "
                f"List the movies in a design, and give each its own in a column '{name}'."
            )
