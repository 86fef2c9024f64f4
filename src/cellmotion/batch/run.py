"""Movies in, results folders out."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from cellmotion.batch import sources
from cellmotion.batch.experiment import COMPARISON, Experiment, run_experiment
from cellmotion.batch.jobs import Job, refuse_shared_fault
from cellmotion.core.errors import InputError
from cellmotion.core.executor import Workers, as_executor, ordered_map
from cellmotion.core.files import PathLike, absolute, file_names
from cellmotion.core.settings import flag
from cellmotion.io.movies.options import MovieOptions
from cellmotion.pipeline.detect import refuse_one_map_for_several
from cellmotion.pipeline.options import recorded
from cellmotion.pipeline.plan import RUN
from cellmotion.pipeline.record import earlier_record
from cellmotion.pipeline.results import ResultsFolder
from cellmotion.pipeline.run import RunResult
from cellmotion.study.comparison import Comparer


def run(
    movie: Any, out: PathLike, *, settings: PathLike | None = None, workers: Workers = None, **options: Any
) -> RunResult | Experiment:
    """Detect, link, measure and report. The options are those of `detect`, `link`, `analyze` and `compare`.

    `movie` is anything that `open_movie` takes, a list of such, a design (`file`, `condition`, `replicate`), or the
    run.json of a run to repeat. One movie gives a `RunResult`. Several give an `Experiment`, with a sub-folder each;
    one that fails is listed in `.failures` and stops no other. Work that `out` already holds is kept, unless `fresh`.
    """
    given, out = sources.alone(movie), Path(absolute(out))
    options = RUN.gather(options, settings)
    if sources.is_record(given):
        given, options = sources.recorded_source(Path(given)), RUN.gather(options, given)
    RUN.finish({name: value for name, value in options.items() if name not in RUN.names})
    reading = MovieOptions.take(dict(options))
    # As plain values and absolute paths, since a worker or a later run may have another current folder.
    given, stored = absolute(given), recorded(options, reading.model_dump(exclude_unset=True))
    options |= {name: value for name, value in stored.items() if value is not None}
    comparer = Comparer.take(options)
    found, remote = sources.find_movies(given, reading), as_executor(workers)
    threads = 1 if remote else workers
    if len(found) == 1 and not sources.is_design(given):
        return next(ordered_map(Job.run, [Job(found[0], out, options, threads)], remote or 1))

    _refuse_what_belongs_to_one(options, found)
    jobs = [Job(one, out / name, options, threads) for one, name in zip(found, _folders(found, out), strict=True)]
    refuse_shared_fault(jobs)
    stored.pop("fresh", None)
    source = None if None in stored.values() else sources.to_record(given)
    return run_experiment(jobs, comparer, ResultsFolder("run", out, [given], is_index=True), source, stored, workers)


def _folders(found: list[sources.Found], out: Path) -> list[str]:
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


def _refuse_what_belongs_to_one(options: dict[str, Any], found: list[sources.Found]) -> None:
    refuse_one_map_for_several(options, found)
    files = len({str(one.source) for one in found})  # the positions of one file share its images
    for name, movies in ("corrections", len(found)), ("scores", len(found)), ("images", files):
        if name in options and movies > 1:
            raise InputError(
                f"{flag(name)} belongs to one movie, and there are several. "
                f"List the movies in a design, and give each its own in a column '{name}'."
            )
