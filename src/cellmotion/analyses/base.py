"""What every analysis is."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar

from cellmotion.core.display import Displayed
from cellmotion.core.executor import Workers
from cellmotion.core.settings import Algorithm
from cellmotion.core.tracks import Tracks

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd
    from matplotlib.axes import Axes

    from cellmotion.analyses.sheet import Sheet
    from cellmotion.motion.stage import Stage
    from cellmotion.motion.wound.view import View


@dataclass(frozen=True)
class AnalysisContext:
    """What an analysis may use besides the observed rows of the tracks."""

    with_filled_rows: Tracks
    frames: Mapping[int, float] = field(default_factory=dict)
    """The time of each frame that was looked at, also of an empty one. Only a run on a movie knows them."""
    workers: Workers = 1
    stage: Stage | None = None
    """What was taken out of the positions."""
    sheet: Sheet | None = None
    """A scratch that a run found in the pixels."""
    view: View | None = None
    """The part of the field that a run found to be in view."""
    unselected: Tracks | None = None
    """With the cells that the user left out, if any."""
    population: Tracks | None = None
    """Those of the chosen time and region, whatever else was asked of them, so that their families are whole."""


@dataclass(frozen=True, repr=False)
class Findings(Displayed):
    """What one analysis found.

    Parameters
    ----------
    tables : mapping of name to DataFrame, optional
        Each is saved as NAME.csv.
    summary : mapping of name to number, optional
        Headline figures, for the terminal, the report and an experiment's movies.csv.
    figures : mapping of caption to function, optional
        Each draws on the Matplotlib Axes that it is given. The report shows them in a section of their own.
    details : object, optional
        Anything else, for Python.
    per_track, per_point : mapping of name to array, optional
        Further columns of per_track.csv, in the order of `tracks.ids`; and values of each row, for the player.
    further : mapping of name to number, optional
        Figures that `compare` can take, besides those of the summary and the columns of `per_track`.
    method : str, optional
        A sentence for the report's methods.
    """

    tables: Mapping[str, pd.DataFrame] = field(default_factory=dict)
    summary: Mapping[str, Any] = field(default_factory=dict)
    figures: Mapping[str, Callable[[Axes], object]] = field(default_factory=dict)
    details: Any = None
    per_track: Mapping[str, np.ndarray] = field(default_factory=dict)
    per_point: Mapping[str, np.ndarray] = field(default_factory=dict)
    further: Mapping[str, float] = field(default_factory=dict)
    method: str = ""

    def _headline(self) -> str:
        return ", ".join([*self.tables, *self.summary])

    def _facts(self) -> Mapping[str, Any]:
        return self.summary


class AnalysisUnit(Algorithm):
    """An analysis. A subclass has a `name`, its settings as fields, and `run`. Every registered one is tried."""

    summary_if_absent: ClassVar[Mapping[str, Any]] = {}
    """What the summary says where it does not apply, or finds nothing."""

    def applies(self, tracks: Tracks) -> bool:
        """A quick look at what the tracks hold."""
        return True

    def run(self, tracks: Tracks, context: AnalysisContext) -> Findings | None:
        """`tracks` are one movie's observed rows, with the stage held still. None says that nothing was found."""
        raise NotImplementedError
