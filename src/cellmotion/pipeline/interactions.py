"""From tracks to the interactions of their cells."""

from __future__ import annotations

from typing import TYPE_CHECKING, Unpack

from cellmotion.core.executor import Workers
from cellmotion.core.files import PathLike
from cellmotion.core.notices import collect_notices
from cellmotion.core.settings import group
from cellmotion.core.signatures import takes
from cellmotion.inference.interactions.result import InteractionFinder, Interactions
from cellmotion.io.reading import as_tracks
from cellmotion.io.tables.options import TableSettings
from cellmotion.motion.stage import steadied
from cellmotion.pipeline.options import CommandSettings, recorded
from cellmotion.pipeline.results import ResultsFolder
from cellmotion.pipeline.simulate import Seed
from cellmotion.report.behaviour import interactions_page

if TYPE_CHECKING:
    from cellmotion.core.aliases import SettingsLike, TracksLike
    from cellmotion.pipeline.keywords import InteractionsKeywords


class InteractionsSettings(CommandSettings):
    """Those of `interactions`."""

    command = "interactions"

    finder: InteractionFinder = group(InteractionFinder)
    seed: Seed = group(Seed)
    reading: TableSettings = group(TableSettings)


@takes(InteractionsSettings)
def interactions(
    tracks: TracksLike,
    out: PathLike | None = None,
    *,
    settings: SettingsLike = None,
    workers: Workers = None,
    **options: Unpack[InteractionsKeywords],
) -> Interactions:
    """Measure the pair correlation, force and alignment of cells against their distance, without a model.

    Parameters
    ----------
    tracks : Tracks, DataFrame or path
        They should hold all cells in view. Those of several movies are pooled.
    out : path, optional
        A folder for the tables, figures and report.

    Returns
    -------
    Interactions
        See `.verdict` and `.table`.

    References
    ----------
    Brückner, Ronceray and Broedersz (2020), for the force.

    Examples
    --------
    >>> import cellmotion as cm
    >>> len(interactions(cm.simulate("persistent")).findings)
    0
    """
    chosen = InteractionsSettings.of(options, settings)
    seed = chosen.seed.seed
    with collect_notices() as notices:
        steady = steadied(as_tracks(tracks, chosen.reading))
        folder = None if out is None else ResultsFolder("interactions", out, [tracks])
        result = chosen.finder.find(steady, seed, workers)
    if folder is not None:
        folder.table("interactions", result.table, result.calibration)
        folder.report(interactions_page(result), notices, used := recorded(chosen, {"rng": seed}))
        folder.finish(used, verdict=result.verdict, notices=notices)
    return result
