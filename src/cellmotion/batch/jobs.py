"""One movie of an experiment, as a task that carries paths and settings."""

from collections import Counter
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from cellmotion.batch.sources import ListedMovie
from cellmotion.core.errors import InputError
from cellmotion.core.executor import Workers
from cellmotion.core.keywords import registries_of
from cellmotion.core.notices import logger, muted, speaking_of
from cellmotion.pipeline.finishing import RunResult
from cellmotion.pipeline.plan import Plan
from cellmotion.pipeline.record import RECORD, read_record
from cellmotion.pipeline.resuming import finished_record, is_outdated
from cellmotion.pipeline.run import run_movie
from cellmotion.pipeline.run_settings import RunSettings
from cellmotion.report.experiment import Outcome
from cellmotion.study.design import overriding


@dataclass(frozen=True)
class Job:
    movie: ListedMovie
    folder: Path
    options: dict[str, Any]
    workers: Workers
    plug_ins: list[list[type]] = field(default_factory=lambda: [one.plug_ins for one in registries_of(RunSettings)])
    """Those of this process. A worker does not know the ones that were registered by hand."""

    def plan(self) -> Plan:
        for registry, members in zip(registries_of(RunSettings), self.plug_ins, strict=True):
            for member in members:
                registry.register(member)
        return Plan.of(self.movie.source, self.options | overriding(self.movie.options))

    def run(self) -> RunResult:
        return run_movie(self.plan(), self.folder, self.workers)

    def attempt(self) -> Outcome:
        """Never raises for a fault of this movie, so that it stops no other."""
        try:
            with speaking_of(self.movie.name):
                plan = self.plan()
                if (earlier := finished_record(plan, self.folder)) is None or is_outdated(self.folder, earlier):
                    earlier = None
                    run_movie(plan, self.folder, self.workers)
            record = earlier or read_record(self.folder / RECORD)
        except Exception as error:
            logger.debug("The failure in full:", exc_info=True)
            return self.failure(error)
        return replace(self._outcome().as_recorded(record), kept=earlier is not None)

    def failure(self, error: Exception) -> Outcome:
        reason = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
        return replace(self._outcome(), error=reason)

    def _outcome(self) -> Outcome:
        return Outcome(self.movie.name, self.folder, self.movie.condition, self.movie.replicate, self.movie.labels)


def refuse_shared_fault(jobs: list[Job]) -> None:
    """If no movie can start, and several for one reason, the options are at fault. That is said once."""
    reasons: Counter[str] = Counter()
    for job in jobs:
        try:
            with muted():
                job.plan()
            return
        except InputError as error:
            reasons[str(error)] += 1
    reason, count = reasons.most_common(1)[0]
    if count > 1:
        raise InputError(reason)
