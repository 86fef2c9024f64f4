"""What the formats that list nodes and edges have in common."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from cellmotion.core.errors import InputError
from cellmotion.io.tables.interpret import interpret
from cellmotion.io.tables.options import TableSettings
from cellmotion.io.tables.spots import Spots

if TYPE_CHECKING:
    import pandas as pd


def graph_spots(nodes: pd.DataFrame, edges: np.ndarray, options: TableSettings) -> Spots:
    """`nodes` is a table in our own dialect, indexed by node id, and `edges` holds pairs of ids."""
    if not nodes.index.is_unique:
        raise InputError(f"Two points have the id {nodes.index[nodes.index.duplicated()][0]}. Export the file again.")
    ends = nodes.index.get_indexer(edges.ravel()).reshape(-1, 2)
    if (ends < 0).any():
        raise InputError(f"A link names the point {edges[ends < 0][0]}, which the file lacks. Export it again.")
    spots = interpret(nodes, options)
    if len(spots) != len(nodes):
        raise InputError("Some points have no frame and no position. Export the file again.")
    return replace(spots, links=(ends[:, 0], ends[:, 1]))
