"""Before the movies of a comparison are measured: the cells of each are chosen, and its settings are settled."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from cellmotion.analyses.analysis import AnalysisStep
from cellmotion.analyses.base import AnalysisContext
from cellmotion.core.errors import within
from cellmotion.core.keywords import among, as_call
from cellmotion.study.design import own_analysis
from cellmotion.study.samples import Sample

if TYPE_CHECKING:
    import pandas as pd


def prepared(
    samples: list[Sample], analysis: AnalysisStep
) -> tuple[list[Sample], list[AnalysisStep], pd.DataFrame | None]:
    """The samples with only the chosen cells, the settings of each, and what each rule removed in each condition."""
    steps = [_with_own_settings(analysis, sample) for sample in samples]
    samples, removed = _selected(samples, steps)
    movies = [one.tracks.observed() for one in samples if len(one.tracks)]
    if analysis.reporters.is_asked and movies:
        shared = analysis.reporters.for_all(movies)
        steps = [
            step.replace(units=tuple(shared if one is step.reporters else one for one in step.units)) for step in steps
        ]
    return samples, steps, removed


def _with_own_settings(analysis: AnalysisStep, sample: Sample) -> AnalysisStep:
    with within(sample.name):
        return among(AnalysisStep, as_call(analysis) | own) if (own := own_analysis(sample.labels)) else analysis


def _selected(samples: list[Sample], steps: list[AnalysisStep]) -> tuple[list[Sample], pd.DataFrame | None]:
    import pandas as pd

    chosen, rows = [], []
    for sample, step in zip(samples, steps, strict=True):
        with within(sample.name):
            context, removed = step.selected(AnalysisContext(sample.tracks, stage=sample.stage))
        chosen.append(
            replace(
                sample, tracks=context.with_filled_rows, unselected=context.unselected, population=context.population
            )
        )
        left = len(sample.tracks.ids)
        rows += [(sample.condition, rule, count, left := left - count) for rule, count in removed.items()]
    table = pd.DataFrame(rows, columns=["condition", "rule", "removed", "left"])
    return chosen, table.groupby(["condition", "rule"], sort=False, as_index=False).sum() if rows else None
