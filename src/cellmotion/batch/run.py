"""Movies in, results folders out."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cellmotion.batch import sources
from cellmotion.batch.jobs import Job, Outcome
from cellmotion.core.errors import InputError
from cellmotion.core.executor import Workers, as_executor, ordered_map
from cellmotion.core.files import PathLike, file_names, paths_among
from cellmotion.core.notices import collect_notices, notify
from cellmotion.io.movies.options import MovieOptions
from cellmotion.pipeline.compare import compare
from cellmotion.pipeline.detect import refuse_one_map_for_several
from cellmotion.pipeline.options import recorded
from cellmotion.pipeline.results import ResultsFolder
from cellmotion.pipeline.run import RUN, RunResult
from cellmotion.report.page import Card, Fact, Page, Section
from cellmotion.study.comparison import Comparison

_COMPARISON = "comparison"


@dataclass(frozen=True)
class Experiment:
    folder: Path
    movies: list[Outcome]
    comparison: Comparison | None
    """For a design with two or more conditions."""
    failures: dict[str, str]
    """The reason for each movie that failed, and for the comparison if it did."""

    @property
    def summary(self) -> dict[str, Any]:
        counts = {"movies": len(self.movies), "already_done": sum(one.kept for one in self.movies)}
        failed = {"failed": self.failures} if self.failures else {}
        return counts | failed | {"index": str(self.folder / "index.html")}


def run(
    movie: Any, out: PathLike, *, settings: PathLike | None = None, workers: Workers = None, **options: Any
) -> RunResult | Experiment:
    """Detect, link, measure and report. The options are those of `detect`, `link` and `analyze`.

    `movie` is anything that `open_movie` takes, a list of such, a design (`file`, `condition`, `replicate`), or the
    run.json of a run to repeat. One movie gives a `RunResult`. Several give an `Experiment`, with a sub-folder each:
    finished ones are kept, and one that fails is listed in `.failures` and stops no other.
    """
    given = sources.alone(movie)
    if sources.is_record(given):
        given, settings = sources.recorded_source(given), settings or given
    given, options, out = sources.absolute(given), RUN.gather(options, settings), Path(sources.absolute(out))
    RUN.finish({name: value for name, value in options.items() if name not in RUN.names})
    reading, remote = MovieOptions.take(dict(options)), as_executor(workers)
    found = sources.find_movies(given, reading)
    refuse_one_map_for_several(options, found)
    is_single = len(found) == 1 and not sources.is_design(given)
    folders = file_names([_COMPARISON, *(one.name for one in found)])[1:]
    if remote:  # files that options name must be found from there too
        options |= {name: value for name, value in recorded(options).items() if value is not None}
    jobs = [
        Job(
            one.name,
            sources.absolute(one.entry.source),
            out if is_single else out / name,
            options | ({"position": one.position} if one.position else {}),
            one.files,
            1 if remote else workers,
        )
        for one, name in zip(found, folders, strict=True)
    ]
    if is_single:
        return next(ordered_map(Job.run, jobs, remote or 1))
    folder = ResultsFolder(out, paths_among([given]))
    outcomes = list(ordered_map(Job.attempt, jobs, remote or 1))
    return _conclude(folder, given, found, outcomes, recorded(options), None if remote else workers)


def _conclude(
    folder: ResultsFolder,
    given: Any,
    found: list[sources.Found],
    outcomes: list[Outcome],
    settings: dict[str, Any],
    workers: Workers,
) -> Experiment:
    import pandas as pd

    table = pd.DataFrame(
        {"file": None if done.error else f"{done.folder.name}/tracks.csv"}
        | {"condition": one.entry.condition, "replicate": one.entry.replicate}
        | done.summary
        | {"movie": done.name, "flags": "; ".join(done.flags), "error": done.error}
        for one, done in zip(found, outcomes, strict=True)
    )
    folder.table("movies", table)
    failures, comparison = {one.folder.name: one.error for one in outcomes if one.error}, None
    cards = [_card(one, done) for one, done in zip(found, outcomes, strict=True)]
    sections = [Section("Movies", "Each picture shows the last frame with its tracks.", cards=cards)]
    with collect_notices() as notices:
        if table["condition"].nunique() > 1:
            design = table.loc[table["error"].isna(), ["file", "condition", "replicate"]]
            try:
                design["file"] = [folder.path / name for name in design["file"]]
                comparison = compare(design, folder.path / _COMPARISON, workers=workers)
                link = Card("Open the comparison", f"{_COMPARISON}/report.html")
                sections.insert(0, Section("Conditions", "Movies that failed are left out.", cards=[link]))
            except InputError as error:
                failures[_COMPARISON] = str(error)
                notify(f"The conditions could not be compared: {error}")
    facts = [Fact("Movies", len(cards)), Fact("Flagged", sum(bool(one.flags) for one in outcomes))]
    page = Page("Experiment", folder.path.name, sections, [*facts, Fact("Failed", int(table["error"].count()))])
    folder.report(page, notices, settings, "index.html")
    source = given if all(one.files or isinstance(one.entry.source, str | Path) for one in found) else None
    folder.finish("run", settings, source=None if hasattr(given, "columns") else source, failures=failures)
    return Experiment(folder.path, outcomes, comparison, failures)


def _card(found: sources.Found, done: Outcome) -> Card:
    group = f"{found.entry.condition}, replicate {found.entry.replicate}" if found.entry.condition else ""
    if done.error:
        return Card(done.name, text=group, warnings=[f"Failed: {done.error}"])
    text = " · ".join(filter(None, [group, f"{done.summary['frames']} frames", f"{done.summary['tracks']:,} tracks"]))
    return Card(done.name, f"{done.folder.name}/report.html", f"{done.folder.name}/thumbnail.jpg", text, done.flags)
