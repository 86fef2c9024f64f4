"""From tracks to the states of their cells."""

from __future__ import annotations

from typing import TYPE_CHECKING, Unpack

from cellmotion.core.executor import Workers
from cellmotion.core.files import PathLike
from cellmotion.core.notices import collect_notices
from cellmotion.core.settings import group
from cellmotion.core.signatures import takes
from cellmotion.inference.states.result import StateFinder, States
from cellmotion.io.reading import as_tracks
from cellmotion.io.tables.options import TableSettings
from cellmotion.io.writing import write_rows
from cellmotion.pipeline.options import CommandSettings, recorded
from cellmotion.pipeline.results import ResultsFolder
from cellmotion.report.behaviour import states_page

if TYPE_CHECKING:
    from cellmotion.core.aliases import SettingsLike, TracksLike
    from cellmotion.pipeline.keywords import StatesKeywords


class StatesSettings(CommandSettings):
    """Those of `states`."""

    command = "states"

    finder: StateFinder = group(StateFinder)
    reading: TableSettings = group(TableSettings)


@takes(StatesSettings)
def states(
    tracks: TracksLike,
    out: PathLike | None = None,
    *,
    settings: SettingsLike = None,
    workers: Workers = None,
    **options: Unpack[StatesKeywords],
) -> States:
    """Find whether cells differ from each other or switch between states of motion, and label every row.

    Parameters
    ----------
    tracks : Tracks, DataFrame or path
        Those of several movies share their states.
    out : path, optional
        A folder for the tables, figures and report.

    Returns
    -------
    States
        See `.verdict`, `.table`, `.per_cell`, and `.tracks` with its column `state`.

    References
    ----------
    Rabiner (1989), for hidden Markov models. Efron and Morris (1975), for each cell's values.

    Examples
    --------
    >>> import cellmotion as cm
    >>> states(cm.simulate("persistent", agents=50)).count
    1
    """
    chosen = StatesSettings.of(options, settings)
    with collect_notices() as notices:
        read = as_tracks(tracks, chosen.reading)
        folder = None if out is None else ResultsFolder("states", out, [tracks])
        result = chosen.finder.find(read, workers)
    if folder is not None:
        write_rows(result.tracks, folder.file("tracks_with_states.csv"))
        tables = {"motion_states": result.table, "switches": result.transitions, "per_cell": result.per_cell}
        for name, table in tables.items():
            folder.table(name, table, read.calibration)
        folder.table("candidates", result.candidates)
        folder.report(states_page(result), notices, used := recorded(chosen))
        folder.finish(used, verdict=result.verdict, notices=notices)
    return result
