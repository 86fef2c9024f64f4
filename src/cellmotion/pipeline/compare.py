"""From a design of conditions and replicates to a comparison."""

from __future__ import annotations

from typing import Any

from cellmotion.core.executor import Workers
from cellmotion.core.files import PathLike
from cellmotion.core.notices import collect_notices
from cellmotion.io.tables.options import TableOptions
from cellmotion.pipeline.options import Accepted, recorded
from cellmotion.pipeline.results import ResultsFolder
from cellmotion.report.comparison import comparison_page
from cellmotion.study.comparison import Comparer, Comparison
from cellmotion.study.design import read_design
from cellmotion.study.footing import load_samples

COMPARE = Accepted("compare", (Comparer, TableOptions))


def compare(
    design: Any,
    out: PathLike | None = None,
    *,
    settings: PathLike | None = None,
    workers: Workers = None,
    **options: Any,
) -> Comparison:
    """Compare each condition with the reference, with the replicate as the unit of every test.

    `design` is a file or DataFrame with `file`, `condition` and `replicate`; in a DataFrame, `file` may hold
    tracks themselves. The options are `reference`, `measures`, `min_points`, and those of `read_tracks`.
    """
    options = COMPARE.gather(options, settings)
    comparer, reading = Comparer.take(options), TableOptions.take(options)
    COMPARE.finish(options)
    with collect_notices() as notices:
        entries = read_design(design)
        result = comparer.compare(load_samples(entries, reading), workers)
    if out is not None:
        folder = ResultsFolder("compare", out, [design, *(entry.source for entry in entries)])
        for name in "effects", "replicates", "values":
            folder.table(name, getattr(result, name), result.calibration)
        if result.topology:
            folder.table("topology", result.topology.tests)
            folder.table("betti_curves", result.topology.curves, result.calibration)
        folder.report(
            comparison_page(result), notices, used := recorded(comparer, reading, {"reference": result.conditions[0]})
        )
        folder.finish(used, notices=notices)
    return result
