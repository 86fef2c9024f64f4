"""Scores that the user computed."""

from collections.abc import Mapping
from typing import Annotated, Any

import numpy as np

from cellmotion.core.detections import Detections
from cellmotion.core.errors import InputError, reading
from cellmotion.core.files import existing, is_path
from cellmotion.core.linkgraph import LinkGraph
from cellmotion.core.paths import FileOrObject
from cellmotion.core.settings import Accepts, setting
from cellmotion.io.tables.numbers import numbers
from cellmotion.io.tables.small import read_columns
from cellmotion.linking.evidence import Evidence
from cellmotion.linking.scorers.base import Scorer


class Matrices(Scorer):
    """A matrix for each frame, with a row for each of its detections and a column for each of the next frame's.

    Both are in order of id. In Python they come as a list, or as a mapping from the earlier frame's number.
    """

    name = "matrices"
    scores: Annotated[FileOrObject, Accepts("TableLike | Sequence[Any] | Mapping[int, Any]")] = setting(
        None, "An .npz file of matrices named by frame, or a table of source, target (ids) and score."
    )

    def reach(self, detections: Detections) -> float | None:
        source, target, _ = self._links(detections)
        lengths = np.linalg.norm(detections.position[source] - detections.position[target], axis=1)
        return float(lengths.max(initial=0)) * 1.001 or None

    def score(self, graph: LinkGraph, evidence: Evidence) -> np.ndarray:
        import pandas as pd

        source, target, score = self._links(graph.detections)
        given = pd.Series(score, [source, target]).groupby(level=[0, 1]).max()
        return np.asarray(given.reindex(pd.MultiIndex.from_arrays([graph.source, graph.target]), fill_value=0.0))

    def _links(self, points: Detections) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Source row, target row and score of each link that scores above 0."""
        given = self.scores
        if given is None:
            raise InputError("The matrices scorer needs `scores`, with the file that holds them.")
        if is_path(given) and existing(given).suffix.lower() == ".npz":
            remedy = "Save it with numpy.savez, with each matrix named by its frame's number."
            with reading(given, remedy), np.load(given, allow_pickle=False) as archive:
                given = {int(name.rpartition("_")[2]): archive[name] for name in archive}
        is_table = is_path(given) or hasattr(given, "columns")
        source, target, score = _from_table(given, points) if is_table else _from_matrices(given, points)
        if not ((score >= 0) & (score <= 1)).all():
            raise InputError(
                f"Scores must lie between 0 and 1, and one is {score[~((score >= 0) & (score <= 1))][0]:g}."
            )
        return source[score > 0], target[score > 0], score[score > 0]


def _from_table(source: Any, points: Detections) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    table = read_columns(source, [("source", "target", "score")])
    rows = [points.rows_of(numbers(table[end], required=True, whole=True)) for end in ("source", "target")]
    return rows[0], rows[1], numbers(table["score"], required=True)


def _from_matrices(matrices: Any, points: Detections) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    rows = {frame: members[np.argsort(points.id[members])] for frame, members in points.frame_rows().items()}
    none = np.zeros(0, np.int64)
    links = [(none, none, np.zeros(0))]
    for frame, matrix in (
        matrices.items() if isinstance(matrices, Mapping) else enumerate(matrices, min(rows, default=0))
    ):
        matrix, before, after = np.asarray(matrix, float), rows.get(frame, none), rows.get(frame + 1, none)
        if matrix.shape != (len(before), len(after)):
            raise InputError(
                f"The matrix of frame {frame} has shape {matrix.shape}, but that frame has {len(before)} detections "
                f"and the next has {len(after)}. Give a row and a column for each."
            )
        i, j = np.nonzero(matrix)
        links.append((before[i], after[j], matrix[i, j]))
    source, target, score = (np.concatenate(column) for column in zip(*links, strict=True))
    return source, target, score
