"""From a design of conditions and replicates to a comparison."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Unpack

from cellmotion.core.errors import reading
from cellmotion.core.executor import Workers
from cellmotion.core.files import PathLike
from cellmotion.core.notices import alarms_among, collect_notices, notify
from cellmotion.core.signatures import takes
from cellmotion.pipeline.options import recorded
from cellmotion.pipeline.record import earlier_record
from cellmotion.pipeline.results import ResultsFolder
from cellmotion.pipeline.resuming import TRACKS
from cellmotion.pipeline.run_settings import CompareSettings
from cellmotion.report.comparison import comparison_page
from cellmotion.report.methods import tracking_methods
from cellmotion.study.comparison import Comparison
from cellmotion.study.design import Entry, read_design
from cellmotion.study.samples import load_samples

if TYPE_CHECKING:
    import pandas as pd

    from cellmotion.core.aliases import SettingsLike, TableLike
    from cellmotion.pipeline.keywords import CompareKeywords


@takes(CompareSettings)
def compare(
    design: TableLike,
    out: PathLike | None = None,
    *,
    settings: SettingsLike = None,
    workers: Workers = None,
    **options: Unpack[CompareKeywords],
) -> Comparison:
    """Compare each condition with the reference, with the replicate as the unit of every test.

    Parameters
    ----------
    design : DataFrame or path
        With the columns `file`, `condition` and `replicate`, and any `factors` or `dose`.
        In a DataFrame, `file` may hold tracks themselves.
    out : path, optional
        A folder for the tables, figures and report.

    Returns
    -------
    Comparison

    References
    ----------
    Lord et al. (2020), for tests by replicate and their plots.

    Examples
    --------
    >>> compare("design.csv", reference="control").effects  # doctest: +SKIP
    """
    chosen = CompareSettings.of(options, settings)
    with collect_notices() as notices:
        entries = read_design(design, needs_condition=chosen.comparer.needs_condition)
        _repeat_alarms(entries)
        samples = load_samples(entries, chosen.reading, chosen.analysis.keep_stage_motion, _measured_wounds(entries))
        result = chosen.comparer.compare(samples, chosen.analysis, workers)
    if out is not None:
        folder = ResultsFolder("compare", out, [design, *(entry.source for entry in entries)])
        for name, table in result.tables().items():
            folder.table(name, table, None if name == "prism" else result.calibration)
        if result.topology:
            folder.table("topology", result.topology.tests)
            folder.table("betti_curves", result.topology.curves, result.calibration)
        folder.report(
            comparison_page(result, _how_tracked(entries)),
            notices,
            used := recorded(chosen, {"reference": result.conditions[0]}),
        )
        folder.finish(used, notices=notices)
    return result


def _measured_wounds(entries: list[Entry]) -> dict[str, pd.DataFrame]:
    """Those beside the tracks of a run that the tracks would not give again: from pixels, or on the user's word."""
    import pandas as pd

    wounds = {}
    for entry in entries:
        if isinstance(entry.source, Path) and entry.source.name == TRACKS:
            record = earlier_record(entry.source.parent)
            wound = record.get("summary", {}).get("wound")
            if isinstance(wound, dict) and (wound.get("source") == "pixels" or record["settings"].get("assume_wound")):
                with reading(path := entry.source.with_name("wound.csv"), "Run that movie again."):
                    wounds[entry.name] = pd.read_csv(path).astype(dict.fromkeys(("time", "area", "width"), float))
    return wounds


def _repeat_alarms(entries: list[Entry]) -> None:
    """Tracks from a movie that the detector could not read are no better in a comparison."""
    for folder in dict.fromkeys(entry.source.parent for entry in entries if isinstance(entry.source, Path)):
        for notice in alarms_among(earlier_record(folder).get("notices", ())):
            notify(notice)


def _how_tracked(entries: list[Entry]) -> list[str]:
    """The methods of the runs that made the tracks, if they all share them."""
    sources = (entry.source for entry in entries)
    records = [earlier_record(one.parent) if isinstance(one, Path) and one.name == TRACKS else {} for one in sources]
    methods = [tracking_methods(one["settings"]) if one.get("command") == "run" else [] for one in records]
    return methods[0] if all(one == methods[0] for one in methods) else []
