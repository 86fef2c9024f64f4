"""Points found in a movie, not yet linked."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from cellmotion.core.errors import InputError
from cellmotion.core.rows import Rows

if TYPE_CHECKING:
    import pandas as pd

ROW_NUMBER = cast(Any, None)


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class Detections(Rows):
    """A row for each cell that was found, sorted by frame.

    Parameters
    ----------
    frame : array of int
    position : (rows, 2) or (rows, 3) array
        In (z,) y, x order, and in the calibration's length unit.
    id : array of int, optional
        Not negative. Default: the row numbers.
    time : array, optional
        Each row's time, where it is not frame times interval.
    measured : mapping of name to array, optional
    column_types : mapping of name to Column, optional
    labels : Labels, optional
        The outlines. Their values are the measured column `label`.
    calibration : Calibration, optional

    Examples
    --------
    >>> Detections(frame=[0, 1], position=[[5, 5], [6, 5]])
    <Detections: 2 points in 2 frames, 2D>
    """

    id: np.ndarray = ROW_NUMBER

    def __post_init__(self) -> None:
        self._coerce("id", np.int64, default=np.arange(len(self.frame)))
        super().__post_init__()
        if (self.id < 0).any():
            raise InputError(f"A detection has the id {self.id.min()}. Number the detections from 0 up.")
        if (np.diff(self.frame) < 0).any():
            self._set(**self._selected(np.argsort(self.frame, kind="stable")))

    def _headline(self) -> str:
        outlines = ", with outlines" if self.labels is not None or self.labels_by_movie else ""
        return f"{len(self)} points in {len(np.unique(self.frame))} frames, {self.ndim}D{outlines}"

    def canonical(self) -> Detections:
        """The same points in an order that does not depend on the order in which they came."""
        parts = [rows[np.lexsort((self.id[rows], *self.position[rows].T))] for rows in self.frame_rows().values()]
        order = np.concatenate([np.zeros(0, np.int64), *parts])
        return self.take(order) if (np.diff(order) < 0).any() else self

    def rows_of(self, ids: np.ndarray) -> np.ndarray:
        """The row of each id."""
        order = np.argsort(self.id, kind="stable")
        if len(unknown := np.setdiff1d(ids, self.id)):
            raise InputError(f"There is no detection with the id {unknown[0]:.0f}. Use the ids of these points.")
        return order[np.searchsorted(self.id[order], ids)]

    def to_dataframe(self) -> pd.DataFrame:
        """The columns of a points file."""
        return self._table({"id": self.id}, {})
