"""Running many movies, and drawing them together in a table, a comparison and an index."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cellmotion.batch.jobs import Job
from cellmotion.core.display import Displayed
from cellmotion.core.errors import InputError, some
from cellmotion.core.executor import Workers, as_executor, distributed_map, thread_count
from cellmotion.core.keywords import among, as_call
from cellmotion.core.notices import alarm, collect_notices, inform, notify
from cellmotion.core.progress import progress
from cellmotion.io.tables.small import read_columns
from cellmotion.pipeline.compare import compare
from cellmotion.pipeline.record import RECORD, read_record
from cellmotion.pipeline.results import ResultsFolder
from cellmotion.pipeline.resuming import THUMBNAIL, TRACKS
from cellmotion.pipeline.run_settings import CompareSettings
from cellmotion.report.experiment import Outcome, index_page, movies_table
from cellmotion.study.comparison import Comparison

if TYPE_CHECKING:
    import pandas as pd

COMPARISON = "comparison"
_LISTED = ["file", "movie", "condition", "replicate", "error"]
_MOVIES_AT_ONCE = 2  # one's detection fills the cores that the other's linking and drawing leave idle


@dataclass(frozen=True, repr=False)
class Experiment(Displayed):
    """The results of several movies, which are also in `folder`."""

    folder: Path
    movies: list[Outcome]
    comparison: Comparison | None
    """For a design with two or more conditions."""
    failures: dict[str, str]
    """The reason for each movie that failed, and for the comparison if it did."""

    def _headline(self) -> str:
        return f"{len(self.movies)} movies, {len(self.failures)} failures, in {self.folder}"

    def _facts(self) -> Mapping[str, Any]:
        return self.failures

    def _preview(self) -> pd.DataFrame:
        return movies_table(self.movies)

    @property
    def summary(self) -> dict[str, Any]:
        counts = {"movies": len(self.movies), "already_done": sum(one.kept for one in self.movies)}
        flags = {one.folder.name: "; ".join(one.warnings) for one in self.movies if one.warnings}
        troubles = {name: listed for name, listed in (("flagged", flags), ("failed", self.failures)) if listed}
        return counts | troubles | {"index": str(self.folder / "index.html")}


def run_experiment(
    jobs: list[Job],
    comparer: CompareSettings,
    folder: ResultsFolder,
    source: Any,
    settings: dict[str, Any],
    workers: Workers,
) -> Experiment:
    """`source` and `settings` are what run.json needs to repeat it."""
    folder.announce()
    movies = list(progress(_outcomes(jobs, workers), "Movies", len(jobs)))
    return _drawn_together(movies, comparer, folder, source, settings, workers)


def listed_movies(folder: Path) -> list[Outcome]:
    """Those of a finished experiment, as their folders have them now."""
    table, movies = read_columns(folder / "movies.csv", [("file", "movie")], _LISTED), []
    labels = [name for name in table.columns[: table.columns.get_loc("movie")] if name not in _LISTED]
    for row in table.reindex(columns=_LISTED + labels).astype(object).fillna("").to_dict("records"):
        own, place = (
            {name: str(row[name]) for name in labels if row[name] != ""},
            folder / Path(row["file"]).parent.name,
        )
        one = Outcome(row["movie"], place, row["condition"], row["replicate"], own, error=row["error"] or None)
        movies.append(one if one.error else one.as_recorded(read_record(one.folder / RECORD)))
    return movies


def draw_together_again(folder: Path, workers: Workers) -> Experiment:
    """The table, the comparison and the index, after the tracks of some movies were edited."""
    record = read_record(folder / RECORD)
    results, comparer = (
        ResultsFolder("run", folder, [record["source"]], is_index=True),
        among(CompareSettings, record["settings"]),
    )
    return _drawn_together(listed_movies(folder), comparer, results, record["source"], record["settings"], workers)


def _drawn_together(
    movies: list[Outcome],
    comparer: CompareSettings,
    folder: ResultsFolder,
    source: Any,
    settings: dict[str, Any],
    workers: Workers,
) -> Experiment:
    failures, comparison = {one.folder.name: one.error for one in movies if one.error}, None
    table = movies_table(movies)
    table.insert(0, "file", [None if one.error else f"{one.folder.name}/{TRACKS}" for one in movies])
    folder.table("movies", table)
    with collect_notices() as notices:
        if unread := [one.name for one in movies if one.is_unread]:
            alarm(
                f"the detector cannot make out the cells in {some(unread)}. Teach it these cells with `cm.train`, "
                "and give the result as `model`."
            )
        if table["condition"].nunique() > 1 or not comparer.comparer.needs_condition:
            try:
                comparison = _compare(table, comparer, folder.path, thread_count(workers))
            except InputError as error:
                failures[COMPARISON] = str(error)
                if (folder.path / COMPARISON).is_dir():
                    ResultsFolder("compare", folder.path / COMPARISON, []).withdraw()
                notify(f"The conditions could not be compared: {error}")
    page = index_page(folder.path.name, movies, THUMBNAIL, COMPARISON if comparison else None)
    folder.report(page, notices, settings, "index.html")
    folder.finish(settings, source=source, failures=failures)
    return Experiment(folder.path, movies, comparison, failures)


def _outcomes(jobs: list[Job], workers: Workers) -> Iterator[Outcome]:
    spread = as_executor(workers) or min(thread_count(workers), _MOVIES_AT_ONCE)
    for done, one in enumerate(distributed_map(Job.attempt, jobs, spread, if_lost=Job.failure), 1):
        if one.error:
            notify(f"{one.name} failed: {one.error}")
        else:
            inform(f"{one.name} {'was already' if one.kept else 'is'} done ({done} of {len(jobs)}).")
        yield one


def _compare(table: pd.DataFrame, comparer: CompareSettings, folder: Path, threads: int) -> Comparison:
    if table.loc[table["error"].isna(), "condition"].nunique() < 2 and comparer.comparer.needs_condition:
        raise InputError("Fewer than two conditions have a finished movie. Mend those that failed, and run again.")
    return compare(
        folder / "movies.csv",
        folder / COMPARISON,
        workers=threads,
        **as_call(comparer.comparer) | as_call(comparer.analysis),
    )
